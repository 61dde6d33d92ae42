"""Short ways to read a log or some events."""

import json
from types import SimpleNamespace

import polars as pl
import pytest

from streamproc.reading import EventReader, read_log
from streamproc.settings import Input

NOW = 1_800_000_000


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read text, bytes or anything that `read_log` takes, and check that all is accounted for."""
    folder = tmp_path_factory.mktemp("logs")

    def read(log, timezone="UTC", **options):
        if isinstance(log, str | bytes):
            (folder / "log").write_bytes(log.encode() if isinstance(log, str) else log)
            log = folder / "log"
        with read_log(log, Input(**options), timezone, now=NOW) as opened:
            table = pl.concat([opened.schema.to_frame(), *opened.batches()])
            contacts = sorted(table["a", "b", "second"].rows())
            opened.write_rejects(folder / "rejects.csv")
        rows = [line.rsplit(",", 2) for line in (folder / "rejects.csv").read_text().splitlines()]
        rejects = sorted((int(line), reason) for _, line, reason in rows[1:])
        tally = opened.tally
        assert tally.rows == tally.used + tally.filtered + sum(tally.rejected.values())
        assert (len(contacts), len(rejects)) == (opened.contacts, sum(tally.rejected.values()))
        assert all(a < b and 0 <= second < 2**32 for a, b, second in contacts)
        return SimpleNamespace(
            contacts=contacts,
            table=table,
            rejects=rejects,
            why_empty=opened.why_empty(),
            **vars(tally),
        )

    return read


@pytest.fixture(scope="session")
def feed():
    """Read events, given as bytes or as what to write as JSON."""

    def feed(*events, timezone="UTC", **options):
        values = [e if isinstance(e, bytes | None) else json.dumps(e).encode() for e in events]
        got = EventReader(Input(**options), timezone).read(values, NOW)
        rejects = [(reject.index, reject.reason) for reject in got.rejects]
        contacts = sorted(got.contacts["a", "b", "second"].rows())
        return SimpleNamespace(
            contacts=contacts, rejects=rejects, table=got.contacts, filtered=got.filtered, raw=got
        )

    return feed
