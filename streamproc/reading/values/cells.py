"""Typed values, from records and from typed columns, as the text cells that the rules read."""

from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal
from numbers import Integral
from types import NoneType
from typing import Any

import polars as pl

from streamproc.reading.rows import LIST_SEPARATOR, STAND_IN

_LISTS = (list, tuple, set)
_EXACT_FLOATS = 2**53
_YEAR_10000_MS = 253_402_214_400_000  # Less a day. Python has no dates beyond.


def from_values(values: Sequence[Any], role: str) -> pl.Series:
    """A column of cells from Python values of any types."""
    kinds = set(map(type, values))
    try:
        if kinds == {str} and LIST_SEPARATOR not in "".join(values):
            return pl.Series(values, dtype=pl.String)
        if kinds <= {int, NoneType}:
            return pl.Series(values, dtype=pl.Int64).cast(pl.String)
        if kinds == {float} and role == "time":
            return pl.Series(values, dtype=pl.Float64).cast(pl.String)
    except (OverflowError, TypeError, UnicodeError):
        pass  # A huge number or half a surrogate pair. The way below takes any value.
    convert = _id_cell if role in ("source", "target") else _other_cell
    return pl.Series([convert(value) for value in values], dtype=pl.String)


def from_column(column: pl.Series, role: str) -> pl.Series:
    """A column of cells from a column of any type."""
    dtype = column.dtype
    if dtype.is_float() and role == "time":
        return column.cast(pl.Float64).cast(pl.String)
    if dtype.is_integer() or dtype in (pl.Decimal, pl.Date, pl.Time):
        return column.cast(pl.String)
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return column.cast(pl.String).str.replace_all(LIST_SEPARATOR, STAND_IN, literal=True)
    if dtype == pl.List(pl.String):
        members = pl.element().fill_null("").str.replace_all(LIST_SEPARATOR, STAND_IN, literal=True)
        return column.list.eval(members).list.join(LIST_SEPARATOR)
    if dtype == pl.Datetime:
        column = column.set(column.dt.epoch("ms").abs() > _YEAR_10000_MS, None)
        return column if role == "time" else column.cast(pl.String)
    if dtype == pl.Duration:
        return column.dt.total_seconds().cast(pl.String)
    return from_values(column.to_list(), role)


def _id_cell(value: Any) -> str:
    if isinstance(value, _LISTS) or getattr(value, "ndim", 0) == 1:
        return LIST_SEPARATOR.join(map(_one_id, value))
    return _one_id(value)


def _one_id(value: Any) -> str:
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_FLOATS:
        return str(int(value))  # What pandas makes of integers, once one of them is missing.
    if isinstance(value, Decimal) and value.is_finite() and value == value.to_integral_value():
        return f"{value.to_integral_value():f}"
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, bytes):
        return _text(value.decode(errors="replace"))
    return _other_cell(value) if _is_whole(value) else STAND_IN


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _other_cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, list | dict):
        return STAND_IN
    if isinstance(value, int) and value.bit_length() > 4096:
        return STAND_IN  # Python refuses to write out a very long number.
    if isinstance(value, timedelta):
        return str(value.total_seconds())
    return value.isoformat() if isinstance(value, date) else _text(str(value))


def _text(text: str) -> str:
    if not text.isascii():
        text = text.encode(errors="surrogatepass").decode(errors="replace")
    return text.replace(LIST_SEPARATOR, STAND_IN)
