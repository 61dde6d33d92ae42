"""Applies ``--max-ties`` and ``--min-contacts`` to the ties of an analysis."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from streamproc.basis.sample import involving
from streamproc.batch.people import by_person
from streamproc.settings import Study
from streamproc.ties.gather import pairs
from streamproc.workspace import Part, PartedTable, Workspace


@dataclass(frozen=True)
class Selection:
    """The ties that an analysis covers, and an account of the others.

    Attributes
    ----------
    kept
        The ties of the result, as `ties_as_table` gives them.
    weak
        The ties under ``--min-contacts``, which the outlook still learns from.
    hubs
        The people over ``--max-ties``.
    contacts
        The counted contacts, by what became of them, as in the report's ``input``.
    """

    kept: PartedTable
    weak: PartedTable
    hubs: list[str]
    contacts: dict[str, int]

    @classmethod
    def of(cls, ties: PartedTable, study: Study, workspace: Workspace) -> Self:
        """Select from all the ties. Their table must not be used afterwards."""
        hubs = [] if study.max_ties is None else _people_over(study.max_ties, ties, workspace)
        least = study.min_contacts

        def select(part: Part) -> tuple[Part, Part]:
            table = part.load()
            table = table.filter(~involving(pairs(table["key"]), hubs)) if hubs else table
            strong = table["contacts"] >= least
            return workspace.save(table.filter(strong)), workspace.save(table.filter(~strong))

        counted = _contacts(ties)
        kept = ties
        weak = PartedTable()
        if hubs or least > 1:
            kept, weak = map(PartedTable, zip(*workspace.map(select, ties.parts), strict=True))
            workspace.discard(ties)
        contacts = {"contacts": _contacts(kept), "in_weak_ties": _contacts(weak)}
        return cls(kept, weak, hubs, contacts | {"over_max_ties": counted - sum(contacts.values())})


def _contacts(ties: PartedTable) -> int:
    return sum(int(part.load(["contacts"])["contacts"].sum()) for part in ties.parts)


def _people_over(most_ties: int, ties: PartedTable, workspace: Workspace) -> list[str]:
    def ends(_: int, part: Part) -> pl.DataFrame:
        return pl.concat(pairs(part.load(["key"])["key"])).to_frame("id")

    def hubs(partition: PartedTable) -> list[str]:
        degrees = partition.read()["id"].value_counts()
        return sorted(degrees.filter(pl.col("count") > most_ties)["id"])

    partitions, _ = by_person(ties, ends, workspace)
    found = [person for some in workspace.map(hubs, partitions) for person in some]
    workspace.discard(PartedTable.joined(partitions))
    return found
