"""A history is what one analysis for each date would give."""

from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import streamproc
from streamproc import StreamprocError
from tests.compare import BASIS, simulated

DATES = ["2024-03-04", "2024-03-31T12:00", "2024-04-22"]
ZONE = "Europe/Helsinki"


@pytest.fixture(scope="module")
def events():
    """Twenty weeks from Monday 1 January 2024."""
    made = simulated(400, 20)
    return made.with_columns(pl.col("time") - made["time"].min() // 86_400 * 86_400 + 1704067200)


def local_dates(result):
    as_of = result.history.ties["as_of"].unique(maintain_order=True)
    return as_of.dt.convert_time_zone(ZONE).dt.strftime("%F %R").to_list()


@pytest.mark.parametrize(
    "settings",
    [
        {"skip_tests": True, "max_ties": 12, "merge_within": 600},
        {"window": "6w", "min_contacts": 2, "subscribers": ["silent"]},
    ],
)
def test_each_snapshot_equals_an_analysis_until_its_date(events, settings):
    settings = settings | {"timezone": ZONE}
    if "subscribers" in settings:
        settings["subscribers"] = ["silent", *events["source"].unique().sort()[:60]]
    result = streamproc.analyze(events, as_of=DATES[::-1], **settings)
    ties, people = (table.partition_by("as_of", include_key=False) for table in result.history)
    assert len(ties) == len(DATES)
    for n, until in enumerate(DATES):
        alone = streamproc.analyze(events, until=until, basis=result.basis, **settings)
        assert_frame_equal(ties[n], alone.ties)
        assert_frame_equal(people[n], alone.people)
    assert_frame_equal(result.ties, alone.ties)
    assert result.report["input"] == alone.report["input"]


def test_the_basis_is_learnt_from_before_the_first_date(events):
    settings = {"timezone": ZONE, "skip_tests": True, "restarts": 1}
    result = streamproc.analyze(events, as_of=DATES[1:], **settings)
    assert result.basis == streamproc.analyze(events, until=DATES[1], **settings).basis
    assert result.basis.method != "built-in"
    assert result.report["outlook"]["test"]["to"] == result.report["history"]["dates"][-1]


def test_every_counts_back_on_the_local_clock(events, tmp_path):
    settings = {"timezone": ZONE, "skip_tests": True, "basis": BASIS, "every": "4w"}
    result = streamproc.analyze(events, until=date(2024, 4, 22), **settings)
    assert local_dates(result) == [
        f"2024-{day} 00:00" for day in ("01-29", "02-26", "03-25", "04-22")
    ]
    assert local_dates(streamproc.analyze(events, **settings))[-1] == "2024-05-20 00:00"
    result.write(tmp_path)
    assert streamproc.load(tmp_path).history.people.equals(result.history.people)
    assert streamproc.Basis.load(tmp_path / "history/basis.json") == result.basis


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"as_of": "2023-03-01,2024-03-01"}, "before the first date"),
        ({"as_of": "2024-03-01,2024-13-01"}, "--as-of '2024-13-01' is not a date"),
        ({"as_of": "2024-03-01", "until": "2024-02-01"}, "not after --until"),
        ({"as_of": "2024-03-01", "every": "4w"}, "not both"),
        ({"every": "4"}, "such as 4w"),
        ({"every": "1d", "until": "2026-01-01"}, "at most 400"),
    ],
)
def test_bad_dates_are_named(events, settings, message):
    with pytest.raises(StreamprocError, match=message):
        streamproc.analyze(events, timezone=ZONE, **settings)
