"""How a tie's contacts divide among the hours of the week, and among the layers."""

import numpy as np
import polars as pl

from streamproc.measures import Column, Inputs, Values, lists, measure


@measure(
    Column(
        "layers",
        pl.Int64,
        "multiplexity",
        "Layers",
        "The number of layers with a positive share.",
        minimum=1,
        maximum=8,
    ),
    Column(
        "share",
        pl.Float64,
        "layers",
        "Share",
        "The layer's share of the tie's contacts. The shares sum to 1.",
        minimum=0,
        maximum=1,
        by_layer="shares",
    ),
    Column(
        "weight",
        pl.Float64,
        "layers",
        "Weight",
        "The tie's contacts times the layer's share.",
        minimum=0,
        by_layer="weights",
    ),
    needs_basis=True,
)
def layers(ties: Inputs) -> Values:
    return {
        "layers": np.count_nonzero(ties.shares, axis=1),
        "share": ties.shares,
        "weight": ties.shares * ties.counted.sizes()[:, None],
    }


@measure(
    Column(
        "hours",
        pl.List(pl.UInt8),
        "layers",
        "Hours of the week",
        "The hours of the local week that have a contact, ascending. Monday 00:00 is 0.",
        minimum=0,
        maximum=167,
    ),
    Column(
        "hour_contacts",
        pl.List(pl.Int64),
        "layers",
        "Contacts by hour",
        "The contacts in each of those hours.",
        minimum=1,
    ),
)
def histogram(ties: Inputs) -> Values:
    offsets, hours, counts = ties.histograms
    return {"hours": lists(offsets, hours), "hour_contacts": lists(offsets, counts)}
