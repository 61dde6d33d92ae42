"""From the source and target cells of rows to the pairs of people who were in contact."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from streamproc.arrays import Ints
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
from streamproc.reading.values.ids import ADDRESS, IdRules

_PAIRS_AT_ONCE = 2**20
_SEVERAL = rf'{LIST_SEPARATOR}|@.*[\s,;<>()"].*\S|@.*[,;<>()"]|\S[\s,;<>()"].*@|[,;<>()"].*@'
_DISPLAY_NAME = r'("[^"]*"|[^\s,;<>]+)\s*<'


class Pairs(NamedTuple):
    """Two different people, in either order, and the index of the row that they come from."""

    rows: Ints
    one: pl.Series
    other: pl.Series


def find_pairs(
    source: pl.Series, target: pl.Series, outcomes: Outcomes, rules: IdRules
) -> Iterator[Pairs]:
    """Yield the pairs of the rows that are still in use, and reject the rows that have none."""
    cells = pl.concat([source, target], rechunk=False)
    faults = all_used(len(cells))
    groups = np.zeros(len(outcomes), bool)
    if not rules.are_plain(cells):
        groups |= as_mask(cells.str.contains(_SEVERAL)).reshape(2, -1).any(axis=0)
        cells = rules.spell(cells)
        faults = rules.faults_of(cells)
    rules.exclude(cells, faults)
    one, other = cells[: len(outcomes)], cells[len(outcomes) :]

    of_pair = np.max(faults.reshape(2, -1), axis=0)
    mark(of_pair, one == other, RowOutcome.SELF)
    merge(outcomes, np.where(groups, 0, of_pair).astype(np.uint8))
    rows = np.flatnonzero((outcomes == 0) & ~groups)
    if len(rows) < len(outcomes):
        one, other = one.gather(rows), other.gather(rows)
    yield Pairs(rows, rules.pseudonymise(one), rules.pseudonymise(other))

    if len(rows := np.flatnonzero((outcomes == 0) & groups)):
        members = _members(rows, source.gather(rows), target.gather(rows))
        yield from _all_pairs(_people(members, outcomes, rules))


def _members(rows: Ints, source: pl.Series, target: pl.Series) -> pl.DataFrame:
    """One row for each id that a list, or a cell of e-mail addresses, holds."""
    cell = pl.col("id")
    addresses = cell.str.replace_all(_DISPLAY_NAME, "<").str.extract_all(ADDRESS)
    has_addresses = (addresses.list.len() > 0) & ~cell.str.contains(r"[\p{Cc}&&\S]")
    joined = pl.concat_str(source.fill_null(""), target.fill_null(""), separator=LIST_SEPARATOR)
    return (
        pl.select(row=pl.Series(rows), id=joined.str.split(LIST_SEPARATOR))
        .explode("id")
        .with_columns(id=pl.when(has_addresses).then(addresses).otherwise(pl.concat_list(cell)))
        .explode("id")
    )


def _people(members: pl.DataFrame, outcomes: Outcomes, rules: IdRules) -> pl.DataFrame:
    """The different people of each usable row. Withheld and excluded members are passed over."""
    members = members.with_columns(id=rules.spell(members["id"])).unique(maintain_order=True)
    rows, faults = as_ints(members["row"]), rules.faults_of(members["id"])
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
    rows, ids = as_ints(people["row"]), people["id"]
    later = np.searchsorted(rows, rows, side="right") - np.arange(len(rows)) - 1
    cuts = np.flatnonzero(np.diff(np.cumsum(later) // _PAIRS_AT_ONCE)) + 1
    for members in np.split(np.arange(len(rows)), cuts):
        counts = later[members]
        one = np.repeat(members, counts)
        steps = np.arange(len(one)) - np.repeat(np.cumsum(counts) - counts, counts) + 1
        yield Pairs(rows[one], ids.gather(one), ids.gather(one + steps))
