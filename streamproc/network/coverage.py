"""How much of the graph a log shows, and so which tests can be judged on it."""

from enum import Enum, auto
from typing import Any, Self

import msgspec
import numpy as np

from streamproc.network.algorithms.graph import Graph

NEARLY_ALL_TIES = 0.95
FEW_PEOPLE = 0.15
"""A log is one-sided if nearly all ties touch this share of its people, or fewer."""


class Needs(Enum):
    """What must be known of the graph for a test's verdict to mean anything."""

    SAMPLE = auto()
    """The test looks at each tie alone, so a random sample of the ties will do."""
    WHOLE_LOG = auto()
    """It needs every tie of the log, but it is about the log's graph, whoever that leaves out."""
    WHOLE_GRAPH = auto()
    """It needs every tie of the people whom it measures."""


class Coverage(msgspec.Struct, frozen=True):
    """The report's ``coverage``.

    Parameters
    ----------
    share_of_ties
        The share of all ties that was tested. Only release 0.1 took samples.
    subscribers
        How many of the listed subscribers have a tie, or None without a list.
    one_sided_around
        In a one-sided log with no list of subscribers, the number of people whom nearly all ties
        touch. Otherwise None.
    """

    share_of_ties: float = 1.0
    subscribers: int | None = None
    one_sided_around: int | None = None

    @classmethod
    def of_report(cls, report: dict[str, Any]) -> Self:
        """A report without ``coverage`` still tells of a sample, in its ``input``."""
        if "coverage" in report:
            return msgspec.convert(report["coverage"], cls)
        return cls(share_of_ties=report.get("input", {}).get("share_of_ties", 1.0))

    def gap(self, needs: Needs) -> str | None:
        """Why a test with these needs cannot be judged, or None if it can."""
        if self.share_of_ties < 1 and needs is not Needs.SAMPLE:
            return (
                f"Only a random {self.share_of_ties:.0%} of the ties were analysed, which breaks "
                "most paths and triangles. Run `streamproc analyze` on the whole log, or on a "
                "shorter period of it."
            )
        if self.one_sided_around is not None and needs is Needs.WHOLE_GRAPH:
            few = f"one of {self.one_sided_around:,} people"
            return (
                f"The log looks one-sided: {NEARLY_ALL_TIES:.0%} of its ties touch "
                f"{few if self.one_sided_around > 1 else 'one person'}, so the ties among the "
                "others are probably missing. Give --subscribers a list of the people whose "
                "contacts are all in the log."
            )
        return None


def one_sided_around(graph: Graph) -> int | None:
    """How many people nearly all ties touch, if they are few enough for a one-sided log.

    A log taken from some people's phones or mailboxes has no tie between two of the others. The
    people are taken in order of their number of ties.
    """
    if not len(graph.ends):
        return None
    places = np.empty(graph.people, np.int32)
    places[np.argsort(-graph.degrees, kind="stable")] = np.arange(graph.people)
    first_touched = np.minimum(places[graph.ends[:, 0]], places[graph.ends[:, 1]])
    touched = np.cumsum(np.bincount(first_touched))
    needed = int(np.searchsorted(touched, NEARLY_ALL_TIES * len(graph.ends))) + 1
    return needed if needed <= FEW_PEOPLE * graph.people else None
