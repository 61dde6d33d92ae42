import hashlib

import polars as pl
import pytest

from streamproc.errors import StreamprocError
from streamproc.simulation import Simulation

WEEK = 7 * 86_400


@pytest.mark.parametrize(
    ("options", "released"),
    [
        ({}, "cddca76d7558988b"),
        ({"seed": 5, "shift_hours": 3, "shift_week": 2}, "891fc1884f36bb3a"),
    ],
)
def test_without_lives_the_feed_and_its_truth_are_those_of_the_first_release(options, released):
    simulation = Simulation(500, weeks=4, **options)
    text = pl.concat(simulation.contacts()).write_csv()
    text += simulation.truth().write_csv(float_precision=5)
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == released


def test_a_tie_has_its_usual_contacts_while_it_lives_and_none_otherwise():
    mortal = Simulation(2000, life_weeks=10)
    truth = mortal.truth()
    usual = pl.concat(Simulation(2000).contacts()).join(truth, on=["a", "b"], maintain_order="left")
    living = usual.filter(pl.col("second").is_between("born", "died", closed="left"))
    assert pl.concat(mortal.contacts()).equals(living["a", "b", "second"])
    assert (truth["died"] - truth["born"]).mean() == pytest.approx(10 * WEEK, rel=0.1)
    assert 0.1 < len(living) / len(usual) < 0.4


def test_a_long_feed_does_not_die_out():
    seconds = pl.concat(Simulation(2000, weeks=104, life_weeks=10).contacts())["second"]
    half_years = ((seconds - seconds[0]) // (26 * WEEK)).value_counts()["count"]
    assert half_years.min() > 0.7 * half_years.max()


@pytest.mark.parametrize("weeks", [0, -3, 1e9, float("nan")])
def test_an_impossible_life_is_refused(weeks):
    with pytest.raises(StreamprocError, match="--life-weeks"):
        Simulation(10, life_weeks=weeks)
