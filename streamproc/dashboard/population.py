"""The indicators of people: of a few on request, and of everybody now and then."""

import asyncio
import time
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamproc import people
from streamproc.arrays import Ints
from streamproc.dashboard.index import TieIndex
from streamproc.dashboard.listing import Answer
from streamproc.dashboard.mirror import TopicMirror
from streamproc.dashboard.tie_queries import dated_ties

# The columns by which people can be ranked and compared.
INDICATORS = [c.name for c in people.COLUMNS if c.dtype.is_numeric() and not c.by_layer]

PEOPLE_AT_A_TIME = 3000  # A few milliseconds' work, for which requests must wait.
LEAST_REST_SECONDS = 2.0
REST_FACTOR = 5  # Between two passes over everybody, rest this many times as long as one took.


def people_rows(mirror: TopicMirror, numbers: Ints) -> pl.DataFrame:
    """The row of each of these people who has a tie, in their order. ``id`` holds the number."""
    ties = dated_ties(mirror, mirror.ties.rows_of(numbers), mirror.ties.quick_columns)
    table = people.people_table(ties, tuple(mirror.layer_names()), mirror.date)
    # The table also has a row for each person at the other end, from only some of their ties.
    wanted = pl.DataFrame({"id": numbers}, {"id": table["id"].dtype})
    return wanted.join(table, on="id", maintain_order="left")


class Indicators(NamedTuple):
    """The outcome of one pass over everybody."""

    ties: TieIndex  # Whose numbers of people these are.
    values: dict[str, NDArray[np.float32]]  # By a person's number, and NaN where unknown.
    percentiles: dict[str, list[float] | None]


class Population:
    """Everybody's indicators, which are computed in the background while somebody asks for them.

    Parameters
    ----------
    mirror
        Holds the ties.
    """

    def __init__(self, mirror: TopicMirror) -> None:
        self._mirror = mirror
        self._latest: Indicators | None = None
        self._pass: asyncio.Task[None] | None = None
        self._next_pass = 0.0

    async def recent(self, patience: float) -> Indicators | None:
        """The latest indicators, or None if the first pass is not done within so many seconds."""
        if self._latest and self._latest.ties is not self._mirror.ties:
            self._latest = None
        if self._pass is None and (self._latest is None or time.monotonic() > self._next_pass):
            self._pass = asyncio.create_task(self._compute())
        if self._latest is None and self._pass:
            await asyncio.wait([self._pass], timeout=patience)
        return self._latest

    async def _compute(self) -> None:
        began = time.monotonic()
        index = self._mirror.ties
        everybody = np.flatnonzero(index.people.degree)
        size = len(index.people.degree)
        values = {name: np.full(size, np.nan, np.float32) for name in INDICATORS}
        try:
            for at in range(0, len(everybody), PEOPLE_AT_A_TIME):
                slice_began = time.monotonic()
                table = people_rows(self._mirror, everybody[at : at + PEOPLE_AT_A_TIME])
                for name in INDICATORS:
                    values[name][table["id"].to_numpy()] = table[name].to_numpy()
                await asyncio.sleep(time.monotonic() - slice_began)  # Half the time is for others.
                if index is not self._mirror.ties:
                    return
            percentiles = await asyncio.to_thread(_percentiles, values)
            if index is self._mirror.ties:
                self._latest = Indicators(index, values, percentiles)
        finally:
            rest = max(LEAST_REST_SECONDS, REST_FACTOR * (time.monotonic() - began))
            self._next_pass = time.monotonic() + rest
            self._pass = None

    async def summary(self) -> Answer:
        """The answer of ``/api/population``."""
        indicators = await self.recent(patience=0.3)  # A person's page must not wait for this.
        return {"percentiles": indicators and indicators.percentiles}


def _percentiles(values: dict[str, NDArray[Any]]) -> dict[str, list[float] | None]:
    known = {name: column[~np.isnan(column)] for name, column in values.items()}
    return {
        name: np.percentile(column, range(101), method="nearest").tolist() if len(column) else None
        for name, column in known.items()
    }
