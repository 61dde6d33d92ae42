"""Queries about the whole network."""

import time

import numpy as np
import polars as pl

from streamproc.arrays import Floats
from streamproc.basis import Basis
from streamproc.dashboard.index import TieIndex
from streamproc.dashboard.listing import Answer
from streamproc.dashboard.mirror import TopicMirror
from streamproc.dashboard.people_queries import SORTS
from streamproc.dashboard.population import INDICATORS
from streamproc.measures import Column, all_columns
from streamproc.outlook import SILENCES
from streamproc.people import COLUMNS as PERSON_COLUMNS
from streamproc.people import PersonColumn
from streamproc.report import LAYER_COLOURS, REJECT_REASONS, findings
from streamproc.units import DAY, iso


def _size(mirror: TopicMirror) -> Answer:
    if mirror.is_unknown:
        return {"ties": None, "people": None}
    return {"ties": len(mirror.ties), "people": len(mirror.ties.people)}


def status(mirror: TopicMirror) -> Answer:
    """How far to trust the other answers, and what a page needs to show any of them."""
    problem = mirror.feed.problem() if mirror.state == "live" and mirror.has_workers else None
    return {
        "source": mirror.source,
        "state": "stalled" if problem else mirror.state,
        "note": problem or mirror.note,
        **_size(mirror),
        "layers": mirror.layer_names(),
        "unreadable": mirror.unreadable,
        "outdated": int(np.count_nonzero(mirror.ties["outdated"])),
        "date": iso(mirror.date) if len(mirror.ties) else None,
        "pseudonyms": bool(mirror.setting("pseudonyms")),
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
    """Counts and distributions over all ties, the feed and the alerts."""
    ties = mirror.ties
    names = mirror.layer_names()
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
    """The latest report, and what each of its tests found."""
    found = findings(mirror.report or {})
    return {"report": mirror.report, "findings": [finding._asdict() for finding in found]}


def _column(column: Column | PersonColumn, can_sort: list[str]) -> Answer:
    kinds = {pl.Datetime: "time", pl.Date: "date", pl.List: "list"}
    kind = kinds.get(column.dtype.base_type(), "other")
    if column.dtype.is_numeric():
        kind = "integer" if column.dtype.is_integer() else "number"
    return {
        "name": column.name,
        "label": column.label,
        "meaning": column.meaning,
        "type": kind,
        "by_layer": bool(column.by_layer),
        "sorts": column.name in can_sort and not column.by_layer,
    }


def legend() -> Answer:
    """What the other answers' columns are called and what they mean. It never changes."""
    return {
        "ties": [_column(column, SORTS) for column in all_columns()],
        "people": [_column(column, INDICATORS) for column in PERSON_COLUMNS],
        "reject_reasons": REJECT_REASONS,
        "layer_colours": LAYER_COLOURS,
        "outlook_silences": list(map(int, SILENCES)),
    }
