"""The tests of --where and --incoming."""

import math
import operator
import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from streamproc.arrays import Mask
from streamproc.errors import StreamprocError
from streamproc.reading.rows import as_mask
from streamproc.reading.values.durations import as_numbers

_COMPARISONS = {
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "=": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
_CONDITION = re.compile(rf"([^=!<>]+)({'|'.join(_COMPARISONS)})(.*)", re.DOTALL)
# The word joins two conditions only if a sign follows it. Otherwise it is part of a value.
_OR = re.compile(r"\s+or\s+(?=[^=!<>]+(?:[=<>]|!=))", re.IGNORECASE)
_AND = re.compile(r"\s+and\s+(?=[^=!<>]+(?:[=<>]|!=))", re.IGNORECASE)
_PHONE_NUMBER = re.compile(r"[0+][0-9]")  # Compared as text, so that its zero or plus counts.


@dataclass(frozen=True)
class Condition:
    """One comparison of a column with a value."""

    role: str  # The key of the column's cells in `Rows`.
    field: str
    sign: str
    value: str

    def passes(self, cells: pl.Series) -> Mask:
        """Compare as numbers if the value is one, and otherwise as text in any case."""
        compare = _COMPARISONS[self.sign]
        text = cells.fill_null("").str.strip_chars()
        number = _number(self.value)
        if number is None or (_PHONE_NUMBER.match(self.value) and self.sign[0] in "=!"):
            return as_mask(compare(text.str.to_lowercase(), self.value.lower()))
        return as_mask(compare(as_numbers(text), number).fill_null(self.sign == "!="))


@dataclass(frozen=True)
class RowTest:
    """One --where or --incoming. A row passes if it meets any of the conditions."""

    option: str  # As the user wrote it, with its flag.
    alternatives: tuple[Condition, ...]

    def passes(self, cells: dict[str, pl.Series]) -> Mask:
        passed: Mask = np.any([one.passes(cells[one.role]) for one in self.alternatives], axis=0)
        return passed


def parse_test(flag: str, text: str) -> RowTest:
    """Read the value of --where or --incoming.

    >>> test = parse_test("--where", "duration > 0 or type=sms")
    >>> [(one.field, one.sign, one.value) for one in test.alternatives]
    [('duration', '>', '0'), ('type', '=', 'sms')]
    """
    option = f"{flag} {text!r}"
    if _AND.search(text):
        raise StreamprocError(f"{option} has 'and'. Give {flag} once for each test that must pass.")
    alternatives = []
    for part in _OR.split(text.strip()):
        match = _CONDITION.fullmatch(part)
        if not match:
            raise StreamprocError(
                f"{option} is not a test. Write a column, one of = != < <= > >=, and a value, "
                f"in quotes for the shell: {flag} 'duration>0'."
            )
        field, sign, value = (group.strip() for group in match.groups())
        if re.search(r"""^[^'"].*\sor\s""", value, re.IGNORECASE):
            raise StreamprocError(
                f"{option} needs a whole test on each side of 'or', as in 'type=call or type=sms'. "
                "If the word is part of the value, put the value in quotes."
            )
        value = value.strip("'\"")
        if sign[0] in "<>" and _number(value) is None:
            raise StreamprocError(
                f"{option} needs a number after {sign}. To choose by time, use --since and --until."
            )
        alternatives.append(Condition(f"{flag[2:]} {field}", field, sign, value))
    return RowTest(option, tuple(alternatives))


def _number(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None
