"""The outlook as `analyze` gives it."""

import numpy as np
import polars as pl
import pytest

from streamproc import analyze
from streamproc.outlook import BUILT_IN_OUTLOOK, SILENCES
from streamproc.simulation import Simulation
from streamproc.ties.table import at_date
from streamproc.units import DAY, iso
from tests.outlook.backtest import backtest
from tests.outlook.made_up import MONDAY
from tests.outlook.real_logs import LOGS, as_log

DATE = MONDAY + 140 * DAY
SIMULATION = Simulation(3000, seed=2, life_weeks=26)


def run(contacts, **settings):
    return analyze(as_log(contacts), timezone="UTC", skip_tests=True, restarts=1, **settings)


@pytest.fixture(scope="module")
def contacts():
    return pl.concat(SIMULATION.contacts())


@pytest.fixture(scope="module")
def past(contacts):
    return contacts.filter(pl.col("second") < DATE)


@pytest.fixture(scope="module")
def result(contacts):
    return run(contacts, until=iso(DATE))


def test_changing_the_future_changes_nothing(past, result):
    other = pl.concat(Simulation(3000, seed=3).contacts()).filter(pl.col("second") >= DATE)
    on_the_date = past.unique(["a", "b"]).with_columns(second=pl.lit(DATE, pl.Int64))
    assert result.basis.outlook != BUILT_IN_OUTLOOK
    for log in past, pl.concat([past, other, on_the_date]):
        changed = run(log, until=iso(DATE))
        assert changed.ties.equals(result.ties)
        assert changed.basis == result.basis
        assert changed.report["outlook"] == result.report["outlook"]


def test_contacts_beyond_the_clock_reach_neither_the_model_nor_another_tie(past, result):
    strays = past.head(5).with_columns(pl.col("second") + 900 * DAY)
    changed = run(pl.concat([past, strays]))
    assert changed.basis.outlook == result.basis.outlook
    others = [r.ties.join(strays, on=["a", "b"], how="anti")["outlook"] for r in (changed, result)]
    assert others[0].sort().equals(others[1].sort())


def test_leaving_out_weak_ties_does_not_change_the_model(past, result):
    assert run(past, min_contacts=10).basis.outlook == result.basis.outlook


def test_the_basis_file_carries_the_model(past, result, tmp_path):
    result.write(tmp_path)
    assert run(past, basis=tmp_path / "basis.json").ties.equals(result.ties)


def test_most_fading_ties_have_died_and_most_other_strong_ties_have_not(result):
    strong = result.ties.drop_nulls("fades_on").join(SIMULATION.truth(), on=["a", "b"])
    fading = strong["fades_on"].cast(pl.Int64) < DATE // DAY
    died = strong["died"] < DATE
    assert fading.sum() > 50
    assert (strong["outlook"].filter(fading) < 0.5).all()
    assert died.filter(fading).mean() > 0.5 > died.filter(~fading).mean()


def test_the_outlook_is_the_curve_at_the_date_and_null_without_a_curve():
    curve = [0.9, 0.8, 0.6, 0.4, 0.2, 0.1, 0.1]
    table = pl.DataFrame({"outlook_curve": [curve, None, [0.5]], "last": DATE * 1000})
    table = table.cast({"last": pl.Datetime("ms", "UTC")})
    for days in 0, 3.5, 100, 400:
        expected = pytest.approx(np.interp(days, SILENCES, curve))
        assert at_date(table, int(DATE + days * DAY))["outlook"].to_list() == [expected, None, None]


@pytest.mark.parametrize("name", ["Friends", "Enron"])  # The closest two. The benchmark has all.
def test_on_real_logs_it_beats_the_baselines_and_is_calibrated(logs, name):
    log = LOGS[name]
    contacts = log.contacts(logs)
    runs = [backtest(contacts, day * DAY, log.merge_within) for day in log.days]
    auc = {score: np.mean([run.auc(score) for run in runs]) for score in runs[0].scores}
    assert auc["outlook"] > max(auc["contacts"], auc["MBG/NBD"])
    assert np.mean([run.calibration_error("outlook") for run in runs]) <= 0.06
