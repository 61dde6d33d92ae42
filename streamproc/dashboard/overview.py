"""Queries about the whole network."""

import time
from typing import Any

import numpy as np

from streamproc.arrays import Floats
from streamproc.basis import Basis
from streamproc.dashboard.activity import SILENT_SECONDS
from streamproc.dashboard.board import Board
from streamproc.dashboard.index import TieIndex
from streamproc.report import findings

Answer = dict[str, Any]


def layer_names(board: Board) -> list[str]:
    """The current basis's layers, then any of an earlier basis that ties are still in."""
    current = list(board.basis.names) if board.basis else []
    shares = board.ties.shares
    return current + sorted(name for name in shares if name not in current and shares[name].any())


def status(board: Board) -> Answer:
    last_pulse = board.activity.last_pulse
    silent = board.state == "live" and last_pulse and time.time() - last_pulse > SILENT_SECONDS
    return {
        "source": board.source,
        "state": board.state,
        "note": "No worker has sent a pulse lately. Is one running?" if silent else board.note,
        "ties": len(board.ties),
        "people": len(board.ties.people),
        "layers": layer_names(board),
        "unreadable": board.unreadable,
    }


def _distribution(values: Floats, low: float, width: float, bins: int) -> Answer:
    """Ties in equal bins. The end bins take all that lies beyond them."""
    places = ((values - low) / width).clip(0, bins - 1).astype(np.intp)
    edges = low + width * np.arange(bins + 1)
    return {"edges": edges.tolist(), "ties": np.bincount(places, minlength=bins).tolist()}


def _regularity(ties: TieIndex) -> Answer:
    regularity = ties["regularity"]
    logarithms = np.log10(regularity[regularity > 0].astype(np.float32))
    decades = int(max(logarithms.max(initial=0), 1)) + 2
    spread = _distribution(logarithms, -1, 0.2, 5 * decades)
    spread["edges"] = [10**edge for edge in spread["edges"]]
    return {"zero": int(np.count_nonzero(regularity == 0)), **spread}


def _entropy(ties: TieIndex, layers: int) -> Answer:
    entropy = ties["entropy"]
    spread = _distribution(entropy[entropy > 0], 0, np.log(max(layers, 2)) / 28, 28)
    return {"zero": int(np.count_nonzero(entropy == 0)), **spread}


def _basis(basis: Basis) -> Answer:
    layers = zip(basis.names, basis.profiles.T.tolist(), strict=True)
    return {
        "version": basis.version,
        "method": basis.method,
        "layers": [{"name": name, "profile": profile} for name, profile in layers],
    }


def overview(board: Board) -> Answer:
    ties, names = board.ties, layer_names(board)
    monoplex = ties["layers"] == 1
    members = {name: ties.share(name) > 0 for name in names}
    return {
        "ties": len(ties),
        "people": len(ties.people),
        "contacts": int(ties["contacts"].sum(where=ties.held)),
        "basis": board.basis and _basis(board.basis),
        "layers": [
            {
                "name": name,
                "ties": int(np.count_nonzero(member)),
                "monoplex": int(np.count_nonzero(member & monoplex)),
            }
            for name, member in members.items()
        ],
        "entropy": _entropy(ties, len(names)),
        "regularity": _regularity(ties),
        "feed": None if board.state == "finished" else board.activity.summary(),
        "alerts": list(reversed(board.alerts)),
    }


def report(board: Board) -> Answer:
    found = findings(board.report or {})
    return {"report": board.report, "findings": [finding._asdict() for finding in found]}
