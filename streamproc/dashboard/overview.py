"""Queries about the whole network."""

import time
from typing import Any

import numpy as np

from streamproc.arrays import Floats
from streamproc.basis import Basis
from streamproc.dashboard.index import TieIndex
from streamproc.dashboard.mirror import TopicMirror
from streamproc.report import findings
from streamproc.units import DAY

Answer = dict[str, Any]


def layer_names(mirror: TopicMirror) -> list[str]:
    """The current basis's layers, then any of an earlier basis that ties are still in."""
    current = list(mirror.basis.names) if mirror.basis else []
    shares = mirror.ties.shares
    return current + sorted(name for name in shares if name not in current and shares[name].any())


def _size(mirror: TopicMirror) -> Answer:
    if mirror.is_unknown:
        return {"ties": None, "people": None}
    return {"ties": len(mirror.ties), "people": len(mirror.ties.people)}


def status(mirror: TopicMirror) -> Answer:
    problem = mirror.feed.problem() if mirror.state == "live" and mirror.has_workers else None
    return {
        "source": mirror.source,
        "state": "stalled" if problem else mirror.state,
        "note": problem or mirror.note,
        **_size(mirror),
        "layers": layer_names(mirror),
        "unreadable": mirror.unreadable,
        "timezone": mirror.setting("timezone"),
        "last_pulse_age_seconds": mirror.feed.age if mirror.has_workers else None,
        "recent_alerts": sum(alert.time.timestamp() > time.time() - DAY for alert in mirror.alerts),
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


def overview(mirror: TopicMirror) -> Answer:
    ties, names = mirror.ties, layer_names(mirror)
    monoplex = ties["layers"] == 1
    members = {name: ties.share(name) > 0 for name in names}
    return {
        **_size(mirror),
        "contacts": None if mirror.is_unknown else int(ties["contacts"].sum(where=ties.held)),
        "basis": mirror.basis and _basis(mirror.basis),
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
        "feed": None if mirror.state == "finished" else mirror.feed.summary(),
        "alerts": list(reversed(mirror.alerts)),
    }


def report(mirror: TopicMirror) -> Answer:
    found = findings(mirror.report or {})
    return {"report": mirror.report, "findings": [finding._asdict() for finding in found]}
