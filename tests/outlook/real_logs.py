"""The real logs that rhythm and outlook are scored on, and how each is read."""

from typing import NamedTuple

import polars as pl

from streamproc.reading import read_log
from streamproc.settings import Input
from streamproc.ties.gather import Gatherer, keyed
from streamproc.units import DAY


class RealLog(NamedTuple):
    file: str
    days: tuple[int, ...]  # The Unix days on which the outlook is scored.
    timezone: str | None = None
    time_origin: str | None = None
    merge_within: int = 0

    @property
    def zone(self):
        return self.timezone or "UTC"

    def half_year(self, contacts):
        """The 26 weeks of its contacts up to four weeks after the last of its days.

        Those of Reality hold a change of the clocks.
        """
        end = (self.days[-1] + 28) * DAY
        return contacts.filter(pl.col("second").is_between(end - 182 * DAY, end))

    def contacts(self, folder):
        """Its ``a``, ``b`` and ``second``."""
        options = Input(time_origin=self.time_origin)
        with read_log(folder / self.file, options, self.timezone) as log:
            return pl.concat(batch["a", "b", "second"] for batch in log.batches())


LOGS = {
    "Reality": RealLog("reality-calls.csv", (12824, 12867, 12910), "America/New_York"),
    "Eu-core": RealLog("email-eu-core.txt.gz", (12664, 12750, 12837), None, "2003-10-20T00:00"),
    "Friends": RealLog("friends-family-sms.csv", (15022, 15073, 15124), merge_within=60),
    "Enron": RealLog("enron-2000.csv", (11035, 11041, 11047)),
    "Irvine": RealLog("irvine.txt", (12636, 12652, 12669), "America/Los_Angeles"),
}


def by_tie(contacts):
    """The keys and the seconds of the ties in a table of contacts."""
    gatherer = Gatherer()
    gatherer.add(keyed(contacts))
    ((keys, seconds),) = gatherer.parts(10**9, 10**9)
    return keys, seconds


def as_log(contacts):
    """A table of contacts as `analyze` takes it."""
    return contacts.select(source="a", target="b", time="second")
