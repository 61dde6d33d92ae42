"""The report's section that scores the outlook."""

from streamproc.network import charts
from streamproc.report.dates import local_day
from streamproc.report.section import Report, Section

PREDICTORS = ("outlook", "recency", "contacts", "regularity")
FEW_RETURNED = 0.05


def outlook_sections(report: Report) -> list[Section]:
    """One section, or none if the report says nothing of the outlook."""
    outlook = report.get("outlook")
    if not outlook or not report["network"]["ties"]:
        return []
    test = outlook["test"]
    if test is None:
        drawn = {}
        conclusion = "This log has too few weeks or ties to score the outlook on."
    else:
        drawn = {"auc": _ranking(test["auc"]), "calibration": _calibration(test["calibration"])}
        conclusion = _scores(test, report)
    return [
        Section(
            key="outlook",
            title="Can we tell which ties will last?",
            introduction="A tie's outlook is its chance of a contact in the next 28 days. It is "
            "scored on the log's last four weeks, with a model that has not seen them.",
            charts=drawn,
            conclusion=f"{conclusion} {outlook['verdict']}",
            chart_guide="The AUC is the chance that a tie which came back is ranked above one "
            "which did not: 0.5 is guessing and 1 is perfect. Recency ranks by the last contact. "
            "Points on the diagonal mean that the chances can be taken at their word.",
        )
    ]


def _scores(test: Report, report: Report) -> str:
    auc = test["auc"]
    text = (
        f"Of {test['ties']:,} ties known on {local_day(test['from'], report)}, "
        f"{test['returned']:.1%} had a contact in the next four weeks. The {test['model']} model "
        f"ranks them with an AUC of {auc['outlook']:.3f}, against {auc['recency']:.3f} for "
        f"recency, {auc['contacts']:.3f} for contacts and {auc['regularity']:.3f} for regularity. "
        f"Its chances are off by {test['calibration_error']:.3f} on average."
    )
    if test["returned"] < FEW_RETURNED:
        text += " So few ties came back that these scores flatter it. The log may be tailing off."
    return text


def _ranking(auc: dict[str, float]) -> charts.Chart:
    scores = charts.bars("AUC", {name: auc[name] for name in PREDICTORS}, 0)
    x = charts.axis("AUC", range=[0, 1])
    traces = [scores | {"texttemplate": "%{x:.3f}"}]
    return charts.chart("How well each ranks the ties", traces, x, charts.names_axis())


def _calibration(bins: list[Report]) -> charts.Chart:
    rows = [row for row in bins if row["ties"] >= charts.MIN_DRAWN]
    points = charts.line(
        "outlook",
        [(row["predicted"], row["observed"]) for row in rows],
        style=0,
        customdata=[row["ties"] for row in rows],
        hovertemplate="%{y:.0%} of %{customdata:,} ties, for %{x:.0%} predicted<extra></extra>",
    )
    diagonal = charts.baseline(0) | {"xref": "x", "y1": 1}
    x = charts.share_axis("Predicted chance of a contact", range=[0, 1.02])
    y = charts.share_axis("Ties that had one", range=[0, 1.02])
    return charts.chart("Predicted and observed", [points], x, y, shapes=[diagonal])
