"""Each recipe in the manual runs, and gives what its text says."""

import re
import shlex
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from streamproc.cli.main import app
from streamproc.people import COLUMNS

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "recipes.md").read_text()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("recipes")
    command = shlex.split(re.search(r"```sh\nstreamproc (.*)", PAGE)[1])
    command[-1] = str(made / command[-1])
    assert CliRunner().invoke(app, command).exit_code == 0
    return made


@pytest.fixture
def cook(folder, monkeypatch):
    """Run the recipe under a heading, and give its variables."""
    monkeypatch.chdir(folder)

    def run(heading):
        variables = {}
        exec(re.search(rf"## {heading}.*?```python\n(.*?)```", PAGE, re.DOTALL)[1], variables)
        return variables

    return run


def test_features_for_a_churn_model(cook):
    made = cook("Features")
    features = made["features"]
    assert features["as_of"].value_counts()["count"].to_list() == [len(made["subscribers"])] * 3
    assert (features["ties"] == 0).any()
    assert features.filter(pl.col("last") >= pl.col("as_of")).is_empty()

    calls = pl.read_csv("calls.csv")
    day = pl.from_epoch("time").dt.date()
    between = calls.filter(day.is_between(pl.date(2024, 4, 22), pl.date(2024, 5, 19)))
    first = features.filter(pl.col("as_of") == pl.min("as_of"))
    assert set(first.filter("churned")["id"]) == set(first["id"]) - {
        *between["source"],
        *between["target"],
    }
    expected = dict(features.group_by("churned").agg(pl.mean("expected_ties")).rows())
    assert expected[False] > 2 * expected[True]


def test_a_ties_layers_through_time(cook):
    made = cook("A tie's layers")
    assert len(made["tie"]) > 1
    assert sum(trace.y for trace in made["figure"].data) == pytest.approx(1)


def test_choosing_the_number_of_layers(cook):
    counts = cook("Choosing")["counts"]
    assert counts["layers"].to_list() == list(range(2, 9))
    assert counts["gain"][2] > counts["gain"][0]
    assert "plotly" in Path("gain.html").read_text()


def test_comparing_two_periods(cook):
    """The simulated people keep their habits, so no layer's use changes clearly."""
    shares = cook("Comparing")["changes"].filter(measure="share_of_contacts")
    assert len(shares) == 4
    assert (shares["change"].abs() < 3 * shares["stderr"]).all()


def test_the_manual_has_every_column_of_the_people():
    page = (DOCS / "people.md").read_text()
    for column in COLUMNS:
        assert f"| `{column.names(('<layer>',))[0]}` | {column.meaning.removesuffix('.')} |" in page
