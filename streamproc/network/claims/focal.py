"""Do ties favour their own social times? (Ureña-Carrión et al., figures 2b and 2c)"""

from collections.abc import Sequence

import msgspec
from numpy.random import Generator

from streamproc.network import charts
from streamproc.network.bins import Spread, spread_by_contacts
from streamproc.network.coverage import Needs
from streamproc.network.declaration import NetworkTest
from streamproc.network.effects import Effect, mean_effect
from streamproc.network.evidence import Evidence
from streamproc.network.refits import refit
from streamproc.network.verdicts import Judgement, Verdict, weigh


class Focal(msgspec.Struct):
    """Entropy beside what the number of contacts alone would induce."""

    induced: list[Spread]
    """The entropy of ties with shuffled contacts."""
    focal: list[Spread]
    """The ties' ``focal_entropy``."""
    effect: Effect | None
    """Shuffled less real entropy, in ties of more than one contact."""


def compute(evidence: Evidence, rng: Generator) -> Focal:
    network = evidence.network
    contacts = network["contacts"]
    induced = evidence.shared(refit).shuffled_entropy
    return Focal(
        induced=spread_by_contacts(contacts, induced),
        focal=spread_by_contacts(contacts, network["focal_entropy"]),
        effect=mean_effect((induced - network["entropy"])[contacts > 1]),
    )


def judge(result: Focal) -> Judgement:
    if result.effect is None:
        return Judgement(Verdict.THIN, "Too few ties have more than one contact.")
    size = Effect(abs(result.effect.value), result.effect.stderr)
    side = "lower" if result.effect.value >= 0 else "higher"
    return Judgement(
        weigh(result.effect, notable=0.08),
        f"Among ties with more than one contact, entropy is {size:.3f} {side} than with random "
        "timing.",
    )


def draw(result: Focal, layer_names: Sequence[str]) -> dict[str, charts.Chart]:
    x = charts.contacts_axis()
    return {
        "induced": charts.chart(
            "Entropy with random timing",
            _traces(result.induced, style=1),
            x,
            charts.axis("Entropy"),
            showlegend=False,
        ),
        "focal": charts.chart(
            "Real entropy, less random",
            _traces(result.focal, style=0),
            x,
            charts.axis("Focal entropy"),
            showlegend=False,
            shapes=[charts.baseline(0)],
        ),
    }


def _traces(spread: list[Spread], style: int) -> list[charts.Spec]:
    rows = [row for row in spread if row.ties >= charts.MIN_DRAWN]
    low = [(row.contacts, row.first_decile) for row in rows]
    high = [(row.contacts, row.ninth_decile) for row in rows]
    shading = [(row.contacts, row.mean - row.band, row.mean + row.band) for row in rows]
    return [
        charts.band(shading, style),
        charts.line("first decile", low, style, dash="dot", mode="lines"),
        charts.line("ninth decile", high, style, dash="dot", mode="lines"),
        charts.line("mean", [(row.contacts, row.mean) for row in rows], style),
    ]


TEST = NetworkTest(
    name="focal",
    question="Do ties favour their own social times?",
    claim="The first paper finds ties to be less spread over the layers than random timing would "
    "make them, by about 0.2 in entropy, however busy they are.",
    chart_guide="The first chart is what random timing gives. In the second, below zero means "
    "more focused than that. Shading is 1.5 standard deviations; dots bound the middle 80%.",
    needs=Needs.SAMPLE,
    result=Focal,
    compute=compute,
    judge=judge,
    draw=draw,
)
