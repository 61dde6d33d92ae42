"""Do an ego's alters in a small layer know the others? (Ureña-Carrión et al., figure 4e)"""

from collections.abc import Sequence

from numpy.random import Generator

from streamproc.network import charts
from streamproc.network.circles import CircleRatios, count_circles, draw_ratios, judge_ratios
from streamproc.network.coverage import Needs
from streamproc.network.declaration import NetworkTest
from streamproc.network.evidence import Evidence
from streamproc.network.verdicts import Judgement


def compute(evidence: Evidence, rng: Generator) -> CircleRatios:
    return evidence.shared(count_circles).embeddedness


def judge(result: CircleRatios) -> Judgement:
    return judge_ratios(result, counted="to that person's acquaintances")


def draw(result: CircleRatios, layer_names: Sequence[str]) -> dict[str, charts.Chart]:
    return {"ratio": draw_ratios(result, layer_names, "Ties to any of the person's acquaintances")}


TEST = NetworkTest(
    name="embeddedness",
    question="Do small layers hold a person's inner circle?",
    claim="The first paper finds that the people in someone's small layers know more of that "
    "person's other acquaintances than a random few do.",
    chart_guide="The claim holds if the lines start above 1 on the left. At 100% they are bound "
    "to be 1.",
    needs=Needs.WHOLE_GRAPH,
    result=CircleRatios,
    compute=compute,
    judge=judge,
    draw=draw,
)
