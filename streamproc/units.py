"""Times are Unix seconds. These are their units, and the one way in which they are written."""

from datetime import UTC, datetime

HOUR = 3600
DAY = 24 * HOUR
HOURS = 168  # In a week, and so the bins of a histogram.
ISO = "%Y-%m-%dT%H:%M:%SZ"


def iso(unix: float) -> str:
    return datetime.fromtimestamp(unix, UTC).strftime(ISO)
