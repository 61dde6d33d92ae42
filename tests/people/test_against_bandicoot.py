"""Where bandicoot defines the same indicator, ours agrees with it on a real log."""

import polars as pl
from polars.testing import assert_frame_equal

import streamproc
from tests.compare import BASIS
from tests.people import bandicoot


def test_the_people_of_the_copenhagen_calls(logs):
    calls = pl.read_csv(logs / "copenhagen-calls.csv").select(
        source=pl.col("caller").cast(pl.String),
        target=pl.col("callee").cast(pl.String),
        time=pl.col("timestamp") + 1_391_299_200,
        duration=pl.col("duration").clip(0),  # A missed call has -1.
    )
    calls = bandicoot.distinct(calls)
    expected = bandicoot.indicators(calls)
    settings = {"timezone": "UTC", "duration": "duration", "basis": BASIS, "skip_tests": True}
    assert len(expected) > 500
    assert_frame_equal(streamproc.analyze(calls, **settings).people[expected.columns], expected)
