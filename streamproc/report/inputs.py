"""The tables of what went into a result."""

from typing import Any, NamedTuple

from streamproc.reading.rows import RowOutcome
from streamproc.report.section import Report

REJECT_REASONS = {
    outcome.reason: outcome.detail for outcome in RowOutcome if outcome > RowOutcome.FILTERED
}
"""What each reason for rejecting a row or an event means."""

COUNTS = {
    "filtered": "Rows that the dates, conditions or excluded ids left out.",
    "duplicates": "Contacts that repeat another of the same pair.",
    "outside_window": "Contacts older than the window.",
    "in_weak_ties": "Contacts in ties under --min-contacts.",
    "over_max_ties": "Contacts of ids with more ties than --max-ties.",
    "share_of_ties": "Under 1 if an earlier release took a random sample.",
}
PROVENANCE = {
    "version": "Of streamproc.",
    "files": "Names and filters can hold ids, so they are in the folder's run.json, not here.",
    "where": "The number of --where conditions.",
    "exclude": "Whether --exclude was given.",
    "subscribers": "The number of ids on the list.",
    "pseudonyms": "Whether ids were replaced under a key.",
}


class Row(NamedTuple):
    """A line of a table, as plain text."""

    name: str
    value: str
    meaning: str = ""


def input_tables(report: Report) -> dict[str, list[Row]]:
    """The tables by their captions."""
    counts = dict(report["input"])
    rejected = counts.pop("rejected")
    rejects = [
        Row(f"rejected: {reason}", _text(count), REJECT_REASONS.get(reason, ""))
        for reason, count in rejected.items()
    ]
    return {
        "Input": _rows(counts, COUNTS) + rejects,
        "Settings": _rows(report["settings"], {}) + _rows(report.get("provenance", {}), PROVENANCE),
    }


def _rows(values: Report, meanings: dict[str, str]) -> list[Row]:
    return [
        Row(name.replace("_", " "), _text(value), meanings.get(name, ""))
        for name, value in values.items()
        if value not in (None, [], ())
    ]


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else str(value)
