"""Whether a tie keeps a rhythm, such as Sundays at 19:00."""

import numpy as np
import polars as pl

from streamproc.maths.rhythm import conversation_hours, find_rhythms
from streamproc.measures import Column, Inputs, Values, measure


@measure(
    Column(
        "periodicity",
        pl.Float64,
        "regularity",
        "Periodicity",
        "The evidence for a rhythm, as −log10 p: 2 means one in a hundred by chance.",
        minimum=0,
    ),
    Column(
        "rhythm_days",
        pl.Int64,
        "regularity",
        "Rhythm",
        "The rhythm's period, if periodicity is over 2: 1, 2, 3, 7, 14 or 28 days.",
        nullable=True,
        minimum=1,
        maximum=28,
    ),
    Column(
        "rhythm_hour",
        pl.Int64,
        "regularity",
        "Rhythm's hour",
        "The local hour at which its two-hour slot starts: of the week, from Monday 00:00, if the "
        "period is whole weeks, or else of the day.",
        nullable=True,
        minimum=0,
        maximum=167,
    ),
    Column(
        "rhythm_kept",
        pl.Float64,
        "regularity",
        "Rhythm kept",
        "The share of the cycles from first contact to last with a conversation in that slot.",
        nullable=True,
        minimum=0,
        maximum=1,
    ),
    needs_basis=True,
    version=2,
)
def rhythm(ties: Inputs) -> Values:
    conversations = conversation_hours(ties.counted, ties.hours.times)
    found = find_rhythms(conversations, ties.shares, ties.basis.profiles, ties.basis.population)
    has_rhythm = found.days > 0
    return {
        "periodicity": found.periodicity,
        "rhythm_days": np.where(has_rhythm, found.days, np.nan),
        "rhythm_hour": np.where(has_rhythm, found.hour, np.nan),
        "rhythm_kept": np.where(has_rhythm, found.kept, np.nan),
    }
