"""Are the layers more than bursts of contacts? (Ureña-Carrión et al., figure 2d)"""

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
from streamproc.network.verdicts import Judgement, Verdict

PAPERS_BOUND = 0.03
"""The paper finds that bursts cause less divergence than this."""


class Burstiness(msgspec.Struct):
    """The divergence of ties' shares from those that they get with altered contacts."""

    active_hours: list[Spread]
    """With each hour of the week counted once at most."""
    shuffled: list[Spread]
    """With shuffled contacts."""
    active_hours_mean: Effect | None
    shuffled_mean: Effect | None


def compute(evidence: Evidence, rng: Generator) -> Burstiness:
    contacts = evidence.network["contacts"]
    refits = evidence.shared(refit)
    return Burstiness(
        active_hours=spread_by_contacts(contacts, refits.active_hours_divergence),
        shuffled=spread_by_contacts(contacts, refits.shuffled_divergence),
        active_hours_mean=mean_effect(refits.active_hours_divergence[contacts > 1]),
        shuffled_mean=mean_effect(refits.shuffled_divergence[contacts > 1]),
    )


def judge(result: Burstiness) -> Judgement:
    moved = result.active_hours_mean
    by_chance = result.shuffled_mean
    if moved is None or by_chance is None:
        return Judgement(Verdict.THIN, "Too few ties have more than one contact.")
    if moved.value + moved.margin < PAPERS_BOUND:
        verdict = Verdict.HOLDS
    elif moved.value + moved.margin < by_chance.value / 4:
        verdict = Verdict.PARTLY
    elif moved.value - moved.margin > PAPERS_BOUND:
        verdict = Verdict.FAILS
    else:
        verdict = Verdict.THIN
    return Judgement(
        verdict,
        f"Ignoring bursts moves a tie's shares by {moved:.3f} on average, against "
        f"{by_chance.value:.2f} for random timing and the paper's bound of {PAPERS_BOUND}.",
    )


def draw(result: Burstiness, layer_names: Sequence[str]) -> dict[str, charts.Chart]:
    spreads = {"bursts ignored": result.active_hours, "random timing": result.shuffled}
    traces = []
    for style, (name, spread) in enumerate(spreads.items()):
        rows = [row for row in spread if row.ties >= charts.MIN_DRAWN]
        middle = [(row.contacts, row.first_decile, row.ninth_decile) for row in rows]
        traces.append(charts.band(middle, style))
        traces.append(charts.line(name, [(row.contacts, row.mean) for row in rows], style))
    x = charts.contacts_axis()
    y = charts.axis("Divergence", rangemode="nonnegative")
    return {"divergence": charts.chart("How far a tie's shares move", traces, x, y)}


TEST = NetworkTest(
    name="burstiness",
    question="Are the layers more than bursts of contacts?",
    claim="The first paper finds that a tie's layers barely change if each hour of the week counts "
    "once, however many contacts it holds: a divergence under 0.03.",
    chart_guide="A divergence of 0 means the same shares, and 1 no layer in common. Random timing "
    "is there for scale. Shading holds the middle 80% of ties.",
    needs=Needs.SAMPLE,
    result=Burstiness,
    compute=compute,
    judge=judge,
    draw=draw,
)
