"""How well rhythms are found and how well the outlook predicts, on real logs.

Run it as: STREAMPROC_TEST_LOGS=FOLDER python -m benchmarks.rhythm_and_outlook [PART ...]

The parts are planted, random and outlook. The part built-in prints the built-in coefficients.
"""

import os
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import row
from streamproc import analyze
from streamproc.basis import BUILT_IN, Basis
from streamproc.maths.rhythm import SIGNIFICANT
from streamproc.outlook import OutlookModel
from streamproc.outlook.model import TERMS, term_values
from streamproc.outlook.regression import fit_outlook, logistic_regression, model_of
from streamproc.outlook.sample import HORIZON, Cut
from streamproc.units import DAY
from tests.outlook import made_up
from tests.outlook.backtest import WINDOW, backtest
from tests.outlook.real_logs import LOGS, as_log, by_tie

SEED = 2718  # No setting was tuned on this seed.
SIZES = 5, 10, 30, 100, 300, 1000, 3000
ROWS_A_LOG = 20_000  # In the fit of the built-in model.


@cache
def contacts_of(name: str) -> pl.DataFrame:
    return LOGS[name].contacts(Path(os.environ["STREAMPROC_TEST_LOGS"]))


def planted() -> None:
    """The share of 200 planted ties a period that get their own period."""
    rng = np.random.default_rng(SEED)
    row("Planted in", *(f"{days} d" for days in made_up.PLANTED_PERIODS), "All")
    for name, log in LOGS.items():
        contacts = log.half_year(contacts_of(name))
        ties = made_up.planted_rhythms(contacts["second"].to_numpy(), log.zone, 200, rng)
        result = analyze(as_log(pl.concat([contacts, ties])), timezone=log.zone, skip_tests=True)
        found = list(made_up.share_found(result.ties).values())
        row(name, *(f"{share:.1%}" for share in (*found, np.mean(found))))


def random() -> None:
    """The share of 2,000 random ties that reach 2, for the worst kind of burst and basis."""
    rng = np.random.default_rng(SEED)
    bases: list[Basis] = [BUILT_IN]
    for name in "Reality", "Eu-core":
        log = as_log(contacts_of(name))
        bases.append(analyze(log, timezone=LOGS[name].zone, skip_tests=True).basis)

    def worst(habit: str, size: int) -> float:
        shares = []
        for burst in made_up.BURSTS:
            ties = made_up.random_ties(2000, size, habit, burst, rng)
            scores = [made_up.rhythms_of(ties, basis).periodicity for basis in bases]
            shares += [np.mean(score >= SIGNIFICANT) for score in scores]
        return float(max(shares))

    row("Contacts", *(f"{size:,}" for size in SIZES))
    for habit in made_up.HABITS:
        row(habit, *(f"{worst(habit, size):.2%}" for size in SIZES))


@cache
def examples_of(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Rows drawn from a cut every two weeks, but not from before a week with no contact at all."""
    ties = by_tie(contacts_of(name))[1].merge_within(LOGS[name].merge_within)
    days = np.unique(ties.times // DAY) * DAY
    cuts = [
        Cut.at(ties.since(second - WINDOW), second)
        for second in range(days[0] + 14 * DAY, days[-1] - HORIZON, 14 * DAY)
        if np.histogram(days, 4, (second, second + HORIZON))[0].all()
    ]
    terms = np.concatenate([term_values(cut.features, cut.silent_days) for cut in cuts])
    rows = np.random.default_rng(0).integers(len(terms), size=ROWS_A_LOG)
    return terms[rows], np.concatenate([cut.returned for cut in cuts])[rows]


def pooled_model(names: Iterable[str]) -> OutlookModel:
    terms, returned = map(np.concatenate, zip(*map(examples_of, names), strict=True))
    return model_of(logistic_regression(terms, returned, np.zeros(len(TERMS))))


def built_in() -> None:
    for term, value in pooled_model(LOGS).coefficients.items():
        print(f'"{term}": {value},')


def outlook() -> None:
    """AUC and calibration error, as the means of each log's three dates."""
    runs = {}
    for name, log in LOGS.items():
        # The built-in model has seen every log. This one stands in for it, and has not seen this.
        others = pooled_model(other for other in LOGS if other != name)
        runs[name] = [backtest(contacts_of(name), day * DAY, log.merge_within) for day in log.days]
        for day, run in zip(log.days, runs[name], strict=True):
            own = fit_outlook(run.cut.past, day * DAY, others)
            run.scores["outlook, pulled towards the other logs"] = run.cut.outlook(own)
            run.scores["the other logs' model alone"] = run.cut.outlook(others)

    scores = list(runs["Reality"][0].scores)
    row("AUC", *LOGS)
    for score in scores:
        row(score, *(f"{np.mean([run.auc(score) for run in log]):.3f}" for log in runs.values()))
    row("Calibration error, and at the worst date", *LOGS)
    for score in scores[2:]:
        errors = [[run.calibration_error(score) for run in log] for log in runs.values()]
        row(score, *(f"{np.mean(log):.3f}, {max(log):.3f}" for log in errors))


if __name__ == "__main__":
    parts = {"planted": planted, "random": random, "outlook": outlook, "built-in": built_in}
    for part in sys.argv[1:] or ["planted", "random", "outlook"]:
        parts[part]()
