"""Groups contacts by tie."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamproc.arrays import Ints
from streamproc.maths.contacts import (
    DIRECTION_BITS,
    DURATION_SHIFT,
    OFFSET_ORIGIN,
    OFFSET_SHIFT,
    Contacts,
)
from streamproc.maths.kernels import in_parallel

# A tie's key. No id holds a NUL, and keys sort as the pairs do.
KEY = pl.concat_str("a", "b", separator="\0").alias("key")

# How each optional column of a table of contacts becomes its field of the attributes.
_FIELDS: dict[str, Callable[[pl.Series], pl.Series]] = {
    "direction": lambda direction: direction,
    "duration": lambda seconds: (seconds + 1) * (1 << DURATION_SHIFT),
    "offset": lambda minutes: (OFFSET_ORIGIN - minutes) * (1 << OFFSET_SHIFT),
}

# While they are sorted, a contact's direction, second and tie share one integer.
_SECOND_SHIFT = 2
_TIE_SHIFT = _SECOND_SHIFT + 32


def keyed(contacts: pl.DataFrame) -> pl.DataFrame:
    """A table of contacts as ``key``, ``second`` and ``attributes``.

    Parameters
    ----------
    contacts
        The columns ``a``, ``b`` and ``second``. It may have ``direction``, ``duration`` and
        ``offset``, which `streamproc.maths.contacts` packs into the attributes. A table that is
        keyed already is returned as it is.
    """
    if "key" in contacts.columns:
        return contacts
    attributes = np.zeros(len(contacts), np.int64)
    for name in _FIELDS.keys() & contacts.columns:
        field = _FIELDS[name](contacts[name].cast(pl.Int64))
        attributes |= (field.fill_null(0) if field.has_nulls() else field).to_numpy()
    keys = contacts.select_seq(KEY).to_series()
    return pl.DataFrame([keys, contacts["second"], pl.Series("attributes", attributes)])


def pairs(keys: pl.Series) -> pl.DataFrame:
    """The columns ``a`` and ``b`` of these keys."""
    ids = "\0".join(keys.to_list()).split("\0") if len(keys) else []
    return pl.DataFrame([pl.Series("a", ids[::2], pl.String), pl.Series("b", ids[1::2], pl.String)])


def narrow_attributes(contacts: pl.DataFrame) -> NDArray[Any] | None:
    """The attributes of `keyed` contacts in as few bytes as hold them, or None if all are 0."""
    if "attributes" not in contacts.columns:
        return None
    return narrowed(contacts["attributes"].to_numpy())


def narrowed(attributes: Ints) -> NDArray[Any] | None:
    """Attributes in the smallest unsigned type that holds them, or None if all are 0."""
    largest = attributes.max(initial=0)
    return attributes.astype(np.min_scalar_type(largest)) if largest else None


class _Chunk(NamedTuple):
    """Contacts as they were added."""

    keys: pl.Series  # Categorical, so each contact holds only a code.
    seconds: NDArray[np.uint32]
    attributes: NDArray[Any] | None


class Gatherer:
    """Takes contacts in any order, and gives them back tie by tie.

    It holds each key once. A contact takes 8 bytes, 9 with a direction, and up to 24 with a
    duration or an offset.
    """

    def __init__(self) -> None:
        self._categories = pl.Categories.random()
        self._chunks: list[_Chunk] = []
        self._fields = 0  # The bits that are set in any contact's attributes.
        self.contacts = 0

    def add(self, contacts: pl.DataFrame) -> None:
        """Take `keyed` contacts."""
        keys = contacts["key"]
        seconds = contacts["second"].to_numpy().astype(np.uint32)
        attributes = narrow_attributes(contacts)

        def chunk(start: int, stop: int) -> _Chunk:
            codes = keys[start:stop].cast(pl.Categorical(self._categories))
            known = None if attributes is None else attributes[start:stop]
            return _Chunk(codes, seconds[start:stop], known)

        self._chunks += in_parallel(chunk, len(keys), grain=100_000)
        self._fields |= 0 if attributes is None else int(np.bitwise_or.reduce(attributes))
        self.contacts += len(contacts)

    def parts(self, ties: int, contacts: int = 8_000_000) -> Iterator[tuple[pl.Series, Contacts]]:
        """The keys and contacts of all ties in key order, a part at a time. It can run only once.

        Parameters
        ----------
        ties
            The most ties in a part.
        contacts
            A part ends with the tie in which it reaches this many contacts.
        """
        if not self.contacts:
            return
        keys = self._categories.to_series()
        key_order = keys.arg_sort().to_numpy()
        keys = keys[key_order]
        reports, attributes = self._sort(key_order)
        first_tie = 0
        start = 0
        while first_tie < len(keys):
            tie_at_limit = int(reports[min(start + contacts, len(reports) - 1)] >> _TIE_SHIFT)
            end_tie = min(first_tie + ties, tie_at_limit + 1)
            end = int(np.searchsorted(reports, end_tie << _TIE_SHIFT))
            part = reports[start:end] - (first_tie << _TIE_SHIFT)
            known = None
            if attributes is not None:
                known = attributes[start:end].astype(np.int64)
            elif self._fields:
                known = part & DIRECTION_BITS
            found = Contacts.from_reports(part >> _SECOND_SHIFT, known, end_tie - first_tie)
            yield keys[first_tie:end_tie], found
            first_tie = end_tie
            start = end

    def _sort(self, key_order: NDArray[Any]) -> tuple[Ints, NDArray[Any] | None]:
        """Every report as one integer of tie, second and direction, in ascending order.

        The attributes come in the same order, unless they are only directions. A plain sort then
        does, which is quicker and needs no more memory.
        """
        rank = np.empty(len(key_order), np.int64)
        rank[key_order] = np.arange(len(key_order)) << _TIE_SHIFT
        reports = np.empty(self.contacts, np.int64)
        only_directions = self._fields <= DIRECTION_BITS
        attributes = np.zeros(self.contacts, np.min_scalar_type(self._fields))
        start = 0
        while self._chunks:
            chunk = self._chunks.pop()
            place = slice(start, start + len(chunk.keys))
            reports[place] = rank.take(chunk.keys.to_physical().to_numpy())
            reports[place] |= chunk.seconds.astype(np.int64) << _SECOND_SHIFT
            if chunk.attributes is not None:
                (reports if only_directions else attributes)[place] |= chunk.attributes
            start = place.stop
        if only_directions:
            reports.sort()
            return reports, None
        attributes = attributes[np.argsort(reports)]
        reports.sort()
        return reports, attributes
