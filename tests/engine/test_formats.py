"""What a release stored opens whole: the frozen samples in ``state/``."""

import json
import shutil
from pathlib import Path

import msgspec
import polars as pl
import pytest
import rocksdict

from streamproc import Basis, Processor, StreamprocError
from streamproc.engine import checkpoint, frames
from streamproc.engine.frames import ContactBatch
from streamproc.engine.store import Store
from streamproc.reading import read_log
from streamproc.settings import Input, Model
from streamproc.ties.gather import keyed
from tests.compare import WORKED, assert_same_ties, batch_ties

STATE = Path(__file__).parents[2] / "state"
SETTINGS = {"timezone": "Europe/Helsinki", "window": "52w"}
LOGS = {1: WORKED / "log.csv", 2: STATE / "v2/log.csv"}
OPTIONS = {1: {}, 2: {"duration": "duration", "timezone_column": "zone"}}
DIRECTIONS = ["a_to_b", "b_to_a", "reciprocity"]


@pytest.fixture(params=range(1, max(frames.FORMAT, checkpoint.FORMAT) + 1))
def version(request):
    return request.param


@pytest.fixture
def frozen(version, tmp_path):
    return shutil.copytree(STATE / f"v{version}", tmp_path / "frozen")


def test_a_frozen_store_opens_and_carries_on(frozen, version):
    events = pl.read_csv(LOGS[version])
    settings = SETTINGS | OPTIONS[version]
    expected = batch_ties(events, **settings)
    if version == 1:
        expected = expected.with_columns(pl.when(False).then(pl.col(DIRECTIONS)))
    more = events.filter(target="x").head(1).with_columns(time=pl.lit("2024-04-20T06:00:00Z"))
    with Processor(state=frozen / "store", basis=frozen / "basis.json", **settings) as processor:
        assert_same_ties(processor.ties(), expected)
        processor.process(events)
        assert_same_ties(processor.ties(), batch_ties(events, **settings))
        assert processor.process(pl.concat([events, more])).ties["a"].equals(more["source"])
        assert_same_ties(processor.ties(), batch_ties(pl.concat([events, more]), **settings))


def test_the_first_call_after_an_upgrade_emits_every_tie_once(tmp_path):
    frozen = shutil.copytree(STATE / "v1", tmp_path / "frozen")
    for emitted in len(batch_ties(LOGS[1])), 0:
        sent = []
        with Processor(
            state=frozen / "store",
            basis=frozen / "basis.json",
            sink=lambda topic, keys, _, sent=sent: sent.extend([topic] * len(keys)),
            **SETTINGS,
        ) as processor:
            assert len(processor.process([]).ties) == emitted
        assert [sent.count(t) for t in ("layers", "regularity", "multiplexity")] == [emitted] * 3


def test_the_frozen_store_of_format_2_holds_a_bound(tmp_path):
    frozen = shutil.copytree(STATE / "v2", tmp_path / "frozen")
    store = Store(frozen / "store/shard-0", Model(**SETTINGS))
    assert len(store.get(pl.Series(["busy\0x"])).bounds.numbers) > 0
    store.close()


def test_a_frozen_frame_holds_its_contacts(frozen, version):
    batch = ContactBatch.decode((frozen / "frame.bin").read_bytes())
    with read_log(LOGS[version], Input(**OPTIONS[version]), SETTINGS["timezone"]) as log:
        expected = keyed(pl.concat(log.batches()))
    if version == 1:
        expected = expected.with_columns(attributes=0)
    assert sorted(batch.contacts.rows()) == sorted(expected.rows())
    assert batch.newest == tuple(batch.contacts["second"].unique().sort()[-20:])


def test_a_reader_of_format_1_can_use_a_frame_and_a_published_checkpoint():
    class Body(msgspec.Struct, array_like=True):
        keys: list[str]
        seconds: bytes
        newest: tuple[int, ...]
        sent: float

    batch = ContactBatch.decode((STATE / "v2/frame.bin").read_bytes())
    frame = batch.encode()
    assert frame[0] == 1
    assert msgspec.msgpack.decode(frame[1:], type=Body).keys == batch.contacts["key"].to_list()
    assert json.loads(checkpoint.Checkpoint().without_ids().encode())["format"] == 1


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
