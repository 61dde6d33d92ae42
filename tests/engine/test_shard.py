"""The commit protocol, run synchronously: whatever happens, the outputs end up as the batch's."""

import json
import random
import re
import shutil
from collections import defaultdict

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

from streamproc.basis import BUILT_IN, Basis
from streamproc.engine import shard as shard_module
from streamproc.engine.checkpoint import Checkpoint
from streamproc.engine.erasures import Erasures, digest
from streamproc.engine.frames import MOST_BYTES, ContactBatch
from streamproc.engine.intake import Intake, owners
from streamproc.engine.recovery import Recovery
from streamproc.engine.shard import OutputSpec, Shard
from streamproc.engine.store import stored_ties
from streamproc.settings import Model
from streamproc.ties.gather import keyed, pairs
from streamproc.ties.table import DETAILS, flat_columns
from streamproc.ties.window import Clock
from streamproc.units import DAY
from tests import reference
from tests.compare import BASIS, assert_same_ties, batch_ties

MODEL = Model(timezone="Europe/Helsinki", window="2w", merge_within=600)
CONTACTS = {
    "a": pl.String,
    "b": pl.String,
    "second": pl.Int64,
    "direction": pl.UInt8,
    "duration": pl.UInt32,
}
BASES = [BUILT_IN, Basis.load(BASIS)]


class OldOutputSpec(OutputSpec):
    def version(self, window_start):
        return replace(super().version(window_start), outputs="")


def as_an_old_worker_reads(checkpoint):
    fields = re.sub(rb',"outputs":"\w*"', b"", checkpoint.encode())
    return Checkpoint.decode(fields)


class World:
    """A log of frames, the committed outputs with their checkpoint, and three workers' disks.

    A worker may begin as one of format 1. It then stores no attributes, marks its store as format
    1, and drops the version of the outputs from the checkpoints that it reads and writes.
    """

    def __init__(self, folder, seed):
        self.folder, self.random = folder, random.Random(seed)
        self.log, self.sent, self.outputs, self.checkpoint = [], [], {}, None
        self.basis, self.gone, self.day, self.intake = BASES[0], [], 19_800, Intake(1)
        self.refills = 0
        self.old_workers = {0, 1, 2} if seed % 2 else set()
        self.worker = 0
        self.shard = Shard(folder / "0", MODEL)

    @property
    def is_old(self):
        return self.worker in self.old_workers

    @property
    def spec(self):
        kind = OldOutputSpec if self.is_old else OutputSpec
        return kind(self.basis, Erasures(map(digest, self.gone)), self.refills)

    def send(self):
        self.day += self.random.choice([0, 1, 1, 5, 5, 9])
        rows = [
            (
                *sorted(self.random.sample("abcdefghij", 2)),
                (self.day - self.random.choice([0, 0, 1, 12, 30])) * DAY
                + self.random.randrange(DAY),
            )
            for _ in range(self.random.choice([1, 30]))
        ] + [row[:3] for row in self.random.sample(self.sent, min(3, len(self.sent)))]
        rows = [
            (*row, self.random.choice([1, 2]), self.random.choice([None, 5, 9])) for row in rows
        ]
        self.sent += rows
        contacts = pl.DataFrame(rows, CONTACTS, orient="row")
        self.log.append(self.intake.route(keyed(contacts), 0)[0])

    def frame(self, offset):
        batch = self.log[offset]
        if self.is_old:
            batch = batch._replace(contacts=batch.contacts.drop("attributes"))
        return batch.encode()

    def read(self, end):
        for offset in range(self.shard.offset, end):
            self.shard.add(ContactBatch.decode(self.frame(offset)))
        self.shard.offset = end

    def transact(self, work, dies=None):
        changes = list(work(self.spec))
        if dies != "before the transaction commits":
            for change in changes:
                self.outputs |= {(t["a"], t["b"]): t for t in change.ties.drop(DETAILS).to_dicts()}
                for pair in pairs(change.gone).rows():
                    self.outputs.pop(pair, None)
            self.checkpoint = self.shard.staged.without_ids()
        if dies:
            self.move()
        else:
            self.shard.commit()

    def move(self, upgrade=False):
        """The shard goes to a worker whose store is stale, lost or up to date."""
        if self.is_old:
            self.shard.store.put_note("progress", replace(self.shard.committed, format=1).encode())
        self.shard.store.close()
        if upgrade:
            self.old_workers = set()
        self.worker = self.random.randrange(3)
        if self.random.random() < 0.2:
            self.old_workers.discard(self.worker)
        path = self.folder / str(self.worker)
        if self.random.random() < 0.2:
            shutil.rmtree(path, ignore_errors=True)
        checkpoint = self.checkpoint
        if checkpoint and self.is_old:
            checkpoint = as_an_old_worker_reads(checkpoint)
        recovery = Recovery(path, MODEL, "", checkpoint, 0, self.spec.erasures)
        for offset in range(*recovery.missed):
            recovery.add([(offset, self.frame(offset))], self.random.choice([1, 40, 1000]))
        self.shard = recovery.finish()

    def act(self):
        dies = self.random.choice([None] * 6 + ["before the transaction commits", "after it"])
        match self.random.choices(
            ["send", "refit", "sweep", "move", "swap", "forget", "lose"], [8, 8, 10, 2, 1, 0.2, 0.3]
        )[0]:
            case "send":
                self.send()
            case "refit":
                self.read(self.random.randint(self.shard.offset, len(self.log)))
                self.transact(self.shard.refit, dies)
            case "sweep":
                self.transact(self.shard.sweep, dies)
            case "move":
                self.move()
            case "swap":
                self.basis = self.random.choice(BASES)
            case "forget":
                self.gone.append(self.random.choice("abc"))
            case "lose":
                self.outputs, self.refills = {}, self.refills + 1

    def settle(self):
        if self.is_old:
            self.move(upgrade=True)
        self.read(len(self.log))
        self.transact(self.shard.refit)
        while not self.shard.is_settled(self.spec):
            self.transact(self.shard.sweep)


@pytest.mark.parametrize("seed", range(25))
def test_outputs_equal_the_batch_after_any_history(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(shard_module, "SLICE", 12)
    world = World(tmp_path, seed)
    world.send()
    for _ in range(70):
        world.act()
    world.settle()

    events = pl.DataFrame(world.sent, CONTACTS, orient="row").rename({"second": "time"})
    (tmp_path / "basis.json").write_text(json.dumps(world.basis.to_json()))
    options = {"source": "a", "target": "b", "incoming": "direction=2", "duration": "duration"}
    expected = batch_ties(events, **MODEL.agreed(), **options, basis=tmp_path / "basis.json")
    expected = expected.filter(~pl.col("a").is_in(world.gone), ~pl.col("b").is_in(world.gone))
    expected = expected.select(flat_columns(world.basis.names))
    assert_same_ties(
        pl.DataFrame(list(world.outputs.values()), expected.schema).sort("a", "b"), expected
    )
    assert (
        world.shard.committed.ties
        == sum(len(t.keys) for t in stored_ties([world.shard.store]))
        == len(expected)
    )
    world.shard.store.close()


@pytest.mark.parametrize("seed", range(30))
def test_all_shards_agree_on_the_clock_however_many_intakes_feed_them(seed):
    rng, intakes = np.random.default_rng(seed), [Intake(4) for _ in range(3)]
    clocks, sent = defaultdict(Clock), []
    for step in range(25):
        seconds = (1000 + step + rng.integers(-5, 3, rng.integers(1, 15))) * DAY + rng.integers(
            0, 9
        )
        sent += seconds.tolist()
        contacts = pl.DataFrame(
            {"key": [f"a\0{n}" for n in rng.integers(0, 9, len(seconds))], "second": seconds}
        )
        for shard, frame in intakes[rng.integers(3)].route(contacts, 0).items():
            clocks[shard] = clocks[shard].seeing(np.array(frame.newest, np.int64))
        assert {clocks[shard].window_start(2) for shard in range(4)} == {
            reference.window_start(sent, 2)
        }


def test_the_hash_that_places_a_tie_never_changes():
    keys = pl.Series(["ann\0bo", "Zoë\0Åke", "1\x002"])
    assert owners(keys, 1000).tolist() == [524, 770, 501]


def test_frames_fit_in_a_message_however_long_the_ids():
    contacts = pl.DataFrame(
        {"key": [f"{n:é>120}\0{'b' * 256}" for n in range(9000)], "second": 2**32 - 1}
    ).with_columns(pl.col("second").cast(pl.Int64), attributes=pl.int_range(9000) * 2**33)
    parts = [part.encode() for part in ContactBatch(contacts, tuple(range(20)), 1.5).split()]
    assert max(map(len, parts)) < MOST_BYTES + 1000
    assert pl.concat(ContactBatch.decode(part).contacts for part in parts).equals(contacts)


@pytest.mark.parametrize("others", [[], ["zed\0zoe"]])
def test_an_erased_id_is_in_no_file_and_no_published_checkpoint(tmp_path, monkeypatch, others):
    def on_disk():
        return any(b"erase-me" in file.read_bytes() for file in tmp_path.iterdir())

    monkeypatch.setattr(shard_module, "SLICE", 1)
    shard = Shard(tmp_path, MODEL)
    keys = ["ann\0erase-me", "erase-me\0zoe", *others]
    shard.add(Intake(1).route(pl.DataFrame({"key": keys, "second": 1_704_708_000}), 0)[0])
    list(shard.refit(OutputSpec(BUILT_IN)))
    shard.commit()
    assert on_disk()
    spec = OutputSpec(BUILT_IN, Erasures([digest("erase-me")]))
    while not shard.is_settled(spec):
        list(shard.sweep(spec))
        published = shard.staged.without_ids()
        assert b"erase-me" not in published.encode()
        assert not (published.settled.forgotten and on_disk())
        shard.commit()
    assert not on_disk()
    assert shard.committed.ties == len(others)
    shard.store.close()
