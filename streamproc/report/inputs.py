"""The tables of what went into a result."""

from typing import Any, NamedTuple

from streamproc.report.section import Report

REJECT_REASONS = {
    "withheld": "An id is empty, or a word such as anonymous or unknown.",
    "self": "The source and the target are the same person.",
    "unanswered": "The call was not answered.",
    "service": "The call went to a service of the phone system, not to a person.",
    "stray": "The time lies far from all others, as after a clock was reset.",
    "comment": "The line starts with # or %, but looks like a row.",
    "malformed": "It is not a JSON object, or a quote is never closed.",
    "missing_field": "There is no source, target or time.",
    "too_long": "The line or event is over 1 MB.",
    "too_many_participants": "The event has over 100 participants.",
    "id_too_long": "An id is over 256 bytes.",
    "bad_id": "An id holds a control character, or is neither text nor a whole number.",
    "encoding": "A cell holds bytes that are not text.",
    "rounded": "A spreadsheet has cut an id or a time to a number such as 4.47701E+11.",
    "bad_time": "The time is empty or in no known form.",
    "no_time_of_day": "A date alone has no hour of the week.",
    "ambiguous_date": "The day and the month cannot be told apart.",
    "small_number": "The time is a small number, and no --time-origin says what it counts from.",
    "out_of_range": "The time is before 1970 or after 2106.",
    "future": "The time is over a day ahead of the clock.",
}
"""What each reason for rejecting a row or an event means."""

COUNTS = {
    "filtered": "Rows that the dates, conditions or excluded ids left out.",
    "duplicates": "Contacts that repeat another of the same pair.",
    "outside_window": "Contacts older than the window.",
    "in_weak_ties": "Contacts in ties under --min-contacts.",
    "over_max_ties": "Contacts of ids with more ties than --max-ties.",
    "share_of_ties": "Under 1 if the nightly job took a random sample.",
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
