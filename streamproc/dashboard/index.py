"""The three tie topics, joined into columns that a query can scan in milliseconds."""

import sys
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec import msgpack
from numpy.typing import NDArray

from streamproc.arrays import Floats, Ints, Mask
from streamproc.dashboard.messages import Layers, Peak, Regularity, Tie
from streamproc.dashboard.people import People, Slots, grown
from streamproc.units import HOURS

# The numbers that each topic alone carries. They are NaN for a tie that it does not hold.
OWN_NUMBERS = {
    "layers": (),
    "regularity": ("regularity", "period_minutes", "cycles", "active_days", "periodicity"),
    "multiplexity": ("layers", "entropy", "entropy_nnls", "focal_entropy"),
}
MEASURES = (*OWN_NUMBERS["multiplexity"], *OWN_NUMBERS["regularity"])
_BIT = {topic: 1 << at for at, topic in enumerate(OWN_NUMBERS)}
_COLUMNS: dict[str, Any] = {
    "a": np.int32,
    "b": np.int32,
    "topics": np.uint8,  # One bit for each topic that holds the tie. A free row has none.
    **dict.fromkeys(("contacts", "first", "last", *MEASURES), np.float64),
    **dict.fromkeys(("layers", "cycles", "active_days"), np.float32),  # Small whole numbers.
    **dict.fromkeys(("histogram", "basis"), object),
}


def _grow(columns: dict[Any, NDArray[Any]], size: int) -> None:
    for name in columns:
        columns[name] = grown(columns[name], size)


def _packed(tie: Layers) -> bytes:
    """Its histogram in a few dozen bytes. The copy sheds the encoder's spare room."""
    return bytes(memoryview(msgpack.encode((tie.hours, tie.hour_contacts))))


class TieIndex:
    """One row per tie, from its first message until every topic has deleted it."""

    def __init__(self) -> None:
        self.people = People()
        self._slots: Slots[int] = Slots()
        self._columns = {name: np.zeros(0, kind) for name, kind in _COLUMNS.items()}
        self._shares: dict[str, Floats] = {}
        self._peaks: dict[int, Floats] = {}  # The period and the energy of each peak in turn.

    def __len__(self) -> int:
        return len(self._slots.of)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name][: self._slots.end]

    @property
    def held(self) -> Mask:
        return self["topics"].astype(bool)

    @property
    def shares(self) -> dict[str, Floats]:
        """By layer name. While a basis is being replaced, it has the names of both."""
        return {name: column[: self._slots.end] for name, column in self._shares.items()}

    def share(self, name: str) -> Floats:
        return self.shares[name] if name in self._shares else np.zeros(self._slots.end)

    def row(self, a: str, b: str) -> int | None:
        x, y = self.people.number(a), self.people.number(b)
        return None if x is None or y is None else self._slots.of.get(x << 32 | y)

    def histogram(self, row: int) -> list[int] | None:
        if (packed := self["histogram"][row]) is None:
            return None
        counts = dict(zip(*msgpack.decode(packed), strict=True))
        return [counts.get(hour, 0) for hour in range(HOURS)]

    def peaks(self, row: int) -> list[Peak]:
        numbers = np.array([column[row] for column in self._peaks.values()]).reshape(-1, 2)
        return [Peak(period, energy) for period, energy in numbers.tolist() if period]

    def put(self, topic: str, ties: Sequence[Any]) -> None:
        """Store a topic's messages, which are for different ties."""
        rows = self._rows_for(ties)
        self["topics"][rows] |= _BIT[topic]
        self["last"][rows] = [tie.last.timestamp() for tie in ties]
        for name in ("contacts", *OWN_NUMBERS[topic]):
            self[name][rows] = list(map(attrgetter(name), ties))
        if topic == "layers":
            self._put_layers(rows, ties)
        elif topic == "regularity":
            self._put_regularity(rows, ties)

    def delete(self, topic: str, pairs: Sequence[tuple[str, str]]) -> None:
        rows = np.array(list({self.row(a, b) for a, b in pairs} - {None}), np.int64)
        self._clear(topic, rows)
        gone = rows[self["topics"][rows] == 0]
        a, b = self["a"][gone].astype(np.int64), self["b"][gone]
        self._slots.release((a << 32 | b).tolist())
        self.people.unlink(np.concatenate([a, b]))

    def drop_empty_layers(self) -> None:
        self._shares = {name: column for name, column in self._shares.items() if column.any()}

    def _rows_for(self, ties: Sequence[Tie]) -> Ints:
        ends = self.people.add([tie.a for tie in ties] + [tie.b for tie in ties]).reshape(2, -1)
        rows = self._slots.take((ends[0] << 32 | ends[1]).tolist())
        for columns in (self._columns, self._shares, self._peaks):
            _grow(columns, self._slots.end)
        new = self["topics"][rows] == 0
        self["a"][rows[new]], self["b"][rows[new]] = ends[:, new]
        self.people.link(ends[:, new].ravel())
        for topic in OWN_NUMBERS:
            self._clear(topic, rows[new])
        return rows

    def _clear(self, topic: str, rows: Ints) -> None:
        self["topics"][rows] &= 0xFF ^ _BIT[topic]
        for name in OWN_NUMBERS[topic]:
            self[name][rows] = np.nan
        if topic == "regularity":
            self["first"][rows] = np.nan
            for column in self._peaks.values():
                column[rows] = 0
        elif topic == "layers":
            self["histogram"][rows] = self["basis"][rows] = None
            for column in self._shares.values():
                column[rows] = 0

    def _put_layers(self, rows: Ints, ties: Sequence[Layers]) -> None:
        for name in set().union(*(tie.shares for tie in ties)).difference(self._shares):
            self._shares[name] = np.zeros(len(self._columns["a"]))
        for name, column in self._shares.items():
            column[rows] = [tie.shares.get(name, 0.0) for tie in ties]
        self["basis"][rows] = [sys.intern(tie.basis) for tie in ties]
        self["histogram"][rows] = list(map(_packed, ties))

    def _put_regularity(self, rows: Ints, ties: Sequence[Regularity]) -> None:
        self["first"][rows] = [tie.first.timestamp() for tie in ties]
        while len(self._peaks) < 2 * max(len(tie.peaks) for tie in ties):
            self._peaks[len(self._peaks)] = np.zeros(len(self._columns["a"]))
        numbers = [[x for p in tie.peaks for x in (p.period_minutes, p.energy)] for tie in ties]
        for at, column in self._peaks.items():
            column[rows] = [own[at] if at < len(own) else 0 for own in numbers]
