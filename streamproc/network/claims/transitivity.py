"""Are an ego's alters in one layer tied in that layer? (Ureña-Carrión et al., figure 4d)"""

from collections.abc import Sequence

from numpy.random import Generator

from streamproc.network import charts
from streamproc.network.circles import CircleRatios, count_circles, draw_ratios, judge_ratios
from streamproc.network.coverage import Needs
from streamproc.network.declaration import NetworkTest
from streamproc.network.evidence import Evidence
from streamproc.network.verdicts import Judgement


def compute(evidence: Evidence, rng: Generator) -> CircleRatios:
    return evidence.shared(count_circles).transitivity


def judge(result: CircleRatios) -> Judgement:
    return judge_ratios(result, counted="to each other in that layer")


def draw(result: CircleRatios, layer_names: Sequence[str]) -> dict[str, charts.Chart]:
    return {"ratio": draw_ratios(result, layer_names, "Ties within the layer")}


TEST = NetworkTest(
    name="transitivity",
    question="Do friends of one social time use it with each other?",
    claim="The first paper finds that when someone keeps a layer for a few people, those few are "
    "tied to each other in that layer more often than a random few are tied at all.",
    chart_guide="The claim holds if the lines start above 1 on the left. It partly holds if they "
    "start lower, but above what layers dealt out at random would give.",
    needs=Needs.WHOLE_GRAPH,
    result=CircleRatios,
    compute=compute,
    judge=judge,
    draw=draw,
)
