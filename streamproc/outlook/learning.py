"""Which outlook model a result uses, and how well the outlook did on the latest weeks."""

import math
from typing import Any, NamedTuple

import numpy as np

from streamproc.maths.scores import Calibration, auc, log_losses
from streamproc.maths.spectrum import largest_peaks
from streamproc.outlook.model import BUILT_IN_OUTLOOK, OutlookModel
from streamproc.outlook.regression import fit_outlook, has_both_outcomes
from streamproc.outlook.sample import HORIZON, Cut, OutlookSample
from streamproc.settings import Model
from streamproc.units import iso

# A swap emits every tie. So a new model must lower the log loss by this share of it,
LEAST_GAIN = 0.02
LEAST_STANDARD_ERRORS = 3  # and by this many standard errors.


class OutlookChoice(NamedTuple):
    """The model to use, and the ``outlook`` section of the report."""

    model: OutlookModel
    report: dict[str, Any]


def choose_outlook(
    sample: OutlookSample,
    date: int | None,
    model: Model,
    current: OutlookModel | None = None,
    learn: bool = True,
) -> OutlookChoice:
    """Learn the outlook from a log's own past, and score it on the last four weeks.

    Parameters
    ----------
    sample
        The log's ties.
    date
        The result's date as a Unix second, or None if it has none. Nothing from then on is used.
    model
        The settings, for the `regularity` that the outlook is scored beside.
    current
        The model in use, if there is one. It is replaced only if a model that was learnt four
        weeks before ``date`` predicts those weeks clearly better.
    learn
        False keeps ``current`` whatever the log says.
    """
    date = date or 0
    ties = sample.before(date)
    latest = Cut.at(ties, date - HORIZON)
    can_score = has_both_outcomes(latest)
    earlier = fit_outlook(ties, date - HORIZON, BUILT_IN_OUTLOOK) if can_score else None

    in_use = current or BUILT_IN_OUTLOOK
    learnt = None
    if not learn:
        verdict = "The basis is fixed, so its outlook model is used as it is."
        if _has_seen(in_use, date):
            verdict += " That model was learnt from contacts after this result's date."
    elif current is not None and earlier is not None and not _wins(earlier, current, latest):
        verdict = "The current model stays: a new one is not clearly better on the latest weeks."
    else:
        if current is None or earlier is not None:
            learnt = fit_outlook(ties, date, BUILT_IN_OUTLOOK)
        verdict = _verdict(learnt, current)

    chosen = learnt or in_use
    unseen = (earlier or BUILT_IN_OUTLOOK) if _has_seen(chosen, date - HORIZON) else chosen
    report = {
        "model": _kind(chosen),
        "adopted": learnt is not None,
        "verdict": verdict,
        "test": _test(unseen, latest, date, model) if can_score else None,
    }
    return OutlookChoice(chosen, report)


def _verdict(learnt: OutlookModel | None, current: OutlookModel | None) -> str:
    if learnt is None:
        used = "The built-in model is used" if current is None else "The current model stays"
        return f"{used}: the log is too short, or its latest weeks have too few ties to learn from."
    if current is None:
        return "The model was learnt from the log's own past."
    return "A new model predicts the latest weeks clearly better, and replaces the current one."


def _kind(model: OutlookModel) -> str:
    return "built-in" if model == BUILT_IN_OUTLOOK else "learnt"


def _has_seen(model: OutlookModel, second: int) -> bool:
    """Whether the model may have learnt from contacts at or after this second."""
    return model.learnt_until is not None and model.learnt_until.timestamp() > second


def _wins(challenger: OutlookModel, current: OutlookModel, cut: Cut) -> bool:
    """Whether the challenger predicts a cut's outcomes clearly better."""
    losses = log_losses(cut.outlook(current), cut.returned)
    gains = losses - log_losses(cut.outlook(challenger), cut.returned)
    noise = gains.std(ddof=1) / math.sqrt(len(gains))
    return bool(gains.mean() > max(LEAST_GAIN * losses.mean(), LEAST_STANDARD_ERRORS * noise))


def _test(unseen: OutlookModel, cut: Cut, date: int, model: Model) -> dict[str, Any]:
    """How a model and three simpler scores did on the four weeks before ``date``."""
    minutes = cut.past.distinct(cut.past.times // 60)
    scores = {
        "outlook": cut.outlook(unseen),
        "contacts": cut.past.sizes().astype(np.float64),
        "regularity": largest_peaks(minutes, model.peaks, model.sigma).energy.sum(axis=1),
        "recency": -cut.silent_days,
    }
    calibration = Calibration.of(scores["outlook"], cut.returned)
    return {
        "from": iso(date - HORIZON),
        "to": iso(date),
        "model": _kind(unseen),
        "ties": len(cut.returned),
        "returned": float(cut.returned.mean()),
        "auc": {name: auc(x[cut.returned], x[~cut.returned]) for name, x in scores.items()},
        "calibration_error": calibration.error,
        "calibration": [
            {"predicted": float(predicted), "observed": float(observed), "ties": int(ties)}
            for predicted, observed, ties in zip(*calibration, strict=True)
        ],
    }
