"""Routes contacts to the shards that own their ties."""

import zlib

import numpy as np
import polars as pl

from streamproc.arrays import Ints
from streamproc.engine.frames import ContactBatch
from streamproc.ties.window import Clock
from streamproc.units import DAY


def owners(keys: pl.Series, shards: int) -> Ints:
    """The shard of each key. Stored data depends on this hash, so it is fixed for ever."""
    if shards == 1:
        return np.zeros(len(keys), np.int64)
    return (
        np.fromiter(map(zlib.crc32, keys.cast(pl.Binary).to_list()), np.int64, len(keys)) % shards
    )


def _news(before: Clock, after: Clock, seconds: Ints) -> tuple[int, ...]:
    """Those of these seconds that could bring a clock from ``before`` to the day of ``after``."""
    next_day = 0 if before.witnessed_day is None else (before.witnessed_day + 1) * DAY
    news = {second for second in after.newest if second >= next_day} - set(before.newest)
    for day in set(after.days) - set(before.days):
        news.add(int(seconds[seconds // DAY == day].max()))
    return tuple(sorted(news))


class Intake:
    """Every frame of one call must be delivered before the next call, or the object be dropped:
    it remembers what the shards have heard of the clock, so as not to tell them again."""

    def __init__(self, shards: int) -> None:
        self._shards, self._told = shards, Clock()

    def route(self, contacts: pl.DataFrame, sent: float) -> dict[int, ContactBatch]:
        """A frame for each shard that has `keyed` contacts in this batch, or news of the clock."""
        before, self._told = self._told, self._told.seeing(contacts["second"].to_numpy())
        news = _news(before, self._told, contacts["second"].to_numpy())
        owner = owners(contacts["key"], self._shards)
        ends = np.bincount(owner, minlength=self._shards).cumsum().tolist()
        contacts = contacts[np.argsort(owner.astype(np.uint16), kind="stable")]
        return {
            shard: ContactBatch(contacts[start:end], news, sent)
            for shard, (start, end) in enumerate(zip([0, *ends], ends, strict=False))
            if news or start < end
        }
