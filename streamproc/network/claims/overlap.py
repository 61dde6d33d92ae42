"""Are monoplex ties local bridges? (Ureña-Carrión et al., figure 3a)"""

from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl
from numpy.random import Generator

from streamproc.arrays import Floats
from streamproc.network import charts
from streamproc.network.bins import lower_bound
from streamproc.network.coverage import Needs
from streamproc.network.declaration import NetworkTest
from streamproc.network.effects import Effect, correlation_effect
from streamproc.network.evidence import Evidence
from streamproc.network.sampling import strength_class
from streamproc.network.verdicts import Judgement, Verdict, weigh

CONTACT_BINS = np.array([1, 2, 5, 10, 25, 100])
ENTROPY_BINS = 8


class Cell(msgspec.Struct):
    """Means over the ties in one bin of contacts and one of NNLS entropy."""

    contacts: int
    entropy: float
    rank: float
    """Of the overlap among all overlaps, from 0 to 1."""
    overlap: float
    stderr: float | None
    """Of the rank."""
    ties: int


class Overlap(msgspec.Struct):
    """Neighbourhood overlap by entropy and contacts."""

    ties: int
    rows: list[Cell]
    effect: Effect | None
    """The correlation of entropy with the rank of overlap, among equally busy ties."""


def compute(evidence: Evidence, rng: Generator) -> Overlap:
    network = evidence.network
    known = ~np.isnan(evidence.overlaps)
    overlap = evidence.overlaps[known]
    contacts = network["contacts"][known]
    entropy = network["entropy_nnls"][known]
    rank = (pl.Series(overlap).rank().to_numpy() - 0.5) / max(len(overlap), 1)
    entropy_bins = np.linspace(0, np.log(len(network.layer_names)), ENTROPY_BINS, endpoint=False)
    bins = {
        "contacts": lower_bound(contacts, CONTACT_BINS),
        "entropy_bin": lower_bound(np.abs(entropy), entropy_bins),
    }
    cells = (
        pl.DataFrame(bins | {"entropy": entropy, "rank": rank, "overlap": overlap})
        .group_by(*bins)
        .agg(
            pl.col("entropy", "rank", "overlap").mean(),
            stderr=pl.col("rank").std() / pl.len().sqrt(),
            ties=pl.len(),
        )
        .sort(*bins)
        .drop("entropy_bin")
    )
    classes = strength_class(contacts)
    class_sizes = np.maximum(np.bincount(classes), 1)

    def less_class_mean(values: Floats) -> Floats:
        return values - (np.bincount(classes, values) / class_sizes)[classes]

    return Overlap(
        ties=len(overlap),
        rows=[Cell(**row) for row in cells.to_dicts()],
        effect=correlation_effect(less_class_mean(entropy), less_class_mean(rank)),
    )


def judge(result: Overlap) -> Judgement:
    if result.effect is None:
        reason = "Too few ties differ in entropy and in common acquaintances."
        return Judgement(Verdict.THIN, reason)
    return Judgement(
        weigh(result.effect, notable=0.1),
        f"Among equally busy ties, entropy has a correlation of {result.effect:+z.2f} with the "
        f"rank of overlap, over {result.ties:,} ties.",
    )


def draw(result: Overlap, layer_names: Sequence[str]) -> dict[str, charts.Chart]:
    drawn = [row for row in result.rows if row.ties >= charts.MIN_DRAWN]
    lines = []
    for style, contacts in enumerate(CONTACT_BINS):
        rows = [row for row in drawn if row.contacts == contacts]
        name = f"{contacts}+ contacts" if contacts > 1 else "1 contact"
        points = [(row.entropy, row.rank) for row in rows]
        errors = charts.error_bars([row.stderr for row in rows])
        lines.append(charts.line(name, points, style, error_y=errors))
    x = charts.axis(
        "Entropy (NNLS): from one social time to many", autorangeoptions={"clipmin": -0.05}
    )
    y = charts.share_axis("Rank of overlap among all ties")
    return {"by_entropy": charts.chart("Acquaintances in common", lines, x, y, showlegend=True)}


TEST = NetworkTest(
    name="overlap",
    question="Do monoplex ties bridge between groups?",
    claim="The first paper finds that two people who keep to one social time have fewer "
    "acquaintances in common than equally busy pairs who use several.",
    chart_guide="Each line is a group of about equally busy ties. The claim holds if the lines "
    "rise.",
    needs=Needs.WHOLE_GRAPH,
    result=Overlap,
    compute=compute,
    judge=judge,
    draw=draw,
)
