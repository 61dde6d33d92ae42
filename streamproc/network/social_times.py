"""Do ties favour their own social times? The census, focal entropy and burstiness."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import entr

from streamproc.arrays import Bytes, Floats
from streamproc.maths.entropy import entropy, shuffled
from streamproc.maths.histogram import Histograms
from streamproc.maths.shares import bic_shares
from streamproc.network.multiplex import Multiplex, in_layer, pack, shares_of
from streamproc.network.summary import (
    Outcome,
    correlation_effect,
    lower_bound,
    mean_effect,
    spread_by_contacts,
)

SLICE = 250_000
"""Ties refitted at a time, which bounds the memory of their altered histograms."""


class Refits(NamedTuple):
    """Each tie fitted again: with its contacts shuffled, and with its histogram cut to 0/1."""

    shuffled_memberships: Bytes
    shuffled_entropy: NDArray[np.float32]
    shuffled_divergence: NDArray[np.float32]
    cut_divergence: NDArray[np.float32]


def refit(network: Multiplex, histograms: Histograms, H: Floats, rng: Generator) -> Refits:
    count = len(network)
    refits = Refits(np.empty(count, np.uint8), *np.empty((3, count), np.float32))
    parts = [slice(start, min(start + SLICE, count)) for start in range(0, count, SLICE)]
    pooled = [histograms.between(part.start, part.stop).pooled() for part in parts]
    profile = np.sum(pooled, axis=0, dtype=float)
    for part in parts:
        own = histograms.between(part.start, part.stop)
        shares = shares_of(network.table[part], network.names)
        drawn = shuffled(own.totals(), profile, int(rng.integers(2**31)))
        chance = bic_shares(drawn, H)
        cut = bic_shares(own._replace(counts=np.ones_like(own.counts)), H)
        refits.shuffled_memberships[part] = pack(chance)
        refits.shuffled_entropy[part] = entropy(chance)
        refits.shuffled_divergence[part] = divergence(shares, chance)
        refits.cut_divergence[part] = divergence(shares, cut)
    return refits


def divergence(p: Floats, q: Floats) -> Floats:
    """The Jensen-Shannon divergence of each pair of rows, in bits.

    >>> divergence(np.array([[1.0, 0.0]]), np.array([[0.0, 1.0]])).tolist()
    [1.0]
    """
    nats: Floats = (entr((p + q) / 2) - (entr(p) + entr(q)) / 2).sum(axis=1)
    return (nats / math.log(2)).clip(0, 1)


def census(network: Multiplex) -> Outcome:
    """How many ties each layer has, and how many layers each tie has."""
    contacts, layers = network["contacts"], np.bitwise_count(network.memberships)
    sizes = range(1, len(network.names) + 1)
    whole = len(network) or np.nan
    by_contacts = (
        pl.DataFrame({"contacts": lower_bound(contacts), "layers": layers})
        .group_by("contacts")
        .agg(
            ties=pl.len(),
            mean=pl.col("layers").mean(),
            in_layers=pl.concat_list((pl.col("layers") == size).mean() for size in sizes),
        )
        .sort("contacts")
    )
    return {
        "ties": len(network),
        "layers": [
            {
                "layer": name,
                "share": in_layer(network.memberships, layer).sum() / whole,
                "monoplex": (network.memberships == 1 << layer).sum() / whole,
            }
            for layer, name in enumerate(network.names)
        ],
        "in_layers": [(layers == size).sum() / whole for size in sizes],
        "by_contacts": by_contacts.to_dicts(),
        "effect": correlation_effect(np.log(contacts), layers),
    }


def focal(network: Multiplex, refits: Refits) -> Outcome:
    """Entropy beside what the number of contacts alone would induce."""
    contacts = network["contacts"]
    shortfall = refits.shuffled_entropy - network["entropy"]
    return {
        "induced": spread_by_contacts(contacts, refits.shuffled_entropy),
        "focal": spread_by_contacts(contacts, network["focal_entropy"]),
        "effect": mean_effect(shortfall[contacts > 1]),
    }


def burstiness(network: Multiplex, refits: Refits) -> Outcome:
    """How far shares move when repeats within an hour of the week are ignored."""
    contacts = network["contacts"]
    return {
        "active_hours": spread_by_contacts(contacts, refits.cut_divergence),
        "shuffled": spread_by_contacts(contacts, refits.shuffled_divergence),
        "active_hours_mean": mean_effect(refits.cut_divergence[contacts > 1]),
        "shuffled_mean": mean_effect(refits.shuffled_divergence[contacts > 1]),
    }
