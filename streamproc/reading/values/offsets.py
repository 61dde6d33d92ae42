"""The zones that cells and the names of columns state."""

import re
from functools import cache, lru_cache
from zoneinfo import available_timezones

import numpy as np
import polars as pl

from streamproc.arrays import Ints, Mask
from streamproc.errors import StreamprocError
from streamproc.reading.rows import EMPTY_CELL, as_mask, by_distinct
from streamproc.reading.values.dates import ZONE_HOURS
from streamproc.zones import from_wall_clock, to_wall_clock

NO_OFFSET = -(2**15)  # In an array of minutes east of UTC.
LARGEST_OFFSET = 20 * 60  # A written time cannot state more.

_OFFSET = re.compile(
    r"(?:utc|gmt)? ?(?P<sign>[+-]?)(?P<hours>0?\d|1[0-4])"
    r"(?:(?::|(?<=[+-]\d\d))(?P<minutes>[0-5]\d)(?::00)?|(?P<fraction>\.(?:0|5|75)0*))?",
    re.ASCII,
)
_UNREADABLE = "?"
_NAMES_UTC = re.compile(r"(?i:(?<![a-z])(utc|gmt)(?![a-z]))|[a-z](Utc|UTC|Gmt|GMT)(?![a-z])")
_NAMES_ANOTHER_ZONE = re.compile(
    rf"(utc|gmt) ?[+-] ?0?[1-9]|[(\[]({'|'.join(z for z, hours in ZONE_HOURS.items() if hours)}"
    r"|[ecmp]t|bst|ist|jst|[a-z]+/[a-z_]{4,})[)\]]",
    re.IGNORECASE,
)


class RowZones:
    """The cells of --timezone-column, with the rows of each zone or offset that they name."""

    def __init__(self, cells: pl.Series) -> None:
        zones = by_distinct(cells.fill_null(""), _zone)
        self.unreadable = as_mask(zones == _UNREADABLE)
        self.named = as_mask(zones != "") & ~self.unreadable
        distinct = set(zones.unique()) - {"", _UNREADABLE}
        self._rows = {zone: as_mask(zones == zone) for zone in distinct}

    def to_instants(self, seconds: Ints, chosen: Mask) -> None:
        """Turn the chosen wall-clock times into Unix seconds, in place."""
        for zone, rows in self._rows.items():
            rows = rows & chosen
            if zone[0] in "+-":
                seconds[rows] -= int(zone) * 60
            else:
                seconds[rows] = from_wall_clock(seconds[rows], zone)

    def offsets(self, seconds: Ints, chosen: Mask) -> Ints:
        """Minutes east of UTC at each chosen instant."""
        minutes = np.full(len(seconds), NO_OFFSET)
        for zone, rows in self._rows.items():
            rows = rows & chosen
            if zone[0] in "+-":
                minutes[rows] = int(zone)
            else:
                minutes[rows] = (to_wall_clock(seconds[rows], zone) - seconds[rows]) // 60
        return minutes


@lru_cache(maxsize=4096)
def _zone(cell: str) -> str:
    """An IANA name, signed minutes, or nothing for an empty cell.

    >>> [_zone(cell) for cell in ("europe/paris", "UTC+2", "-0330", "5.5", "NULL", "120")]
    ['Europe/Paris', '+120', '-210', '+330', '', '?']
    """
    if re.fullmatch(f"({EMPTY_CELL})?", cell.strip()):
        return ""
    text = cell.strip().lower()
    if match := _OFFSET.fullmatch(text):
        hours = int(match["hours"]) + float(match["fraction"] or 0)
        return f"{match['sign'] or '+'}{round(hours * 60) + int(match['minutes'] or 0)}"
    if text in _iana_names():
        return _iana_names()[text]
    return f"{ZONE_HOURS[text] * 60:+}" if text in ZONE_HOURS else _UNREADABLE


@cache
def _iana_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


def zone_in_name(column: str) -> str | None:
    """UTC, if the name of a column of times says so. A name with any other zone is refused.

    >>> zone_in_name("Time stamp (UTC)"), zone_in_name("startUtc"), zone_in_name("outcome")
    ('UTC', 'UTC', None)
    """
    if _NAMES_ANOTHER_ZONE.search(column):
        raise StreamprocError(
            f"The column {column!r} names a zone, but not whether its clocks change in summer. "
            "Give the zone with --input-timezone, such as --input-timezone America/New_York."
        )
    return "UTC" if _NAMES_UTC.search(column) else None
