"""The grammar of a written time, less its clock.

A column of a million times holds few distinct dates. So the clock is cut out of each, leaving
a mark, and what remains is read here, once for each distinct text.
"""

import re
from datetime import date
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from streamproc.units import DAY, HOUR

CLOCK_MARK = "@"

_MONTHS = """january february march april may june july august september october november
    december""".split()  # noqa: SIM905
ZONE_HOURS = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
ZONE_HOURS |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5}  # These eight are RFC 2822's.
ZONE_HOURS |= {"mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH_NAME = r"(?P<month>[a-z]{3,9})\.?"
_CLOCK = (
    rf"(?P<clock>(?:t|_|,? | at | - ){CLOCK_MARK}(?: ?(?P<half>[ap])\.?m\.?)?"
    rf" ?(?P<zone>{'|'.join(ZONE_HOURS)})?"
    r"(?: ?(?P<sign>[+-])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?"
    r"(?: ?\([a-z +\-:\d]+\)|\[[\w/+-]+\]| [a-z]{3,5})?)?)?"
)
_SHAPES = [
    re.compile(_WEEKDAY + shape, re.ASCII)
    for shape in (
        rf"(?P<year>\d{{4}})[-/.] ?(?P<month>\d\d?|[a-z]{{3}})[-/.] ?{_DAY}\.?{_CLOCK}",
        rf"(?P<year>\d{{4}})(?P<month>\d\d)(?P<day>\d\d){_CLOCK}",
        rf"(?P<either>\d\d?)[-/.] ?{_DAY}(?:[/.] ?|-(?=\d{{4}}))(?P<year>\d{{4}}|\d\d)\.?{_CLOCK}",
        rf"{_DAY}\.?[-/ ]?{_MONTH_NAME},?[-/ ]?(?P<year>\d{{4}}|\d\d){_CLOCK}",
        rf"{_MONTH_NAME} {_DAY},? (?P<year>\d{{4}}){_CLOCK}",
        rf"{_MONTH_NAME} {_DAY}{_CLOCK} (?P<year>\d{{4}})",
    )
]


class Half(IntEnum):
    """The half of the day that a 12-hour clock names."""

    NONE = 0
    AM = 1
    PM = 2


class Date(NamedTuple):
    """The start of a day in wall-clock seconds, read both ways round, and what its clock needs.

    The two readings are equal unless both day and month are numbers that come before the year.
    """

    day_first: int | None = None
    month_first: int | None = None
    has_clock: bool = False
    half: int = Half.NONE
    offset: int | None = None


@lru_cache(maxsize=2**15)
def read_date(text: str) -> Date:
    """Read a time whose clock has been replaced by the mark.

    >>> read_date("Fri, 2 Jan 1970 @ +0100")
    Date(day_first=86400, month_first=86400, has_clock=True, half=0, offset=3600)
    >>> read_date("13/01/1970 @ pm")
    Date(day_first=1036800, month_first=None, has_clock=True, half=2, offset=None)
    """
    text = " ".join(text.lower().split())
    if text.startswith(CLOCK_MARK):  # As in "14:05:03 PST 2024-03-08".
        clock, _, date_text = text.rpartition(" ")
        text = f"{date_text} {clock.rstrip(',')}"
    match = next(filter(None, (shape.fullmatch(text) for shape in _SHAPES)), None)
    if match is None:
        return Date()
    parts = match.groupdict()
    year = _year(parts["year"])
    day = int(parts["day"])
    if either := parts.get("either"):
        readings = _midnight(year, day, int(either)), _midnight(year, int(either), day)
    else:
        midnight = _midnight(year, _month(parts["month"]), day)
        readings = midnight, midnight
    half = {None: Half.NONE, "a": Half.AM, "p": Half.PM}[parts["half"]]
    return Date(*readings, bool(parts["clock"]), int(half), _offset(parts))


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else year + (1900 if year >= 69 else 2000)


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    return next((number for number, name in enumerate(_MONTHS, 1) if name.startswith(text)), 0)


def _midnight(year: int, month: int, day: int) -> int | None:
    try:
        return (date(year, month, day) - date(1970, 1, 1)).days * DAY
    except ValueError:
        return None


def _offset(parts: dict[str, str]) -> int | None:
    if parts["sign"]:
        seconds = int(parts["hours"]) * HOUR + int(parts["minutes"] or 0) * 60
        return -seconds if parts["sign"] == "-" else seconds
    return ZONE_HOURS[parts["zone"]] * HOUR if parts["zone"] else None
