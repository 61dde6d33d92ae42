"""What the report says about the basis and the outlook."""

import pytest

from streamproc.report import figure, figure_keys
from streamproc.report.figures import sections
from streamproc.report.notices import notices
from tests.network.inputs import analyse, feed


@pytest.fixture(scope="module")
def report():
    return analyse(feed(1500), skip_tests=True).report


def with_basis(report, **parts):
    return report | {"basis": report["basis"] | parts}


def conclusion(report, key):
    return next(section.conclusion for section in sections(report) if section.key == key)


def test_the_outlook_is_scored_beside_its_rivals_and_plotted(report):
    test = report["outlook"]["test"]
    assert all(f"{auc:.3f}" in conclusion(report, "outlook") for auc in test["auc"].values())
    bars = figure(report, "outlook.auc").data[0]
    assert dict(zip(bars.y, bars.x, strict=True)) == test["auc"]
    curve = figure(report, "outlook.calibration").data[0]
    assert list(curve.y) == [row["observed"] for row in test["calibration"] if row["ties"] >= 5]


def test_a_log_too_short_to_score_the_outlook_says_so(report):
    short = report | {"outlook": report["outlook"] | {"test": None}}
    assert "too few weeks" in conclusion(short, "outlook")
    assert "outlook.auc" not in figure_keys(short)


def test_people_who_were_set_aside_are_counted(report):
    assert "set aside" not in conclusion(report, "layers")
    told = conclusion(with_basis(report, set_aside={"people": 2, "ties": 3000}), "layers")
    assert "2 people with 3,000 ties" in told


def test_gain_and_stability_are_drawn_for_each_number_of_layers(report):
    rows = [{"layers": n, "gain": n / 50, "spread": 0.01, "stability": 1 / n} for n in (2, 4)]
    scores = {"gain": 0.08, "spread": 0.01, "calendar_gain": 0, "stability": [], "verdict": "Yes."}
    chosen = with_basis(report, evaluation=scores | {"by_layers": rows, "chosen_layers": 4})
    assert figure(chosen, "layer_count.gain").data[0].y == (0.04, 0.08)
    assert figure(chosen, "layer_count.stability").data[0].y == (0.5, 0.25)
    assert "chose 4 layers" in conclusion(chosen, "layer_count")


@pytest.mark.parametrize("mismatch", [True, False])
def test_a_basis_from_another_population_is_announced(report, mismatch):
    match = {"focal_entropy_shift": -0.86, "mismatch": mismatch}
    told = " ".join(notices(with_basis(report, population_match=match)))
    assert ("shifts focal_entropy by −0.86" in told) is mismatch
