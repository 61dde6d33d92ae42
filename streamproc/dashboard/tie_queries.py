"""Queries about ties. Each takes its parameters as a struct, which checks them."""

from collections.abc import Collection
from typing import Literal

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from streamproc.arrays import Floats, Ints, Mask
from streamproc.dashboard.columns import COLUMNS
from streamproc.dashboard.listing import Answer, Listing, NotFound, Page
from streamproc.dashboard.mirror import TopicMirror
from streamproc.people import is_fading
from streamproc.sink.messages import Count
from streamproc.ties.table import DETAILS, at_date, with_every_column
from streamproc.units import DAY, HOURS

_MINUTES_A_DAY = DAY // 60
_BY_LAYER = [column for column in COLUMNS if column.by_layer]


class Pair(Struct, forbid_unknown_fields=True):
    a: str
    b: str


class Ranking(Page):
    by: Literal["periodic", "regularity", "multiplex", "monoplex", "fading"] = "periodic"
    layer: str | None = None
    min_contacts: Count = 1
    min_period: float | None = None
    max_period: float | None = None


def dated_ties(
    mirror: TopicMirror, rows: Ints, columns: Collection[str] | None = None
) -> pl.DataFrame:
    """`TieIndex.table`, with the measures that depend on the date too."""
    table = mirror.ties.table(rows, columns)
    complete = with_every_column(table, layers=())
    unread = set(complete.columns) - set(table.columns)
    return at_date(complete, mirror.date).drop(unread)


def _named_ties(mirror: TopicMirror, rows: Ints, columns: Collection[str] | None) -> pl.DataFrame:
    """`dated_ties` with ids for numbers, and whether each tie is from an earlier release."""
    table = dated_ties(mirror, rows, columns)
    ids = [mirror.ties.people.ids(table[end]).alias(end) for end in "ab"]
    return table.with_columns(*ids, outdated=mirror.ties["outdated"][rows] > 0)


def flat_ties(mirror: TopicMirror, rows: Ints) -> pl.DataFrame:
    """These ties as lists show them: with ids, and with every column that is not itself a list."""
    return _named_ties(mirror, rows, None).drop(DETAILS)


def tie_listing(mirror: TopicMirror, rows: Ints, scores: NDArray[np.floating]) -> Listing:
    """A list of the ties in these rows."""
    index = mirror.ties

    def table(some: Ints) -> pl.DataFrame:
        mirror.check_unchanged(index)
        return flat_ties(mirror, some[index["topics"][some] > 0])

    return Listing(rows, scores, table, lambda some: pl.Series(index.keys(some)))


def as_json(mirror: TopicMirror, table: pl.DataFrame) -> list[Answer]:
    """Ties as the API gives them: a value for each layer is in an object, unless it is zero."""
    ties = table.to_dicts()
    layers = tuple(mirror.ties.layers)
    for column in _BY_LAYER:
        names = list(zip(layers, column.names(layers), strict=True))
        for tie in ties:
            values = {layer: tie.pop(name, None) for layer, name in names}
            tie[column.field] = {layer: value for layer, value in values.items() if value}
    return ties


def _week(mirror: TopicMirror, row: int, tie: Answer) -> Answer:
    """A tie's histogram, and what each layer expects by the basis that it was fitted against."""
    if tie["hours"] is None:
        return {"basis": None, "histogram": None, "fitted": {}}
    counts = dict(zip(tie["hours"], tie["hour_contacts"], strict=True))
    version = mirror.ties["basis"][row]
    basis = mirror.bases.get(version)
    layers = zip(basis.names, basis.profiles.T, strict=True) if basis else ()
    return {
        "basis": version,
        "histogram": [counts.get(hour, 0) for hour in range(HOURS)],
        "fitted": {
            name: (sum(counts.values()) * tie["shares"][name] * profile).tolist()
            for name, profile in layers
            if name in tie["shares"]
        },
    }


def tie(mirror: TopicMirror, query: Pair) -> Answer:
    """One tie, with every column."""
    if (row := mirror.ties.row(*sorted((query.a, query.b)))) is None:
        raise NotFound(mirror.qualify("These two have no tie in the window."))
    [answer] = as_json(mirror, _named_ties(mirror, np.array([row]), None))
    known = answer["entropy"] is not None and answer["focal_entropy"] is not None
    return {
        **answer,
        **_week(mirror, row, answer),
        "chance_entropy": answer["entropy"] - answer["focal_entropy"] if known else None,
        "peaks": answer["peaks"] or [],
    }


def _ranked(mirror: TopicMirror, by: str) -> tuple[Mask, Floats]:
    """Which rows belong in a ranking, and the score of every row."""
    ties = mirror.ties
    if by == "fading":
        days = pl.Series("fades_on", ties["fades_on"], nan_to_null=True).to_frame()
        fading = days.select(is_fading(mirror.date)).to_series().to_numpy(writable=True)
        # The latest day comes first, and within a day the most contacts.
        return fading, ties["fades_on"] - 1 / (1 + ties["contacts"])
    if by == "monoplex":
        return ties["layers"] == 1, ties["contacts"]
    if by == "periodic":
        return (ties["rhythm_days"] > 0) & (ties["periodicity"] > 0), ties["periodicity"]
    scores = ties["entropy" if by == "multiplex" else "regularity"]
    return scores > 0, scores


def ranking(mirror: TopicMirror, query: Ranking) -> Listing:
    """The ties of a ranking that pass its filters."""
    ties = mirror.ties
    kept, scores = _ranked(mirror, query.by)
    kept &= ties["contacts"] >= query.min_contacts
    if query.layer is not None:
        if query.layer not in mirror.layer_names():
            raise NotFound(mirror.qualify(f"No layer is called {query.layer!r}."))
        kept &= ties.share(query.layer) > 0
    if query.min_period is not None:
        kept &= _MINUTES_A_DAY * ties["rhythm_days"] >= query.min_period
    if query.max_period is not None:
        kept &= _MINUTES_A_DAY * ties["rhythm_days"] <= query.max_period
    rows = np.flatnonzero(kept)
    return tie_listing(mirror, rows, scores[rows])


def rankings(mirror: TopicMirror, query: Ranking) -> Answer:
    """A page of a `ranking`."""
    listing = ranking(mirror, query)
    return {"total": len(listing.items), "ties": as_json(mirror, listing.page(query))}
