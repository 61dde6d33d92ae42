"""The analysis itself: choose a basis, fit every tie, and test the network.

Files, a replay's store and the ``contacts`` topic are three sources for this one job. Each step is
a set of tasks on parts of the ties, which a `Workspace` holds and runs. Only the network tests
need anything whole: the compact graph, and a few columns at a time.
"""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from streamproc.basis import Basis
from streamproc.basis.learning import Choice, pinned_basis
from streamproc.basis.sample import involving
from streamproc.batch import grouping
from streamproc.batch.choosing import Chooser
from streamproc.batch.memory import why_tests_cannot_run
from streamproc.batch.people import People
from streamproc.batch.provenance import public_provenance, public_settings
from streamproc.batch.result import PartedResult
from streamproc.batch.saved_ties import ties_as_table, ties_from
from streamproc.batch.selection import Selection
from streamproc.progress import Progress, silent
from streamproc.reading import read_ids
from streamproc.settings import Analysis, Model
from streamproc.ties.stored import LEAST_PEAKS, Ties
from streamproc.ties.table import DETAILS, at_date, describe, no_ties
from streamproc.units import HOURS, iso
from streamproc.workspace import Part, PartedTable, Workspace

if TYPE_CHECKING:
    from streamproc.network.neighbourhoods import Neighbourhoods


class AnalysisRun:
    """One analysis. Give it the ties and its `date`, then call `choose_basis`, then `finish`.

    Parameters
    ----------
    settings
        What to analyse, and how.
    workspace
        Holds the ties, and runs the tasks.
    pinned
        A basis to use in place of learning one. ``--basis`` goes before it.

    Attributes
    ----------
    date
        The result's date, as a Unix second.
    """

    def __init__(
        self, settings: Analysis, workspace: Workspace, pinned: Basis | None = None
    ) -> None:
        self.pinned = pinned_basis(settings.learning) or pinned
        self.settings = settings
        self.workspace = workspace
        self.date = 0
        self._subscribers = _read_subscribers(settings)
        self._ties = PartedTable()

    def ending_at(self, date: int) -> "AnalysisRun":
        """A copy of a run that has no ties yet, with ``--until`` at this Unix second."""
        local = datetime.fromtimestamp(date, ZoneInfo(self.settings.model.zone))
        options = replace(self.settings.input, until=local.isoformat())
        run = copy(self)
        run.settings = replace(self.settings, input=options)
        run.date = date
        return run

    def take_table(self, ties: PartedTable) -> None:
        """Take all the ties in key order, as `ties_as_table` gives them."""
        self._ties = ties

    def take_ties(self, batches: Iterable[Ties]) -> None:
        """Take all the ties, in key order."""
        self.take_table(PartedTable(self.workspace.save(ties_as_table(ties)) for ties in batches))

    def take_contacts(self, partitions: list[PartedTable], progress: Progress) -> None:
        """Take all the contacts, as `grouping.partitioned` gives them."""
        model = self.settings.model
        self.take_table(
            grouping.by_tie(
                partitions,
                lambda keys, contacts: ties_as_table(Ties.of(keys, contacts, model)),
                self.workspace,
                progress,
            )
        )

    @cached_property
    def _selection(self) -> Selection:
        nothing = PartedTable.of(ties_as_table(no_ties(self.settings.model)))
        ties = self._ties if self._ties.parts else nothing
        return Selection.of(ties, self.settings.study, self.workspace)

    def account(self, given: int, in_window: int) -> dict[str, int]:
        """What became of the contacts that the input gave, of which some were in the window."""
        counted = self._selection.contacts
        return counted | {
            "duplicates": in_window - sum(counted.values()),
            "outside_window": given - in_window,
        }

    def choose_basis(self, current: Basis | None = None) -> Choice:
        """The pinned basis, or else the better of a learnt one and ``current``."""
        chooser = Chooser(self._selection, self.settings, self.date, self.workspace)
        return chooser.learn(current) if self.pinned is None else chooser.keep(self.pinned)

    def finish(
        self, choice: Choice, account: dict[str, Any], progress: Progress = silent
    ) -> PartedResult:
        """Fit the ties and run the tests. ``account`` is the report's ``input``."""
        basis = choice.basis
        obstacle = self._obstacle_to_tests
        result, around = self._fit(choice, progress)
        ties = result.ties
        report: dict[str, Any] = {
            "input": account,
            "network": self._outline(ties, result.people),
            "settings": public_settings(self.settings),
            "provenance": public_provenance(self.settings, self._subscribers),
            "basis": _basis_section(choice, ties),
        }
        if choice.outlook is not None:
            report["outlook"] = choice.outlook
        if obstacle:
            report["tests_left_out"] = obstacle
        if around is not None:
            from streamproc.network import TESTS, run_suite

            def tell(_: str) -> None:
                progress("Testing the network", 1, len(TESTS))

            seed = self.settings.learning.seed
            report |= run_suite(ties, around, basis, self.workspace, seed, tell)
        return replace(result, report=report)

    def snapshot(self, basis: Basis) -> PartedResult:
        """In place of `finish`: the ties and the people of its result, without a report."""
        return self._fit(Choice(basis), silent)[0]

    @cached_property
    def _obstacle_to_tests(self) -> str | None:
        if self.settings.study.skip_tests:
            return None
        return why_tests_cannot_run(self._selection.kept.height)

    def _fit(
        self, choice: Choice, progress: Progress
    ) -> tuple[PartedResult, "Neighbourhoods | None"]:
        """A result with no report, and its graph if the tests are to run."""
        workspace = self.workspace
        basis = choice.basis
        testing = not (self.settings.study.skip_tests or self._obstacle_to_tests)
        ties = self._describe(basis, testing, progress)
        for_tests = _test_columns(no_ties(self.settings.model), self.settings.model)
        flat = [name for name in ties.read(stop=0).columns if name not in (*DETAILS, *for_tests)]
        progress("Describing people", 0, None)
        people = People.of(ties, basis.names, self.date, self._subscribers, workspace)
        around = self._neighbourhoods(people) if testing else None
        if around is not None:
            ties = ties.with_column(pl.Series("overlap", around.overlap, nan_to_null=True))
            flat.append("overlap")
        clustering = around.clustering if around else None
        table = people.finished(clustering, self._selection.hubs, choice.set_aside or [], workspace)
        return PartedResult(ties, flat, basis, {}, table), around

    def _describe(self, basis: Basis, with_test_columns: bool, progress: Progress) -> PartedTable:
        """The table of ties. The selected ties are discarded."""
        workspace = self.workspace
        model = self.settings.model
        date = self.date
        kept = self._selection.kept

        def fit(part: Part) -> Part:
            ties = ties_from(part.load(), model)
            table = at_date(describe(ties, model, basis), date)
            if with_test_columns:
                table = table.with_columns(**_test_columns(ties, model))
            return workspace.save(table)

        workspace.discard(self._selection.weak)
        total = kept.height
        fitted = workspace.map(
            fit, kept.parts, lambda part: progress("Fitting layers", part.height, total)
        )
        workspace.discard(kept)
        return PartedTable(fitted)

    def _neighbourhoods(self, people: People) -> "Neighbourhoods":
        from streamproc.network import Graph, neighbourhoods

        graph = Graph.from_ends(people.tie_ends(), int(people.have_ties().sum()))
        return neighbourhoods(graph, None if self._subscribers is None else people.subscribed())

    def _outline(self, ties: PartedTable, people: PartedTable) -> dict[str, Any]:
        """The report's ``network``."""
        table = people.read(["ties", "first", "last"])
        span = table.select(pl.min("first").dt.epoch("s"), pl.max("last").dt.epoch("s"))
        seconds = span.row(0, named=True) | {"date": self.date}
        return {
            "ties": ties.height,
            "people": int((table["ties"] > 0).sum()),
            "silent_subscribers": int((table["ties"] == 0).sum()),
            "over_max_ties": len(self._selection.hubs),
            **{name: iso(second) if ties.height else None for name, second in seconds.items()},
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


def _basis_section(choice: Choice, ties: PartedTable) -> dict[str, Any]:
    aside = choice.set_aside
    counts = None
    if aside is not None:
        parts = ties.parts if aside else []
        own = sum(int(involving(part.load(["a", "b"]), aside).sum()) for part in parts)
        counts = {"people": len(aside), "ties": own}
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
