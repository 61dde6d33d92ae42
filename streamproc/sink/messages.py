"""The public messages as a subscriber decodes them. It ignores fields that it does not know.

Those about ties follow from the measures' declarations. A field that an earlier release did not
send is None.
"""

from datetime import date, datetime
from typing import Annotated, Any

import polars as pl
from msgspec import Meta, Struct, defstruct

from streamproc.measures import TIME, Column

_LARGEST = 2**53  # A reader may hold whole numbers as floats, which are exact up to here.
Count = Annotated[int, Meta(ge=0, le=_LARGEST)]


class Tie(Struct, gc=False, kw_only=True):
    """What a message about a tie has besides the declared columns."""

    a: str
    b: str
    basis: str | None = None


class _TieWithHistogram(Tie):
    def __post_init__(self: Any) -> None:
        if len(self.hours or ()) != len(self.hour_contacts or ()):
            raise ValueError("hours and hour_contacts differ in length")


def _python_type(dtype: Any, column: Column) -> Any:
    if isinstance(dtype, pl.List):
        return list[_python_type(dtype.inner, column)]  # type: ignore[misc]
    if isinstance(dtype, pl.Struct):
        fields = [(field.name, _python_type(field.dtype, column)) for field in dtype.fields]
        return defstruct(column.name, fields, gc=False)
    if dtype.is_integer():
        least = -_LARGEST if column.minimum is None else int(column.minimum)
        most = _LARGEST if column.maximum is None else int(column.maximum)
        return Annotated[int, Meta(ge=least, le=most)]
    return Annotated[datetime, Meta(tz=True)] if dtype == TIME else dtype.to_python()


def _field(column: Column) -> tuple[str, Any] | tuple[str, Any, None]:
    kind = _python_type(column.dtype, column)
    if column.by_layer:
        kind = dict[str, kind]  # type: ignore[valid-type]
    if column.name in ("contacts", "last"):  # Every release has sent these on every topic.
        return column.field, kind
    return column.field, kind | None, None


def tie_message(topic: str, columns: list[Column]) -> type[Struct]:
    """The type of a topic's messages, with a field for each of these columns that it carries."""
    fields = [_field(column) for column in columns if topic in column.topics]
    base = _TieWithHistogram if topic == "layers" else Tie
    return defstruct(topic, fields, bases=(base,), kw_only=True)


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
