"""Queries about people and ties. Each takes its parameters as a struct, which checks them."""

import math
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from streamproc.arrays import Ints
from streamproc.dashboard.index import MEASURES, TieIndex
from streamproc.dashboard.messages import Count
from streamproc.dashboard.mirror import TopicMirror
from streamproc.dashboard.overview import Answer, layer_names
from streamproc.errors import StreamprocError

DRAWN_ALTERS = 48
_COUNTS = ("contacts", "layers", "cycles", "active_days")
_RANKED_BY = {
    "periodic": "periodicity",
    "regularity": "regularity",
    "multiplex": "entropy",
    "monoplex": "contacts",
}


class NotFound(StreamprocError):
    """No such person, tie or layer."""


class Page(Struct, kw_only=True, forbid_unknown_fields=True):
    limit: Annotated[int, Meta(ge=1, le=500)] = 25
    offset: Count = 0


class Search(Page):
    q: Annotated[str, Meta(max_length=1000)] = ""


class Person(Page):
    id: str
    sort: Literal[
        "id", "contacts", "entropy", "regularity", "periodicity", "period_minutes", "last"
    ] = "contacts"
    order: Literal["asc", "desc"] = "desc"


class Pair(Struct, forbid_unknown_fields=True):
    a: str
    b: str


class Ranking(Page):
    by: Literal["periodic", "regularity", "multiplex", "monoplex"] = "periodic"
    layer: str | None = None
    min_contacts: Count = 1
    min_period: float | None = None
    max_period: float | None = None


def _highest(scores: NDArray[Any], page: Page) -> Ints:
    """A page of positions, from the highest score. Equal scores keep their order across pages."""
    end = page.offset + page.limit
    places = np.arange(len(scores))
    if end < len(scores):
        least = np.partition(scores, -end)[-end]
        above = np.flatnonzero(scores > least)
        places = np.append(above, np.flatnonzero(scores == least)[: end - len(above)])
    return places[np.argsort(-scores[places], kind="stable")][page.offset : end]


def _plain(name: str, value: float) -> float | datetime | None:
    if math.isnan(value):
        return None
    if name in ("first", "last"):
        return datetime.fromtimestamp(value, UTC)
    return int(value) if name in _COUNTS else value


def _describe(ties: TieIndex, rows: Ints) -> list[Answer]:
    columns = {end: ties.people.ids(ties[end][rows]).to_list() for end in "ab"}
    for name in ("contacts", "first", "last", *MEASURES):
        columns[name] = [_plain(name, value) for value in ties[name][rows].tolist()]
    shares = ties.shares.items()
    columns["shares"] = [{n: float(s[row]) for n, s in shares if s[row] > 0} for row in rows]
    return [dict(zip(columns, tie, strict=True)) for tie in zip(*columns.values(), strict=True)]


def search(mirror: TopicMirror, query: Search) -> Answer:
    """Those whose id holds the text: an exact match first, then by their number of ties."""
    people = mirror.ties.people
    found = people.containing(query.q)
    scores = np.where(found == people.number(query.q), np.inf, people.degree[found])
    shown = found[_highest(scores, query)]
    matches = zip(people.ids(shown), people.degree[shown].tolist(), strict=True)
    return {"total": len(found), "people": [{"id": id, "ties": ties} for id, ties in matches]}


def _links(ties: TieIndex, alters: Ints) -> list[Answer]:
    """The ties among some people."""
    among = np.zeros(len(ties.people.degree), bool)
    among[alters] = True
    rows = np.flatnonzero(among[ties["a"]])
    rows = rows[among[ties["b"][rows]] & (ties["topics"][rows] > 0)]
    return _describe(ties, rows)


def person(mirror: TopicMirror, query: Person) -> Answer:
    ties = mirror.ties
    if (ego := ties.people.number(query.id)) is None:
        raise NotFound("Nobody with this id has a tie in the window.")
    rows = np.flatnonzero(((ties["a"] == ego) | (ties["b"] == ego)) & ties.held)
    alters = ties["a"][rows] + ties["b"][rows] - ego
    contacts = ties["contacts"][rows]
    shares = {name: ties.share(name)[rows] for name in layer_names(mirror)}
    keys = ties.people.ids(alters).rank() if query.sort == "id" else ties[query.sort][rows]
    scores = np.asarray(keys, np.float64) * (1 if query.order == "desc" else -1)
    drawn = _highest(contacts, Page(limit=DRAWN_ALTERS))
    return {
        "id": query.id,
        "total": len(rows),
        "contacts": int(contacts.sum()),
        "layers": [
            {"name": name, "ties": int(np.count_nonzero(own)), "weight": float(own @ contacts)}
            for name, own in shares.items()
        ],
        "ties": _describe(ties, rows[_highest(np.nan_to_num(scores, nan=-np.inf), query)]),
        "network": {"ties": _describe(ties, rows[drawn]), "links": _links(ties, alters[drawn])},
    }


def _week(mirror: TopicMirror, row: int, tie: Answer) -> Answer:
    """A tie's histogram, and what each layer expects by the basis that it was fitted to."""
    if (histogram := mirror.ties.histogram(row)) is None:
        return {"basis": None, "histogram": None, "fitted": {}}
    version, total = mirror.ties["basis"][row], sum(histogram)
    basis = mirror.bases.get(version)
    layers = zip(basis.names, basis.profiles.T, strict=True) if basis else ()
    return {
        "basis": version,
        "histogram": histogram,
        "fitted": {
            name: (total * tie["shares"][name] * profile).tolist()
            for name, profile in layers
            if name in tie["shares"]
        },
    }


def tie(mirror: TopicMirror, query: Pair) -> Answer:
    if (row := mirror.ties.row(*sorted((query.a, query.b)))) is None:
        raise NotFound("These two have no tie in the window.")
    [answer] = _describe(mirror.ties, np.array([row]))
    entropy = answer["entropy"]
    return {
        **answer,
        **_week(mirror, row, answer),
        "chance_entropy": None if entropy is None else entropy - answer["focal_entropy"],
        "peaks": mirror.ties.peaks(row),
    }


def rankings(mirror: TopicMirror, query: Ranking) -> Answer:
    ties = mirror.ties
    scores = ties[_RANKED_BY[query.by]]
    kept = (scores > 0) & (ties["contacts"] >= query.min_contacts)
    if query.by == "monoplex":
        kept &= ties["layers"] == 1
    if query.layer is not None:
        if query.layer not in layer_names(mirror):
            raise NotFound(f"No layer is called {query.layer!r}.")
        kept &= ties.share(query.layer) > 0
    if query.min_period is not None:
        kept &= ties["period_minutes"] >= query.min_period
    if query.max_period is not None:
        kept &= ties["period_minutes"] <= query.max_period
    rows = np.flatnonzero(kept)
    return {"total": len(rows), "ties": _describe(ties, rows[_highest(scores[rows], query)])}
