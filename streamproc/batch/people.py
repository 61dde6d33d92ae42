"""The table of people and the compact graph, both from one shuffle of the ties by person."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamproc.arrays import Floats, Mask
from streamproc.people import (
    Ends,
    ends_of,
    people_of_ends,
    tie_columns,
    unknown_columns,
    with_nulls,
)
from streamproc.workspace import Part, PartedTable, Workspace, range_bounds, shuffle

PARTITION_TIES = 400_000  # One task takes the ends of about this many ties.
_SAMPLED_FOR_A_PARTITION = 1000


def by_person(
    ties: PartedTable, ends: Callable[[int, Part], pl.DataFrame], workspace: Workspace
) -> tuple[list[PartedTable], pl.Series]:
    """Partitions that each have all the ends of some people, and the ids at which they are cut.

    Parameters
    ----------
    ties
        Any table with a row for each tie.
    ends
        Gives a row for each end of a part's ties, with its ``id``. It also gets the number of the
        part's first row.
    workspace
        Runs a task for each part.
    """
    every = max(1, PARTITION_TIES // _SAMPLED_FOR_A_PARTITION)

    def sample(item: tuple[int, Part]) -> list[str]:
        return ends(*item)["id"].gather_every(every).to_list()

    items = ties.with_first_rows()
    partitions = math.ceil(ties.height / PARTITION_TIES)
    samples = workspace.map(sample, items) if partitions > 1 else []
    ids = pl.Series([person for some in samples for person in some], dtype=pl.String)
    bounds = range_bounds(ids, partitions)
    return shuffle(workspace, lambda item: ends(*item), items, "id", bounds), bounds


@dataclass(frozen=True)
class People:
    """Everybody who has a tie or is a subscriber.

    Attributes
    ----------
    table
        As `people_table` gives it, with ``subscriber`` too.
    numbers
        For each part of that table, the ``end`` of each of its people's ties, and their
        ``number`` among the part's people who have a tie. Tie ``t`` has the ends ``2t`` and
        ``2t + 1``.
    """

    table: PartedTable
    numbers: PartedTable

    @classmethod
    def of(
        cls,
        ties: PartedTable,
        layers: tuple[str, ...],
        date: int,
        subscribers: list[str] | None,
        workspace: Workspace,
    ) -> Self:
        """The people of a table of ties, on this date. ``subscribers`` must be sorted."""

        def ends(first_row: int, part: Part) -> pl.DataFrame:
            rows = ends_of(part.load(["a", "b", *tie_columns(layers)]))
            of_a = 2 * np.arange(first_row, first_row + part.height)
            return rows.with_columns(end=np.concatenate([of_a + 1, of_a]))

        is_listed = subscribers is not None

        def describe(item: tuple[PartedTable, list[str]]) -> tuple[Part, Part]:
            partition, own_subscribers = item
            rows = partition.read()
            people = Ends(rows["id"], own_subscribers)
            table = people_of_ends(rows, people, layers, date).with_columns(
                subscriber=pl.col("id").is_in(own_subscribers) if is_listed else True
            )
            number = (np.cumsum(people.ties > 0) - 1).astype(np.int32)[people.person]
            return workspace.save(table), workspace.save(rows.select("end", number=number))

        partitions, bounds = by_person(ties, ends, workspace)
        listed = subscribers or []
        cuts = [0, *(bisect_left(listed, bound) for bound in bounds), len(listed)]
        items = list(zip(partitions, [listed[at:to] for at, to in pairwise(cuts)], strict=True))
        tables, numbers = zip(*workspace.map(describe, items), strict=True)
        workspace.discard(PartedTable.joined(partitions))
        return cls(PartedTable(tables), PartedTable(numbers))

    def have_ties(self) -> Mask:
        """Marks the rows of the people who are in the graph."""
        return self.table.read(["ties"])["ties"].to_numpy() > 0

    def subscribed(self) -> Mask:
        """Marks the subscribers among the people of the graph."""
        return self.table.read(["subscriber"])["subscriber"].to_numpy()[self.have_ties()]

    def tie_ends(self) -> NDArray[np.int32]:
        """For each tie, the numbers of its two people among all who have a tie."""
        ends = np.empty(self.numbers.height, np.int32)
        people = 0
        for part in self.numbers:
            numbers = part["number"].to_numpy()
            ends[part["end"].to_numpy()] = people + numbers
            people += int(numbers.max(initial=-1)) + 1
        return ends.reshape(-1, 2)

    def finished(
        self, clustering: Floats | None, hubs: list[str], set_aside: list[str], workspace: Workspace
    ) -> PartedTable:
        """The rows and columns of ``people.parquet``. This object's tables are discarded.

        Parameters
        ----------
        clustering
            For each person of the graph, if the tests ran.
        hubs
            Those who get no row, though they may be subscribers.
        set_aside
            Those whom the basis was not learnt from.
        workspace
            Runs a task for each part.
        """
        table = self.table
        has_silent_people = not (have_ties := self.have_ties()).all()
        unknown = unknown_columns(table) if has_silent_people else set()
        if clustering is not None:
            values = np.full(len(have_ties), np.nan)
            values[have_ties] = clustering
            table = table.with_column(pl.Series("clustering", values, nan_to_null=True))

        def finish(part: Part) -> Part:
            rows = with_nulls(part.load(), unknown).filter(~pl.col("id").is_in(hubs))
            is_aside = pl.col("id").is_in(set_aside).alias("set_aside")
            return workspace.save(rows.select(pl.exclude("subscriber"), "subscriber", is_aside))

        finished = PartedTable(workspace.map(finish, table.parts))
        workspace.discard(self.table)
        workspace.discard(self.numbers)
        return finished
