"""All tests in turn."""

from collections.abc import Callable, Collection
from functools import cache

import numpy as np
import polars as pl
from numpy.random import Generator

from streamproc.arrays import Floats
from streamproc.basis import Basis
from streamproc.maths.histogram import Histograms
from streamproc.network.ego_layers import ego_layers
from streamproc.network.link_prediction import link_prediction
from streamproc.network.multiplex import Multiplex
from streamproc.network.overlap import overlap, overlaps
from streamproc.network.paths import paths
from streamproc.network.percolation import percolation
from streamproc.network.periods import periods
from streamproc.network.social_times import burstiness, census, focal, refit
from streamproc.network.summary import Outcome, plain
from streamproc.network.triangles import triangles

TESTS = (
    "census",
    "focal",
    "burstiness",
    "overlap",
    "percolation",
    "paths",
    "ego_layers",
    "transitivity",
    "embeddedness",
    "link_prediction",
    "periods",
)


def run_tests(
    ties: pl.DataFrame,
    histograms: Histograms,
    basis: Basis,
    *,
    subscribers: Collection[str] | None = None,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> tuple[Outcome, Floats]:
    """The report's entry for each test, and each tie's overlap (NaN where it has none).

    ``ties`` is sorted by ``a`` and ``b``. Besides the columns of ties.parquet it has ``minutes``,
    ``span_minutes``, ``active_weeks``, and ``energy_n`` and ``period_n`` for the first three
    peaks. ``progress`` is called with each name in ``TESTS`` as that test starts.
    """

    def rng(test: str) -> Generator:
        return np.random.default_rng([seed, TESTS.index(test)])

    network = Multiplex.of(ties, basis.names, subscribers)
    core = network.between_subscribers()
    values = overlaps(network.graph)
    values[~network.subscribed[network.graph.ends].all(axis=1)] = np.nan
    refits = cache(lambda: refit(network, histograms, basis.profiles, rng("focal")))
    around_egos = cache(lambda: triangles(network, rng("transitivity")))
    tests: dict[str, Callable[[Generator], Outcome]] = {
        "census": lambda _: census(network),
        "focal": lambda _: focal(network, refits()),
        "burstiness": lambda _: burstiness(network, refits()),
        "overlap": lambda _: overlap(network, values),
        "percolation": lambda rng: percolation(core, rng),
        "paths": lambda rng: paths(core, rng),
        "ego_layers": lambda rng: ego_layers(network, refits().shuffled_memberships, rng),
        "transitivity": lambda _: around_egos()[0],
        "embeddedness": lambda _: around_egos()[1],
        "link_prediction": lambda rng: link_prediction(network, rng),
        "periods": lambda _: periods(network),
    }
    results = {}
    for name in TESTS:
        if progress:
            progress(name)
        results[name] = plain(tests[name](rng(name)))
    return results, values
