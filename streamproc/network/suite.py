"""Run all network tests."""

import math
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from streamproc.basis import Basis
from streamproc.network.claims import TESTS
from streamproc.network.coverage import Coverage, one_sided_around
from streamproc.network.evidence import Evidence, Network, memberships_of, share_columns, shares_of
from streamproc.network.neighbourhoods import Neighbourhoods
from streamproc.network.sampling import generator
from streamproc.workspace import PartedTable, Workspace


def run_suite(
    ties: PartedTable,
    around: Neighbourhoods,
    basis: Basis,
    workspace: Workspace,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> dict[str, Any]:
    """Run every test in `TESTS`. The result has an entry for each, and ``coverage``.

    Parameters
    ----------
    ties
        In the order of the graph's ties. Besides the columns of the table of ties it has
        ``minutes``, ``span_minutes``, ``active_weeks``, and ``energy_n`` and ``period_n`` for the
        first three spectral peaks.
    around
        Their graph.
    basis
        The layers that they were fitted against.
    workspace
        Runs the tests' repeats.
    seed
        With a test's name, it decides that test's random choices.
    progress
        Called with each test's name as the test starts.
    """
    graph, subscribed, overlap, _ = around
    names = basis.names
    memberships = workspace.map(
        lambda part: memberships_of(shares_of(part.load(share_columns(names)), names)), ties.parts
    )
    evidence = Evidence(
        network=Network(graph, ties, names, np.concatenate(memberships)),
        overlaps=overlap,
        subscribed=np.ones(graph.people, np.bool_) if subscribed is None else subscribed,
        profiles=basis.profiles,
        seed=seed,
        workspace=workspace,
    )
    if subscribed is None:
        coverage = Coverage(one_sided_around=one_sided_around(graph))
    else:
        coverage = Coverage(subscribers=int(subscribed.sum()))
    report = {"coverage": as_json(coverage)}
    for name, test in TESTS.items():
        if progress:
            progress(name)
        report[name] = as_json(test.compute(evidence, generator(seed, name)))
    return report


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
