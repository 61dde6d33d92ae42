"""Made-up ties: some with a planted rhythm, and some that are random."""

import numpy as np
import polars as pl

from streamproc.maths.histogram import Histograms
from streamproc.maths.histories import Histories, offsets_of
from streamproc.maths.rhythm import conversation_hours, find_rhythms
from streamproc.maths.shares import bic_shares
from streamproc.units import DAY, HOUR, HOURS
from streamproc.zones import from_wall_clock, local_hours, to_wall_clock

MONDAY = 19723 * DAY  # 1 January 2024.
PLANTED_PERIODS = 1, 2, 3, 7, 14
_WEEKDAY, _HOUR = np.divmod(np.arange(HOURS), 24)
# The hours of the week in which a random tie's bursts start.
HABITS = {
    "office hours": np.flatnonzero((_WEEKDAY < 5) & (_HOUR >= 9) & (_HOUR < 17)),
    "any hour": np.arange(HOURS),
    "evenings": np.flatnonzero((_HOUR >= 18) & (_HOUR < 23)),
    "nights": np.flatnonzero((_HOUR >= 22) | (_HOUR < 6)),
}
# A burst's mean number of contacts, and the gaps between them in seconds.
BURSTS = {
    "none": (1, lambda rng, n: np.zeros(n)),
    "short": (3, lambda rng, n: rng.exponential(120, n)),
    "heavy-tailed": (3, lambda rng, n: np.minimum(120 * rng.pareto(0.7, n), 6 * HOUR)),
}


def planted_rhythms(background, zone, each, rng):
    """Ties that keep a period on the local clock, among the seconds of a real log.

    A tie takes its first time from the log. Its contacts have a normal jitter of 20 minutes, 15%
    are missed, and it has 20% extra contacts at times of the log. Its ``b`` is its period.
    """
    wall = to_wall_clock(background, zone)
    ties = []
    for days in PLANTED_PERIODS:
        for n in range(each):
            first = wall.min() + (rng.choice(wall) - wall.min()) % (days * DAY)
            due = from_wall_clock(np.arange(first, wall.max(), days * DAY), zone)
            kept = due[rng.random(len(due)) >= 0.15]
            jittered = kept + rng.normal(0, 20 * 60, len(kept)).astype(np.int64)
            seconds = np.append(jittered, rng.choice(background, round(0.2 * len(due))))
            ties.append(pl.DataFrame({"a": f"planted {n}", "b": f"z{days}", "second": seconds}))
    return pl.concat(ties)


def share_found(ties):
    """By period, the share of the planted ties in a result that got their own."""
    planted = ties.filter(pl.col("a").str.starts_with("planted"))
    return {
        days: planted.filter(b=f"z{days}")["rhythm_days"].eq_missing(days).mean()
        for days in PLANTED_PERIODS
    }


def random_ties(count, contacts, habit, burst, rng, weeks=26):
    """Ties of about so many contacts, whose bursts start at random within a habit's hours."""
    mean_size, draw_gaps = BURSTS[burst]
    total = count * contacts
    starts_burst = rng.random(total) < 1 / mean_size
    starts_burst[::contacts] = True
    first = np.flatnonzero(starts_burst)
    hours = HOURS * rng.integers(weeks, size=len(first)) + rng.choice(HABITS[habit], len(first))
    elapsed = np.cumsum(1 + draw_gaps(rng, total))
    origins = MONDAY + HOUR * (hours + rng.random(len(first))) - elapsed[first]
    seconds = (origins[np.cumsum(starts_burst) - 1] + elapsed).astype(np.int64)
    return Histories.unpack(np.sort(np.arange(total) // contacts << 32 | seconds), count)


def histories(*ties):
    """Ties from lists of seconds."""
    sizes = np.array([len(tie) for tie in ties], np.int64)
    return Histories(offsets_of(sizes), np.concatenate([np.sort(tie) for tie in ties]))


def rhythms_of(ties, basis, zone="UTC"):
    """The rhythms alone, without the cost of a spectrum."""
    hours = local_hours(ties.times, zone)
    shares = bic_shares(Histograms.of(Histories(ties.offsets, hours)), basis.profiles)
    return find_rhythms(conversation_hours(ties, hours), shares, basis.profiles, basis.population)
