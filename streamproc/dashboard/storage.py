"""How a declared column is held in memory, by its type.

Each kind of storage takes its values from decoded messages, and gives them back as Polars series.
"""

from collections.abc import Callable, Sequence
from datetime import date
from operator import attrgetter
from typing import Any, Protocol

import numpy as np
import polars as pl
from msgspec import json, msgpack, structs
from numpy.typing import NDArray

from streamproc.arrays import Floats, Ints
from streamproc.maths.histories import offsets_of
from streamproc.measures import TIME, Column, lists

_EPOCH = date(1970, 1, 1)
_EXACT_IN_FLOAT32 = 2**24


def lengthened(array: NDArray[Any], rows: int) -> NDArray[Any]:
    """The array with at least so many rows. New rows hold zeros, which take no memory yet."""
    if rows <= len(array):
        return array
    longer = np.zeros((rows + rows // 2, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


class Storage(Protocol):
    """Some columns of the ties, with a row for each tie."""

    def reserve(self, rows: int) -> None:
        """Make room for so many rows. A new row must be cleared or put before it is read."""

    def put(self, rows: Ints, messages: Sequence[Any]) -> None:
        """Store each message's values in its row."""

    def clear(self, rows: Ints) -> None:
        """Make the values of these rows unknown."""

    def series(self, rows: Ints) -> list[pl.Series]:
        """These rows, as columns of the table of ties."""


class Numbers:
    """A column of numbers, times or dates, as floats. NaN is null.

    A time is in milliseconds since 1970 and a date in days, as in Polars.
    """

    def __init__(self, column: Column) -> None:
        self._column = column
        is_small = column.dtype.is_integer() and (column.maximum or np.inf) < _EXACT_IN_FLOAT32
        self.values: NDArray[Any] = np.zeros(0, np.float32 if is_small else np.float64)

    def reserve(self, rows: int) -> None:
        self.values = lengthened(self.values, rows)

    def put(self, rows: Ints, messages: Sequence[Any]) -> None:
        values = list(map(attrgetter(self._column.field), messages))
        if self._column.dtype == TIME:
            values = [value and 1000 * value.timestamp() for value in values]
        elif self._column.dtype == pl.Date:
            values = [value and (value - _EPOCH).days for value in values]
        self.values[rows] = values

    def clear(self, rows: Ints) -> None:
        self.values[rows] = np.nan

    def series(self, rows: Ints) -> list[pl.Series]:
        floats = pl.Series(self._column.name, self.values[rows], nan_to_null=True)
        return [floats if self._column.dtype == pl.Float64 else floats.cast(self._column.dtype)]


class NumbersByLayer:
    """A number for each layer. While a basis is being replaced, it has the layers of both."""

    def __init__(self, column: Column) -> None:
        self._column = column
        self._known = np.zeros(0, bool)
        self.by_layer: dict[str, Floats] = {}  # Zero where a tie has no value for the layer.

    def reserve(self, rows: int) -> None:
        self._known = lengthened(self._known, rows)
        for layer, values in self.by_layer.items():
            self.by_layer[layer] = lengthened(values, rows)

    def put(self, rows: Ints, messages: Sequence[Any]) -> None:
        objects = [getattr(message, self._column.field) or {} for message in messages]
        self._known[rows] = list(map(bool, objects))
        for layer in sorted(set().union(*objects).difference(self.by_layer)):
            self.by_layer[layer] = np.zeros(len(self._known))
        for layer, values in self.by_layer.items():
            values[rows] = [numbers.get(layer, 0.0) for numbers in objects]

    def clear(self, rows: Ints) -> None:
        self._known[rows] = False
        for values in self.by_layer.values():
            values[rows] = 0

    def series(self, rows: Ints) -> list[pl.Series]:
        known = self._known[rows]
        names = self._column.names(tuple(self.by_layer))
        return [
            pl.Series(name, np.where(known, values[rows], np.nan), nan_to_null=True)
            for name, values in zip(names, self.by_layer.values(), strict=True)
        ]

    def drop_empty_layers(self) -> None:
        self.by_layer = {layer: values for layer, values in self.by_layer.items() if values.any()}


class FloatLists:
    """Short lists of floats, or of structs of floats, as the rows of a matrix."""

    def __init__(self, column: Column) -> None:
        self._column = column
        self._fields = _struct_fields(column)
        self._sizes = np.zeros(0, np.int32)  # The floats in each row, or -1 for null.
        self._matrix: Floats = np.zeros((0, 0))

    def reserve(self, rows: int) -> None:
        self._sizes = lengthened(self._sizes, rows)
        self._matrix = lengthened(self._matrix, rows)

    def put(self, rows: Ints, messages: Sequence[Any]) -> None:
        values = list(map(attrgetter(self._column.field), messages))
        floats = [item for items in values for item in items or ()]
        if self._fields:
            floats = list(map(structs.astuple, floats))
        per_item = len(self._fields) or 1
        sizes = np.array([-1 if items is None else per_item * len(items) for items in values])
        if sizes.max() > self._matrix.shape[1]:
            wider = np.zeros((len(self._matrix), sizes.max()))
            wider[:, : self._matrix.shape[1]] = self._matrix
            self._matrix = wider
        self._sizes[rows] = sizes
        which, positions = np.nonzero(self._used(rows))
        self._matrix[rows[which], positions] = np.ravel(floats)

    def clear(self, rows: Ints) -> None:
        self._sizes[rows] = -1

    def series(self, rows: Ints) -> list[pl.Series]:
        sizes = self._sizes[rows].astype(np.int64)
        floats = self._matrix[rows][self._used(rows)]
        per_item = len(self._fields) or 1
        items: Any = floats
        if self._fields:
            fields = {name: floats[at::per_item] for at, name in enumerate(self._fields)}
            items = pl.DataFrame(fields).to_struct()
        found = lists(offsets_of(sizes.clip(0) // per_item), items).alias(self._column.name)
        if (sizes < 0).any():
            found = found.zip_with(pl.Series(sizes >= 0), found.clear(len(rows)))
        return [found]

    def _used(self, rows: Ints) -> NDArray[np.bool_]:
        return np.arange(self._matrix.shape[1]) < self._sizes[rows, None]


class Packed:
    """Columns of any other type, as a few dozen bytes of MessagePack for each tie.

    They are small but slow to read, so they serve only queries about a few ties.
    """

    def __init__(self, columns: list[Column]) -> None:
        self._columns = columns
        self._bytes = np.zeros(0, object)

    def reserve(self, rows: int) -> None:
        self._bytes = lengthened(self._bytes, rows)

    def put(self, rows: Ints, messages: Sequence[Any]) -> None:
        fields = (map(attrgetter(column.field), messages) for column in self._columns)
        encoded = map(msgpack.encode, zip(*fields, strict=True))
        # The copy drops the spare room that the encoder leaves in its result.
        self._bytes[rows] = [bytes(memoryview(packed)) for packed in encoded]

    def clear(self, rows: Ints) -> None:
        self._bytes[rows] = None

    def series(self, rows: Ints) -> list[pl.Series]:
        schema = pl.Schema({column.name: column.dtype for column in self._columns})
        ties = [
            dict(zip(schema, msgpack.decode(packed), strict=True)) if packed else {}
            for packed in self._bytes[rows]
        ]
        # Polars reads lists from JSON several times faster than from Python's objects.
        return pl.read_json(json.encode(ties), schema=schema).get_columns()


def _struct_fields(column: Column) -> list[str]:
    """The names of the fields of a list of structs. Any other list has none."""
    item = getattr(column.dtype, "inner", None)
    return [field.name for field in item.fields] if isinstance(item, pl.Struct) else []


def _kind(column: Column) -> Callable[[Column], Storage] | None:
    """The storage that suits a column, or None if it must be packed."""
    dtype = column.dtype
    if column.by_layer:
        return NumbersByLayer
    if dtype.is_numeric() or dtype in (TIME, pl.Date, pl.Boolean):
        return Numbers
    if isinstance(dtype, pl.List):
        item = dtype.inner
        parts = [field.dtype for field in item.fields] if isinstance(item, pl.Struct) else [item]
        if all(part == pl.Float64 for part in parts):
            return FloatLists
    return None


def storages(columns: list[Column]) -> dict[str, Storage]:
    """A storage for each of these columns, by its name. Those that are packed share one."""
    found = {column.name: kind(column) for column in columns if (kind := _kind(column))}
    packed = [column for column in columns if column.name not in found]
    return found | dict.fromkeys((column.name for column in packed), Packed(packed))
