"""A report on transcripts as charts: the bill, where the tokens go, and what each policy costs."""

from functools import cache

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.text import Text

from course_lib.inspection import Report
from course_lib.inspection.policies import PolicyCost
from course_lib.inspection.sources import RESULTS
from course_lib.visuals.figure import Chart, draw_bars, new_axes, new_figure, style_axes
from course_lib.visuals.palette import BLUE, GREY, INK, ORANGE, RAW, SKY
from course_lib.visuals.transcript_tables import qualifier
from course_lib.visuals.transcript_text import largest, printable

# Matplotlib's own font has no Chinese. These come with Linux, Windows and macOS.
_FONTS = (
    *("DejaVu Sans", "Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei"),
    *("Microsoft YaHei", "SimHei", "PingFang SC", "Hiragino Sans GB", "Arial Unicode MS"),
)


def report_chart(report: Report) -> Chart:
    everything = sorted((report.tokens | report.uncounted).items(), key=lambda pair: -pair[1])
    sources = largest(dict(everything), 4, limit=44)
    total = sum(sources.values())
    results = sum(n for name, n in report.tokens.items() if name.startswith(RESULTS))
    title = f"Tool results are {results / max(total, 1):.0%} of the {total:,} tokens"
    title += qualifier(report) + (f"\nin {printable(report.name, 70)}" if report.name else "")
    rows = [report.actual, *report.costs] if report.actual else report.costs
    costs = {_label(row): row.cost for row in rows}
    heights = [len(sources) + 1, *([1.5 * len(costs) + 1] if costs else [])]
    figure = new_figure(title, simulated=bool(costs), height=1.6 + 0.3 * sum(heights))
    figure.texts[0].set_wrap(False)
    _as_written(figure.texts[0])
    panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    colours = [ORANGE if name.startswith(RESULTS) else GREY for name in sources]
    _bars(panels[0], dict(sources), colours, "Estimated tokens")
    alt = f"{title}. " + ", ".join(f"{name}: {tokens:,}" for name, tokens in sources.items())
    if costs:
        colours = [INK] * bool(report.actual) + [RAW, *[BLUE] * (len(report.costs) - 1)]
        _bars(panels[1], costs, colours, "Cost with caching (token units)")
        panels[1].set_title(
            f"Policies, with a budget of {report.budget:,}", loc="left", fontsize=10
        )
        alt += ". Costs: " + ", ".join(f"{row.policy}: {row.cost:,.0f}" for row in rows)
    return Chart(figure, alt.replace("\n", " "))


def bill_chart(report: Report) -> Chart:
    """Each request's size, split into what the cache supplied and what it did not."""
    usages = [step.request.usage for step in report.steps]
    missed = {id(miss.step) for miss in report.misses}
    marks = [n for n, step in enumerate(report.steps) if id(step) in missed]
    title = f"{len(marks):,} of {len(usages):,} requests missed the cache"
    simulated = not all(step.is_reported for step in report.steps)
    figure, axes = new_axes(title, "Request", "Input (tokens)", simulated=simulated)
    edges = [n + 0.5 for n in range(len(usages) + 1)]
    sizes, cached = [u.input_tokens for u in usages], [u.cached_tokens for u in usages]
    axes.stairs(cached, edges, fill=True, color=SKY, label="read from the cache")
    axes.stairs(sizes, edges, baseline=cached or 0, fill=True, color=RAW, label="paid in full")
    places = [n + 1 for n in marks]
    axes.vlines(places, [cached[n] for n in marks], [sizes[n] for n in marks], RAW, linewidth=1.2)
    axes.legend(loc="upper left", frameon=False)
    axes.margins(x=0.01)
    alt = f"{title}. The largest has {max(sizes, default=0):,} tokens. Each miss is a tall line."
    return Chart(figure, alt)


def _label(row: PolicyCost) -> str:
    short = (
        f", {row.left_short / row.calls_with_needs:.0%} left short" if row.calls_with_needs else ""
    )
    return f"{row.policy}\n{row.over_budget:,} over budget{short}"


def _bars(axes: Axes, values: dict[str, float], colours: list[str], xlabel: str) -> None:
    legible = {_legible(name): value for name, value in values.items()}
    draw_bars(style_axes(axes, xlabel), legible, colours or GREY, margin=0.2)
    axes.locator_params(axis="x", nbins=4)
    for label in axes.get_yticklabels():
        _as_written(label)


def _as_written(text: Text) -> None:
    """A name is the user's text, dollar signs and all."""
    text.set_parse_math(False)
    if not text.get_text().isascii():
        text.set(text=_legible(text.get_text()), fontfamily=list(_fonts()))


def _legible(text: str) -> str:
    """A character that no font has is spelt as its code, so that two names never look alike."""
    if text.isascii():
        return text
    has = _fonts().values()
    return "".join(
        c if c.isascii() or any(ord(c) in codes for codes in has) else ascii(c)[1:-1] for c in text
    )


@cache
def _fonts() -> dict[str, set[int]]:
    """Each of our fonts that is installed, with the characters that it has."""
    installed = {font.name: font.fname for font in font_manager.fontManager.ttflist}
    found = (name for name in _FONTS if name in installed)
    paths = {
        name: font_manager.findfont(font_manager.FontProperties(family=[name])) for name in found
    }
    return {name: set(font_manager.get_font(path).get_charmap()) for name, path in paths.items()}
