"""The three topics about ties, joined into columns that a query can scan in milliseconds."""

import sys
from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamproc.arrays import Floats, Ints, Mask
from streamproc.dashboard.columns import COLUMNS
from streamproc.dashboard.numbering import Numbering, People
from streamproc.dashboard.storage import (
    Numbers,
    NumbersByLayer,
    Packed,
    Storage,
    lengthened,
    storages,
)
from streamproc.measures import EVERY_TOPIC, TIE_TOPICS
from streamproc.sink.messages import Tie

_BIT = {topic: 1 << at for at, topic in enumerate(TIE_TOPICS)}
_BOOKKEEPING: dict[str, Any] = {
    "a": np.int32,  # A person's number.
    "b": np.int32,
    "topics": np.uint8,  # A bit for each topic that holds the tie. A free row has none.
    "outdated": np.uint8,  # A bit for each topic whose message lacks a field.
    "basis": object,  # The version that the shares were fitted against.
}


class TieIndex:
    """One row for each tie, from its first message until every topic has deleted it."""

    def __init__(self) -> None:
        self.people = People()
        self._rows: Numbering[int] = Numbering()
        self._bookkeeping = {name: np.zeros(0, dtype) for name, dtype in _BOOKKEEPING.items()}
        self._by_name: dict[str, Storage] = {}
        self._by_topic: dict[str, list[Storage]] = {}
        for topic in (*TIE_TOPICS, EVERY_TOPIC):
            own = storages([column for column in COLUMNS if column.topic == topic])
            self._by_name |= own
            self._by_topic[topic] = list(dict.fromkeys(own.values()))

    def __len__(self) -> int:
        return len(self._rows.numbers)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A column of `Numbers` or of the bookkeeping, with free rows too. It is not a copy."""
        if name in self._bookkeeping:
            return self._bookkeeping[name][: self._rows.end]
        storage = self._by_name[name]
        assert isinstance(storage, Numbers)
        return storage.values[: self._rows.end]

    @property
    def held(self) -> Mask:
        """Which rows hold a tie."""
        return self["topics"].astype(bool)

    @property
    def _shares(self) -> NumbersByLayer:
        storage = self._by_name["share"]
        assert isinstance(storage, NumbersByLayer)
        return storage

    @property
    def layers(self) -> list[str]:
        """The names of the layers that messages have given shares to."""
        return list(self._shares.by_layer)

    def share(self, layer: str) -> Floats:
        """Each row's share of a layer, which is 0 where it is unknown."""
        shares = self._shares.by_layer.get(layer)
        return np.zeros(self._rows.end) if shares is None else shares[: self._rows.end]

    def row(self, a: str, b: str) -> int | None:
        """The row of the tie between these two, of whom ``a`` sorts first."""
        first = self.people.number(a)
        second = self.people.number(b)
        if first is None or second is None:
            return None
        return self._rows.numbers.get(first << 32 | second)

    def keys(self, rows: Ints) -> Ints:
        """A number for each tie, made of the numbers of its two people."""
        keys: Ints = self["a"][rows].astype(np.int64) << 32 | self["b"][rows]
        return keys

    def rows_of(self, people: Ints) -> Ints:
        """The rows of all the ties of these people."""
        if len(people) == 1:
            found = (self["a"] == int(people[0])) | (self["b"] == int(people[0]))
        else:
            chosen = self._chosen(people)
            found = chosen.take(self["a"]) | chosen.take(self["b"])
        return np.flatnonzero(found & self.held)

    def rows_among(self, people: Ints) -> Ints:
        """The rows of the ties that join two of these people."""
        chosen = self._chosen(people)
        rows = np.flatnonzero(chosen.take(self["a"]))
        among: Ints = rows[chosen[self["b"][rows]] & (self["topics"][rows] > 0)]
        return among

    def _chosen(self, people: Ints) -> Mask:
        chosen = np.zeros(len(self.people.degree), bool)
        chosen[people] = True
        return chosen

    def table(self, rows: Ints, columns: Collection[str] | None = None) -> pl.DataFrame:
        """These rows as a table of ties, with people's numbers in ``a`` and ``b``.

        Parameters
        ----------
        rows
            The rows, in the order wanted.
        columns
            The declared columns to take. Default: all.
        """
        chosen = dict.fromkeys(self._by_name[name] for name in columns or self._by_name)
        ends = [pl.Series(end, self[end][rows]) for end in "ab"]
        return pl.DataFrame(ends + [series for one in chosen for series in one.series(rows)])

    @property
    def quick_columns(self) -> list[str]:
        """The declared columns that `table` reads without a Python object for each row."""
        return [name for name, one in self._by_name.items() if not isinstance(one, Packed)]

    def put(self, topic: str, ties: Sequence[Tie]) -> None:
        """Store a topic's messages, no two of which are about the same tie."""
        rows = self._rows_for(ties)
        self["topics"][rows] |= _BIT[topic]
        for storage in self._by_topic[topic] + self._by_topic[EVERY_TOPIC]:
            storage.put(rows, ties)
        self["outdated"][rows] &= 0xFF ^ _BIT[topic]
        for column in COLUMNS:
            if topic in column.topics and not column.nullable:
                values = list(map(attrgetter(column.field), ties))
                if None in values:
                    self["outdated"][rows[[value is None for value in values]]] |= _BIT[topic]
        if topic == "layers":
            self["basis"][rows] = [tie.basis and sys.intern(tie.basis) for tie in ties]

    def delete(self, topic: str, pairs: Sequence[tuple[str, str]]) -> None:
        """Forget what a topic said of these ties, and those ties that no topic holds any more."""
        rows = np.array(list({self.row(a, b) for a, b in pairs} - {None}), np.int64)
        self._clear(topic, rows)
        gone = rows[self["topics"][rows] == 0]
        for storage in self._by_topic[EVERY_TOPIC]:
            storage.clear(gone)
        self._rows.release(self.keys(gone).tolist())
        self.people.unlink(np.concatenate([self["a"][gone], self["b"][gone]]))

    def drop_empty_layers(self) -> None:
        """Free the memory of layers that no tie is in any more."""
        for storage in self._by_name.values():
            if isinstance(storage, NumbersByLayer):
                storage.drop_empty_layers()

    def _rows_for(self, ties: Sequence[Tie]) -> Ints:
        """The row of each tie. A new tie gets one in which everything is unknown."""
        ends = self.people.add([tie.a for tie in ties] + [tie.b for tie in ties]).reshape(2, -1)
        rows = self._rows.assign((ends[0] << 32 | ends[1]).tolist())
        for name, array in self._bookkeeping.items():
            self._bookkeeping[name] = lengthened(array, self._rows.end)
        for storage in self._by_name.values():
            storage.reserve(self._rows.end)
        new = self["topics"][rows] == 0
        if new.any():
            self["a"][rows[new]] = ends[0, new]
            self["b"][rows[new]] = ends[1, new]
            self.people.link(ends[:, new].ravel())
            for topic in TIE_TOPICS:
                self._clear(topic, rows[new])
        return rows

    def _clear(self, topic: str, rows: Ints) -> None:
        for bits in "topics", "outdated":
            self[bits][rows] &= 0xFF ^ _BIT[topic]
        for storage in self._by_topic[topic]:
            storage.clear(rows)
        if topic == "layers":
            self["basis"][rows] = None
