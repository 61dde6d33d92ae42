"""Finds the people who would shape the basis alone, such as a robocaller.

Size does not tell them: a hundred calls at the same hour of the week can take a layer of a small
log, and a subscriber with thousands is harmless. So layers are learnt on trial, to see whom they
are made of.
"""

import numpy as np
import polars as pl

from streamproc.arrays import Floats
from streamproc.basis import recurrent
from streamproc.basis.gain import hours_by_layer
from streamproc.basis.sample import Sample
from streamproc.maths.histogram import Histograms
from streamproc.units import HOURS

# The most that one person's ties may supply.
MOST_OF_CONTACTS = 1 / 3
MOST_OF_HOURS = 1 / 3  # Of a layer's active hours.
MOST_OF_PAIRS = 2 / 3  # Of its pairs of active hours, which are what it is learnt from.

_ROUNDS = 6  # Once some people are gone, others may take their layers.
_LEAST_TIES = 100  # Fewer recurring ties give layers of noise, which tell nothing.
_MOST_TIES = 50_000


def dominant_people(sample: Sample, layers: int) -> list[str]:
    """The people to set aside while a basis is learnt.

    Parameters
    ----------
    sample
        The ties.
    layers
        How many layers will be learnt.
    """
    aside: list[str] = []
    rounds: list[tuple[list[str], float]] = []  # Who was set aside, and the greatest dominance.
    for _ in range(_ROUNDS):
        people = _dominance(sample.without(aside), layers)
        if people is None:
            break
        greatest = float(people["dominance"].to_numpy().max())
        if greatest <= 1:
            return aside
        rounds.append((aside, greatest))
        # A lesser one may be over a limit only because the greatest has displaced a layer.
        leading = people.filter(pl.col("dominance") > max(1, greatest / 2))
        aside = sorted([*aside, *leading["id"]])
    # In a log of a few phones somebody is always over a limit, and the more so as others go. So
    # take the first round that is nearly as good as the best.
    best = min((greatest for _, greatest in rounds), default=0)
    return next((people for people, greatest in rounds if greatest <= 1.25 * best), [])


def _dominance(sample: Sample, layers: int) -> pl.DataFrame | None:
    """Each ``id`` and its ``dominance``: the greatest of its shares, each divided by its limit.

    None if too few ties recur.
    """
    recurring = np.flatnonzero(sample.active.first() // HOURS < sample.active.last() // HOURS)
    if len(recurring) < _LEAST_TIES:
        return None
    chosen = np.zeros(len(sample.pairs), np.bool_)
    chosen[recurring[:: 1 + len(recurring) // _MOST_TIES]] = True
    trial = sample.select(chosen)
    C = recurrent.cross_week(trial.active, np.zeros(len(trial.pairs), np.int64), 1)[0]
    H = recurrent.fit(C, layers, recurrent.RESTARTS, seed=0)  # No seed changes who is set aside.

    hours = hours_by_layer(Histograms.of(trial.active), H)
    pairs_of_hours = hours * np.maximum(hours - 1, 0) / (trial.active.sizes()[:, None] - 1)
    contacts = sample.histograms.totals()[:, None].astype(np.float64)
    measured = [
        _shares(sample.pairs, contacts, MOST_OF_CONTACTS),
        _shares(trial.pairs, hours, MOST_OF_HOURS),
        _shares(trial.pairs, pairs_of_hours, MOST_OF_PAIRS),
    ]
    return pl.concat(measured).group_by("id").max()


def _shares(pairs: pl.DataFrame, amounts: Floats, limit: float) -> pl.DataFrame:
    """Each person's greatest share of a column of ``amounts``, divided by the limit."""
    parts = pl.DataFrame(amounts / (limit * amounts.sum(axis=0) + 1e-300), orient="row")
    ends = pl.concat(parts.with_columns(id=pairs[end]) for end in "ab")
    return ends.group_by("id").sum().select("id", dominance=pl.max_horizontal(parts.columns))
