"""report.html: one page that needs no network."""

import json
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

from streamproc.network.charts import Chart
from streamproc.network.verdicts import Verdict
from streamproc.report.dates import describe_period
from streamproc.report.figures import sections
from streamproc.report.inputs import Row, input_tables
from streamproc.report.notices import notices
from streamproc.report.section import Report, Section

SIGNS = {
    Verdict.HOLDS: "✓",
    Verdict.PARTLY: "◐",
    Verdict.FAILS: "✕",
    Verdict.THIN: "?",
    Verdict.WITHHELD: "−",
}


def write_page(report: Report, path: Path) -> None:
    """Write the report as a page.

    Parameters
    ----------
    report
        ``result.report``, or the content of a report.json.
    path
        The HTML file.
    """
    from plotly.offline import get_plotlyjs  # Slow to load, and `findings` does without it.

    parts = sections(report)
    page = Template(files(__package__).joinpath("page.html").read_text("utf-8")).substitute(
        period=escape(describe_period(report)),
        totals=_totals(report),
        notices="".join(f'<p class="notice">{escape(text)}</p>' for text in notices(report)),
        summary=_summary(parts),
        sections="".join(map(_section, parts)),
        inputs="".join(_table(caption, rows) for caption, rows in input_tables(report).items()),
        plotly=get_plotlyjs(),
    )
    path.write_text(page, "utf-8")


def _totals(report: Report) -> str:
    totals = {
        "people": report["network"]["people"],
        "ties": report["network"]["ties"],
        "contacts": report["input"]["contacts"],
        "layers": len(report["basis"]["layers"]),
    }
    return "".join(f"<li><b>{count:,}</b> {name}</li>" for name, count in totals.items())


def _badge(verdict: Verdict) -> str:
    sign = f'<span aria-hidden="true">{SIGNS[verdict]}</span>'
    return f'<span class="verdict {verdict.name.lower()}">{sign} {verdict.capitalize()}</span> '


def _summary(parts: list[Section]) -> str:
    rows = "".join(
        f'<tr><td><a href="#{part.key}">{escape(part.title)}</a><td>{_badge(part.verdict)}'
        for part in parts
        if part.verdict
    )
    if not rows:
        return ""
    head = "<tr><th>Question<th>The paper's claim, here"
    return f'<section id="summary"><h2>Findings</h2><table>{head}{rows}</table></section>'


def _section(section: Section) -> str:
    html = f"<h2>{escape(section.title)}</h2><p>{escape(section.introduction)}</p>"
    if drawn := section.drawn():
        figures = "".join(_figure(key, chart) for key, chart in drawn.items())
        html += f'<div class="figures">{figures}</div>'
        if section.chart_guide:
            html += f'<p class="guide">{escape(section.chart_guide)}</p>'
    badge = _badge(section.verdict) if section.verdict else ""
    html += f'<p class="finding">{badge}{escape(section.conclusion)}</p>'
    return f'<section id="{section.key}">{html}</section>'


def _figure(key: str, chart: Chart) -> str:
    content = json.dumps({"key": key, "data": chart.data, "layout": chart.layout})
    return (
        f"<figure><figcaption>{escape(chart.caption)}</figcaption>"
        f'<button title="Save {escape(key)} as SVG">Save SVG</button>'
        f'<div data-chart="{escape(content)}"></div></figure>'
    )


def _table(caption: str, rows: list[Row]) -> str:
    body = "".join(
        f"<tr><th>{escape(row.name)}<small>{escape(row.meaning)}</small><td>{escape(row.value)}"
        for row in rows
    )
    return f'<table class="counts"><caption>{caption}</caption>{body}</table>'
