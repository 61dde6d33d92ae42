"""A report in words and charts."""

from streamproc.network.charts import COLOURS as LAYER_COLOURS
from streamproc.network.verdicts import Verdict
from streamproc.report.figures import figure, figure_keys
from streamproc.report.findings import Finding, findings
from streamproc.report.inputs import REJECT_REASONS
from streamproc.report.page import write_page

__all__ = [
    "LAYER_COLOURS",
    "REJECT_REASONS",
    "Finding",
    "Verdict",
    "figure",
    "figure_keys",
    "findings",
    "write_page",
]
