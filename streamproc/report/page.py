"""report.html: one page that needs no network."""

import json
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from plotly.offline import get_plotlyjs

from streamproc.report.charts import CHARTS, week
from streamproc.report.figures import Figure
from streamproc.report.questions import QUESTIONS
from streamproc.report.verdicts import Finding, Verdict, findings

Report = dict[str, Any]

FEW_TIES = 100
LITTLE_GAIN = 0.03
"""In nats an active hour. Logs of calls and of office e-mail reach 0.1."""
SIGNS = {Verdict.HOLDS: "✓", Verdict.PARTLY: "◐", Verdict.FAILS: "✕", Verdict.THIN: "?"}


def write_page(report: Report, path: Path) -> None:
    """Write the page for the content of a report.json."""
    found = findings(report) if report["network"]["ties"] else []
    layers = report["basis"]["layers"]
    names = [layer["name"] for layer in layers]
    weeks = [week(layer["name"], layer["profile"], style) for style, layer in enumerate(layers)]
    page = Template(files(__package__).joinpath("page.html").read_text("utf-8")).substitute(
        span=escape(_span(report)),
        totals=_totals(report),
        notices="".join(f'<p class="notice">{escape(text)}</p>' for text in _notices(report)),
        summary=_summary(found),
        weeks=_figures(weeks),
        basis=escape(_about_basis(report["basis"])),
        tests="".join(_section(f, CHARTS[f.key](report[f.key], names), report) for f in found),
        input=_table(_input_counts(report["input"])),
        settings=_table({k: v for k, v in report["settings"].items() if v not in (None, [], ())}),
        plotly=get_plotlyjs(),
    )
    path.write_text(page, "utf-8")


def _span(report: Report) -> str:
    network, zone = report["network"], report["settings"].get("timezone")
    if not network["ties"]:
        return "No contacts."
    clock = "UTC, or as the log gives them" if zone in (None, "UTC") else f"{zone} time"
    return f"Contacts from {network['first'][:10]} to {network['last'][:10]}. Hours are in {clock}."


def _totals(report: Report) -> str:
    totals = {
        "people": report["network"]["people"],
        "ties": report["network"]["ties"],
        "contacts": report["input"]["contacts"],
        "layers": len(report["basis"]["layers"]),
    }
    return "".join(f"<li><b>{count:,}</b> {name}</li>" for name, count in totals.items())


def _notices(report: Report) -> list[str]:
    """What a reader must know before trusting the rest."""
    ties, basis = report["network"]["ties"], report["basis"]
    if not ties:
        return ["There are no ties, so there is nothing to test. The rows are accounted for below."]
    notices, scores = [], basis.get("evaluation")
    if ties < FEW_TIES:
        notices.append(f"This log is tiny. Most tests need hundreds of ties, and it has {ties}.")
    if basis.get("method") in ("calendar", "built-in"):
        notices.append(
            "Calendar layers are in use: fixed blocks of the week, not layers learnt from this log."
        )
    if scores and max(scores["gain"], scores["calendar_gain"]) < LITTLE_GAIN:
        notices.append(
            "This log has little recurring weekly structure: when a tie was active in some weeks "
            "says almost nothing about its other weeks. Its layers mostly describe single "
            "conversations, so read the findings about layers with care."
        )
    if "percolation" not in report:
        notices.append("The network tests were left out. Run without --skip-tests to have them.")
    elif (subscribers := report["percolation"]["people"]) < report["network"]["people"]:
        notices.append(
            f"The tests of bridges and of people's circles cover only the {subscribers:,} "
            "subscribers, whose contacts are all in the log."
        )
    return notices


def _about_basis(basis: Report) -> str:
    if not (scores := basis.get("evaluation")):
        if basis.get("method") == "built-in":
            return "Too few ties recur from week to week to learn layers from."
        return "These layers were given, and not scored on this log."
    text = (
        f"{scores['verdict']} In predicting the hours of a tie's unseen weeks, learnt layers gain "
        f"{scores['gain']:.3f} nats over the population's habits, with a spread of "
        f"{scores['spread']:.3f}, and calendar layers gain {scores['calendar_gain']:.3f}."
    )
    if scores["stability"]:
        least, layer = min(
            zip(scores["stability"], basis["layers"], strict=True), key=lambda p: p[0]
        )
        text += (
            f" The least stable layer is {layer['name']}: learnt from two halves of the ties, its "
            f"two versions agree to {least:.2f} out of 1."
        )
    return text


def _badge(verdict: Verdict) -> str:
    sign = f'<span aria-hidden="true">{SIGNS[verdict]}</span>'
    return f'<span class="verdict {verdict.name.lower()}">{sign} {verdict.capitalize()}</span>'


def _summary(found: list[Finding]) -> str:
    if not found:
        return ""
    rows = "".join(
        f'<tr><td><a href="#{f.key}">{escape(f.title)}</a><td>{_badge(f.verdict)}' for f in found
    )
    head = "<tr><th>Question<th>The paper's claim, here"
    return f'<section id="summary"><h2>Findings</h2><table>{head}{rows}</table></section>'


def _section(finding: Finding, figures: list[Figure], report: Report) -> str:
    question, drawn = QUESTIONS[finding.key], _figures(figures)
    reading = question.reading
    if unmet := report[finding.key].get("unmet"):
        reading += f" Too few ties have another short path to hide {unmet[0]:.0%} or more of them."
    return (
        f'<section id="{finding.key}"><h2>{escape(question.title)}</h2>'
        + f"<p>{escape(question.claim)}</p>"
        + (drawn and f'{drawn}<p class="reading">{escape(reading)}</p>')
        + f'<p class="finding">{_badge(finding.verdict)} {escape(finding.sentence)}</p></section>'
    )


def _figures(figures: list[Figure]) -> str:
    cells = "".join(
        f"<figure><figcaption>{escape(figure.caption)}</figcaption>"
        f'<div data-figure="{escape(json.dumps(figure._asdict()))}"></div></figure>'
        for figure in figures
        if figure.data
    )
    return cells and f'<div class="figures">{cells}</div>'


def _input_counts(counts: Report) -> Report:
    rejected = {f"rejected: {reason}": count for reason, count in counts["rejected"].items()}
    return {name: count for name, count in counts.items() if name != "rejected"} | rejected


def _table(values: Report) -> str:
    def text(value: Any) -> str:
        return f"{value:,}" if type(value) is int else str(value)

    return "".join(
        f"<tr><th>{escape(name.replace('_', ' '))}<td>{escape(text(value))}"
        for name, value in values.items()
    )
