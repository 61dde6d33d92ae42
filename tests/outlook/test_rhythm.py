from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom

from streamproc import analyze
from streamproc.basis import BUILT_IN
from streamproc.maths.histogram import Histograms
from streamproc.maths.histories import Histories
from streamproc.maths.shares import bic_shares
from streamproc.simulation import Simulation
from streamproc.units import DAY, HOUR
from streamproc.zones import local_hours
from tests.outlook import made_up
from tests.outlook.made_up import MONDAY, histories, rhythms_of
from tests.outlook.real_logs import LOGS, as_log, by_tie

SUNDAYS = MONDAY + 6 * DAY + 19 * HOUR + 300 + 7 * DAY * np.arange(26)


def naive_periodicity(seconds, basis):
    """The formulas of the manual, for one tie on the UTC clock, with no short cuts."""
    hours = local_hours(seconds, "UTC")
    starts = hours[np.diff(seconds, prepend=-DAY) > HOUR]
    shares = bic_shares(Histograms.of(Histories(np.array([0, len(hours)]), hours)), basis.profiles)
    curve = 0.8 * basis.profiles @ shares[0] + 0.2 * basis.population
    least = answer = 1
    for days in (1, 2, 3, 7, 14, 28) if len(starts) >= 4 else ():
        length = 24 * days
        mass = np.resize(curve.reshape(7, 24).sum(axis=0) if days % 7 else curve, length)
        mass /= mass.sum()
        hits = np.bincount(np.union1d(starts, starts - 1) % length, minlength=length)
        for slot in dict.fromkeys(starts % length):
            cycles = (np.unique(hours) + (slot == length - 1)) // length
            n = np.unique(cycles, return_counts=True)[1]
            m = len(n)
            q = min(1, 1.5 * max(mass[slot] + mass[(slot + 1) % length], 2 / length))
            e = 1 - np.mean((1 - n * q / 2) * np.maximum(0, 1 - n * q / (2 - q)))
            beside = max(hits[slot - 2], hits[(slot + 2) % length])
            chances = e, min(1, max(e, 1.5 * (beside - 1) / m))
            p, guarded = binom.sf(hits[slot] - 1, m, chances) * length * 6
            if m >= 4 and p < least:
                least, answer = p, min(1, guarded)
    return -np.log10(answer)


def test_the_kernel_gives_what_the_formulas_give():
    rng = np.random.default_rng(1)
    background = made_up.random_ties(1, 2000, "any hour", "none", rng, weeks=16).times
    batches = [
        by_tie(made_up.planted_rhythms(background, "UTC", 4, rng))[1],
        made_up.random_ties(30, 20, "evenings", "none", rng),
        made_up.random_ties(10, 300, "nights", "none", rng, weeks=3),
    ]
    for ties in batches:
        expected = [
            naive_periodicity(t, BUILT_IN) for t in np.split(ties.times, ties.offsets[1:-1])
        ]
        np.testing.assert_allclose(rhythms_of(ties, BUILT_IN).periodicity, expected, atol=1e-8)


def test_a_weekly_call_is_told_in_words_whatever_one_extra_call_does():
    kept = np.delete(SUNDAYS, [3, 8, 9, 15, 20])
    extras = np.random.default_rng(2).integers(SUNDAYS[0] + DAY, SUNDAYS[-1] - DAY, 200)
    found = rhythms_of(histories(kept, *(np.append(kept, extra) for extra in extras)), BUILT_IN)
    assert (found.days == 7).all()
    assert (found.hour[0], found.kept[0]) == (6 * 24 + 19, 21 / 26)


@pytest.mark.parametrize(("days", "hour"), [(1, 23), (2, 23), (3, 23), (7, 167), (28, 167)])
def test_a_slot_may_span_midnight_and_the_end_of_the_week(days, hour):
    midnights = MONDAY + days * DAY * np.arange(1, 13)
    found = rhythms_of(histories(midnights + np.resize([-600, 600], 12)), BUILT_IN)
    assert (found.days[0], found.hour[0], found.kept[0]) == (days, hour, 1)


def test_a_long_conversation_counts_once():
    chats = (SUNDAYS[:, None] + 240 * np.arange(40)).ravel()
    found = rhythms_of(histories(chats, chats[:120]), BUILT_IN)
    assert found.days.tolist() == [7, 0]
    assert (found.hour[0], found.periodicity[1]) == (6 * 24 + 19, 0)


def test_the_columns_follow_the_local_clock_across_its_change():
    first = datetime(2024, 1, 7, 19, 5, tzinfo=ZoneInfo("Europe/Helsinki"))
    times = [int((first + timedelta(weeks=n)).timestamp()) for n in range(26)]
    assert len({time % DAY for time in times}) == 2
    calls = pl.DataFrame({"from": "ann", "to": ["bo"] * 26 + ["cy"], "time": [*times, times[0]]})
    ties = analyze(calls, timezone="Europe/Helsinki", skip_tests=True).ties
    rhythms = ties["rhythm_days", "rhythm_hour", "rhythm_kept"].rows()
    assert rhythms == [(7, 6 * 24 + 19, 1), (None, None, None)]
    assert ties["periodicity"][0] > 20
    assert ties["periodicity"][1] == 0


@pytest.mark.parametrize("habit", ["office hours", "any hour"])
@pytest.mark.parametrize("burst", made_up.BURSTS)
def test_at_most_one_random_tie_in_a_hundred_reaches_two(habit, burst):
    rng = np.random.default_rng(3)
    for count, contacts in (1000, 5), (1000, 30), (300, 300), (100, 3000):
        ties = made_up.random_ties(count, contacts, habit, burst, rng)
        assert np.mean(rhythms_of(ties, BUILT_IN).periodicity >= 2) <= 0.01


def test_the_simulated_periods_are_found_and_few_others():
    simulation = Simulation(5000, seed=4)
    ties = analyze(as_log(pl.concat(simulation.contacts())), timezone="UTC", skip_tests=True).ties
    truth = simulation.truth().select("a", "b", days=pl.col("period_minutes") // 1440)
    both = ties.join(truth, on=["a", "b"])
    periodic = both.filter(pl.col("days").is_not_null())
    assert len(periodic) > 30
    assert periodic["rhythm_days"].eq_missing(periodic["days"]).all()
    assert both.filter(pl.col("days").is_null())["rhythm_days"].is_not_null().mean() < 0.005


def test_rhythms_planted_in_a_real_log_get_their_own_period(logs):
    log = LOGS["Reality"]
    contacts = log.half_year(log.contacts(logs))
    seconds = contacts["second"].to_numpy()
    assert len(set(local_hours(seconds, log.zone) - seconds // HOUR)) == 2  # The clocks change.
    planted = made_up.planted_rhythms(seconds, log.zone, 60, np.random.default_rng(5))
    result = analyze(as_log(pl.concat([contacts, planted])), timezone=log.zone, skip_tests=True)
    assert min(made_up.share_found(result.ties).values()) >= 0.95
