"""Times, zones, the order of day and month, and strays."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from streamproc.errors import StreamprocError
from streamproc.reading import EventReader
from streamproc.reading.files import text
from streamproc.settings import Input
from streamproc.zones import from_wall_clock

T = 1706207400  # Thursday 25 January 2024, 18:30 UTC
YEAR = 365 * 86_400


def log_of(*times):
    return "source;target;time\n" + "".join(f"a;b;{time}\n" for time in times)


def seconds(found):
    return [second for _, _, second in found.contacts]


def event(time):
    return {"source": "a", "target": "b", "time": time}


@pytest.mark.parametrize(
    "time",
    [
        *(T, f"{T}.9", f"{T},9", f" {T} ", T + 0.5, float(T * 10**9), "1.7062074e9"),
        *(T * 10**3 + 999, T * 10**6 + 999_999, T * 10**9 + 999_999_999, f"{T}999999999.0"),
        *("2024-01-25T18:30:00Z", "2024-01-25T18:30:00.999999999Z", "2024-01-25T18:30Z"),
        *("2024-01-25T15:00:00-03:30", "2024-01-26 00:00:00.5+0530", "2024-01-25 19:30:00+01"),
        *("2024-01-25 18:30:00 UTC", "2024-01-25T19:30:00+01:00[Europe/Paris]"),
        *("20240125T183000Z", "20240125T1930+01:00", "2024-01-25 18:30:00+00:00"),
        *("Thu, 25 Jan 2024 10:30:00 -0800 (PST)", "25 Jan 2024 13:30 EST"),
        "Thu Jan 25 19:30:00 +0100 2024",
    ],
)
def test_instants(read, feed, time):
    assert seconds(read(log_of(time), "Asia/Tokyo")) == [T]
    assert seconds(feed(event(time), timezone="Asia/Tokyo")) == [T]
    with pytest.raises(StreamprocError, match="--timezone"):
        read(log_of(time), None)


@pytest.mark.parametrize(
    "time",
    [
        *("2024-01-25 18:30:00", "2024-01-25T18:30", "2024/01/25 18:30:00", "2024.1.25 18:30"),
        *("20240125 1830", "202401251830", "20240125183000", "2024-01-25 18:30:00,5"),
        *("25/01/2024 18:30", "1/25/24 6:30 PM", "1/25/2024, 6:30:00\u202fp.m.", "25.1.2024 18.30"),
        *("25-JAN-24 06:30:00 PM", "January 25th, 2024 at 6:30pm", "Thu Jan 25 18:30:00 2024"),
    ],
)
def test_wall_clock_times(read, feed, time):
    assert seconds(read(log_of(time), None)) == [T]
    assert seconds(read(log_of(time), "Europe/Paris")) == [T - 3600]
    assert seconds(feed(event(time), timezone="Europe/Paris", input_timezone="UTC")) == [T]


def test_noon_and_midnight_on_a_12_hour_clock(read):
    log = log_of("2024-01-25 12:30 AM", "2024-01-25 12:30 PM")
    assert seconds(read(log)) == [T - 18 * 3600, T - 6 * 3600]


@pytest.mark.parametrize(
    ("time", "reason"),
    [
        *((bad, "bad_time") for bad in ("", None, True, [T], "nan", "inf", 10**30, "18:30")),
        *((f"2024-{bad}", "bad_time") for bad in ("02-30 10:00", "01-25 25:00", "01-25 13:00 AM")),
        ("2024-01-25 18:30 IST", "bad_time"),  # India, Ireland or Israel
        ("2024-01-25", "no_time_of_day"),
        ("03/01/2024 10:00", "ambiguous_date"),
        (184, "small_number"),
        (-5, "small_number"),
        ("1.70621E+09", "rounded"),
        ("1969-12-31 23:59:59", "out_of_range"),
        (1_800_000_000 + 86_401, "future"),
        ("9999-12-31 00:00:00", "future"),
    ],
)
def test_a_bad_time_has_its_reason(feed, time, reason):
    assert feed(event(time), event(T)).rejects == [(0, reason)]


def test_no_time_passes_2106():
    found = EventReader(Input(), "UTC").read_records([event(2**32), event(2**32 - 1)], now=2**33)
    assert [reject.reason for reject in found.rejects] == ["out_of_range"]


@pytest.mark.parametrize(
    ("time", "form"),
    [
        ("25|01|2024 18h30", "%d|%m|%Y %Hh%M"),
        ("24-01-25 19:30:00.250 +0100", "%y-%m-%d %H:%M:%S.%f %z"),
        ("45316.7708333333", "excel"),
    ],
)
def test_time_format(read, time, form):
    assert seconds(read(log_of(time), time_format=form)) == [T]


@pytest.mark.parametrize(
    "options",
    [
        {"time_format": "%d/%m/%Y"},
        {"time_format": "%Y-%m-%d %H:%M %Z"},
        {"time_origin": "monday"},
        {"since": "1/2/2024"},
        {"since": "2024-02-01", "until": "2024-01-01"},
    ],
)
def test_a_bad_option_is_named(read, options):
    with pytest.raises(StreamprocError, match="--" + next(iter(options)).replace("_", "-")):
        read(log_of(T), **options)


@pytest.mark.parametrize("zone", ["Europe/London", "Australia/Lord_Howe", "America/St_Johns"])
def test_wall_clocks_agree_with_zoneinfo_all_year(zone):
    clocks = [datetime(2010, 1, 1) + timedelta(minutes=17 * step) for step in range(31_000)]
    naive = np.array([int(clock.replace(tzinfo=UTC).timestamp()) for clock in clocks])
    expected = [clock.replace(tzinfo=ZoneInfo(zone)).timestamp() for clock in clocks]
    assert from_wall_clock(naive, zone).tolist() == expected


def test_an_origin_counts_elapsed_seconds_across_a_clock_change(read):
    log = read(log_of(0, 86_400), "Europe/London", time_origin="2024-03-31T00:00")
    assert seconds(log) == [1711843200, 1711843200 + 86_400]


def test_a_long_study_is_not_taken_for_the_1970s(read):
    with pytest.raises(StreamprocError, match="--time-origin"):
        read(log_of(*range(0, 10 * YEAR, YEAR // 10)))


@pytest.mark.parametrize(("last", "month"), [("25/01/2024 10:00", 2), ("01/25/2024 10:00", 3)])
def test_the_last_row_can_settle_day_and_month(read, monkeypatch, last, month):
    monkeypatch.setattr(text, "BLOCK_BYTES", 64)
    log = read(log_of(*["03/02/2024 10:00"] * 10, last))
    assert log.used == 11
    assert datetime.fromtimestamp(seconds(log)[-1], UTC).month == month


def test_a_days_file_takes_the_order_of_the_others(read, tmp_path):
    (tmp_path / "a.csv").write_text(log_of("01/02/2024 18:30"))
    (tmp_path / "b.csv").write_text(log_of("25/01/2024 18:30"))
    assert seconds(read(tmp_path)) == [T, T + 7 * 86_400]


def test_both_orders_in_one_file_are_refused_unless_one_is_a_slip(read):
    with pytest.raises(StreamprocError, match="--time-format"):
        read(log_of("25/01/2024 18:30", "01/25/2024 18:30"))
    log = read(log_of("01/25/2024 18:30", *["25/01/2024 18:30"] * 100))
    assert log.rejects == [(2, "bad_time")]


BODY = range(T, T + 200 * 3600, 3600)


def test_strays_on_both_sides(read):
    assert read(log_of(T - 9 * YEAR, *BODY, T + 2 * YEAR)).rejects == [(2, "stray"), (203, "stray")]


@pytest.mark.parametrize(
    "times",
    [
        [T - YEAR + 60, *BODY],
        [*[T - 9 * YEAR] * 3, *BODY],
        [T - 2 * YEAR - 9 * YEAR, *range(T - 9 * YEAR, T, YEAR // 20)],
    ],
    ids=["under a year away", "over 1%", "nearer than the span"],
)
def test_what_is_no_stray(read, times):
    assert read(log_of(*times)).rejects == []


def test_since_and_until_take_strays_in(read):
    log = log_of(T - 9 * YEAR, *BODY, T + 2 * YEAR)
    assert read(log, since="2000-01-01").rejects == [(203, "stray")]
    assert read(log, until="2030-01-01").rejects == [(2, "stray")]
    assert seconds(read(log, until="2020-01-01")) == [T - 9 * YEAR]


def test_since_is_inclusive_and_until_exclusive_in_the_populations_zone(read):
    times = log_of(T - 1, T, T + 59, T + 60)
    log = read(times, "Europe/Paris", since="2024-01-25T19:30", until="2024-01-25 19:31")
    assert (seconds(log), log.filtered, log.rejects) == ([T, T + 59], 2, [])
