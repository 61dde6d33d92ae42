"""The parts of a chart, as the JSON that Plotly draws. Plotly itself is not needed to make them."""

import html
from collections.abc import Sequence
from typing import Any, NamedTuple

Spec = dict[str, Any]
"""A trace, an axis or a layout."""

# Okabe and Ito's palette for colour-blind readers, which the dashboard uses too. A `style` is
# a position in it. Lines differ in their markers as well.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#b8ab00", "#8a7fd0")
MARKERS = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "star", "x")
GREY = "#808080"
GRID = "rgba(128, 128, 128, 0.15)"  # Faint on a light page and on a dark one.

MIN_DRAWN = 5
"""A point that rests on fewer ties, people or expected triangles is not drawn."""


class Chart(NamedTuple):
    """A Plotly figure and its caption. With no ``data`` there is nothing to draw."""

    caption: str
    data: list[Spec]
    layout: Spec


def chart(caption: str, traces: list[Spec], x: Spec, y: Spec, **layout: Any) -> Chart:
    """A chart of those traces that have points. Keywords go to Plotly's layout."""
    style = {
        "height": 340,
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
        "font": {"family": "system-ui, sans-serif", "size": 12},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "hoverlabel": {"namelength": -1},
    }
    drawn = [trace for trace in traces if len(trace["x"])]
    return Chart(caption, drawn, style | {"xaxis": x, "yaxis": y} | layout)


def label(text: str) -> str:
    """A user's text for Plotly, which reads some HTML tags in labels."""
    return html.escape(text, quote=False)


def tint(style: int, opacity: float) -> str:
    """A colour through which the page shows."""
    red, green, blue = bytes.fromhex(COLOURS[style][1:])
    return f"rgba({red}, {green}, {blue}, {opacity})"


def axis(title: str, **options: Any) -> Spec:
    """An axis of any numbers."""
    style = {"automargin": True, "gridcolor": GRID, "zeroline": False, "fixedrange": True}
    return {"title": {"text": title, "standoff": 8}} | style | options


def share_axis(title: str, **options: Any) -> Spec:
    """An axis of percentages, which stays between 0 and 100% but for room for the markers."""
    limits = {"clipmin": -0.02, "clipmax": 1.02}
    return axis(title, tickformat=".1~%", autorangeoptions=limits, **options)


def count_axis(title: str, largest: int) -> Spec:
    """An axis from zero, with ticks at whole numbers."""
    return axis(title, rangemode="tozero", tickformat=",d") | ({"dtick": 1} if largest < 10 else {})


def log_count_axis(title: str) -> Spec:
    """A logarithmic axis, with ticks at 1, 3, 10, 30 and so on."""
    ticks = [digit * 10**power for power in range(9) for digit in (1, 3)]
    return axis(title, type="log", tickvals=ticks, tickformat="~s")


def contacts_axis() -> Spec:
    """The axis of a table by bins of the number of contacts."""
    return log_count_axis("Contacts in the tie")


def names_axis() -> Spec:
    """A vertical axis of names, read from the top."""
    return axis("", type="category", autorange="reversed", showgrid=False, ticksuffix=" ")


def line(
    name: str, points: Sequence[tuple[Any, Any]], style: int, dash: str = "solid", **options: Any
) -> Spec:
    """A line through points, each an x and a y. Keywords go to Plotly's trace."""
    return {
        "name": label(name),
        "x": [x for x, _ in points],
        "y": [y for _, y in points],
        "mode": "lines+markers",
        "line": {"color": COLOURS[style], "width": 2, "dash": dash},
        "marker": {"color": COLOURS[style], "symbol": MARKERS[style], "size": 6},
        "yhoverformat": ".3f",
    } | options


def band(ranges: Sequence[tuple[float, float, float]], style: int) -> Spec:
    """Shading between two lines. Each range is an x, a low y and a high y."""
    outline = [(x, low) for x, low, _ in ranges] + [(x, high) for x, _, high in reversed(ranges)]
    shading = {"fill": "toself", "fillcolor": tint(style, 0.15)}
    return line("", outline, style, mode="none", hoverinfo="skip", showlegend=False) | shading


def bars(name: str, lengths: dict[str, Any], style: int) -> Spec:
    """Horizontal bars, for a `names_axis`."""
    return {
        "type": "bar",
        "orientation": "h",
        "name": name,
        "x": list(lengths.values()),
        "y": [label(text) for text in lengths],
        "marker": {"color": COLOURS[style]},
    }


def error_bars(sizes: Sequence[float | None]) -> Spec:
    """For a trace's ``error_x`` or ``error_y``."""
    return {"array": sizes, "thickness": 1, "width": 0}


def baseline(y: float) -> Spec:
    """A shape for the layout: a line across the chart, at the value that means no effect."""
    where = {"xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y}
    return {"type": "line", "line": {"color": GREY, "width": 1, "dash": "dash"}} | where
