"""From the source and target cells of rows to the pairs of people who were in contact."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from streamproc.arrays import Ints, Mask
from streamproc.reading.rows import (
    LIST_SEPARATOR,
    MAX_PARTICIPANTS,
    Outcomes,
    RowOutcome,
    all_used,
    as_ints,
    as_mask,
    mark,
    merge,
)
from streamproc.reading.values.ids import IdRules
from streamproc.reading.values.spellings import MAY_HOLD_MORE, addresses_in, unwrap

_PAIRS_AT_ONCE = 2**20
_NEEDS_SPLITTING = rf"{LIST_SEPARATOR}|@"


class Pairs(NamedTuple):
    """Pairs of different people, with the index of the row that each comes from."""

    rows: Ints
    one: pl.Series
    other: pl.Series
    directed: Mask  # Whether `one` is the row's source and `other` a target.


def find_pairs(
    source: pl.Series, target: pl.Series, outcomes: Outcomes, rules: IdRules
) -> Iterator[Pairs]:
    """Yield the pairs of the rows that are still in use, and reject the rows that have none."""
    count = len(outcomes)
    cells = ids = pl.concat([source, target], rechunk=False)
    faults = all_used(2 * count)
    is_group = np.zeros(count, bool)
    if not rules.are_plain(cells):
        if len(unusual := cells.str.contains(MAY_HOLD_MORE).arg_true()):
            unwrapped = unwrap(cells.gather(unusual))
            cells = cells.scatter(unusual, unwrapped)
            several = unusual.filter(unwrapped.str.contains(_NEEDS_SPLITTING))
            is_group[several.to_numpy() % count] = True
        ids = rules.spell(cells)
        faults = rules.faults_of(ids)
    rules.exclude(ids, faults)
    one = ids[:count]
    other = ids[count:]

    of_pair = np.max(faults.reshape(2, -1), axis=0)
    mark(of_pair, one == other, RowOutcome.SELF)
    merge(outcomes, np.where(is_group, 0, of_pair).astype(np.uint8))
    rows = np.flatnonzero((outcomes == 0) & ~is_group)
    if len(rows) < count:
        one = one.gather(rows)
        other = other.gather(rows)
    yield Pairs(rows, rules.pseudonymise(one), rules.pseudonymise(other), np.ones(len(rows), bool))

    if len(rows := np.flatnonzero((outcomes == 0) & is_group)):
        yield from _all_pairs(_people(_members(rows, cells), outcomes, rules))


def _members(rows: Ints, cells: pl.Series) -> pl.DataFrame:
    """One row for each id in these rows' cells, sources first. `cells` is sources, then targets."""
    places = np.column_stack([rows, rows + len(cells) // 2]).ravel()
    ends = {
        "row": np.repeat(rows, 2),
        "is_source": np.tile([True, False], len(rows)),
        "id": cells.gather(places).fill_null("").str.split(LIST_SEPARATOR),
    }
    return (
        pl.DataFrame(ends).explode("id").with_columns(id=addresses_in(pl.col("id"))).explode("id")
    )


def _people(members: pl.DataFrame, outcomes: Outcomes, rules: IdRules) -> pl.DataFrame:
    """The different people of each usable row. Withheld and excluded members are passed over."""
    members = members.with_columns(id=rules.spell(members["id"]))
    members = members.unique(["row", "id"], keep="first", maintain_order=True)
    rows = as_ints(members["row"])
    faults = rules.faults_of(members["id"])
    rules.exclude(members["id"], faults)
    worst = all_used(len(outcomes))
    np.maximum.at(worst, rows, faults)
    listed = np.bincount(rows, minlength=len(outcomes))
    usable = np.bincount(rows[faults == 0], minlength=len(outcomes))

    mark(outcomes, listed > MAX_PARTICIPANTS, RowOutcome.TOO_MANY_PARTICIPANTS)
    merge(outcomes, worst * ((worst >= RowOutcome.MALFORMED) | (usable < 2)))
    mark(outcomes, (listed > 0) & (usable < 2), RowOutcome.SELF)
    people = members.filter((faults == 0) & (outcomes[rows] == 0))
    return people.with_columns(id=rules.pseudonymise(people["id"]))


def _all_pairs(people: pl.DataFrame) -> Iterator[Pairs]:
    """Pair each person with those after them in the same row, a bounded number at a time."""
    rows = as_ints(people["row"])
    ids = people["id"]
    is_source = as_mask(people["is_source"])
    later = np.searchsorted(rows, rows, side="right") - np.arange(len(rows)) - 1
    cuts = np.flatnonzero(np.diff(np.cumsum(later) // _PAIRS_AT_ONCE)) + 1
    for members in np.split(np.arange(len(rows)), cuts):
        counts = later[members]
        one = np.repeat(members, counts)
        steps = np.arange(len(one)) - np.repeat(np.cumsum(counts) - counts, counts) + 1
        other = one + steps
        yield Pairs(
            rows[one], ids.gather(one), ids.gather(other), is_source[one] & ~is_source[other]
        )
