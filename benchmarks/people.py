"""The table of people against bandicoot, and twelve snapshots against twelve runs.

Run it as: python -m benchmarks.people [bandicoot|history]
"""

import sys
from collections.abc import Callable
from datetime import timedelta

import polars as pl
from polars.testing import assert_frame_equal

import streamproc
from benchmarks.common import row, timed
from streamproc.basis import BUILT_IN
from streamproc.people import people_table
from tests.compare import simulated
from tests.people import bandicoot


def against_bandicoot(ties: int = 20_000) -> None:
    """Both start from calls in memory. Bandicoot computes seven indicators, and we compute all."""
    calls = bandicoot.distinct(simulated(ties, 26)).with_columns(duration=pl.col("time") % 600)
    found = {}

    def ours() -> None:
        found["ours"] = streamproc.analyze(
            calls, timezone="UTC", duration="duration", basis=BUILT_IN, skip_tests=True
        )

    def theirs() -> None:
        found["theirs"] = bandicoot.indicators(calls)

    ours()  # Loads the compiled kernels.
    bandicoot.library()
    slow = timed(theirs, repeats=1)
    result = found["ours"]
    assert_frame_equal(result.people[found["theirs"].columns], found["theirs"])
    row(f"bandicoot, {len(calls):,} calls of {len(result.people):,} people", f"{slow:.2f} s", "1×")
    from_ties = timed(lambda: people_table(result.ties, result.basis.names, result.date))
    for what, seconds in ("analyze, from the calls", timed(ours)), ("from the ties", from_ties):
        row(what, f"{seconds:.3f} s", f"{slow / seconds:.0f}×")


def history(ties: int = 20_000) -> None:
    """Twelve dates, two weeks apart. The single runs are given the history's basis."""
    events = simulated(ties, 36)
    end = pl.from_epoch(events["time"]).dt.date().max()
    dates = [end - timedelta(weeks=2 * n) for n in range(12)]
    basis = streamproc.analyze(events, timezone="UTC", until=dates[-1]).basis

    def run(**settings: object) -> Callable[[], object]:
        return lambda: streamproc.analyze(events, timezone="UTC", window="12w", **settings)

    for what, skip_tests in ("with the tests", False), ("--skip-tests", True):
        once = timed(run(as_of=dates, basis=basis, skip_tests=skip_tests), repeats=1)
        each = sum(timed(run(until=d, basis=basis, skip_tests=skip_tests), 1) for d in dates)
        what = f"12 dates, {len(events):,} contacts, {what}"
        row(what, f"history {once:.1f} s", f"12 runs {each:.1f} s", f"{once / each:.0%}")


if __name__ == "__main__":
    benchmarks = {"bandicoot": against_bandicoot, "history": history}
    for name in sys.argv[1:] or benchmarks:
        benchmarks[name]()
