"""The pulse: a shard's regular report on itself and on the feed."""

import time
from typing import NamedTuple

from streamproc.basis import Basis
from streamproc.engine.accounting import EventCounts
from streamproc.engine.frames import MOST_BYTES
from streamproc.engine.messages import Messages, one
from streamproc.engine.shard import Shard
from streamproc.units import DAY, iso

PULSE_INTERVAL = 5.0  # Seconds after which a worker's shard pulses, though it has had no refit.
_BYTES_FOR_AN_HOUR = 40  # Generous, so that a pulse fits in a message whatever a backfill spans.


class DeploymentState(NamedTuple):
    """What every pulse says of the whole deployment. A count that is not known is None."""

    shards: int
    events: EventCounts | None = None
    events_lag: int | None = None
    stalled: bool = False
    phone_region: str | None = None
    pseudonyms: bool = False


def pulse_message(
    number: int,
    shard: Shard,
    basis: Basis,
    deployment: DeploymentState,
    *,
    refitted: int,
    lag: int,
    freshness: float | None,
    most_bytes: int = MOST_BYTES,
) -> Messages:
    """What a shard has done since its last pulse. It holds no id."""
    checkpoint = shard.staged
    day = checkpoint.clock.day
    start = shard.window_start(checkpoint.clock)
    activity = sorted(shard.activity.items())
    shard.activity.clear()
    content = {
        "shard": number,
        "time": iso(time.time()),
        "timezone": shard.model.zone,
        "clock": None if day is None else iso(day * DAY)[:10],
        "window_start": iso(start)[:10] if start else None,
        "basis": basis.version,
        "ties": checkpoint.ties,
        "contacts": sum(count for _, count in activity),
        "refitted": refitted,
        "dirty": shard.dirty(),
        "lag": lag,
        "freshness_seconds": freshness,
        "activity": activity[-(most_bytes // _BYTES_FOR_AN_HOUR) :],
        **deployment._asdict(),
    }
    return one("pulse", None, content)
