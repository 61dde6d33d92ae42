"""The measures of a tie. Each module of this package declares some columns and computes them.

A new module needs no other edit. The table of ties, the messages, the exports and the dashboard
all follow from `all_columns`.
"""

import hashlib
import pkgutil
from functools import cache
from importlib import import_module

from streamproc.measures.arrow import lists, structs
from streamproc.measures.declaration import (
    EVERY_TOPIC,
    TIE_TOPICS,
    TIME,
    Column,
    DatedMeasure,
    Measure,
    Values,
    dated_measure,
    measure,
)
from streamproc.measures.inputs import Inputs

__all__ = [
    "EVERY_TOPIC",
    "TIE_TOPICS",
    "TIME",
    "Column",
    "DatedMeasure",
    "Inputs",
    "Measure",
    "Values",
    "all_columns",
    "basis_topics",
    "dated_measure",
    "dated_measures",
    "lists",
    "measure",
    "measures",
    "outputs_version",
    "structs",
    "topic_columns",
]

# The columns of these modules lead the table. The other modules follow in alphabetical order.
_LEADING = ["strength", "layers", "multiplexity", "regularity", "rhythm"]


@cache
def _declared() -> tuple[Measure | DatedMeasure, ...]:
    others = sorted({module.name for module in pkgutil.iter_modules(__path__)} - {*_LEADING})
    modules = [import_module(f"{__name__}.{name}") for name in _LEADING + others]
    found = [
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, Measure | DatedMeasure) and value.compute.__module__ == module.__name__
    ]
    names = [column.name for declared in found for column in declared.columns]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise ValueError(f"Two measures declare the column {min(repeated)}.")
    return tuple(found)


@cache
def measures() -> tuple[Measure, ...]:
    """The measures that follow from a tie's contacts and the basis, and that messages carry."""
    return tuple(declared for declared in _declared() if isinstance(declared, Measure))


@cache
def dated_measures() -> tuple[DatedMeasure, ...]:
    """The measures that depend on the result's date, and that only tables and pages show."""
    return tuple(declared for declared in _declared() if isinstance(declared, DatedMeasure))


def all_columns() -> list[Column]:
    """Every declared column, in the order of the table. The ids ``a`` and ``b`` come before."""
    dated_last = sorted(_declared(), key=lambda declared: isinstance(declared, DatedMeasure))
    return [column for declared in dated_last for column in declared.columns]


def topic_columns(topic: str) -> list[Column]:
    """The columns that the messages of one topic carry.

    >>> [column.field for column in topic_columns("multiplexity")][:4]
    ['contacts', 'last', 'layers', 'nnls']
    """
    return [column for column in all_columns() if topic in column.topics]


@cache
def basis_topics() -> tuple[str, ...]:
    """The topics that depend on the basis. Their messages name it, and a swap emits them again."""
    fitted = [column for m in measures() if m.needs_basis for column in m.columns]
    return tuple(topic for topic in TIE_TOPICS if any(topic in column.topics for column in fitted))


@cache
def outputs_version() -> str:
    """A digest of what the messages carry. When it changes, every tie is emitted again."""
    fields = sorted(
        f"{column.field} {column.topics} {m.version}" for m in measures() for column in m.columns
    )
    return hashlib.sha256("\n".join(fields).encode()).hexdigest()[:10]
