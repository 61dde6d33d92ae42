"""Routes contacts to the shards that own their ties."""

import zlib
from itertools import pairwise

import numpy as np
import polars as pl

from streamproc.arrays import Ints
from streamproc.engine.frames import ContactBatch
from streamproc.maths.histories import offsets_of
from streamproc.ties.window import Clock
from streamproc.units import DAY


def owners(keys: pl.Series, shards: int) -> Ints:
    """The shard of each key. Stored data depends on this hash, so it is fixed for ever."""
    if shards == 1:
        return np.zeros(len(keys), np.int64)
    hashes = map(zlib.crc32, keys.cast(pl.Binary).to_list())
    return np.fromiter(hashes, np.int64, len(keys)) % shards


def _clock_news(before: Clock, after: Clock, seconds: Ints) -> tuple[int, ...]:
    """Those of these seconds that could bring a clock from ``before`` to the day of ``after``."""
    next_day = 0 if before.witnessed_day is None else (before.witnessed_day + 1) * DAY
    news = {second for second in after.newest if second >= next_day} - set(before.newest)
    for day in set(after.days) - set(before.days):
        news.add(int(seconds[seconds // DAY == day].max()))
    return tuple(sorted(news))


class Intake:
    """Divides batches of contacts among the shards, and tells every shard how the clock moves.

    It remembers what the shards have heard of the clock, so as not to tell them again. So deliver
    every frame of one call before the next call, or else drop the object.

    Parameters
    ----------
    shards
        The number of shards.
    """

    def __init__(self, shards: int) -> None:
        self._shards = shards
        self._told = Clock()

    def route(self, contacts: pl.DataFrame, sent: float) -> dict[int, ContactBatch]:
        """A batch for each shard that has some of these contacts, or news of the clock.

        Parameters
        ----------
        contacts
            `keyed` contacts.
        sent
            When the oldest of their events was sent, as Unix time.
        """
        seconds = contacts["second"].to_numpy()
        before = self._told
        self._told = before.seeing(seconds)
        news = _clock_news(before, self._told, seconds)
        owner = owners(contacts["key"], self._shards)
        offsets = offsets_of(np.bincount(owner, minlength=self._shards)).tolist()
        order = np.argsort(owner.astype(np.uint16), kind="stable")
        by_shard = contacts if self._shards == 1 else contacts[order]
        return {
            shard: ContactBatch(by_shard[start:end], news, sent)
            for shard, (start, end) in enumerate(pairwise(offsets))
            if news or start < end
        }
