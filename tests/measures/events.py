"""Events that have every attribute, for tests that compare two ways of running."""

import numpy as np
import polars as pl

from tests.compare import simulated

OPTIONS = {"duration": "duration", "timezone_column": "zone"}
FLAGS = "--duration", "duration", "--timezone-column", "zone"
ATTRIBUTE_COLUMNS = ["a_to_b", "b_to_a", "reciprocity", "duration_seconds"]


def reported_twice(ties, weeks, seed=0):
    """Simulated events in time order. Each has a second report, which may disagree with it.

    That one has its own direction, duration and zone, and may be a few seconds later.
    """
    rng = np.random.default_rng(seed)
    events = pl.concat([simulated(ties, weeks)] * 2)
    count = len(events)
    turned = pl.lit(pl.Series(rng.random(count) < 0.3))
    zones = pl.Series([None, None, "Asia/Kathmandu", "America/New_York", "-03:30"])
    return events.select(
        source=pl.when(turned).then("target").otherwise("source"),
        target=pl.when(turned).then("source").otherwise("target"),
        time=pl.col("time") + rng.choice([0, 0, 0, 2], count),
        duration=pl.Series([None, 0, 7, 90, 4000]).gather(rng.integers(0, 5, count)),
        zone=zones.gather(rng.integers(0, 5, count)),
    ).sort("time", maintain_order=True)


def shuffled_and_doubled(events):
    return pl.concat([events, events]).sample(fraction=1, shuffle=True, seed=0)
