"""The report's sections, and their charts as Plotly figures."""

from typing import TYPE_CHECKING

from streamproc.errors import StreamprocError
from streamproc.network.charts import Chart, label
from streamproc.report.findings import finding_sections
from streamproc.report.layers import layer_sections
from streamproc.report.outlook import outlook_sections
from streamproc.report.section import Report, Section

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def sections(report: Report) -> list[Section]:
    """In the order of the page."""
    return [*layer_sections(report), *outlook_sections(report), *finding_sections(report)]


def figure_keys(report: Report) -> list[str]:
    """The keys of the charts that a report has data for, such as ``percolation.low_first``.

    Parameters
    ----------
    report
        ``result.report``, or the content of a report.json.
    """
    return list(_charts(report))


def figure(report: Report, key: str) -> "Figure":
    """One chart of the report's page, as a Plotly figure.

    Parameters
    ----------
    report
        ``result.report``, or the content of a report.json.
    key
        One of `figure_keys`.
    """
    from plotly.graph_objects import Figure  # Slow to load, and only this needs it.

    charts = _charts(report)
    if key not in charts:
        raise StreamprocError(
            f"This report has no figure {key!r}. Its figures are: {', '.join(charts)}."
        )
    caption, data, layout = charts[key]
    title = {"text": label(caption), "yref": "container", "y": 0.98, "automargin": True}
    return Figure(data, layout).update_layout(
        template="plotly_white", title=title, height=layout["height"] + 60
    )


def _charts(report: Report) -> dict[str, Chart]:
    return {key: chart for section in sections(report) for key, chart in section.drawn().items()}
