"""Do busier ties span more layers? (Ureña-Carrión et al., figure 2a)"""

from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl
from numpy.random import Generator

from streamproc.arrays import Mask
from streamproc.network import charts
from streamproc.network.bins import lower_bound
from streamproc.network.coverage import Needs
from streamproc.network.declaration import NetworkTest
from streamproc.network.effects import MIN_SAMPLE, Effect, correlation_effect
from streamproc.network.evidence import Evidence, Network, in_layer
from streamproc.network.verdicts import Judgement, Verdict, weigh


class LayerSize(msgspec.Struct):
    """The shares of all ties that are in a layer, and that are in it alone."""

    layer: str
    share: float | None
    monoplex: float | None


class ContactsBin(msgspec.Struct):
    """The number of layers of ties with about equally many contacts."""

    contacts: int
    ties: int
    mean: float
    in_layers: list[float]


class BetweenSubscribers(msgspec.Struct):
    """The ties that the paper's census covers."""

    ties: int
    in_layers: list[float | None]


class Census(msgspec.Struct):
    """How many ties each layer has, and how many layers each tie has."""

    ties: int
    layers: list[LayerSize]
    in_layers: list[float | None]
    """The shares of ties that are in one layer, in two, and so on."""
    by_contacts: list[ContactsBin]
    effect: Effect | None
    between_subscribers: BetweenSubscribers | None = None
    """None unless the log has people who are not on a list of subscribers."""


def compute(evidence: Evidence, rng: Generator) -> Census:
    network = evidence.network
    contacts = network["contacts"]
    layer_counts = np.bitwise_count(network.memberships)
    sizes = range(1, len(network.layer_names) + 1)
    by_contacts = (
        pl.DataFrame({"contacts": lower_bound(contacts), "layers": layer_counts})
        .group_by("contacts")
        .agg(
            ties=pl.len(),
            mean=pl.col("layers").mean(),
            in_layers=pl.concat_list((pl.col("layers") == size).mean() for size in sizes),
        )
        .sort("contacts")
    )

    def in_layers(part: Network) -> list[float | None]:
        return [_share(np.bitwise_count(part.memberships) == size) for size in sizes]

    inside = evidence.between_subscribers
    return Census(
        ties=len(network),
        layers=[
            LayerSize(
                layer=name,
                share=_share(in_layer(network.memberships, j)),
                monoplex=_share(network.memberships == 1 << j),
            )
            for j, name in enumerate(network.layer_names)
        ],
        in_layers=in_layers(network),
        by_contacts=[ContactsBin(**row) for row in by_contacts.to_dicts()],
        effect=correlation_effect(np.log(contacts), layer_counts),
        between_subscribers=(
            None if inside is network else BetweenSubscribers(len(inside), in_layers(inside))
        ),
    )


def _share(ties: Mask) -> float | None:
    return float(ties.mean()) if len(ties) else None


def judge(result: Census) -> Judgement:
    if result.effect is None:
        reason = "There are too few ties, or too little variety among them, to compare."
        return Judgement(Verdict.THIN, reason)
    sentence = (
        f"{result.in_layers[0]:.0%} of ties are monoplex, and the number of layers has a "
        f"correlation of {result.effect:+z.2f} with the (log) number of contacts."
    )
    inside = result.between_subscribers
    if inside is not None and inside.ties >= MIN_SAMPLE:
        sentence += (
            f" Of the {inside.ties:,} ties between two subscribers, {inside.in_layers[0]:.0%} are "
            "monoplex: that is the figure to set beside the paper's 19%."
        )
    return Judgement(weigh(result.effect, notable=0.2), sentence)


def draw(result: Census, layer_names: Sequence[str]) -> dict[str, charts.Chart]:
    sizes = [
        charts.bars("in the layer", {row.layer: row.share for row in result.layers}, 0),
        charts.bars("in that layer only", {row.layer: row.monoplex for row in result.layers}, 1),
    ]
    rows = [row for row in result.by_contacts if row.ties >= charts.MIN_DRAWN]
    lines = [
        charts.line(
            f"{n + 1} layers" if n else "1 layer",
            [(row.contacts, row.in_layers[n]) for row in rows],
            style=n,
        )
        for n in range(len(layer_names))
    ]
    share = charts.share_axis("Share of ties")
    return {
        "layers": charts.chart("Ties in each layer", sizes, share, charts.names_axis()),
        "by_contacts": charts.chart(
            "How many layers a tie is in", lines, charts.contacts_axis(), share
        ),
    }


TEST = NetworkTest(
    name="census",
    question="Do busier ties span more layers?",
    claim="The first paper finds that ties with few contacts keep to one or two layers and busy "
    "ties use most of them. It counts seven months of calls between subscribers of one operator, "
    "in four layers, and 19% of those ties are monoplex. Ties to outsiders, fewer contacts and "
    "fewer layers all tend to raise that share.",
    chart_guide="A tie can be in several layers, so the first chart's bars add up to over 100%. "
    "Random timing would also put busy ties in more layers: the next test allows for that.",
    needs=Needs.SAMPLE,
    result=Census,
    compute=compute,
    judge=judge,
    draw=draw,
)
