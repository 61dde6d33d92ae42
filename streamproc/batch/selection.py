"""Holds the ties of an analysis, and applies ``--max-ties`` and ``--min-contacts``."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

import polars as pl

from streamproc.basis.sample import involving
from streamproc.settings import Study
from streamproc.ties.gather import pairs
from streamproc.ties.stored import CompactTies, Ties


@dataclass
class Selection:
    """The ties that an analysis covers, and an account of the others.

    Attributes
    ----------
    kept
        The ties of the result.
    weak
        The ties under ``--min-contacts``, which the outlook still learns from.
    hubs
        The people over ``--max-ties``.
    contacts
        The counted contacts, by what became of them, as in the report's ``input``.
    """

    kept: list[CompactTies] = field(default_factory=list)
    weak: list[CompactTies] = field(default_factory=list)
    hubs: list[str] = field(default_factory=list)
    contacts: dict[str, int] = field(
        default_factory=lambda: {"contacts": 0, "in_weak_ties": 0, "over_max_ties": 0}
    )

    @classmethod
    def of(cls, parts: list[CompactTies], study: Study, share_of_ties: float) -> Self:
        """Select from all the ties, or from this share of them. The list is emptied."""
        selection = cls()
        if study.max_ties is not None:
            selection.hubs = _people_over(parts, study.max_ties * share_of_ties)
        for ties in drained(parts):
            selection._add(ties, study.min_contacts)
        return selection

    def _add(self, ties: Ties, min_contacts: int) -> None:
        if self.hubs:
            has_hub = involving(pairs(ties.keys), self.hubs)
            self.contacts["over_max_ties"] += int(ties.counted.sizes()[has_hub].sum())
            ties = ties.select(~has_hub)
        contacts = ties.counted.sizes()
        strong = contacts >= min_contacts
        self.contacts["contacts"] += int(contacts[strong].sum())
        self.contacts["in_weak_ties"] += int(contacts[~strong].sum())
        self.kept.append(CompactTies(ties.select(strong)))
        if not strong.all():
            self.weak.append(CompactTies(ties.select(~strong)))


def expanded(parts: Iterable[CompactTies]) -> Iterator[Ties]:
    """Each part in turn."""
    return (part.expand() for part in parts)


def drained(parts: list[CompactTies]) -> Iterator[Ties]:
    """Each part in turn. It leaves the list, so that its memory is freed after use."""
    while parts:
        yield parts.pop(0).expand()


def _people_over(parts: list[CompactTies], most_ties: float) -> list[str]:
    ends = (pl.concat(pairs(ties.keys)).alias("id") for ties in expanded(parts))
    degrees = pl.concat(ids.value_counts() for ids in ends).group_by("id").sum()
    return sorted(degrees.filter(pl.col("count") > most_ties)["id"])
