"""The analysis itself: choose a basis, fit every tie, and test the network.

Files, a replay's store and the ``contacts`` topic are three sources for this one job. It takes
their ties a part at a time and in any order, and holds them compactly until the basis is chosen.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from streamproc.basis import Basis
from streamproc.basis.learning import Choice, choose_basis, pinned_basis
from streamproc.batch.result import Result
from streamproc.batch.sample import Sampler
from streamproc.people import people_table
from streamproc.progress import Progress, silent
from streamproc.reading import read_ids
from streamproc.settings import Analysis, Model
from streamproc.ties.gather import pairs
from streamproc.ties.stored import LEAST_PEAKS, CompactTies, Ties
from streamproc.ties.table import DETAILS, at_date, describe, histograms_of, no_ties
from streamproc.units import DAY, HOURS, iso


class AnalysisRun:
    """One analysis. Call `add` with all the ties, then `choose_basis`, then `finish`.

    Parameters
    ----------
    settings
        What to analyse, and how.
    pinned
        A basis to use in place of learning one. ``--basis`` goes before it.

    Attributes
    ----------
    date
        The result's date as a Unix second, to be set before `choose_basis`. If it is left None,
        the date is the end of the day of the newest contact.
    share_of_ties
        The part of the network that the ties are, if they are a random sample of it.
    """

    def __init__(self, settings: Analysis, pinned: Basis | None = None) -> None:
        self._model = settings.model
        self._learning = settings.learning
        self._study = settings.study
        self.pinned = pinned_basis(self._learning) or pinned
        self.date: int | None = None
        self.share_of_ties = 1.0
        subscribers = self._study.subscribers
        self._subscribers = None if subscribers is None else read_ids(subscribers, settings.input)
        self._sampler = Sampler(self._model, self._learning.seed)
        self._parts: list[CompactTies] = []
        self._waiting: list[CompactTies] = []  # For --max-ties, which must first see every tie.
        self._degrees: list[pl.DataFrame] = []
        self._hubs = pl.Series(dtype=pl.String)  # The people over --max-ties.
        self._contacts = {"contacts": 0, "in_weak_ties": 0, "over_max_ties": 0}
        self._newest = 0
        self._admit(no_ties(self._model))

    def add(self, parts: Iterable[Ties]) -> None:
        """Take more ties. Each part is in the order of its keys, and no tie comes twice."""
        for ties in parts:
            self._newest = max(self._newest, int(ties.seconds.times.max(initial=0)))
            if self._study.max_ties is None:
                self._admit(ties)
            else:
                self._waiting.append(CompactTies(ties))
                self._degrees.append(pl.concat(pairs(ties.keys)).alias("id").value_counts())

    def _admit_waiting(self) -> None:
        """Apply ``--max-ties``, now that everybody's number of ties is known."""
        if not self._waiting or self._study.max_ties is None:
            return
        degrees = pl.concat(self._degrees).group_by("id").sum()
        over = degrees["count"] > self._study.max_ties * self.share_of_ties
        self._hubs = degrees["id"].filter(over)
        self._degrees = []
        for ties in _drained(self._waiting):
            ends = pairs(ties.keys).select(pl.any_horizontal(pl.all().is_in(self._hubs.implode())))
            has_hub = ends.to_series().to_numpy()
            self._contacts["over_max_ties"] += int(ties.histograms.totals()[has_hub].sum())
            self._admit(ties.select(~has_hub))

    def _admit(self, ties: Ties) -> None:
        contacts = ties.histograms.totals()
        strong = contacts >= self._study.min_contacts
        self._contacts["contacts"] += int(contacts[strong].sum())
        self._contacts["in_weak_ties"] += int(contacts[~strong].sum())
        ties = ties.select(strong)
        self._parts.append(CompactTies(ties))
        if self.pinned is None:
            self._sampler.add(ties)

    def account(self, given: int, in_window: int) -> dict[str, int]:
        """What became of the contacts that the input gave, of which some were in the window."""
        self._admit_waiting()
        return self._contacts | {
            "duplicates": in_window - sum(self._contacts.values()),
            "outside_window": given - in_window,
        }

    def choose_basis(self, current: Basis | None = None) -> Choice:
        """The pinned basis, or else the better of a learnt one and ``current``."""
        self._admit_waiting()
        if self.pinned is not None:
            return Choice(self.pinned, None)
        return choose_basis(self._sampler.sample(), self._learning, current)

    def finish(
        self, choice: Choice, account: dict[str, Any], progress: Progress = silent
    ) -> Result:
        """Fit the ties and run the tests. ``account`` is the report's ``input``."""
        self._admit_waiting()
        del self._sampler
        basis = choice.basis
        table = self._fit(basis, progress)
        tests: dict[str, Any] = {}
        if not self._study.skip_tests:
            table, tests = self._test(table, basis, progress)
        people = people_table(table, basis.names, self._date(), self._subscribers)
        people = people.filter(~pl.col("id").is_in(self._hubs.implode()))
        report = {
            "input": account,
            "network": self._outline(table, people),
            "settings": self._model.agreed()
            | {"min_contacts": self._study.min_contacts, "seed": self._learning.seed},
            "basis": basis.to_json() | {"evaluation": choice.evaluation},
        }
        table = table.select(pl.exclude(DETAILS), *DETAILS)
        return Result(table, basis, report | tests, people)

    def _date(self) -> int:
        return (self._newest // DAY + 1) * DAY if self.date is None else self.date

    def _fit(self, basis: Basis, progress: Progress) -> pl.DataFrame:
        """The table of all ties, with the `_test_columns` if the tests will run."""
        total = sum(map(len, self._parts))
        tables = []
        for ties in _drained(self._parts):
            table = at_date(describe(ties, self._model, basis), self._date())
            if not self._study.skip_tests:
                table = table.with_columns(**_test_columns(ties, self._model))
            tables.append(table)
            progress("Fitting layers", len(table), total)
        return _in_order(tables)

    def _test(
        self, table: pl.DataFrame, basis: Basis, progress: Progress
    ) -> tuple[pl.DataFrame, dict[str, Any]]:
        """The table with ``overlap`` in place of the `_test_columns`, and the tests' results."""
        from streamproc.network import TESTS, run_tests

        tests, overlap = run_tests(
            table.drop(DETAILS),
            histograms_of(table),
            basis,
            subscribers=self._subscribers,
            seed=self._learning.seed,
            progress=lambda _: progress("Testing the network", 1, len(TESTS)),
        )
        table = table.drop(list(_test_columns(no_ties(self._model), self._model)))
        return table.with_columns(overlap=pl.Series(overlap, nan_to_null=True)), tests

    def _outline(self, table: pl.DataFrame, people: pl.DataFrame) -> dict[str, Any]:
        """The report's ``network``."""
        span = table.select(pl.min("first").dt.epoch("s"), pl.max("last").dt.epoch("s"))
        seconds = span.row(0, named=True) | {"date": self._date()}
        return {
            "ties": len(table),
            "people": int((people["ties"] > 0).sum()),
            **{name: iso(second) if len(table) else None for name, second in seconds.items()},
        }


def _drained(parts: list[CompactTies]) -> Iterator[Ties]:
    """Each part in turn. It leaves the list, so that its memory is freed after use."""
    while parts:
        yield parts.pop(0).expand()


def _test_columns(ties: Ties, model: Model) -> dict[str, Any]:
    """What link prediction and the test of periods need besides the columns of ``ties.parquet``."""
    counted = ties.seconds.merge_within(model.merge_within)
    minutes = counted.distinct(counted.times // 60)
    active = ties.active_hours(model)
    peaks = {
        n + 1: pl.col("peaks").list.get(n, null_on_oob=True).struct for n in range(LEAST_PEAKS)
    }
    return {
        "minutes": minutes.sizes().astype(np.int32),
        "span_minutes": (minutes.last() - minutes.first()).astype(np.int32),
        "active_weeks": active.distinct(active.times // HOURS).sizes().astype(np.int32),
        **{f"energy_{n}": peak["energy"].fill_null(0) for n, peak in peaks.items()},
        **{f"period_{n}": peak["period_minutes"] for n, peak in peaks.items()},
    }


def _in_order(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """Sorted parts as one sorted table. Those of one shard follow each other, and need no copy."""
    ends = pl.concat(end["a", "b"] for part in parts for end in (part.head(1), part.tail(1)))
    table = pl.concat(parts)
    return table if ends.equals(ends.sort("a", "b")) else table.sort("a", "b")
