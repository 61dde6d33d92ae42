"""From contacts in any order to ties in key order, a partition at a time."""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from typing import NamedTuple

import polars as pl

from streamproc.maths.contacts import Contacts
from streamproc.prefetch import prefetch
from streamproc.progress import Progress
from streamproc.ties.gather import Gatherer, keyed
from streamproc.ties.window import Clock
from streamproc.workspace import PartedTable, Workspace, range_bounds, shuffle

PARTITION_CONTACTS = 12_000_000  # One task groups about this many.
PART_TIES = 50_000  # The most ties in one part of a table.
_DEALT_CONTACTS = 2_000_000  # One task deals about this many out among the partitions.
_SAMPLED_FOR_A_PARTITION = 1000


class Survey(NamedTuple):
    """What one pass over the contacts tells."""

    clock: Clock
    first_second: int
    bounds: pl.Series  # The keys that cut the contacts into partitions.


def survey(contacts: PartedTable, workspace: Workspace) -> Survey:
    """Look over a table of contacts, which may be `keyed` or not. No part may be empty."""
    partitions = math.ceil(contacts.height / PARTITION_CONTACTS)
    every = max(1, PARTITION_CONTACTS // _SAMPLED_FOR_A_PARTITION)
    no_keys = pl.Series("key", [], pl.String)

    def look(group: PartedTable) -> tuple[Clock, int, pl.Series]:
        seconds = group.read(["second"])["second"].to_numpy()
        keys = [keyed(table.gather_every(every))["key"] for table in group if partitions > 1]
        # A list, since a series would keep all of its table's text in memory.
        sample = pl.Series("key", pl.concat([no_keys, *keys]).to_list(), pl.String)
        return Clock().seeing(seconds), int(seconds.min()), sample

    seen = workspace.map(look, contacts.in_groups(_DEALT_CONTACTS))
    return Survey(
        reduce(Clock.joined, (clock for clock, _, _ in seen), Clock()),
        min((first for _, first, _ in seen), default=0),
        range_bounds(pl.concat([no_keys, *(sample for _, _, sample in seen)]), partitions),
    )


def partitioned(
    contacts: PartedTable, bounds: pl.Series, start: int, workspace: Workspace, progress: Progress
) -> list[PartedTable]:
    """The contacts from the second ``start`` on, as `keyed` partitions in key order."""

    def in_window(group: PartedTable) -> pl.DataFrame:
        table = pl.concat(map(keyed, group))
        return table.filter(table["second"] >= start) if start else table

    def tell(group: PartedTable) -> None:
        progress("Grouping by tie", group.height, total)

    total = contacts.height
    return shuffle(workspace, in_window, contacts.in_groups(_DEALT_CONTACTS), "key", bounds, tell)


def by_tie(
    partitions: list[PartedTable],
    table_of: Callable[[pl.Series, Contacts], pl.DataFrame],
    workspace: Workspace,
    progress: Progress,
) -> PartedTable:
    """A table with a row for each tie, in key order. The partitions are discarded.

    Parameters
    ----------
    partitions
        From `partitioned`.
    table_of
        Makes a part of the table from the keys of some ties and their contacts.
    workspace
        Runs a task for each partition.
    progress
        Told of each partition.
    """

    def group(partition: PartedTable) -> PartedTable:
        tables = (table_of(*part) for part in prefetch(_gathered(partition)))
        return PartedTable(map(workspace.save, prefetch(tables)))

    def tell(partition: PartedTable) -> None:
        progress("Measuring ties", partition.height, contacts.height)

    contacts = PartedTable.joined(partitions)
    ties = PartedTable.joined(workspace.map(group, partitions, tell))
    workspace.discard(contacts)
    partitions.clear()
    return ties


def _gathered(partition: PartedTable) -> Iterator[tuple[pl.Series, Contacts]]:
    gatherer = Gatherer()
    for group in partition.in_groups(_DEALT_CONTACTS):
        gatherer.add(group.read())
    yield from gatherer.parts(PART_TIES)
