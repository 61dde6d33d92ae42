"""What files and feeds are cut into, and the reasons why a row may give no contact."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamproc.arrays import Ints, Mask

MAX_ID_BYTES = 256
MAX_PARTICIPANTS = 100
MAX_ROW_BYTES = 2**20

LIST_SEPARATOR = "\0"  # Joins the members of a list into one cell.
STAND_IN = "\x01"  # Takes the place of a NUL in the input, and is rejected as a NUL would be.

# How programs write that a value is missing.
EMPTY_CELL = r"NULL|null|NaN|NaT|<NA>|NA|N/A|n/a|#N/A|\\N"

Outcomes = NDArray[np.uint8]


class RowOutcome(IntEnum):
    """What became of a row.

    Those after FILTERED are rejects. Those from MALFORMED on also mean that it was unreadable.
    """

    USED = 0
    FILTERED = auto()
    WITHHELD = auto()
    SELF = auto()
    UNANSWERED = auto()
    SERVICE = auto()
    STRAY = auto()
    COMMENT = auto()
    MALFORMED = auto()
    MISSING_FIELD = auto()
    TOO_LONG = auto()
    TOO_MANY_PARTICIPANTS = auto()
    ID_TOO_LONG = auto()
    BAD_ID = auto()
    ENCODING = auto()
    ROUNDED = auto()
    BAD_TIME = auto()
    NO_TIME_OF_DAY = auto()
    AMBIGUOUS_DATE = auto()
    SMALL_NUMBER = auto()
    OUT_OF_RANGE = auto()
    FUTURE = auto()
    BAD_DURATION = auto()
    BAD_ZONE = auto()
    AMBIGUOUS_FIELD = auto()
    UNKNOWN_SCHEMA = auto()

    @property
    def reason(self) -> str:
        return self.name.lower()

    @property
    def detail(self) -> str:
        return _DETAILS[self.reason]


_DETAILS = {
    "withheld": "An id is empty, or stands for a withheld number.",
    "self": "The source and the target are the same.",
    "unanswered": "Nobody answered the call.",
    "service": "The target is part of the dialplan, not a person.",
    "stray": "The time is far from all the rest. --since or --until takes it in.",
    "comment": "The row starts with # or %, which makes it a comment.",
    "malformed": "It is not a JSON object, or not a well-quoted row.",
    "missing_field": "A field is missing. Name the fields with --source, --target and --time.",
    "too_long": "It is longer than the limit of 1 MB.",
    "too_many_participants": f"It has more than the limit of {MAX_PARTICIPANTS} participants.",
    "id_too_long": f"An id is longer than the limit of {MAX_ID_BYTES} bytes.",
    "bad_id": "An id holds a control character, or is neither text nor a whole number.",
    "encoding": "A cell holds bytes that are not text in this encoding.",
    "rounded": "A spreadsheet has rounded a number, as in 1.7E+09. Export the column as text.",
    "bad_time": "The time is empty or in no known form. Give its pattern with --time-format.",
    "no_time_of_day": "The date has no time of day, so it has no hour of the week.",
    "ambiguous_date": "Day or month could come first. Give --time-format day-first or month-first.",
    "small_number": "The time is too small for Unix time. Give its start with --time-origin.",
    "out_of_range": "The time is before 1970 or after 2106.",
    "future": "The time is more than a day ahead of this machine's clock.",
    "bad_duration": "The duration is not seconds or like 0:01:30, or is over 31 days.",
    "bad_zone": "The zone is neither a name like Europe/Paris nor an offset like +01:00.",
    "ambiguous_field": "Two fields could be the same thing. Give --source, --target and --time.",
    "unknown_schema": "The schema registry has no schema with this event's id.",
}


@dataclass
class Rows:
    """A run of rows or events, cut down to the cells that the rules look at."""

    lines: Ints
    cells: dict[str, pl.Series]  # By role. All are text, except that times may be datetimes.
    outcomes: Outcomes
    effects: Counter[str] = field(default_factory=Counter)  # How many rows each option acted on.

    def __len__(self) -> int:
        return len(self.lines)


def all_used(count: int) -> Outcomes:
    """The outcomes of rows that no rule has turned away yet."""
    return np.zeros(count, np.uint8)


def mark(outcomes: Outcomes, where: Mask | pl.Series, outcome: RowOutcome) -> None:
    """Give an outcome to some rows. A row keeps the first one it gets."""
    outcomes[(outcomes == 0) & (as_mask(where) if isinstance(where, pl.Series) else where)] = (
        outcome.value
    )


def merge(outcomes: Outcomes, later: Outcomes) -> None:
    """Take over a later rule's outcomes for the rows that have none."""
    np.copyto(outcomes, later, where=outcomes == 0)


def by_distinct(
    cells: pl.Series, convert: Callable[[str], Any], dtype: Any = pl.String
) -> pl.Series:
    """Convert a column of text that has no nulls, with one call for each distinct value."""
    distinct = cells.unique()
    converted = pl.Series([convert(text) for text in distinct.to_list()], dtype=dtype)
    return converted.gather(cells.cast(pl.Enum(distinct)).to_physical())


def as_mask(flags: pl.Series) -> Mask:
    """A Boolean column as an array, in which null is false."""
    return (flags.fill_null(False) if flags.has_nulls() else flags).to_numpy()


def nulls(column: pl.Series) -> Mask:
    """Which values are null. If all or none are, it spares Polars a query."""
    if column.null_count() in (0, len(column)):
        return np.full(len(column), column.has_nulls())
    return column.is_null().to_numpy()


def as_ints(numbers: pl.Series) -> Ints:
    """An integer column as a new array, in which null is 0."""
    if numbers.null_count() == len(numbers):
        return np.zeros(len(numbers), np.int64)
    return np.array((numbers.fill_null(0) if numbers.has_nulls() else numbers).to_numpy(), np.int64)
