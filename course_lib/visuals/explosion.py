"""The opening experiment in pictures: the size of each request, the bill, and what is left out."""

from collections.abc import Callable
from itertools import accumulate

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from course_lib.agent.loop import Run
from course_lib.engine.budget import input_budget
from course_lib.messages.types import History
from course_lib.teaching.lessons.explosion import Explosion
from course_lib.techniques.tokens import message_tokens
from course_lib.visuals.figure import Chart, label_ends, new_axes
from course_lib.visuals.palette import GREY, MANAGED, RAW


def explosion_chart(explosion: Explosion) -> Chart:
    """Both agents' requests, round by round, against the window and the input budget."""
    raw, managed = explosion.unlimited.sizes, _by_round(explosion.managed)
    title = _finding(explosion)
    figure, axes = new_axes(title, "Round", "Request size (tokens)", simulated=True, height=4.4)
    # Far above the window, the raw curve leaves the chart. Otherwise it would flatten the rest.
    sent = max(*explosion.raw.sizes, *managed, explosion.window)
    _set_limits(axes, max(len(raw), len(managed)) - 1, max(sent, min(max(raw), 2 * sent)))
    limits = _draw_limits(axes, explosion.window)
    _label_in_margin(axes, limits + _draw_agents(axes, explosion, _by_round))
    alt = (
        f"Line chart of request size by round, with a window of {explosion.window:,} tokens. "
        f"{title}. With no window, the raw request would be {raw[-1]:,} tokens "
        f"at round {len(raw) - 1}."
    )
    return Chart(figure, alt)


def bill_chart(explosion: Explosion) -> Chart:
    """The input tokens billed so far. A refused request is not billed."""
    raw, managed = _bill(explosion.unlimited), _bill(explosion.managed)
    if explosion.managed.outcome == "finished" and len(managed) == len(raw):
        title = f"Sending everything bills {raw[-1] / managed[-1]:.1f} times as many input tokens"
    else:
        title = f"Sending everything bills {raw[-1]:,} input tokens"
    title += f" by round {len(raw) - 1}"
    figure, axes = new_axes(title, "Round", "Input tokens billed so far", simulated=True)
    _set_limits(axes, max(len(raw), len(managed)) - 1, max(*raw, *managed))
    _label_in_margin(axes, _draw_agents(axes, explosion, _bill))
    alt = (
        f"Line chart of input tokens billed so far, by round. The raw agent, given no window, "
        f"reaches {raw[-1]:,} and the managed agent {explosion.managed.billed_tokens:,}."
    )
    return Chart(figure, alt)


def view_chart(record: History, view: History) -> Chart:
    """One bar for each tool result in the record, filled as far as the view still holds it."""
    results = [message for message in record if message["role"] == "tool"]
    if not results:
        raise ValueError("the record has no tool results to draw")
    in_view = {m["tool_call_id"]: message_tokens(m) for m in view if m["role"] == "tool"}
    whole = [message_tokens(message) for message in results]
    # An id may recur when a file is read again, and a view holds the newest.
    kept = [in_view.pop(message["tool_call_id"], 0) for message in reversed(results)][::-1]
    title = f"The model can see {sum(kept) / max(sum(whole), 1):.0%} of what the agent has read"
    figure, axes = new_axes(title, "Tool result", "Size (tokens)", simulated=True, height=3.4)
    numbers = range(1, len(results) + 1)
    axes.bar(numbers, whole, color="#D4D4D4")
    axes.bar(numbers, kept, color=MANAGED)
    axes.set_xlim(0.4, len(results) + 0.6)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ends = [("only in the record", (whole[-1] + kept[-1]) / 2, GREY)]
    ends.append(("in the view", kept[-1] / 2, MANAGED))
    label_ends(axes, [(text, len(results) + 0.5, y, colour) for text, y, colour in ends])
    alt = (
        f"Bar chart of {len(results)} tool results, {sum(whole):,} tokens in all. "
        f"The view holds {sum(kept):,} tokens from {sum(map(bool, kept))} of them."
    )
    return Chart(figure, alt)


def _by_round(run: Run) -> list[int]:
    return list({step.round: step.tokens for step in run.steps}.values())


def _bill(run: Run) -> list[int]:
    return list(accumulate(step.tokens if step.usage else 0 for step in run.steps))


def _finding(explosion: Explosion) -> str:
    managed = explosion.managed
    if explosion.refused_at is None:
        first = f"The raw agent fits, at {max(explosion.raw.sizes):,} tokens"
    else:
        first = f"The raw agent is refused at round {explosion.refused_at}"
    if managed.refused_at is None:
        return f"{first}; the managed one peaks at {max(managed.sizes):,} tokens"
    return f"{first}; the managed one is refused at round {managed.refused_at}"


def _set_limits(axes: Axes, last_round: int, highest: int) -> None:
    axes.set(xlim=(0, last_round * 1.02), ylim=(0, highest * 1.1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))


def _draw_limits(axes: Axes, window: int) -> list[tuple[str, int, str]]:
    """Draw the window and the input budget. Returns the text, height and colour of their labels."""
    axes.axhspan(window, axes.get_ylim()[1], color=RAW, alpha=0.05, linewidth=0)
    limits = [("window", window, "-")]
    try:
        limits.append(("input budget", input_budget(window), ":"))
    except ValueError:
        axes.set_xlabel("Round (this window is too small to leave an input budget)")
    for _, value, style in limits:
        axes.axhline(value, color=GREY, linestyle=style, linewidth=1.1)
    return [(f"{name}: {value:,}", value, GREY) for name, value, _ in limits]


def _draw_agents(
    axes: Axes, explosion: Explosion, measure: Callable[[Run], list[int]]
) -> list[tuple[str, int, str]]:
    """Draw each curve with its refusal. Returns the text, height and colour of their labels."""
    sent, raw, managed = map(measure, (explosion.raw, explosion.unlimited, explosion.managed))
    axes.plot(sent, color=RAW, linewidth=2.4)
    axes.plot(managed, color=MANAGED, linewidth=2.4)
    labels = [(f"raw: {raw[-1]:,}", raw[-1], RAW)]
    # The raw agent's cross is the larger, so that both can be seen when they meet.
    if (stop := explosion.refused_at) is not None:
        _mark_refusal(axes, "raw", stop, sent[stop], RAW, size=14)
        fork = stop if sent[stop] == raw[stop] else max(stop - 1, 0)
        rounds = range(fork, len(raw))
        axes.plot(rounds, raw[fork:], "--", color=RAW, label="raw, with no window")
    if (stop := explosion.managed.refused_at) is not None:
        _mark_refusal(axes, "managed", stop, managed[-1] if managed else 0, MANAGED, size=10)
    elif managed:
        labels.append((f"managed: {managed[-1]:,}", managed[-1], MANAGED))
    if axes.get_legend_handles_labels()[0]:
        axes.figure.legend(loc="outside lower left", ncols=3, frameon=False, fontsize=9)
    return labels


def _mark_refusal(axes: Axes, agent: str, round_: int, tokens: int, colour: str, size: int) -> None:
    label = f"{agent}: refused at round {round_}"
    axes.plot(round_, tokens, "X", ms=size, color=colour, mec="white", zorder=5, label=label)


def _label_in_margin(axes: Axes, labels: list[tuple[str, int, str]]) -> None:
    """Every label goes to the right of the axes, where no line can cross it."""
    right, top = axes.get_xlim()[1], axes.get_ylim()[1]
    label_ends(axes, [(text, right, min(y, 0.97 * top), colour) for text, y, colour in labels])
