"""Finds the people who would shape the basis alone, such as a robocaller.

Size does not tell them: a few dozen calls at the same hour of each week are enough to take a layer
of a small log, and a subscriber with thousands is harmless. So layers are learnt on trial, to see
whom they are made of.
"""

import numpy as np
import polars as pl

from streamproc.arrays import Floats
from streamproc.basis import recurrent
from streamproc.basis.gain import hours_by_layer
from streamproc.basis.sample import Sample
from streamproc.maths.histogram import Histograms
from streamproc.units import HOURS

MOST_SHARE = 1 / 3  # Of a layer, or of all contacts, that one person may supply.
_ROUNDS = 6  # Once some people are gone, others may take their layers.
_LEAST_TIES = 100  # Fewer recurring ties give layers of noise, which tell nothing.
_MOST_TIES = 50_000
_RESTARTS = 2


def dominant_people(sample: Sample, layers: int) -> list[str]:
    """The people to set aside, so that nobody supplies over a third of a layer or of all contacts.

    In a log of a few phones somebody always does, and the more so the more are set aside. The
    answer is then the round in which the greatest share was least, which is often the first.

    Parameters
    ----------
    sample
        The ties.
    layers
        How many layers will be learnt.
    """
    aside: list[str] = []
    rounds: list[tuple[float, list[str]]] = []
    for _ in range(_ROUNDS):
        shares = _greatest_shares(sample.without(aside), layers)
        if shares is None:
            break
        dominant = shares.filter(pl.col("share") > MOST_SHARE)
        if dominant.is_empty():
            return aside
        rounds.append((dominant["share"].to_numpy().max(), aside))
        aside = sorted([*aside, *dominant["id"]])
    return min(rounds, key=lambda found: found[0])[1] if rounds else []


def _greatest_shares(sample: Sample, layers: int) -> pl.DataFrame | None:
    """Each person's greatest share, as ``id`` and ``share``. None if too few ties recur."""
    recurring = np.flatnonzero(sample.active.first() // HOURS < sample.active.last() // HOURS)
    if len(recurring) < _LEAST_TIES:
        return None
    on_trial = np.zeros(len(sample.pairs), np.bool_)
    on_trial[recurring[:: 1 + len(recurring) // _MOST_TIES]] = True
    trial = sample.select(on_trial)
    C = recurrent.cross_week(trial.active, np.zeros(len(trial.pairs), np.int64), 1)[0]
    H = recurrent.fit(C, layers, _RESTARTS, seed=0)  # So that no seed changes who is set aside.
    of_layers = _shares(trial.pairs, hours_by_layer(Histograms.of(trial.active), H))
    of_contacts = _shares(sample.pairs, sample.histograms.totals()[:, None].astype(np.float64))
    return pl.concat([of_layers, of_contacts]).group_by("id").max()


def _shares(pairs: pl.DataFrame, amounts: Floats) -> pl.DataFrame:
    """For each person, the greatest share of a column of ``amounts`` that their ties hold."""
    parts = pl.DataFrame(amounts / (amounts.sum(axis=0) + 1e-300), orient="row")
    ends = pl.concat(parts.with_columns(id=pairs[end]) for end in "ab")
    return ends.group_by("id").sum().select("id", share=pl.max_horizontal(parts.columns))
