"""What a release stored opens whole: the frozen samples in ``state/``."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
import rocksdict

from streamproc import Basis, Processor, StreamprocError
from streamproc.engine import checkpoint, frames
from streamproc.engine.frames import ContactBatch
from streamproc.ties.gather import pairs
from tests.compare import WORKED, assert_same_ties, batch_ties

STATE = Path(__file__).parents[2] / "state"
SETTINGS = {"timezone": "Europe/Helsinki", "window": "52w"}


@pytest.fixture(params=range(1, max(frames.FORMAT, checkpoint.FORMAT) + 1))
def frozen(request, tmp_path):
    return shutil.copytree(STATE / f"v{request.param}", tmp_path / "frozen")


def test_a_frozen_store_opens_and_carries_on(frozen):
    events = pl.read_csv(WORKED / "log.csv")
    more = pl.DataFrame({"source": "daily", "target": "x", "time": "2024-04-20T06:00:00Z"})
    with Processor(state=frozen / "store", basis=frozen / "basis.json", **SETTINGS) as processor:
        assert_same_ties(processor.ties(), batch_ties(events, **SETTINGS))
        assert processor.process(pl.concat([events, more])).ties["a"].to_list() == ["daily"]
        assert_same_ties(processor.ties(), batch_ties(pl.concat([events, more]), **SETTINGS))


def test_a_frozen_frame_holds_its_contacts(frozen):
    frame = ContactBatch.decode((frozen / "frame.bin").read_bytes())
    events = pairs(frame.contacts["key"]).select(
        source="a", target="b", time=frame.contacts["second"]
    )
    assert_same_ties(batch_ties(events), batch_ties(WORKED / "log.csv"))
    assert frame.newest == tuple(frame.contacts["second"].unique().sort()[-20:])


def test_a_frozen_basis_keeps_its_version(frozen):
    stored = json.loads((frozen / "basis.json").read_text())
    assert Basis.load(frozen / "basis.json").version == stored["version"]


def test_newer_formats_are_refused_and_left_as_they_are(frozen):
    def open_raw():
        return rocksdict.Rdict(str(frozen / "store/shard-0"), rocksdict.Options(raw_mode=True))

    with open_raw() as db:
        db[b"\0progress"] = b'{"format": 99, "offset": "of another shape"}'
        before = dict(db.items())
    for attempt in (
        lambda: Processor(state=frozen / "store", **SETTINGS),
        lambda: ContactBatch.decode(b"\x63"),
        lambda: Basis.from_json({"format": 99}),
    ):
        with pytest.raises(StreamprocError, match=r"format 99.*Upgrade"):
            attempt()
    with open_raw() as db:
        assert dict(db.items()) == before
