"""The capstone's results: tasks finished against cost, and a real model beside the script."""

from collections.abc import Collection, Mapping

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import Bbox

from course_lib.teaching.capstone import Scorecard
from course_lib.teaching.capstone.questions import Recorded, pass_rate
from course_lib.visuals.figure import Chart, new_axes
from course_lib.visuals.html import Html, table
from course_lib.visuals.palette import BLUE, GREEN, GREY, VERMILION

FULL_MARKS = (0.16, 0.9)  # The most cost, and the least share of tasks.


def score_table(cards: Mapping[str, Scorecard]) -> Html:
    """A row for each policy: tasks finished in each scenario, and the three totals."""
    return table(
        [
            {"policy": name}
            | {r.script.name: f"{r.finished}/{r.tasks}" for r in card.results}
            | {"done": f"{card.share_finished:.0%}", "refused": card.refused}
            | {"cost": f"{card.cost:.3f}"}
            for name, card in cards.items()
        ]
    )


def scoreboard(cards: Mapping[str, Scorecard], highlight: Collection[str] = ()) -> Chart:
    """Each policy as a point: a cross if it was ever refused, and a star if it is highlighted."""
    if not cards:
        raise ValueError("cards is empty, so there is no policy to draw")
    best = max(cards, key=lambda name: (cards[name].share_finished, -cards[name].cost))
    title = (
        f"Most tasks finished: {best}, with {cards[best].share_finished:.0%} "
        f"at a cost of {cards[best].cost:.2f}"
    )
    xlabel = "Cost of a round in token units, divided by the budget"
    figure, axes = new_axes(title, xlabel, "Tasks finished", simulated=True, height=5)
    axes.set(xlim=(0, 1.3 * max(0.4, *(card.cost for card in cards.values()))), ylim=(-0.05, 1.08))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    cost, share = FULL_MARKS
    axes.fill_between([0, cost], share, 1.08, color=GREEN, alpha=0.15, linewidth=0)
    axes.text(0.004, share + 0.01, "the goal", color=GREEN, weight="bold", va="bottom")

    labels = []
    for name, card in cards.items():
        colour = BLUE if name in highlight else VERMILION if card.refused else GREY
        marker, size = ("*", 15) if name in highlight else ("X" if card.refused else "o", 8)
        axes.plot(card.cost, card.share_finished, marker, color=colour, markersize=size)
        text = f"{name} ({card.refused} refused)" if card.refused else name
        labels.append((card.share_finished, card.cost, text, colour))
    _label(axes, sorted(labels))
    alt = "Tasks finished against cost. " + "; ".join(
        f"{text}: {y:.0%} at {x:.2f}" for y, x, text, _ in labels
    )
    return Chart(figure, alt)


def _label(axes: Axes, labels: list[tuple[float, float, str, str]]) -> None:
    """Put each label at the nearest place to the right of its point that is free."""
    width = axes.get_xlim()[1]
    taken = [
        Bbox.from_bounds(x - 0.01 * width, y - 0.015, 0.02 * width, 0.03) for y, x, *_ in labels
    ]
    for y, x, text, colour in labels:
        for shift in (0, 0.03, -0.03, 0.06, -0.06, 0.09, -0.09, 0.12, 0.15, 0.18, 0.21):
            left = x + (0.02 + abs(shift) / 3) * width
            box = Bbox.from_bounds(left, y + shift - 0.022, 0.0105 * width * len(text), 0.044)
            if not box.count_overlaps(taken):
                break
        taken.append(box)
        axes.text(left, y + shift, text, color=colour, va="center")
        if shift:
            axes.plot([x, left], [y, y + shift], color=colour, linewidth=0.6)


def answers_table(cards: Mapping[str, Scorecard | Recorded]) -> Html:
    """A row for each policy whose questions a model answered."""
    return table(
        [
            {
                "policy": name,
                "script": sum(answer.in_view for answer in card.answers),
                "model, with 95% interval": str(pass_rate(card.answers)),
                "refused": card.refused,
                "cost": card.cost,
            }
            for name, card in cards.items()
        ]
    )


def answers_chart(cards: Mapping[str, Scorecard | Recorded], model: str) -> Chart:
    """For each policy, the share that the script predicts and the share that the model passed."""
    in_view = [answer for card in cards.values() for answer in card.answers if answer.in_view]
    found = sum(answer.right for answer in in_view)
    title = f"{model} found {found} of the {len(in_view)} answers that were in view"
    figure, axes = new_axes(title, "Questions answered correctly", height=1.6 + 0.6 * len(cards))
    parts = []
    for row, (name, card) in enumerate(cards.items()):
        rate = pass_rate(card.answers)
        predicted = sum(answer.in_view for answer in card.answers)
        ends = [rate.low, rate.high]
        axes.plot(ends, [row, row], color=BLUE, alpha=0.3, linewidth=9, solid_capstyle="butt")
        dot = axes.plot(rate.share, row, "o", color=BLUE, markersize=8)
        bar = axes.plot(predicted / rate.trials, row, "|", color=VERMILION, markersize=22, mew=3)
        parts.append(f"{name}: script {predicted}, model {rate}")
    labels = ["the real model, with its 95% interval", "the script's prediction (simulated)"]
    figure.legend(dot + bar, labels, loc="outside lower left", ncols=2, frameon=False)
    axes.set_yticks(range(len(cards)), [f"{n}\ncost {card.cost:.2f}" for n, card in cards.items()])
    axes.set(xlim=(-0.02, 1.03), ylim=(len(cards) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return Chart(figure, f"Right answers by policy. {'; '.join(parts)}.")
