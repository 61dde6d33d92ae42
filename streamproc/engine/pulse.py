"""The pulse: a shard's regular report on itself."""

from streamproc.basis import Basis
from streamproc.engine.messages import Messages, one
from streamproc.engine.shard import Shard
from streamproc.units import DAY, iso

_MOST_HOURS = 20_000  # Keeps a pulse within one message, whatever a backfill spans.


def pulse_message(
    number: int,
    shard: Shard,
    basis: Basis,
    now: float,
    *,
    refitted: int,
    lag: int,
    freshness: float | None,
) -> Messages:
    """What a shard has done since its last pulse. It holds no id."""
    checkpoint, activity = shard.staged, sorted(shard.activity.items())
    day, start = checkpoint.clock.day, checkpoint.clock.window_start(shard.model.weeks)
    shard.activity.clear()
    content = {
        "shard": number,
        "time": iso(now),
        "clock": None if day is None else iso(day * DAY)[:10],
        "window_start": iso(start)[:10] if start else None,
        "basis": basis.version,
        "ties": checkpoint.ties,
        "contacts": sum(count for _, count in activity),
        "refitted": refitted,
        "dirty": shard.dirty(),
        "lag": lag,
        "freshness_seconds": freshness,
        "activity": activity[-_MOST_HOURS:],
    }
    return one("pulse", None, content)
