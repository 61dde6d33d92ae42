"""The analysis itself: choose a basis, fit every tie, and test the network.

Files, a replay's store and the ``contacts`` topic are three sources for this one job. It takes
their ties a part at a time and in any order, and holds them compactly until the basis is chosen.
"""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from streamproc.basis import Basis
from streamproc.basis.learning import Choice, pinned_basis
from streamproc.basis.sample import involving
from streamproc.batch import choosing
from streamproc.batch.provenance import public_provenance, public_settings
from streamproc.batch.result import Result
from streamproc.batch.selection import Selection, drained
from streamproc.people import people_table
from streamproc.progress import Progress, silent
from streamproc.reading import read_ids, time_range
from streamproc.settings import Analysis, Model
from streamproc.ties.stored import LEAST_PEAKS, CompactTies, Ties
from streamproc.ties.table import DETAILS, at_date, describe, histograms_of, no_ties
from streamproc.ties.window import Clock, result_date
from streamproc.units import HOURS, iso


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
    share_of_ties
        The part of the network that the ties are, if they are a random sample of it. Set it
        before `choose_basis`.
    """

    def __init__(self, settings: Analysis, pinned: Basis | None = None) -> None:
        self.pinned = pinned_basis(settings.learning) or pinned
        self.share_of_ties = 1.0
        self.settings = settings
        self._subscribers = _read_subscribers(settings)
        self._clock = Clock()
        self._parts = [CompactTies(no_ties(settings.model))]

    def ending_at(self, date: int) -> "AnalysisRun":
        """A copy of a run that has no ties yet, with ``--until`` at this Unix second."""
        local = datetime.fromtimestamp(date, ZoneInfo(self.settings.model.zone))
        options = replace(self.settings.input, until=local.isoformat())
        run = copy(self)
        run.settings = replace(self.settings, input=options)
        run._parts = list(self._parts)
        return run

    def add(self, parts: Iterable[Ties]) -> None:
        """Take more ties. Each part is in the order of its keys, and no tie comes twice."""
        for ties in parts:
            self._clock = self._clock.seeing(ties.seconds.times)
            self._parts.append(CompactTies(ties))

    @cached_property
    def date(self) -> int:
        """The result's date as a Unix second, from ``--until`` or else the clock of the ties.

        A source that has the clock of contacts before the window too may assign its own.
        """
        until = time_range(self.settings.input, self.settings.model.timezone).until
        return result_date(self._clock, until)

    @cached_property
    def _selection(self) -> Selection:
        return Selection.of(self._parts, self.settings.study, self.share_of_ties)

    def account(self, given: int, in_window: int) -> dict[str, int]:
        """What became of the contacts that the input gave, of which some were in the window."""
        counted = self._selection.contacts
        return counted | {
            "duplicates": in_window - sum(counted.values()),
            "outside_window": given - in_window,
        }

    def choose_basis(self, current: Basis | None = None) -> Choice:
        """The pinned basis, or else the better of a learnt one and ``current``."""
        if self.pinned is not None:
            return choosing.keep(self._selection, self.settings, self.date, self.pinned)
        return choosing.learn(self._selection, self.settings, self.date, current)

    def finish(
        self, choice: Choice, account: dict[str, Any], progress: Progress = silent
    ) -> Result:
        """Fit the ties and run the tests. ``account`` is the report's ``input``."""
        basis = choice.basis
        model = self.settings.model
        testing = not self.settings.study.skip_tests
        table = self._fit(basis, testing, progress)
        sections = {} if choice.outlook is None else {"outlook": choice.outlook}
        clustering = None
        if testing:
            from streamproc.network import TESTS, run_suite

            tested = run_suite(
                table.drop(DETAILS),
                histograms_of(table),
                basis,
                subscribers=self._subscribers,
                share_of_ties=account.get("share_of_ties", self.share_of_ties),
                seed=self.settings.learning.seed,
                progress=lambda _: progress("Testing the network", 1, len(TESTS)),
            )
            table = table.drop(_test_columns(no_ties(model), model).keys())
            table = table.with_columns(tested.overlap)
            clustering = tested.clustering
            sections |= tested.report
        people = self._people(table, choice, clustering)
        report = {
            "input": account,
            "network": self._outline(table, people),
            "settings": public_settings(self.settings),
            "provenance": public_provenance(self.settings, self._subscribers),
            "basis": _basis_section(choice, table),
        }
        return Result(table.select(pl.exclude(DETAILS), *DETAILS), basis, report | sections, people)

    def snapshot(self, basis: Basis) -> tuple[pl.DataFrame, pl.DataFrame]:
        """In place of `finish`: the ties and the people of its result, without a report."""
        ties = self._fit(basis, False, silent).drop(DETAILS)
        clustering = None
        if not self.settings.study.skip_tests:
            from streamproc.network import neighbourhoods

            found = neighbourhoods(ties, self._subscribers)
            ties = ties.with_columns(found.overlap)
            clustering = found.clustering
        return ties, self._people(ties, Choice(basis), clustering)

    def _fit(self, basis: Basis, with_test_columns: bool, progress: Progress) -> pl.DataFrame:
        model = self.settings.model
        self._selection.weak.clear()
        total = sum(map(len, self._selection.kept))
        tables = []
        for ties in drained(self._selection.kept):
            table = at_date(describe(ties, model, basis), self.date)
            if with_test_columns:
                table = table.with_columns(**_test_columns(ties, model))
            tables.append(table)
            progress("Fitting layers", len(table), total)
        return _in_order(tables)

    def _people(
        self, ties: pl.DataFrame, choice: Choice, clustering: pl.DataFrame | None
    ) -> pl.DataFrame:
        subscribers = self._subscribers
        people = people_table(ties, choice.basis.names, self.date, subscribers)
        if clustering is not None:
            people = people.join(clustering, on="id", how="left", maintain_order="left")
        return people.filter(~pl.col("id").is_in(self._selection.hubs)).with_columns(
            subscriber=True if subscribers is None else pl.col("id").is_in(subscribers),
            set_aside=pl.col("id").is_in(choice.set_aside or []),
        )

    def _outline(self, table: pl.DataFrame, people: pl.DataFrame) -> dict[str, Any]:
        """The report's ``network``."""
        span = table.select(pl.min("first").dt.epoch("s"), pl.max("last").dt.epoch("s"))
        seconds = span.row(0, named=True) | {"date": self.date}
        return {
            "ties": len(table),
            "people": int((people["ties"] > 0).sum()),
            "silent_subscribers": int((people["ties"] == 0).sum()),
            "over_max_ties": len(self._selection.hubs),
            **{name: iso(second) if len(table) else None for name, second in seconds.items()},
        }


def _read_subscribers(settings: Analysis) -> list[str] | None:
    """Without those that ``--exclude`` names, who would otherwise get a silent person's row."""
    if settings.study.subscribers is None:
        return None
    subscribers = set(read_ids(settings.study.subscribers, settings.input))
    exclude = settings.input.exclude
    # A pipe can be read only once, and the reader of the log needs it.
    if isinstance(exclude, tuple) or (exclude is not None and exclude.is_file()):
        subscribers -= set(read_ids(exclude, settings.input))
    return sorted(subscribers)


def _basis_section(choice: Choice, table: pl.DataFrame) -> dict[str, Any]:
    aside = choice.set_aside
    counts = None
    if aside is not None:
        counts = {"people": len(aside), "ties": int(involving(table, aside).sum())}
    return choice.basis.to_json() | {
        "evaluation": choice.evaluation,
        "reason": choice.reason,
        "set_aside": counts,
        "population_match": choice.population_match,
    }


def _test_columns(ties: Ties, model: Model) -> dict[str, Any]:
    """What link prediction and the test of periods need besides the columns of ``ties.parquet``."""
    minutes = ties.counted.distinct(ties.counted.times // 60)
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
