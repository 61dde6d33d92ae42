"""Which weight keeps the ties that best predict hidden ones? (Shinkuma et al., section 4)"""

import math
from collections.abc import Sequence
from functools import partial

import msgspec
import numpy as np
from numpy.random import Generator

from streamproc.arrays import Floats, Ints
from streamproc.maths.kernels import each
from streamproc.maths.scores import auc
from streamproc.network import charts
from streamproc.network.algorithms.graph import Graph, Indices
from streamproc.network.algorithms.link_scores import KEPT, METHODS, scores, thinning_levels
from streamproc.network.algorithms.neighbours import has_detour
from streamproc.network.coverage import Needs
from streamproc.network.declaration import NetworkTest
from streamproc.network.effects import MIN_SAMPLE, Effect
from streamproc.network.evidence import Evidence, Network
from streamproc.network.sampling import ascending, at_most, repeats
from streamproc.network.verdicts import Judgement, Verdict, weigh

MASKED = (0.05, 0.1, 0.2)
"""The shares of ties that are hidden."""
MAX_PAIRS = 5000
"""At most this many masked ties, and as many unlinked pairs, are scored for one mask."""
WEIGHTS: dict[str, list[str]] = {
    "regularity_1": ["energy_1"],
    "regularity_2": ["energy_1", "energy_2"],
    "regularity_3": ["energy_1", "energy_2", "energy_3"],
    "count": ["minutes"],
    "period": ["span_minutes"],
    "random": [],  # Equal weights are ordered at random.
    "entropy": ["entropy"],
    "active_weeks": ["active_weeks"],
    "outlook": ["outlook"],
}
"""What the ties are thinned by: each is a sum of columns. The first is the paper's own."""
WEIGHT_LABELS = {
    "regularity_1": "regularity",
    "count": "count",
    "period": "span",
    "entropy": "entropy",
    "active_weeks": "active weeks",
    "regularity_3": "regularity (3 peaks)",
    "random": "random",
    "outlook": "outlook",
}
PAPERS_RIVALS = {"random": "random ties", "period": "the longest-lasting", "count": "the busiest"}


class Score(msgspec.Struct):
    """How well one method finds the masked ties in one thinned graph, as a mean over the masks."""

    method: str
    weight: str
    masked: float
    kept: float
    auc: float
    stderr: float


class LinkPrediction(msgspec.Struct):
    """How well hidden ties can be guessed after the others are thinned by each weight."""

    maskable: int
    """The ties whose ends have another path of two or three steps."""
    unmet: list[float]
    """The shares that could not be masked."""
    masks: int
    rows: list[Score]
    leads: dict[str, Effect]
    """The lead in AUC of ``regularity_1`` over each other weight."""


def compute(evidence: Evidence, rng: Generator) -> LinkPrediction:
    network = evidence.network
    maskable = np.flatnonzero(has_detour(network.graph))
    has_unlinked_pairs = len(network) < math.comb(network.graph.people, 2)
    shares = [
        share
        for share in MASKED
        if has_unlinked_pairs and 0 < round(share * len(network)) <= len(maskable)
    ]
    unmet = [share for share in MASKED if share not in shares]
    if not shares:
        return LinkPrediction(len(maskable), unmet, masks=0, rows=[], leads={})

    trial = partial(_trial, network, maskable, shares)
    seeds = rng.spawn(repeats(len(network)))
    aucs = np.array(evidence.workspace.map(trial, seeds, uses_all_cores=True))
    stderrs = aucs.std(axis=0, ddof=1) / math.sqrt(len(aucs))
    rows = [
        Score(
            method=METHODS[method],
            weight=list(WEIGHTS)[weight],
            masked=shares[share],
            kept=KEPT[kept],
            auc=mean,
            stderr=stderrs[share, method, weight, kept],
        )
        for (share, method, weight, kept), mean in np.ndenumerate(aucs.mean(axis=0))
    ]
    leads = _leads(aucs) if shares[-1] * len(network) >= MIN_SAMPLE else {}
    return LinkPrediction(len(maskable), unmet, len(aucs), rows, leads)


def unlinked_pairs(graph: Graph, rng: Generator) -> Indices:
    """A uniform sample of the pairs with no tie, or all of them if they are few."""
    if math.comb(graph.people, 2) <= 2 * (len(graph.ends) + MAX_PAIRS):
        a, b = np.triu_indices(graph.people, 1)
    else:
        a, b = np.sort(rng.integers(graph.people, size=(2, 3 * MAX_PAIRS)), axis=0)
    linked = graph.ends[:, 0] * np.int64(graph.people) + graph.ends[:, 1]
    drawn = a * graph.people + b
    unlinked = (a != b) & (linked.take(linked.searchsorted(drawn), mode="clip") != drawn)
    return at_most(MAX_PAIRS, np.column_stack([a, b])[unlinked], rng).astype(np.int32)


def _trial(network: Network, maskable: Ints, shares: list[float], rng: Generator) -> Floats:
    """AUC by share masked, method, weight and share kept, with one mask of each size."""
    graph = network.graph
    shuffle = rng.permutation(len(network))

    def lightest_first(columns: list[str]) -> Indices:
        weight = np.zeros(len(network))
        for column in columns:
            weight += network[column]
        return ascending(weight, shuffle)

    orders = each(lightest_first, list(WEIGHTS.values()))
    aucs = []
    for share in shares:
        hidden = at_most(round(share * len(network)), maskable, rng)
        masked = np.zeros(len(network), np.bool_)
        masked[hidden] = True
        levels = thinning_levels(orders, masked)
        positive = scores(graph, graph.ends[at_most(MAX_PAIRS, hidden, rng)], levels)
        negative = scores(graph, unlinked_pairs(graph, rng), levels)
        shape = positive.shape[:-1]
        by_cell = [auc(positive[cell], negative[cell]) for cell in np.ndindex(shape)]
        aucs.append(np.reshape(by_cell, shape))
    return np.array(aucs)


def _leads(aucs: Floats) -> dict[str, Effect]:
    """The lead of the first weight over each other one, averaged over all thinned graphs.

    Its error is the whole spread of one trial, since more masks do not give more networks.
    """
    by_trial_and_weight = aucs[..., 1:].mean(axis=(1, 2, 4))
    leads = by_trial_and_weight[:, :1] - by_trial_and_weight[:, 1:]
    return {
        name: Effect(value=float(lead.mean()), stderr=float(lead.std(ddof=1)))
        for name, lead in zip(list(WEIGHTS)[1:], leads.T, strict=True)
    }


def judge(result: LinkPrediction) -> Judgement:
    if not result.leads:
        reason = "Too few ties could be hidden and still be guessed from the others."
        return Judgement(Verdict.THIN, reason)
    verdicts = {weigh(result.leads[rival], notable=0.01) for rival in PAPERS_RIVALS}
    if verdicts == {Verdict.HOLDS}:
        verdict = Verdict.HOLDS
    elif Verdict.HOLDS in verdicts:
        verdict = Verdict.PARTLY
    else:
        verdict = Verdict.FAILS if Verdict.FAILS in verdicts else Verdict.THIN
    one, two, three = (
        f"{result.leads[rival]:+z.3f} against {label}" for rival, label in PAPERS_RIVALS.items()
    )
    sentence = f"Keeping the most regular ties changes the AUC by {one}, {two} and {three}."
    if "outlook" in result.leads:
        lead = result.leads["outlook"]
        sentence += (
            " Keeping those with the best outlook, which the paper does not try, changes it by "
            f"{Effect(-lead.value, lead.stderr):+z.3f} against the most regular."
        )
    if result.unmet:
        sentence += (
            f" Too few ties have another short path to hide {result.unmet[0]:.0%} or more of them."
        )
    return Judgement(verdict, sentence)


def draw(result: LinkPrediction, layer_names: Sequence[str]) -> dict[str, charts.Chart]:
    masked = min({row.masked for row in result.rows}, key=lambda s: abs(s - 0.1), default=0)
    x = charts.axis("Share of ties kept", tickformat=".0%", autorange="reversed")

    def chart(method: str, title: str) -> charts.Chart:
        rows = [row for row in result.rows if row.method == method and row.masked == masked]
        lines = [
            charts.line(label, [(row.kept, row.auc) for row in rows if row.weight == weight], style)
            for style, (weight, label) in enumerate(WEIGHT_LABELS.items())
        ]
        caption = f"{title}, with {masked:.0%} of ties hidden"
        return charts.chart(caption, lines, x, charts.axis("AUC"))

    return {"adamic_adar": chart("adamic_adar", "Adamic-Adar"), "katz": chart("katz", "Katz")}


TEST = NetworkTest(
    name="link_prediction",
    question="Are regular ties the best ones to keep?",
    claim="The second paper hides some ties, thins out the rest, and tries to guess the hidden "
    "ones. Keeping the most regular ties does better than keeping the busiest, the "
    "longest-lasting or random ones.",
    chart_guide="An AUC of 0.5 is guessing and 1 is perfect. The higher a line stays, the less is "
    "lost by thinning with that weight. The two charts use two ways of guessing.",
    needs=Needs.WHOLE_LOG,
    result=LinkPrediction,
    compute=compute,
    judge=judge,
    draw=draw,
)
