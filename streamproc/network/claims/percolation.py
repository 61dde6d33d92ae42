"""Are monoplex ties global bridges? (Ureña-Carrión et al., figure 3b)"""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from streamproc.arrays import Ints
from streamproc.maths.kernels import each
from streamproc.network import charts
from streamproc.network.algorithms.components import STEPS, giant_sizes
from streamproc.network.algorithms.graph import Graph
from streamproc.network.coverage import Needs
from streamproc.network.declaration import NetworkTest
from streamproc.network.effects import MIN_SAMPLE, Effect, excess_effect
from streamproc.network.evidence import Evidence
from streamproc.network.sampling import PERMUTATIONS, EqualStrength, ascending
from streamproc.network.verdicts import Judgement, Verdict, weigh

EARLY_STEPS = 50
"""Orders are compared over this many steps. Later on, any order has added most ties."""
SORT_COLUMNS = {"contacts": "contacts", "entropy": "entropy", "entropy_nnls": "entropy (NNLS)"}
"""The columns by which ties are ordered, and their labels."""


class Curve(msgspec.Struct):
    """The share of people in the largest component, as ties are added in one order."""

    by: str
    first: str
    """``low`` or ``high``."""
    giant: list[float | None]


class Percolation(msgspec.Struct):
    """The largest component among the subscribers, as their ties are added."""

    people: int
    ties: int
    added: list[float]
    """The share of ties at each point of the curves."""
    curves: list[Curve]
    lead_over_contacts: float | None = None
    """The paper's comparison: low entropy first, less fewest contacts first."""
    effect: Effect | None = None
    """Low entropy first, less the same with entropy permuted among equally busy ties."""


def compute(evidence: Evidence, rng: Generator) -> Percolation:
    network = evidence.between_subscribers
    graph = network.graph
    people = graph.people or np.nan
    shuffle = rng.permutation(len(network))
    sizes = low_and_high_first(graph, [network[column] for column in SORT_COLUMNS], shuffle)
    orders = [(column, first) for column in SORT_COLUMNS for first in ("low", "high")]
    giant = {order: size / people for order, size in zip(orders, sizes, strict=True)}
    result = Percolation(
        people=graph.people,
        ties=len(network),
        added=[step / STEPS for step in range(STEPS + 1)],
        curves=[Curve(by, first, giant[by, first].tolist()) for by, first in orders],
    )
    if len(network) < MIN_SAMPLE:
        return result

    peers = EqualStrength(network["contacts"])
    entropy = network["entropy"].astype(np.float32)

    def by_permuted_entropy(rng: Generator) -> float:
        order = ascending(peers.permute(entropy, rng), rng.permutation(len(entropy)))
        return float(giant_sizes(graph, order, EARLY_STEPS).mean() / people)

    by_entropy = giant["entropy", "low"][: EARLY_STEPS + 1].mean()
    by_contacts = giant["contacts", "low"][: EARLY_STEPS + 1].mean()
    result.lead_over_contacts = by_entropy - by_contacts
    permuted = evidence.workspace.map(by_permuted_entropy, rng.spawn(PERMUTATIONS))
    result.effect = excess_effect(by_entropy, permuted)
    return result


def low_and_high_first(graph: Graph, keys: list[NDArray[Any]], shuffle: Ints) -> list[Ints]:
    """For each key in turn, the largest component's sizes with low keys first and with high."""
    rising = each(lambda key: ascending(key, shuffle), keys)
    orders = [either for order in rising for either in (order, order[::-1])]
    return each(lambda order: giant_sizes(graph, order), orders)


def judge(result: Percolation) -> Judgement:
    lead = result.lead_over_contacts
    if result.effect is None or lead is None:
        reason = "There are too few ties for a giant component to mean anything."
        return Judgement(Verdict.THIN, reason)
    verdict = weigh(result.effect, notable=0.02)
    if verdict is Verdict.HOLDS and lead <= 0:
        verdict = Verdict.PARTLY
    elif lead < -result.effect.margin:
        verdict = Verdict.FAILS
    return Judgement(
        verdict,
        f"Over the first half of the ties added, the largest connected group has {abs(lead):.1%} "
        f"{'more' if lead >= 0 else 'less'} of the population with low entropy first than with the "
        "weakest first; against entropy dealt out at random among equally busy ties, the lead is "
        f"{result.effect:+z.1%}.",
    )


def draw(result: Percolation, layer_names: Sequence[str]) -> dict[str, charts.Chart]:
    x = charts.share_axis("Share of ties added")
    y = charts.share_axis("Largest connected group", range=[0, 1.02])

    def lines(first: str) -> list[charts.Spec]:
        curves = [curve for curve in result.curves if curve.first == first and result.ties]
        return [
            charts.line(
                f"by {SORT_COLUMNS[curve.by]}",
                list(zip(result.added, curve.giant, strict=True)),
                style,
                dash=("dash", "solid", "dot")[style],
                mode="lines",
            )
            for style, curve in enumerate(curves)
        ]

    return {
        "low_first": charts.chart("Lowest first", lines("low"), x, y),
        "high_first": charts.chart("Highest first", lines("high"), x, y),
    }


TEST = NetworkTest(
    name="percolation",
    question="Do monoplex ties hold the network together?",
    claim="The first paper adds ties one by one, and finds that the network joins up sooner with "
    "monoplex ties first than with the weakest ties first.",
    chart_guide="The further left a line rises, the better those ties connect distant people.",
    needs=Needs.WHOLE_GRAPH,
    result=Percolation,
    compute=compute,
    judge=judge,
    draw=draw,
)
