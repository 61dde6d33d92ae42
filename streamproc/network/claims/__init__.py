"""The network tests. Each module tests one claim of a paper, and declares a `NetworkTest`."""

from typing import Any

from streamproc.network.claims import (
    burstiness,
    census,
    ego_layers,
    embeddedness,
    focal,
    link_prediction,
    overlap,
    paths,
    percolation,
    periods,
    transitivity,
)
from streamproc.network.declaration import NetworkTest

TESTS: dict[str, NetworkTest[Any]] = {
    test.name: test
    for test in (
        census.TEST,
        focal.TEST,
        burstiness.TEST,
        overlap.TEST,
        percolation.TEST,
        paths.TEST,
        ego_layers.TEST,
        transitivity.TEST,
        embeddedness.TEST,
        link_prediction.TEST,
        periods.TEST,
    )
}
"""By name, in the order of the report's page. The order affects no result."""
