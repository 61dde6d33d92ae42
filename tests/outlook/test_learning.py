import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from streamproc.outlook import (
    BUILT_IN_OUTLOOK,
    SILENCES,
    OutlookSample,
    chance_after,
    choose_outlook,
    days_until_fading,
    regression,
    sample,
    tie_features,
)
from streamproc.outlook.model import TERMS, term_values
from streamproc.outlook.regression import fit_outlook, logistic_regression, model_of
from streamproc.outlook.sample import HORIZON, Cut
from streamproc.settings import Model
from streamproc.simulation import Simulation
from streamproc.units import DAY
from tests.outlook.made_up import MONDAY
from tests.outlook.real_logs import by_tie

END = MONDAY + 182 * DAY


@pytest.fixture(scope="module")
def contacts():
    return pl.concat(Simulation(4000, seed=1, life_weeks=26).contacts())


@pytest.fixture(scope="module")
def ties(contacts):
    return by_tie(contacts)[1]


def choose(contacts, date=END, **options):
    drawn = OutlookSample()
    drawn.add(*by_tie(contacts))
    return choose_outlook(drawn, date, Model(), **options)


def test_the_regression_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 4))
    y = rng.logistic(size=500) < X @ [3, -1, 0, 0.5]
    theirs = LogisticRegression(C=1 / regression._PULL, fit_intercept=False, tol=1e-10).fit(X, y)
    np.testing.assert_allclose(logistic_regression(X, y, np.zeros(4)), theirs.coef_[0], atol=1e-5)


def test_the_regression_recovers_from_a_prior_that_is_sure_and_wrong():
    fitted = logistic_regression(np.ones((10**5, 1)), np.arange(10**5) % 2 == 0, np.array([30.0]))
    assert abs(fitted[0]) < 0.02


def test_a_curve_is_the_regression_at_each_silence_but_never_rises(ties):
    features = tie_features(ties)
    model = model_of(np.random.default_rng(0).normal(0, 0.5, len(TERMS)))
    log_odds = [term_values(features, np.full(len(features), s)) @ model.vector for s in SILENCES]
    chances = 1 / (1 + np.exp(-np.transpose(log_odds)))
    assert (np.diff(chances) > 0).any()
    expected = np.minimum.accumulate(chances, axis=1)
    np.testing.assert_allclose(model.curves(features), expected, atol=5.1e-5)


def test_a_tie_fades_where_its_curve_crosses_a_half(ties):
    curves = BUILT_IN_OUTLOOK.curves(tie_features(ties))
    days = days_until_fading(curves)
    fades = ~np.isnan(days)
    assert 100 < fades.sum() < len(fades)
    assert (fades == (curves[:, 0] >= 0.8) & (curves[:, -1] < 0.5)).all()
    np.testing.assert_allclose(chance_after(curves[fades], days[fades]), 0.5)


def test_a_curve_is_level_beyond_its_ends():
    curves = np.tile(np.linspace(0.9, 0.3, 7), (2, 1))
    np.testing.assert_allclose(chance_after(curves, np.array([-3.0, 900.0])), [0.9, 0.3])


@pytest.mark.parametrize("limit", [("MOST_TIES", 700), ("MOST_CONTACTS", 9000)])
def test_a_full_sample_depends_on_neither_the_order_of_parts_nor_the_future(
    contacts, monkeypatch, limit
):
    monkeypatch.setattr(sample, *limit)
    whole = choose(contacts)
    assert whole.report["adopted"]
    assert whole.report["test"]["ties"] < 1000

    later = contacts.head(2000).with_columns(pl.col("second") + 182 * DAY)
    strangers = later.head(500).with_columns(a=pl.lit("new"))
    keys, seconds = by_tie(pl.concat([contacts, later, strangers]))
    parts = np.random.default_rng(0).integers(7, size=len(keys))
    drawn = OutlookSample()
    for part in range(7):
        drawn.add(keys.filter(parts == part), seconds.select(parts == part))
    assert choose_outlook(drawn, END, Model()) == whole


def test_the_last_four_weeks_are_scored_by_a_model_that_has_not_seen_them(contacts, ties):
    choice = choose(contacts)
    test = choice.report["test"]
    cut = Cut.at(ties, END - HORIZON)
    earlier = choose(contacts.filter(pl.col("second") < END - HORIZON), END - HORIZON).model
    assert earlier.coefficients != choice.model.coefficients
    assert test["auc"]["outlook"] == pytest.approx(
        roc_auc_score(cut.returned, cut.outlook(earlier))
    )
    assert test["auc"]["contacts"] == pytest.approx(roc_auc_score(cut.returned, cut.past.sizes()))
    assert max(test["auc"], key=test["auc"].get) == "outlook"
    assert sum(row["ties"] for row in test["calibration"]) == test["ties"] == len(cut.returned)
    assert test["calibration_error"] < 0.06


def test_a_clearly_worse_model_is_replaced(contacts):
    choice = choose(contacts, current=BUILT_IN_OUTLOOK)
    assert choice.report["adopted"]
    assert choice.model == choose(contacts).model != BUILT_IN_OUTLOOK


@pytest.mark.parametrize("days_old", [0, 1, 28, 42])
def test_a_model_that_is_about_as_good_stays(contacts, ties, days_old):
    current = fit_outlook(ties, END - days_old * DAY, BUILT_IN_OUTLOOK)
    choice = choose(contacts, current=current)
    assert choice.model is current
    assert not choice.report["adopted"]


def test_a_fixed_model_stays_and_is_the_one_scored(contacts):
    choice = choose(contacts, current=BUILT_IN_OUTLOOK, learn=False)
    assert choice.model is BUILT_IN_OUTLOOK
    assert choice.report["test"]["model"] == "built-in"


def test_a_fixed_model_from_a_later_date_is_not_scored_and_the_report_says_so(contacts):
    later = choose(contacts).model
    report = choose(contacts, END - HORIZON, current=later, learn=False).report
    assert "after this result's date" in report["verdict"]
    assert report["test"] == choose(contacts, END - HORIZON).report["test"]


@pytest.mark.parametrize(
    ("date", "scored"),
    [(None, False), (MONDAY + 20 * DAY, False), (MONDAY + 40 * DAY, True), (END + HORIZON, False)],
)
def test_a_short_log_and_one_that_ended_long_ago_get_the_built_in_model(contacts, date, scored):
    choice = choose(contacts, date)
    assert choice.model is BUILT_IN_OUTLOOK
    assert (choice.report["test"] is not None) == scored
