"""The parts of the public messages that the dashboard reads. Other fields are ignored."""

from datetime import date, datetime
from typing import Annotated

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=0, le=2**53)]


class Tie(Struct, gc=False):
    a: str
    b: str
    contacts: Count
    last: datetime


class Layers(Tie):
    shares: dict[str, float]
    basis: str
    hours: list[Annotated[int, Meta(ge=0, lt=168)]]
    hour_contacts: list[Count]

    def __post_init__(self) -> None:
        if len(self.hours) != len(self.hour_contacts):
            raise ValueError("hours and hour_contacts differ in length")


class Peak(Struct, gc=False):
    period_minutes: float
    energy: float


class Regularity(Tie):
    first: datetime
    active_days: Count
    regularity: float
    period_minutes: float | None
    cycles: Count | None
    periodicity: float
    peaks: list[Peak]


class Multiplexity(Tie):
    layers: Count
    entropy: float
    entropy_nnls: float
    focal_entropy: float


class EventCounts(Struct):
    used: Count
    filtered: Count
    late: Count
    rejected: dict[str, Count]  # By reason.


class Pulse(Struct):
    shard: int
    time: datetime
    clock: date | None
    window_start: date | None
    contacts: Count
    dirty: int
    lag: int
    freshness_seconds: float | None
    # The pulses of the first release lack the rest.
    events: EventCounts | None = None
    events_lag: Count | None = None
    stalled: bool = False
    shards: Count | None = None
    timezone: str | None = None
    phone_region: str | None = None
    pseudonyms: bool = False


class Alert(Struct):
    time: datetime
    kind: str
    message: str
