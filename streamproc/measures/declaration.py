"""How a measure is declared: its columns, what it needs, and the function that computes it."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from streamproc.measures.arrow import Array, to_arrow
from streamproc.measures.inputs import Inputs

TIE_TOPICS = "layers", "regularity", "multiplexity"
EVERY_TOPIC = "every"
TIME = pl.Datetime("ms", "UTC")

# What a measure returns: for each of its columns, an array or series with a row for each tie.
Values = Mapping[str, Array]


@dataclass(frozen=True)
class Column:
    """One output of a measure.

    Parameters
    ----------
    name
        Its name in the table of ties and in messages.
    dtype
        Its Polars type. A measure gives a `TIME` as Unix seconds and a ``pl.Date`` as days since
        1970. It gives a ``pl.List`` by `lists`, or as a matrix if all rows are equally long.
    topic
        The one of `TIE_TOPICS` that carries it, or `EVERY_TOPIC`. None for a dated measure.
    label
        A few words for a heading.
    meaning
        One line, for the manual, the JSON Schema and the dashboard.
    nullable
        Whether a tie may have no value. A measure gives NaN for that, also for integers and dates.
    minimum, maximum
        The range of a number, or of the numbers in a list.
    by_layer
        For a column with a value for each layer, the name of the object that holds them in a
        message. The measure gives a matrix, and the table has a column ``NAME_LAYER`` for each.
    """

    name: str
    dtype: pl.DataType | type[pl.DataType]
    topic: str | None
    label: str
    meaning: str
    _: KW_ONLY
    nullable: bool = False
    minimum: float | None = None
    maximum: float | None = None
    by_layer: str | None = None

    def __post_init__(self) -> None:
        if self.topic not in (*TIE_TOPICS, EVERY_TOPIC, None):
            raise ValueError(f"The topic of {self.name} must be one of {TIE_TOPICS}.")

    @property
    def topics(self) -> tuple[str, ...]:
        """The topics that carry it."""
        return tuple(topic for topic in TIE_TOPICS if self.topic in (topic, EVERY_TOPIC))

    @property
    def field(self) -> str:
        """Its name in a message."""
        return self.by_layer or self.name

    @property
    def is_list(self) -> bool:
        """Lists are kept in ``details.parquet``, and other columns in ``ties.parquet``."""
        return isinstance(self.dtype, pl.List)

    def names(self, layers: tuple[str, ...]) -> list[str]:
        """Its columns in the table of ties, for layers of these names."""
        return [f"{self.name}_{layer}" for layer in layers] if self.by_layer else [self.name]

    def arrays(self, values: Array, layers: tuple[str, ...]) -> dict[str, pa.Array]:
        """What a measure gave for this column, as the table's columns. They are not yet cast."""
        if isinstance(values, np.ndarray) and self.dtype == TIME:
            values = values * 1000
        parts = np.transpose(values) if self.by_layer else [values]
        named = zip(self.names(layers), parts, strict=True)
        return {name: to_arrow(part, self.nullable) for name, part in named}


@dataclass(frozen=True)
class Measure:
    """A function of a batch of ties, and the columns that it gives. See `measure`."""

    columns: tuple[Column, ...]
    compute: Callable[[Inputs], Values]
    needs_basis: bool
    version: int


@dataclass(frozen=True)
class DatedMeasure:
    """A function of the table of ties and a date. See `dated_measure`."""

    columns: tuple[Column, ...]
    compute: Callable[[pl.DataFrame, int], Values]


def measure(
    *columns: Column, needs_basis: bool = False, version: int = 1
) -> Callable[[Callable[[Inputs], Values]], Measure]:
    """Declare a function from `Inputs` to the values of these columns.

    A tie's values may depend on nothing but its own contacts, the settings and the basis. That
    is what makes a batch and a stream agree.

    Parameters
    ----------
    *columns
        What the function returns.
    needs_basis
        Whether it reads `Inputs.basis` or `Inputs.shares`. If so, a swap emits its topics again.
    version
        Raise it when the function's results change, so that an upgrade emits every tie again.

    Examples
    --------
    >>> @measure(Column("span", pl.Int64, "regularity", "Span", "Seconds from first to last."))
    ... def span(ties: Inputs) -> Values:
    ...     return {"span": ties.counted.last() - ties.counted.first()}
    """
    return lambda compute: Measure(columns, compute, needs_basis, version)


def dated_measure(
    *columns: Column,
) -> Callable[[Callable[[pl.DataFrame, int], Values]], DatedMeasure]:
    """Declare a function from a table of ties and a Unix second to the values of these columns.

    Such a value changes while the tie is quiet, so no message carries it. Whoever shows a table
    adds it with `streamproc.ties.table.at_date`. The function may read any column that messages
    carry, and must allow for nulls, which ties from an earlier release have.

    Parameters
    ----------
    *columns
        What the function returns. Their topic is None.
    """
    return lambda compute: DatedMeasure(columns, compute)
