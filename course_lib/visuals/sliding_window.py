"""Pictures of where a history is cut, and of what each request still holds (chapter 03)."""

from collections.abc import Callable, Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from course_lib.agent.loop import Run
from course_lib.locks import LockedError
from course_lib.messages.labels import is_summary, kind_of, label_of
from course_lib.messages.pairing import pairing_errors
from course_lib.messages.types import History
from course_lib.visuals.figure import Chart, new_axes, new_figure
from course_lib.visuals.palette import BLUE, KIND_COLOURS, VERMILION

Trimmer = Callable[[History, int], History]
_DROPPED = "#E6E6E6"


def cut_map(history: History) -> Chart:
    """Every way to drop `history[start:stop]` and keep a message, marked as accepted or refused."""
    size = len(history)
    cuts = [(start, stop) for start in range(size) for stop in range(start + 1, size + 1)]
    cuts.remove((0, size))
    safe = {(b, a): not pairing_errors(history[:a] + history[b:]) for a, b in cuts}
    count = f"{sum(safe.values())} of the {len(cuts)} ways to place the two cuts"
    figure, axes = new_axes(f"Only {count} obey the pairing rule", height=4.8)
    _draw_verdicts(axes, safe)
    places = [f"{index} {label_of(message)}" for index, message in enumerate(history)]
    axes.set_yticks(range(size), places)
    axes.set_xticks(range(1, size + 1), [*places[1:], f"{size} (none)"], rotation=40, ha="right")
    axes.set(xlabel="stop: the first message of the tail", ylabel="start: the first one dropped")
    axes.invert_yaxis()
    axes.legend(loc="lower left", borderaxespad=1.5, borderpad=0.8)
    return Chart(figure, f"A triangular grid. {count} are accepted; none cuts before a result.")


def refusal_map(
    trimmers: Mapping[str, Trimmer], runs: Mapping[int, Run], limits: Sequence[int]
) -> Chart:
    """A panel for each way of trimming: at each limit, is every request of each run accepted?

    `runs` has one untrimmed run for each number of calls at a time.
    """
    settings = [(limit, calls) for limit in limits for calls in runs]
    panels, headings = {}, {}
    for name, trim in trimmers.items():
        faults = {(limit, calls): _fault(trim, limit, runs[calls]) for limit, calls in settings}
        panels[name] = {setting: not fault for setting, fault in faults.items()}
        found = [fault for fault in faults.values() if fault]
        causes = f" ({', '.join(dict.fromkeys(found))})" if found else ""
        headings[name] = f"{name}: fails in {len(found)} of {len(settings)}{causes}"
    safe = " and ".join(name for name, panel in panels.items() if all(panel.values()))
    title = (
        f"Only {safe} works in every setting" if safe else "None of these works in every setting"
    )
    figure = new_figure(title, simulated=True, height=1.3 + 1.35 * len(panels))
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (name, accepted) in zip(column, panels.items(), strict=True):
        _draw_verdicts(axes, accepted)
        axes.set_title(headings[name], loc="left", fontsize=10)
        axes.set_xticks(limits)
        axes.set_yticks(list(runs))
        axes.set_ylabel("Calls at a time")
        axes.margins(y=0.2)
    column[-1].set_xlabel("Limit (messages)")
    column[0].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    alt = f"Grids of limit against calls at a time. {'; '.join(headings.values())}."
    chart = Chart(figure, alt)
    chart.credit = ""  # The headings say whose code each panel shows.
    return chart


def _fault(trim: Trimmer, limit: int, run: Run) -> str:
    """What would end this run, or "" if nothing would. A learner's function may raise anything."""
    try:
        views = [list(trim(step.request, limit)) for step in run.steps]
        if any(map(pairing_errors, views)):
            return "broken pairing"
    except LockedError:
        raise
    except Exception as error:
        return type(error).__name__
    return "" if all(views) else "empty request"


def _draw_verdicts(axes: Axes, accepted: Mapping[tuple[int, int], bool]) -> None:
    # The two differ in shape as well as colour, so that they can be told apart in grey.
    styles = ((True, "accepted", "o", BLUE, 70), (False, "refused", "x", VERMILION, 36))
    for wanted, label, marker, colour, area in styles:
        points = [point for point, verdict in accepted.items() if verdict == wanted]
        across, up = [x for x, _ in points], [y for _, y in points]
        axes.scatter(across, up, s=area, marker=marker, color=colour, label=label)
    axes.grid(visible=False)
    axes.spines[["top", "right"]].set_visible(False)


def view_map(run: Run, *, title: str, alt: str) -> Chart:
    """A row for each request: the record so far, with the messages that were sent in colour.

    Messages are matched by identity, so one that a policy rewrote counts as not sent.
    """
    figure, axes = new_axes(title, "Position in the record", "Round", simulated=True, height=4.4)
    places = {id(message): place for place, message in enumerate(run.record)}
    used: set[str] = set()
    for step in run.steps:
        colours = _row_colours(step.request, places)
        used.update(colours)
        spans = [(place - 0.42, 0.84) for place in range(len(colours))]
        axes.broken_barh(spans, (step.round - 0.4, 0.8), facecolors=colours)
    names = {**KIND_COLOURS, "not sent": _DROPPED}
    keys = [Patch(color=colour, label=name) for name, colour in names.items() if colour in used]
    axes.legend(handles=keys, loc="upper right", frameon=False)
    axes.grid(visible=False)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.margins(0.01)
    axes.invert_yaxis()
    return Chart(figure, alt)


def _row_colours(request: History, places: Mapping[int, int]) -> Sequence[str]:
    colours: dict[int, str] = {}
    place = -1
    for message in request:
        if id(message) in places or is_summary(message):
            # A summary is not in the record. It stands where the first message it replaced stood.
            place = places.get(id(message), place + 1)
            colours[place] = KIND_COLOURS[kind_of(message)]
    return [colours.get(place, _DROPPED) for place in range(max(colours, default=-1) + 1)]
