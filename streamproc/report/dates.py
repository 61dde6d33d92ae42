"""Dates as the page shows them: in the zone of the charts' hours. report.json stays in UTC."""

from datetime import datetime
from zoneinfo import ZoneInfo

from streamproc.report.section import Report


def local_day(time: str, report: Report) -> str:
    """The date of a time in ISO 8601.

    >>> local_day("2024-03-05T02:15:00Z", {"settings": {"timezone": "America/New_York"}})
    '2024-03-04'
    """
    zone = ZoneInfo(report["settings"].get("timezone") or "UTC")
    return datetime.fromisoformat(time).astimezone(zone).date().isoformat()


def describe_period(report: Report) -> str:
    """The dates of the first and the last contact, and their zone."""
    network = report["network"]
    if not network["ties"]:
        return "No contacts."
    zone = report["settings"].get("timezone")
    clock = "UTC, or as the log gives them" if zone in (None, "UTC") else f"{zone} time"
    first = local_day(network["first"], report)
    last = local_day(network["last"], report)
    return f"Contacts from {first} to {last}. Dates and hours are in {clock}."
