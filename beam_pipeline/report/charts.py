"""Charts as SVG, drawn by Matplotlib. Names stay in the HTML, where they can wrap."""

import io
import re
from contextlib import AbstractContextManager
from datetime import UTC

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from beam_pipeline.report.rows import Row
from beam_pipeline.report.shares import THIN, interval

# Dark against light, so that they differ in grey too.
_FAULT, _PRAISE, _INK, _MUTED, _RULE = "#a8331f", "#7fb5d6", "#1d2329", "#59636e", "#dde1e5"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "aspectmill",  # the same folder gives the same page
    "font.size": 9.5,
    "xtick.color": _MUTED,
    "ytick.color": _MUTED,
    "axes.edgecolor": _MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "ytick.left": False,
    "grid.color": _RULE,
    "axes.axisbelow": True,
}
_PERIOD_LABELS = {"day": "%d %b", "week": "%d %b", "year": "%Y"}


def style() -> AbstractContextManager[None]:
    """Ours alone, whatever the user's matplotlibrc says."""
    return matplotlib.style.context(["default", _STYLE])


def sides(negative: float, positive: float, left: float, right: float, thin: bool) -> Markup:
    """Complaints to the left and praise to the right. Thin evidence is hollow."""
    axes = _strip(-left, right)
    for value, colour in (-negative, _FAULT), (positive, _PRAISE):
        if value:
            axes.barh(0, value, height=0.62, facecolor="none" if thin else colour, edgecolor=colour)
    return _svg(axes, stretch=True)


def estimate(
    value: float, low: float, high: float, least: float, most: float, sure: bool
) -> Markup:
    """A bar with its interval."""
    axes = _strip(least, most)
    axes.barh(0, value, height=0.62, facecolor="#dd9a8c" if sure else "none", edgecolor=_FAULT)
    axes.plot([low, high], [0, 0], color=_INK, linewidth=1.4)
    axes.vlines([low, high], -0.14, 0.14, color=_INK, linewidth=1.4)
    return _svg(axes, stretch=True)


def trend(points: list[Row], grain: str, peers: list[Row]) -> Markup:
    """The share of complaints in each period, with its interval, and each change as a triangle.

    The axis has room for `peers`, so that charts side by side share a scale.
    """
    axes = Figure(figsize=(4, 2.1)).add_axes((0.125, 0.13, 0.8, 0.8))
    x = dates.date2num([point["period"] for point in points])
    count, total = (np.array([point[key] for point in points]) for key in ("count", "total"))
    share, thin = count / total, total < THIN
    low, high = np.array([interval(*pair) for pair in zip(count, total, strict=True)]).T
    axes.fill_between(x, low, high, color=_FAULT, alpha=0.11, linewidth=0)
    axes.plot(x, share, color=_FAULT, linewidth=1.5)
    for chosen, face in (~thin, _FAULT), (thin, "white"):
        axes.plot(x[chosen], share[chosen], "o", ms=4, color=_FAULT, mfc=face, clip_on=False)
    for direction, marker in ("up", "^"), ("down", "v"):
        moved = np.array([point["direction"] == direction for point in points])
        axes.plot(x[moved], share[moved], marker, ms=12, color=_INK, mec="white", clip_on=False)
    axes.set_ylim(0, min(1, 1.05 * max(map(_height, peers))))
    axes.yaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
    axes.grid(axis="y")
    ticks = [x[-1]]
    for place in x[::-1]:
        if ticks[-1] - place >= np.ptp(x) / 4.2 and place != ticks[-1]:
            ticks.append(place)
    axes.set_xticks(ticks)
    axes.xaxis.set_major_formatter(dates.DateFormatter(_PERIOD_LABELS.get(grain, "%b %Y"), UTC))
    return _svg(axes, stretch=False)


def _height(point: Row) -> float:
    """A thin period's band would flatten all the others, so it may run off the top."""
    count, total = point["count"], point["total"]
    return interval(count, total)[1] if total >= THIN else max(count / total, 0.01)


def _strip(least: float, most: float) -> Axes:
    """One row of a table. All the rows of a table share `least` and `most`."""
    margin = (most - least) / 100 or 1
    axes = Figure(figsize=(5, 0.4)).add_axes(
        (0, 0, 1, 1), xlim=(least - margin, most + margin), ylim=(-0.5, 0.5)
    )
    axes.set_axis_off()
    axes.axvline(0, color=_MUTED, linewidth=1)
    return axes


def _svg(axes: Axes, *, stretch: bool) -> Markup:
    figure, text = axes.get_figure(root=True), io.StringIO()
    assert figure
    figure.savefig(text, format="svg", facecolor="none", metadata={"Date": None})
    view, body = re.findall(r'(viewBox="[^"]*").*?</defs>(.*)', text.getvalue(), re.S)[0]
    body = re.sub(r'(?<=<g) id="[^"]*"|(?<=>)\s+(?=<)', "", body)  # ids would repeat on the page
    fit = ' preserveAspectRatio="none" class="strip"' if stretch else ""
    return Markup(f'<svg {view}{fit} aria-hidden="true">{body}')
