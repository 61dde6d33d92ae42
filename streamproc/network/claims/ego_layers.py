"""Do people use the layers in ways of their own? (Ureña-Carrión et al., figures 4a and 4b)"""

import math
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.random import Generator

from streamproc.arrays import Bytes, Floats, Ints
from streamproc.network import charts
from streamproc.network.bins import HALF_OCTAVES
from streamproc.network.coverage import Needs
from streamproc.network.declaration import NetworkTest
from streamproc.network.effects import MIN_SAMPLE, Effect, signed
from streamproc.network.evidence import Evidence, Network, in_layer
from streamproc.network.refits import refit
from streamproc.network.verdicts import Judgement, Verdict, weigh

JACKKNIFE_GROUPS = 20
BOTH_ENDS = math.sqrt(2)
"""A tie counts for two egos, which makes a standard error over egos up to this much too small."""

Matrix = list[list[float | None]]


class DegreeBin(msgspec.Struct):
    """The alters that one layer holds, of the egos with about equally many ties."""

    layer: str
    degree: int
    egos: int
    observed: int
    shuffled: int
    ratio: float | None


class Correlations(msgspec.Struct):
    """Pearson's r between the layers' fractions of an ego's alters and, last, the degree."""

    layers: list[str]
    observed: Matrix
    shuffled: Matrix


class EgoLayers(msgspec.Struct):
    """Egos' alters in each layer, as observed and with each tie's contacts shuffled."""

    egos: int
    by_degree: list[DegreeBin]
    correlations: Correlations
    mean_correlation_shuffled: float | None
    effect: Effect | None
    """How far the mean correlation between layers lies below its shuffled value."""


def compute(evidence: Evidence, rng: Generator) -> EgoLayers:
    network = evidence.network
    egos = np.flatnonzero(evidence.subscribed)
    degrees = network.graph.degrees[egos]
    observed = _alters_by_layer(network, network.memberships, egos)
    shuffled = _alters_by_layer(network, evidence.shared(refit).shuffled_memberships, egos)
    groups = rng.integers(JACKKNIFE_GROUPS, size=len(egos))
    observed_moments = _moments(observed, degrees, groups)
    shuffled_moments = _moments(shuffled, degrees, groups)
    mean_shuffled, effect = _against_shuffled(observed_moments, shuffled_moments)
    return EgoLayers(
        egos=len(egos),
        by_degree=_by_degree(network.layer_names, degrees, observed, shuffled),
        correlations=Correlations(
            layers=list(network.layer_names),
            observed=_correlations(observed_moments.sum(axis=0)).tolist(),
            shuffled=_correlations(shuffled_moments.sum(axis=0)).tolist(),
        ),
        mean_correlation_shuffled=mean_shuffled,
        effect=effect,
    )


def _alters_by_layer(network: Network, memberships: Bytes, egos: Ints) -> Ints:
    """A row for each layer, and a column for each ego."""
    rows = []
    for j in range(len(network.layer_names)):
        ends = network.graph.ends.compress(in_layer(memberships, j), axis=0)
        rows.append(np.bincount(ends.ravel(), minlength=network.graph.people)[egos])
    return np.array(rows)


def _by_degree(
    names: Sequence[str], degrees: Ints, observed: Ints, shuffled: Ints
) -> list[DegreeBin]:
    bins = np.searchsorted(HALF_OCTAVES, degrees, side="right") - 1
    egos = np.bincount(bins)
    rows = []
    for j, name in enumerate(names):
        real = np.bincount(bins, observed[j])
        by_chance = np.bincount(bins, shuffled[j])
        rows += [
            DegreeBin(
                layer=name,
                degree=HALF_OCTAVES[at],
                egos=egos[at],
                observed=int(real[at]),
                shuffled=int(by_chance[at]),
                ratio=real[at] / (by_chance[at] or np.nan),
            )
            for at in np.flatnonzero(egos)
        ]
    return rows


def _moments(alters: Ints, degrees: Ints, groups: Ints) -> Floats:
    """For each group, the sums of products of: 1, each layer's fraction of alters, the degree."""
    moments = []
    for group in range(JACKKNIFE_GROUPS):
        egos = np.flatnonzero(groups == group)
        rows = np.vstack([np.ones(len(egos)), alters[:, egos] / degrees[egos], degrees[egos]])
        moments.append(rows @ rows.T)
    return np.array(moments)


def _correlations(moments: Floats) -> Floats:
    """Pearson's r between the fractions and the degree. NaN for one that does not vary."""
    means = moments / (moments[0, 0] or np.nan)
    covariances = means[1:, 1:] - np.outer(means[0, 1:], means[0, 1:])
    variances = covariances.diagonal()
    spreads = np.sqrt(np.where(variances > 1e-12, variances, np.nan))
    return np.asarray(covariances / np.outer(spreads, spreads)).clip(-1, 1)


def _against_shuffled(observed: Floats, shuffled: Floats) -> tuple[float | None, Effect | None]:
    """From moments by group: the shuffled mean of r between layers, and the effect."""
    layer_pairs = np.triu_indices(observed.shape[1] - 2, 1)

    def without_each_group(moments: Floats) -> Floats:
        total = moments.sum(axis=0)
        return np.array([_correlations(total - group)[layer_pairs] for group in moments])

    real = without_each_group(observed)
    by_chance = without_each_group(shuffled)
    defined = ~np.isnan(by_chance - real).any(axis=0)
    egos = observed[:, 0, 0].sum()
    if egos < MIN_SAMPLE or not defined.any():
        return None, None
    gaps = (by_chance - real)[:, defined].mean(axis=1)
    stderr = gaps.std() * math.sqrt(JACKKNIFE_GROUPS - 1) * BOTH_ENDS
    return by_chance[:, defined].mean(), Effect(value=float(gaps.mean()), stderr=float(stderr))


def judge(result: EgoLayers) -> Judgement:
    by_chance = result.mean_correlation_shuffled
    if result.effect is None or by_chance is None:
        return Judgement(Verdict.THIN, "Too few people differ in how their ties fall into layers.")
    verdict = weigh(result.effect, notable=0.1)
    real = by_chance - result.effect.value
    # The paper's correlations are near zero. Ones further below it mean that layers compete.
    if verdict is Verdict.HOLDS and abs(real) > abs(by_chance):
        verdict = Verdict.PARTLY
    return Judgement(
        verdict,
        f"Over {result.egos:,} people, the mean correlation between layers is {signed(real)}, "
        f"against {signed(by_chance)} with random timing: a gap of {result.effect:+z.2f}.",
    )


def draw(result: EgoLayers, layer_names: Sequence[str]) -> dict[str, charts.Chart]:
    places = list(range(len(layer_names) + 1))
    ticks = {
        "tickvals": places,
        "ticktext": [*map(charts.label, layer_names), "number of ties"],
        "showgrid": False,
        "ticklabeloverflow": "allow",
    }

    def grid(caption: str, correlations: Matrix) -> charts.Chart:
        cells = {
            "type": "heatmap",
            "x": places,
            "z": correlations,
            "zmin": -1,
            "zmax": 1,
            "colorscale": [[0, charts.COLOURS[4]], [0.5, "#f6f6f6"], [1, charts.COLOURS[0]]],
            "showscale": False,
            "texttemplate": "%{z:.2f}",
            "hoverinfo": "skip",
        }
        x = charts.axis("", **ticks)
        y = charts.axis("", autorange="reversed", **ticks)
        return charts.chart(caption, [] if result.effect is None else [cells], x, y)

    rows = [row for row in result.by_degree if row.egos >= charts.MIN_DRAWN]
    lines = [
        charts.line(name, [(row.degree, row.ratio) for row in rows if row.layer == name], style)
        for style, name in enumerate(layer_names)
    ]
    return {
        "observed": grid("Correlations, real", result.correlations.observed),
        "shuffled": grid("Correlations, with random timing", result.correlations.shuffled),
        "by_degree": charts.chart(
            "A person's ties in each layer",
            lines,
            charts.log_count_axis("Ties that a person has"),
            charts.axis("Real over random timing"),
            shapes=[charts.baseline(1)],
            showlegend=True,
        ),
    }


TEST = NetworkTest(
    name="ego_layers",
    question="Do people use the layers in ways of their own?",
    claim="The first paper finds that having many of one's ties in one layer says little about "
    "the other layers, whereas with random timing they rise and fall together.",
    chart_guide="The grids show how the layers' parts of a person's ties go together, from −1 to "
    "1. In the last chart, above 1 means more ties in a layer than random timing gives.",
    needs=Needs.WHOLE_GRAPH,
    result=EgoLayers,
    compute=compute,
    judge=judge,
    draw=draw,
)
