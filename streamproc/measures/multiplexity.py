"""How evenly a tie spreads over the layers (Ureña-Carrión et al., arXiv 2407.05929)."""

import polars as pl

from streamproc.maths.entropy import entropy
from streamproc.maths.shares import nnls_shares
from streamproc.measures import Column, Inputs, Values, measure


@measure(
    Column(
        "nnls",
        pl.Float64,
        "multiplexity",
        "Least-squares share",
        "The layer's share by non-negative least squares. These shares sum to 1 too.",
        minimum=0,
        maximum=1,
        by_layer="nnls",
    ),
    Column(
        "entropy",
        pl.Float64,
        "multiplexity",
        "Entropy",
        "How evenly the tie spreads over the layers: the entropy of its shares, in nats.",
        minimum=0,
    ),
    Column(
        "entropy_nnls",
        pl.Float64,
        "multiplexity",
        "Least-squares entropy",
        "The entropy of the least-squares shares.",
        minimum=0,
    ),
    Column(
        "focal_entropy",
        pl.Float64,
        "multiplexity",
        "Focal entropy",
        "The entropy less the mean entropy of as many shuffled contacts.",
    ),
    needs_basis=True,
)
def multiplexity(ties: Inputs) -> Values:
    nnls = nnls_shares(ties.histograms, ties.basis.profiles)
    observed = entropy(ties.shares)
    return {
        "nnls": nnls,
        "entropy": observed,
        "entropy_nnls": entropy(nnls),
        "focal_entropy": observed - ties.basis.chance_entropy(ties.counted.sizes()),
    }
