"""Queries about people. Each takes its parameters as a struct, which checks them."""

from typing import Annotated, Literal

import numpy as np
import polars as pl
from msgspec import Meta

from streamproc.arrays import Ints
from streamproc.dashboard.listing import Answer, Listing, NotFound, Order, Page, highest, scores_for
from streamproc.dashboard.mirror import TopicMirror
from streamproc.dashboard.population import INDICATORS, Indicators, people_rows
from streamproc.dashboard.search import pattern_for, spellings
from streamproc.dashboard.tie_queries import as_json, dated_ties, flat_ties, tie_listing
from streamproc.measures import all_columns
from streamproc.people import is_fading, is_new

DRAWN_TIES = 48
# The columns by which a person's ties can be sorted.
SORTS = [
    column.name
    for column in all_columns()
    if not column.by_layer and (column.dtype.is_numeric() or column.dtype.is_temporal())
]


class Search(Page):
    q: Annotated[str, Meta(max_length=1000)] = ""
    by: Literal[*INDICATORS] | None = None  # type: ignore[valid-type]
    order: Order = "desc"


class Person(Page):
    id: str
    sort: Literal["id", *SORTS] = "contacts"  # type: ignore[valid-type]
    order: Order = "desc"
    only: Literal["new", "fading"] | None = None
    network: bool = True


def _named_people(mirror: TopicMirror, numbers: Ints) -> pl.DataFrame:
    """`people_rows` with ids for numbers, and the further columns that a result folder has."""
    table = people_rows(mirror, numbers)
    table = table.with_columns(id=mirror.ties.people.ids(table["id"]))
    if (more := mirror.more_about_people) is None:
        return table
    more = more.filter(pl.col("id").is_in(table["id"].implode()))
    return table.join(more, on="id", how="left", maintain_order="left")


def found_people(mirror: TopicMirror, query: Search, indicators: Indicators | None) -> Listing:
    """Those whose id holds the text: an exact match first, and then by an indicator.

    ``indicators`` are needed to list them by anything but their number of ties.
    """
    index = mirror.ties
    people = index.people
    texts = spellings(query.q, mirror.setting("phone_region")) if query.q else []
    found = people.matching(pattern_for(texts))
    if indicators is None or query.by is None:
        values = people.degree[found].astype(np.float64)
    else:  # Whoever came after the last pass has no value yet.
        known = indicators.values[query.by]
        values = np.append(known, np.nan)[np.minimum(found, len(known))]
    scores = scores_for(values, query.order)
    for text in texts:
        scores[found == people.number(text)] = np.inf

    def table(numbers: Ints) -> pl.DataFrame:
        mirror.check_unchanged(index)
        if query.by is None:
            numbers = numbers[people.degree[numbers] > 0]
            return pl.DataFrame({"id": people.ids(numbers), "ties": people.degree[numbers]})
        return _named_people(mirror, numbers)

    return Listing(found, scores, table, people.ids)


def search(mirror: TopicMirror, query: Search, indicators: Indicators | None = None) -> Answer:
    """A page of `found_people`."""
    listing = found_people(mirror, query, indicators)
    return {"total": len(listing.items), "people": listing.page(query).to_dicts()}


def _number(mirror: TopicMirror, id: str) -> int:
    if (number := mirror.ties.people.number(id)) is None:
        raise NotFound(mirror.qualify("Nobody with this id has a tie in the window."))
    return number


def _other_ends(mirror: TopicMirror, rows: Ints, number: int) -> Ints:
    others: Ints = mirror.ties["a"][rows] + mirror.ties["b"][rows] - number
    return others


def own_ties(mirror: TopicMirror, query: Person) -> Listing:
    """A person's ties, or only the new or the fading ones, in the order asked for."""
    index = mirror.ties
    number = _number(mirror, query.id)
    rows = index.rows_of(np.array([number]))
    if query.only:
        test = (is_new if query.only == "new" else is_fading)(mirror.date).fill_null(False)
        rows = rows[index.table(rows, ["first", "fades_on"]).select(test).to_series().to_numpy()]
    if query.sort == "id":
        values = index.people.ids(_other_ends(mirror, rows, number)).rank().to_numpy()
    elif query.sort in index.quick_columns:
        values = index[query.sort][rows]
    else:
        values = dated_ties(mirror, rows)[query.sort].to_physical().to_numpy()
    return tie_listing(mirror, rows, scores_for(values, query.order))


def _network(mirror: TopicMirror, rows: Ints, number: int) -> tuple[Ints, Ints]:
    """The rows of a person's strongest ties, and of the ties among those at their other ends."""
    strongest = rows[highest(mirror.ties["contacts"][rows], Page(limit=DRAWN_TIES))]
    return strongest, mirror.ties.rows_among(_other_ends(mirror, strongest, number))


def person(mirror: TopicMirror, query: Person) -> Answer:
    """A person's row, a page of `own_ties`, and their network."""
    index = mirror.ties
    number = _number(mirror, query.id)
    rows = index.rows_of(np.array([number]))
    contacts = index["contacts"][rows]
    shares = {name: index.share(name)[rows] for name in mirror.layer_names()}
    listing = own_ties(mirror, query)
    page = listing.items[highest(listing.scores, query)]
    strongest, links = _network(mirror, rows, number) if query.network else (page[:0], page[:0])
    needed = np.unique(np.concatenate([page, strongest, links]))
    ties = dict(zip(needed, as_json(mirror, flat_ties(mirror, needed)), strict=True))
    network = {"ties": [ties[row] for row in strongest], "links": [ties[row] for row in links]}
    return {
        "id": query.id,
        "total": len(listing.items),
        "contacts": int(contacts.sum()),
        "person": _named_people(mirror, np.array([number])).row(0, named=True),
        "layers": [
            {"name": name, "ties": int(np.count_nonzero(own)), "weight": float(own @ contacts)}
            for name, own in shares.items()
        ],
        "ties": [ties[row] for row in page],
        "network": network if query.network else None,
    }
