"""The stored bound against the full scan and a literal spectrum."""

import numpy as np
import polars as pl
import pytest
import scipy.fft
from hypothesis import given, settings
from hypothesis import strategies as st

from streamproc import Processor
from streamproc.maths import spectrum_bound
from streamproc.maths.histories import Histories
from streamproc.maths.spectrum import largest_peaks
from streamproc.maths.spectrum_bound import Bounds, make_bound, updated_peaks
from tests.compare import BASIS, assert_same_ties, batch_ties

START = 28_000_000
seeds = st.integers(0, 2**32 - 1)
kinds = st.sampled_from(["random", "mornings", "clockwork", "bursts", "two ends"])


def one_tie(minutes):
    return Histories(np.array([0, len(minutes)]), np.unique(minutes))


def draw(rng, kind, count, span):
    minutes = rng.integers(0, span, count)
    if kind == "mornings":
        minutes = minutes // 1440 * 1440 + rng.integers(540, 780, count)
    elif kind == "clockwork":
        minutes = minutes // 180 * 180
    elif kind == "bursts":
        minutes = rng.choice(minutes[:12], count) + rng.integers(0, 60, count)
    elif kind == "two ends":
        minutes = rng.choice([0, span], count) + rng.integers(0, 3000, count)
    return np.unique(minutes) + START


@settings(max_examples=60)
@given(seeds, kinds, st.sampled_from([256, 600, 3000]), st.sampled_from([1.0, 4.0, 10.0]))
def test_the_spectrum_is_under_the_ceiling_outside_the_bands(seed, kind, count, sigma):
    T = draw(np.random.default_rng(seed), kind, count, int(5000 * sigma))
    grid, ceiling, _, *gaps = make_bound(T, sigma)
    points = scipy.fft.next_fast_len(4 * grid, real=True)
    f = np.arange(points // 2 + 1) / points
    A = np.abs(scipy.fft.rfft(np.bincount(T - T[0]), points)) * np.exp(
        -2 * (np.pi * sigma * f) ** 2
    )
    is_outside = np.searchsorted(np.cumsum(gaps), f * grid, "right") % 2 == 0
    assert A[is_outside].max() <= ceiling / 16


@settings(max_examples=40)
@given(seeds, kinds, st.sampled_from([265, 500, 1500]), st.sampled_from([3, 10]))
def test_peaks_equal_a_full_scan_through_any_changes(seed, kind, count, n):
    rng = np.random.default_rng(seed)
    minutes = draw(rng, kind, count, 60_000)
    before = one_tie(minutes[:0])
    bounds = Bounds.none(1)
    for _ in range(40):
        match rng.choice(["new", "late", "leave", "rhythm", "jump"], p=[0.4, 0.2, 0.3, 0.08, 0.02]):
            case "new":
                minutes = np.append(minutes, minutes.max() + rng.integers(1, 2000))
            case "late":
                minutes = np.append(minutes, rng.integers(minutes.min() - 3000, minutes.max()))
            case "leave":
                minutes = np.sort(minutes)[rng.integers(1, 4) :]
            case "rhythm":  # All in phase, at frequencies that the bands know nothing of.
                minutes = np.append(minutes, minutes.min() + np.arange(30) * rng.integers(200, 900))
            case "jump":
                minutes = np.append(minutes, minutes.max() + 200_000)
        minutes = np.unique(minutes)
        found, bounds = updated_peaks(one_tie(minutes), before, bounds, n, 10.0)
        before = one_tie(minutes)
        expected = largest_peaks(before, n, 10.0)
        np.testing.assert_array_equal(found.cycles, expected.cycles)
        np.testing.assert_allclose(found.energy, expected.energy, rtol=1e-10)


@pytest.fixture
def work(monkeypatch):
    """Counts the ties that are scanned, and the bounds that are made."""
    done = {"scans": 0, "bounds": 0}

    def scan(minutes, *rest):
        done["scans"] += len(minutes.sizes())
        return largest_peaks(minutes, *rest)

    def bound(*arguments):
        done["bounds"] += 1
        return make_bound(*arguments)

    monkeypatch.setattr(spectrum_bound, "largest_peaks", scan)
    monkeypatch.setattr(spectrum_bound, "make_bound", bound)
    return done


def feed(minutes, first, at_a_time):
    bounds = Bounds.none(1)
    for end in range(first, len(minutes), at_a_time):
        now, before = one_tie(minutes[:end]), one_tie(minutes[: end - at_a_time])
        _, bounds = updated_peaks(now, before, bounds, 3, 10.0)


def test_a_busy_tie_is_seldom_scanned_in_a_steady_feed(work):
    feed(draw(np.random.default_rng(0), "mornings", 500, 260_000), first=400, at_a_time=1)
    assert work["scans"] + work["bounds"] <= 10


def test_a_backlog_makes_no_bounds(work):
    feed(draw(np.random.default_rng(0), "mornings", 500, 260_000), first=200, at_a_time=100)
    assert work == {"scans": 3, "bounds": 0}


def test_a_shard_keeps_a_bound_through_its_store_and_its_window(work):
    minutes = draw(np.random.default_rng(1), "mornings", 700, 130_000)
    events = pl.DataFrame({"source": "ann", "target": "bo", "time": 60 * minutes})
    options = {"timezone": "UTC", "window": "8w", "merge_within": 120}
    with Processor(basis=BASIS, **options) as processor:
        processor.process(events[:-40])
        for event in events[-40:].iter_slices(1):
            processor.process(event)
        assert work["scans"] + work["bounds"] <= 10
        assert_same_ties(processor.ties(), batch_ties(events, **options))
