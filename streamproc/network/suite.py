"""Run all network tests."""

import math
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from streamproc.basis import Basis
from streamproc.maths.histogram import Histograms
from streamproc.network.claims import TESTS
from streamproc.network.coverage import Coverage, one_sided_around
from streamproc.network.evidence import Evidence, Network, memberships_of, shares_of
from streamproc.network.neighbourhoods import neighbourhoods
from streamproc.network.sampling import generator


class Tested(NamedTuple):
    """What the tests add to a result."""

    report: dict[str, Any]
    """An entry for each test, and ``coverage``."""
    overlap: pl.Series
    """For each tie, as `neighbourhoods` gives it."""
    clustering: pl.DataFrame
    """For each person, likewise."""


def run_suite(
    ties: pl.DataFrame,
    histograms: Histograms,
    basis: Basis,
    *,
    subscribers: Collection[str] | None = None,
    share_of_ties: float = 1.0,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> Tested:
    """Run every test in `TESTS`.

    Parameters
    ----------
    ties
        Sorted by ``a`` and ``b``. Besides the columns of ties.parquet it has ``minutes``,
        ``span_minutes``, ``active_weeks``, and ``energy_n`` and ``period_n`` for the first three
        spectral peaks.
    histograms
        Each tie's contacts by hour of the week.
    basis
        The layers that the ties were fitted against.
    subscribers
        The people whose contacts are all in the log. By default, everybody.
    share_of_ties
        Under 1 if ``ties`` is a random sample. Overlap and clustering are then null throughout.
    seed
        With a test's name, it decides that test's random choices.
    progress
        Called with each test's name as the test starts.
    """
    graph, subscribed, overlap, clustering = neighbourhoods(ties, subscribers)
    memberships = memberships_of(shares_of(ties, basis.names))
    evidence = Evidence(
        network=Network(graph, ties.drop("a", "b"), basis.names, memberships),
        overlaps=overlap.to_numpy(),
        subscribed=subscribed,
        histograms=histograms,
        profiles=basis.profiles,
        seed=seed,
    )
    is_whole = share_of_ties >= 1
    coverage = Coverage(
        share_of_ties=share_of_ties,
        subscribers=None if subscribers is None else int(subscribed.sum()),
        one_sided_around=one_sided_around(graph) if is_whole and subscribers is None else None,
    )
    report = {"coverage": as_json(coverage)}
    for name, test in TESTS.items():
        if progress:
            progress(name)
        report[name] = as_json(test.compute(evidence, generator(seed, name)))
    if not is_whole:
        overlap = overlap.clear(len(overlap))
        clustering = clustering.with_columns(clustering=pl.lit(None, pl.Float64))
    return Tested(report, overlap, clustering)


def as_json(value: Any) -> Any:
    """The value as JSON holds it: no NumPy types, null for NaN, and six decimal places.

    >>> as_json({"x": np.array([1 / 3, np.nan])})
    {'x': [0.333333, None]}
    """
    match value:
        case msgspec.Struct():
            return as_json(msgspec.to_builtins(value, enc_hook=lambda array: array.tolist()))
        case np.ndarray() | np.generic():
            return as_json(value.tolist())
        case dict():
            return {key: as_json(item) for key, item in value.items()}
        case list() | tuple():
            return [as_json(item) for item in value]
        case float():
            # Adding zero turns −0.0 into 0.0.
            return round(value, 6) + 0.0 if math.isfinite(value) else None
    return value
