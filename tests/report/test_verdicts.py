import pytest

from streamproc.network import TESTS
from streamproc.network.circles import CircleRatios
from streamproc.network.claims.focal import Focal
from streamproc.network.claims.link_prediction import LinkPrediction
from streamproc.network.claims.percolation import Percolation
from streamproc.network.effects import Effect
from streamproc.network.verdicts import weigh
from streamproc.report import Verdict, findings


def test_a_report_without_tests_has_no_findings():
    assert findings({"input": {}, "basis": {}}) == findings({}) == []


@pytest.mark.parametrize(
    ("value", "stderr", "verdict"),
    [
        (0.1, 0.01, Verdict.HOLDS),
        (0.1, 0.05, Verdict.THIN),
        (0.001, 0.0001, Verdict.FAILS),
        (0.0, 0.01, Verdict.FAILS),
        (0.0, 0.05, Verdict.THIN),
        (-0.5, 0.1, Verdict.FAILS),
    ],
)
def test_an_effect_must_be_beyond_noise_and_not_trivial(value, stderr, verdict):
    assert weigh(Effect(value, stderr), notable=0.1) is verdict


def test_the_sentence_follows_the_sign():
    finding = TESTS["focal"].judge(Focal([], [], Effect(-0.2, 0.01)))
    assert finding.verdict is Verdict.FAILS
    assert "0.200 ± 0.030 higher" in finding.sentence


@pytest.mark.parametrize(("ratio", "verdict"), [(1.5, Verdict.HOLDS), (0.9, Verdict.PARTLY)])
def test_transitivity_holds_in_full_only_above_one(ratio, verdict):
    result = CircleRatios(99, [], confined=ratio, permuted=0.5, effect=Effect(2 * ratio - 1, 0.05))
    found = TESTS["transitivity"].judge(result)
    assert found.verdict is verdict


@pytest.mark.parametrize(("lead", "verdict"), [(0.02, Verdict.HOLDS), (-0.02, Verdict.PARTLY)])
def test_percolation_holds_in_full_only_ahead_of_weak_ties(lead, verdict):
    result = Percolation(99, 99, [], [], lead_over_contacts=lead, effect=Effect(0.03, 0.001))
    found = TESTS["percolation"].judge(result)
    assert found.verdict is verdict


@pytest.mark.parametrize(
    ("leads", "verdict"),
    [
        ((0.05, 0.02, 0.01), Verdict.HOLDS),
        ((0.05, 0, 0), Verdict.PARTLY),
        ((0, 0, 0), Verdict.FAILS),
    ],
)
def test_regularity_must_beat_all_three_of_the_papers_rivals(leads, verdict):
    rivals = zip(("random", "period", "count"), leads, strict=True)
    effects = {name: Effect(lead, 0.001) for name, lead in rivals}
    found = TESTS["link_prediction"].judge(LinkPrediction(99, [], 10, [], effects))
    assert found.verdict is verdict
