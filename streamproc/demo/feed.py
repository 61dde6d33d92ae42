"""The demo's simulated calls."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
import polars as pl

from streamproc.basis import Basis
from streamproc.batch.analyze import analyze
from streamproc.maths.contacts import A_TO_B, B_TO_A
from streamproc.settings import Model
from streamproc.simulation import Simulation

TIES = 20_000
WEEKS = 26  # Of the past that the demo starts with, and of its window.
LIFE_WEEKS = 52  # The mean life of a tie. Some die within the window, so the demo has fading ties.
_MEDIAN_CALL_SECONDS = 90


def simulated_calls(weeks: int, seed: int) -> Iterator[pl.DataFrame]:
    """A table of contacts for each day, with a made-up direction and duration for each.

    Parameters
    ----------
    weeks
        How long the feed lasts.
    seed
        The same seed gives the same calls.
    """
    random = np.random.default_rng(seed)
    for day in Simulation(TIES, weeks, seed, life_weeks=LIFE_WEEKS).contacts():
        # Each tie keeps its own chance, from 0.1 to 0.9, that `a` is the one who calls.
        chance = 0.1 + (day["a"] + day["b"]).hash(seed).to_numpy() % 81 / 100
        direction = np.where(random.random(len(day)) < chance, A_TO_B, B_TO_A)
        duration = _MEDIAN_CALL_SECONDS * random.lognormal(size=len(day))
        yield day.with_columns(
            direction=direction.astype(np.uint8), duration=duration.astype(np.uint32)
        )


def as_events(contacts: pl.DataFrame) -> pl.DataFrame:
    """Contacts as the rows of a log, from the caller to the one who was called."""
    from_a = pl.col("direction") == A_TO_B
    return contacts.select(
        "duration",
        source=pl.when(from_a).then("a").otherwise("b"),
        target=pl.when(from_a).then("b").otherwise("a"),
        time="second",
    )


def history_of(contacts: pl.DataFrame, model: Model, basis: Basis) -> pl.DataFrame:
    """The ties every four weeks, as ``analyze --every 4w`` gives them."""
    result = analyze(as_events(contacts), **asdict(model), basis=basis, every="4w", skip_tests=True)
    assert result.history is not None
    return result.history.ties
