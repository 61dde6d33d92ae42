"""Do people share their alters out among the layers in ways of their own?"""

import math

import numpy as np
from numpy.random import Generator

from streamproc.arrays import Bytes, Floats, Ints, Mask
from streamproc.network.graph import Graph
from streamproc.network.multiplex import Multiplex, in_layer
from streamproc.network.summary import FEWEST, HALF_OCTAVES, Effect, Outcome

GROUPS = 20
"""Egos are dealt into this many groups, for a jackknife."""
BOTH_ENDS = math.sqrt(2)
"""A tie counts for two egos, which makes a standard error over egos up to this much too small."""


def ego_layers(network: Multiplex, shuffled: Bytes, rng: Generator) -> Outcome:
    """Alters in each layer, observed and with each tie's contacts shuffled."""
    graph, names, egos = network.graph, network.names, np.flatnonzero(network.subscribed)
    degrees = graph.degrees[egos]
    observed, chance = (
        np.array([_alters(graph, in_layer(memberships, j))[egos] for j in range(len(names))])
        for memberships in (network.memberships, shuffled)
    )
    groups = rng.integers(GROUPS, size=len(egos))
    moments = [_moments(alters, degrees, groups) for alters in (observed, chance)]
    return {
        "egos": len(egos),
        "by_degree": _by_degree(names, degrees, observed, chance),
        "correlations": {
            "layers": names,
            "observed": _correlations(moments[0].sum(axis=0)),
            "shuffled": _correlations(moments[1].sum(axis=0)),
        },
    } | _against_shuffled(*moments)


def _alters(graph: Graph, member: Mask) -> Ints:
    ends = graph.ends.compress(member, axis=0).ravel()
    return np.bincount(ends, minlength=graph.people)


def _by_degree(
    names: tuple[str, ...], degrees: Ints, observed: Ints, chance: Ints
) -> list[Outcome]:
    bins = np.searchsorted(HALF_OCTAVES, degrees, side="right") - 1
    egos, rows = np.bincount(bins), []
    for name, own, null in zip(names, observed, chance, strict=True):
        sums, expected = np.bincount(bins, own), np.bincount(bins, null)
        rows += [
            {
                "layer": name,
                "degree": HALF_OCTAVES[at],
                "egos": egos[at],
                "observed": int(sums[at]),
                "shuffled": int(expected[at]),
                "ratio": sums[at] / (expected[at] or np.nan),
            }
            for at in np.flatnonzero(egos)
        ]
    return rows


def _moments(alters: Ints, degrees: Ints, groups: Ints) -> Floats:
    """For each group, the sums of products of: 1, each layer's fraction of alters, the degree."""
    moments = []
    for group in range(GROUPS):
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


def _against_shuffled(observed: Floats, chance: Floats) -> Outcome:
    """How far the mean of r between layers lies below its shuffled value, by the jackknife."""
    pairs = np.triu_indices(observed.shape[1] - 2, 1)
    own, null = (
        np.array([_correlations(moments.sum(axis=0) - group)[pairs] for group in moments])
        for moments in (observed, chance)
    )
    defined = ~np.isnan(null - own).any(axis=0)
    if observed[:, 0, 0].sum() < FEWEST or not defined.any():
        return {"mean_correlation_shuffled": None, "effect": None}
    gaps = (null - own)[:, defined].mean(axis=1)
    stderr = gaps.std() * math.sqrt(GROUPS - 1) * BOTH_ENDS
    effect = Effect(value=float(gaps.mean()), stderr=float(stderr))
    return {"mean_correlation_shuffled": null[:, defined].mean(), "effect": effect}
