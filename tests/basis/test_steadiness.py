"""The layers do not depend on the seed, on one person, or on the order of the ties."""

import numpy as np
import polars as pl
import pytest

import streamproc
from streamproc import StreamprocError
from streamproc.basis import BUILT_IN, learning, recurrent
from streamproc.basis.names import match, name_layers
from streamproc.batch.run import AnalysisRun
from streamproc.cli.output import show_report
from streamproc.reading import read_log
from streamproc.settings import Analysis, Input, Learning, Model, Study
from streamproc.ties.gather import Gatherer, keyed
from streamproc.ties.stored import Ties
from streamproc.ties.window import Clock, result_date
from streamproc.workspace import Workspace
from tests.compare import simulated

WEEK = 7 * 86_400
TUESDAY_AT_TEN = 5 * 86_400 + 10 * 3600  # In UTC, in the first week of 1970.


def learn(events, **settings):
    defaults = {"timezone": "UTC", "skip_tests": True, "restarts": 1}
    return streamproc.analyze(events, **defaults | settings)


def with_robocaller(events, people, name="robot", first=TUESDAY_AT_TEN):
    """It calls each of these people in four of the log's weeks, at one hour of the week."""
    rng = np.random.default_rng(0)
    weeks = np.arange(events["time"].min() // WEEK + 1, events["time"].max() // WEEK)
    called = np.concatenate([rng.choice(weeks, 4, replace=False) for _ in range(people)])
    calls = {
        "source": name,
        "target": [f"{name}-{n // 4}" for n in range(4 * people)],
        "time": called * WEEK + first + rng.integers(0, 3600, len(called)),
    }
    return pl.concat([events, pl.DataFrame(calls)])


def ties_of(events, model, options=None):
    gatherer = Gatherer()
    with read_log(events, options or Input(), model.timezone) as log:
        for contacts in log.batches():
            gatherer.add(keyed(contacts))
    return Ties.of(*next(gatherer.parts(10**6)), model)


@pytest.fixture(scope="module")
def events():
    return simulated(3000, 16, shift_hours=4)


@pytest.fixture(scope="module")
def clean(events):
    result = learn(events)
    assert result.basis.method == "recurrent"
    return result


@pytest.mark.parametrize(
    ("name", "zone", "options"),
    [
        ("reality-calls.csv", "America/New_York", Input()),
        ("email-eu-core.txt.gz", None, Input(time_origin="2003-10-20T00:00")),
    ],
)
def test_ten_seeds_give_the_same_layers(logs, name, zone, options):
    model = Model(timezone=zone)
    active = ties_of(logs / name, model, options).active_hours(model)
    C = recurrent.cross_week(active, np.zeros(len(active.sizes()), np.int64), 1)[0]
    found = [name_layers(recurrent.fit(C, 4, recurrent.RESTARTS, seed)) for seed in range(10)]
    assert len({tuple(names) for names, _ in found}) == 1
    assert min(match(one, other)[2].min() for _, one in found for _, other in found) >= 0.95


def test_a_robocaller_takes_no_layer_of_reality_mining(logs):
    events = pl.read_csv(
        logs / "reality-calls.csv", schema_overrides={"source": pl.String, "target": pl.String}
    )
    clean = learn(events, timezone="America/New_York")
    called = with_robocaller(events, 3000, first=TUESDAY_AT_TEN + 5 * 3600)
    assert learn(called, timezone="America/New_York").basis == clean.basis
    assert clean.report["basis"]["set_aside"] == {"people": 0, "ties": 0}


def test_robocallers_are_set_aside_counted_and_flagged(events, clean):
    called = with_robocaller(with_robocaller(events, 3000), 1000, "night", first=7200)
    result = learn(called)
    assert result.basis == clean.basis
    assert result.report["basis"]["evaluation"] == clean.report["basis"]["evaluation"]
    assert result.report["basis"]["set_aside"] == {"people": 2, "ties": 4000}
    assert result.people.filter("set_aside")["id", "ties"].rows() == [
        ("night", 1000),
        ("robot", 3000),
    ]


def test_the_log_of_one_phone_is_still_learnt(events):
    result = learn(
        events.with_columns(source=pl.lit("me"), target=pl.concat_str("source", "target"))
    )
    assert result.basis.method == "recurrent"
    assert not result.people["set_aside"].any()


def test_max_ties_leaves_a_person_out_altogether(events, clean):
    result = learn(with_robocaller(events, 500), max_ties=499)
    assert result.table.equals(clean.table)
    assert result.people.equals(clean.people)
    assert result.report["input"]["over_max_ties"] == 2000
    assert result.report["network"]["over_max_ties"] == 1


def test_ties_in_other_parts_give_the_same_basis(events, monkeypatch):
    monkeypatch.setattr("streamproc.batch.choosing.MOST_TIES", 4000)
    called = with_robocaller(events, 3000)
    model = Model(timezone="UTC")
    ties = ties_of(called, model)
    run = AnalysisRun(Analysis(model, Study(), Learning(restarts=1), Input()), Workspace())
    run.take_ties(ties.select(np.arange(len(ties.keys)) // 900 == n) for n in range(20))
    run.date = result_date(Clock().seeing(ties.seconds.times))
    choice = run.choose_basis(BUILT_IN)
    assert choice.basis == learn(called).basis
    assert choice.set_aside == ["robot"]


def test_auto_takes_the_fewest_layers_that_predict_as_well(events, monkeypatch):
    monkeypatch.setattr(learning, "AUTO_LAYERS", (3, 4, 8))
    result = learn(events, layers="auto")
    evaluation = result.report["basis"]["evaluation"]
    three, four, eight = evaluation["by_layers"]
    assert len(result.basis.names) == evaluation["chosen_layers"] == 4
    assert three["gain"] < four["gain"] == evaluation["gain"]
    assert four["stability"] > eight["stability"]


def test_calendar_layers_can_be_asked_for(events):
    result = learn(events, basis_method="calendar")
    assert result.basis.version.startswith("calendar-")
    assert "asked for" in result.report["basis"]["reason"]
    with pytest.raises(StreamprocError, match="four calendar layers"):
        learn(events, basis_method="calendar", layers=6)


def test_a_pinned_basis_can_take_the_population_from_the_log(events, clean, capsys):
    """People who call only at the weekend, at random: their true focal entropy is 0."""
    weekend = events.filter((pl.col("time") // 86_400 + 3) % 7 >= 5)
    others = weekend.with_columns(weekend["time"].shuffle(seed=0))
    pinned = learn(others, basis=clean.basis)
    own = learn(others, basis=clean.basis, population="log")
    shift = pinned.ties["focal_entropy"].mean() - own.ties["focal_entropy"].mean()
    assert shift < -0.1
    assert own.ties["focal_entropy"].mean() == pytest.approx(0, abs=0.02)
    assert own.ties["entropy"].equals(pinned.ties["entropy"])

    found = pinned.report["basis"]["population_match"]
    assert found["mismatch"]
    assert found["focal_entropy_shift"] == pytest.approx(shift, abs=0.02)
    assert not own.report["basis"]["population_match"]["mismatch"]
    assert not learn(events, basis=clean.basis).report["basis"]["population_match"]["mismatch"]
    show_report(False, pinned.report, None)
    assert "--population log" in capsys.readouterr().out
