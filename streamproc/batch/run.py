"""The analysis itself: choose a basis, fit every tie, and test the network.

Files, a replay's store and the ``contacts`` topic are three sources for this one job. It takes
their ties a part at a time, so its memory follows the number of ties and not of contacts.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from streamproc.basis import Basis
from streamproc.basis.learning import MOST_TIES, Choice, Sample, choose_basis, pinned_basis
from streamproc.batch.result import Result
from streamproc.maths.histories import Histories
from streamproc.progress import Progress, silent
from streamproc.reading import read_ids
from streamproc.settings import Analysis
from streamproc.ties.measure import LEAST_PEAKS, Ties
from streamproc.ties.table import (
    DETAILS,
    flat_columns,
    histograms_of,
    layer_columns,
    lists,
    no_ties,
    rows,
    timing_columns,
)
from streamproc.units import HOURS, iso
from streamproc.zones import local_hours


class AnalysisRun:
    def __init__(self, settings: Analysis, pinned: Basis | None = None) -> None:
        self._model, self._learning, self._study = settings.model, settings.learning, settings.study
        subscribers = self._study.subscribers
        self.pinned = pinned_basis(self._learning) or pinned
        self._subscribers = None if subscribers is None else read_ids(subscribers, settings.input)
        self._tables: list[pl.DataFrame] = []
        self._sample: list[pl.DataFrame] = []
        self._contacts = 0  # Counted, in all ties.
        self._weak = 0  # Of those, in ties under --min-contacts.
        self.add([no_ties(self._model)])

    def add(self, parts: Iterable[Ties]) -> None:
        for ties in parts:
            w = ties.histograms.totals()
            strong = w >= self._study.min_contacts
            self._contacts += int(w.sum())
            self._weak += int(w[~strong].sum())
            self._add(ties.select(strong))

    def _add(self, ties: Ties) -> None:
        table = pl.DataFrame(timing_columns(ties, self._model))
        if self.pinned is None or not self._study.skip_tests:
            counted = ties.seconds.merge_within(self._model.merge_within)
            active = counted.distinct(local_hours(counted.times, self._model.zone))
            if not self._study.skip_tests:
                table = table.with_columns(**_test_columns(counted, active))
            if self.pinned is None:
                self._draw(table, ties.keys, active)
        self._tables.append(table)

    def _draw(self, table: pl.DataFrame, keys: pl.Series, active: Histories) -> None:
        """Keep the ties of least hash: a sample that does not depend on their order."""
        part = table.select("a", "b", "hours", "hour_contacts").with_columns(
            active=lists(*active), draw=keys.hash(self._learning.seed)
        )
        self._sample.append(part)
        self._thin_sample(2 * MOST_TIES)

    def _thin_sample(self, beyond: int) -> None:
        if sum(map(len, self._sample)) > beyond:
            self._sample = [pl.concat(self._sample).bottom_k(MOST_TIES, by="draw").sort("a", "b")]

    def account(self, given: int, in_window: int) -> dict[str, int]:
        """What became of the contacts that the input gave."""
        return {
            "contacts": self._contacts - self._weak,
            "duplicates": in_window - self._contacts,
            "outside_window": given - in_window,
            "in_weak_ties": self._weak,
        }

    def choose_basis(self, current: Basis | None = None) -> Choice:
        if self.pinned is not None:
            return Choice(self.pinned, None)
        self._thin_sample(MOST_TIES)
        table = _in_order(self._sample)
        sample = Sample(Histories(*rows(table["active"])), histograms_of(table))
        return choose_basis(sample, self._learning, current)

    def finish(
        self, choice: Choice, account: dict[str, Any], progress: Progress = silent
    ) -> Result:
        """Fit the ties and run the tests. ``account`` is the report's ``input``."""
        basis, total, self._sample = choice.basis, sum(map(len, self._tables)), []
        for n, part in enumerate(self._tables):
            self._tables[n] = part.hstack(pl.DataFrame(layer_columns(histograms_of(part), basis)))
            progress("Fitting layers", len(part), total)
        table, self._tables = _in_order(self._tables), []

        report = {
            "input": account,
            "network": _outline(table),
            "settings": self._model.agreed()
            | {"min_contacts": self._study.min_contacts, "seed": self._learning.seed},
            "basis": basis.to_json() | {"evaluation": choice.evaluation},
        }
        columns = flat_columns(basis.names)
        if not self._study.skip_tests:
            from streamproc.network import TESTS, run_tests

            tests, overlap = run_tests(
                table.drop(DETAILS),
                histograms_of(table),
                basis,
                subscribers=self._subscribers,
                seed=self._learning.seed,
                progress=lambda _: progress("Testing the network", 1, len(TESTS)),
            )
            table = table.with_columns(overlap=pl.Series(overlap, nan_to_null=True))
            report, columns = report | tests, [*columns, "overlap"]
        return Result(table.select(columns + DETAILS), basis, report)


def _test_columns(counted: Histories, active: Histories) -> dict[str, Any]:
    """What link prediction and the test of periods need besides the columns of ``ties.parquet``."""
    minutes = counted.distinct(counted.times // 60)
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


def _outline(table: pl.DataFrame) -> dict[str, Any]:
    first, last = table.select(pl.min("first").dt.epoch("s"), pl.max("last").dt.epoch("s")).row(0)
    return {
        "ties": len(table),
        "people": pl.concat([table["a"], table["b"]]).n_unique(),
        "first": None if first is None else iso(first),
        "last": None if last is None else iso(last),
    }
