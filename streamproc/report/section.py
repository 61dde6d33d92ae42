"""The shape of a part of the report's page."""

from typing import Any, NamedTuple

from streamproc.network.charts import Chart
from streamproc.network.verdicts import Verdict

Report = dict[str, Any]
"""The content of a report.json, or a part of it."""


class Section(NamedTuple):
    """A question, its charts and its answer. All text is plain, not HTML."""

    key: str
    title: str
    introduction: str
    charts: dict[str, Chart]
    conclusion: str
    chart_guide: str = ""
    verdict: Verdict | None = None
    """Only a network test has one."""

    def drawn(self) -> dict[str, Chart]:
        """The charts that have data, by their keys in the whole report."""
        return {f"{self.key}.{name}": chart for name, chart in self.charts.items() if chart.data}
