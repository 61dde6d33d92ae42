"""The report's sections on the basis."""

from collections.abc import Sequence

from streamproc.network import charts
from streamproc.network.effects import signed
from streamproc.report.section import Report, Section
from streamproc.units import HOURS

WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


def layer_sections(report: Report) -> list[Section]:
    """Each layer's week, and how well the layers fit the log."""
    basis = report["basis"]
    weeks = {
        layer["name"]: _week(layer["name"], layer["profile"], style)
        for style, layer in enumerate(basis["layers"])
    }
    introduction = (
        "Each square is an hour of the week. The stronger its colour, the more of the layer's "
        "contacts it has."
    )
    about = _about(basis) + _about_set_aside(basis.get("set_aside"))
    sections = [Section("layers", "When is each layer active?", introduction, weeks, about)]
    scores = basis.get("evaluation") or {}
    if scores.get("by_layers"):
        sections.append(_layer_count(scores))
    return sections


def _layer_count(scores: Report) -> Section:
    """How ``--layers auto`` chose."""
    rows = scores["by_layers"]
    counts = [row["layers"] for row in rows]
    x = charts.axis("Number of layers", tickvals=counts)
    errors = charts.error_bars([row["spread"] for row in rows])
    gain = charts.line("gain", [(row["layers"], row["gain"]) for row in rows], 0, error_y=errors)
    stability = charts.line("stability", [(row["layers"], row["stability"]) for row in rows], 2)
    return Section(
        key="layer_count",
        title="How many layers does the log support?",
        introduction="Each number of layers was learnt from some ties, and scored on how well it "
        "predicts the hours of other ties' unseen weeks.",
        charts={
            "gain": charts.chart(
                "Held-out gain", [gain], x, charts.axis("Nats over the population's habits")
            ),
            "stability": charts.chart(
                "The least stable layer", [stability], x, charts.axis("Cosine", range=[0, 1.02])
            ),
        },
        conclusion=f"--layers auto chose {scores['chosen_layers']} layers: the fewest whose gain "
        "is within the error bar of the best.",
        chart_guide="A higher gain means better predictions. A cosine near 1 means that two halves "
        "of the ties give the same layers.",
    )


def _week(name: str, profile: Sequence[float], style: int) -> charts.Chart:
    total = sum(profile)
    shares = [round(weight / total, 5) for weight in profile]
    cells = {
        "type": "heatmap",
        "x": [hour + 0.5 for hour in range(24)],
        "y": WEEKDAYS,
        "z": [shares[midnight : midnight + 24] for midnight in range(0, HOURS, 24)],
        "zmin": 0,
        "colorscale": [[0, charts.tint(style, 0.06)], [1, charts.tint(style, 1)]],
        "colorbar": {"thickness": 8, "tickformat": ".1%", "outlinewidth": 0, "nticks": 4},
        "xgap": 1,
        "ygap": 1,
        "hovertemplate": "%{y}: %{z:.2%} of the layer's contacts in this hour<extra></extra>",
    }
    hours = charts.axis("Hour of the day", tickvals=list(range(0, 25, 3)), showgrid=False)
    return charts.chart(name, [cells], hours, charts.names_axis(), height=210)


def _about(basis: Report) -> str:
    scores = basis.get("evaluation")
    if not scores and basis.get("reason"):
        return str(basis["reason"])
    if not scores and basis.get("method") == "built-in":
        return "Too few ties recur from week to week to learn layers from."
    if not scores:
        return "These layers were given, and not scored on this log."
    text = (
        f"{scores['verdict']} In predicting the hours of a tie's unseen weeks, learnt layers gain "
        f"{signed(scores['gain'], '.3f')} nats over the population's habits, with a spread of "
        f"{scores['spread']:.3f}, and calendar layers gain "
        f"{signed(scores['calendar_gain'], '.3f')}."
    )
    if scores["stability"]:
        least = min(scores["stability"])
        name = basis["layers"][scores["stability"].index(least)]["name"]
        text += (
            f" The least stable layer is {name}: learnt from two halves of the ties, its two "
            f"versions agree to {least:.2f} out of 1."
        )
    return text


def _about_set_aside(set_aside: Report | None) -> str:
    if not set_aside or not set_aside["people"]:
        return ""
    people = set_aside["people"]
    who = "One person" if people == 1 else f"{people:,} people"
    return (
        f" {who} with {set_aside['ties']:,} ties would have shaped the layers alone, so those ties "
        "were set aside while learning. They count in every other figure, and the column set_aside "
        "of people.parquet marks whose they are."
    )
