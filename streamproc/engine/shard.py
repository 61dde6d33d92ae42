"""A shard: the ties of one partition, kept up to date with their contacts, window and basis.

Frames wait in memory until a refit. A caller then takes three steps:

1. run `Shard.refit` or `Shard.sweep` to the end, publishing each `Changes`;
2. publish the checkpoint `Shard.staged`, atomically with those;
3. `Shard.commit`.

So the store is never ahead of the outputs, and no tie needs a dirty mark. If a step fails, close
the shard and open it again.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from streamproc.arrays import Mask
from streamproc.basis import Basis
from streamproc.engine.checkpoint import Checkpoint, OutputVersion, Sweep
from streamproc.engine.erasures import Erasures
from streamproc.engine.frames import ContactBatch
from streamproc.engine.store import Store
from streamproc.maths.histories import Histories, offsets_of
from streamproc.settings import Model, check_agreement
from streamproc.ties.gather import Gatherer
from streamproc.ties.measure import Ties, kept_peaks
from streamproc.ties.table import describe
from streamproc.units import HOUR

SLICE = 10_000  # Ties worked on at a time. It bounds memory, and how long a sweep holds up a refit.


class Changes(NamedTuple):
    ties: pl.DataFrame  # Rows of the table of ties.
    gone: pl.Series  # Keys of ties that have no contact left.
    only_layers: bool = False  # The basis changed and the contacts did not.


class Shard:
    def __init__(self, path: Path, model: Model, origin: str = "", only_copy: bool = False) -> None:
        self.model, self.store = model, Store(path, kept_peaks(model), only_copy)
        try:
            stored = self.store.checkpoint()
            if stored is not None and stored.origin == origin:
                advice = "Use the same settings, or another --state folder."
                check_agreement(model.agreed(), stored.model, f"The state in {path}", advice)
        except BaseException:
            self.store.close()
            raise
        self.committed = self.staged = stored or Checkpoint(origin=origin, model=model.agreed())
        self.offset, self.clock = self.committed.offset, self.committed.clock
        self.activity: Counter[int] = Counter()  # New contacts by hour since 1970, for the pulse.
        self._waiting: list[pl.DataFrame] = []
        self.waiting = 0  # Contacts that no refit has seen yet.

    def add(self, frame: ContactBatch) -> None:
        """Take a frame. The caller moves `offset` past it."""
        self.clock = self.clock.seeing(np.array(frame.newest, np.int64))
        self._waiting.append(frame.contacts)
        self.waiting += len(frame.contacts)

    def dirty(self) -> int:
        """How many ties have contacts waiting."""
        return pl.concat(self._waiting)["key"].n_unique() if self.waiting else 0

    def refit(self, basis: Basis, forgotten: Erasures) -> Iterator[Changes]:
        """Merge the waiting contacts into their ties, and describe those that changed."""
        terms = self._begin(basis, forgotten, offset=self.offset, clock=self.clock)
        for ties in self._merge(terms.start, forgotten):
            yield Changes(describe(ties, self.model, basis), ties.keys.clear())

    def is_settled(self, basis: Basis, forgotten: Erasures) -> bool:
        """Whether every stored tie is up to date with the window, basis and erasures."""
        return self.committed.is_current(self.model.weeks, basis.version, len(forgotten))

    def sweep(self, basis: Basis, forgotten: Erasures) -> Iterator[Changes]:
        """Bring the next slice of ties up to date, though they have no new contact."""
        terms = self._begin(basis, forgotten)
        settled, sweep = self.staged.settled, self.staged.sweep
        if sweep is None:
            return
        ties = self.store.scan(sweep.after, SLICE)
        if ties.keys.is_empty():
            self.staged = replace(self.staged, settled=sweep.terms, sweep=None)
            return
        self.staged = replace(self.staged, sweep=Sweep(sweep.terms, ties.keys[-1]))
        spared = (forgotten if settled.forgotten < len(forgotten) else Erasures()).keeps(ties.keys)
        intact = spared & (ties.seconds.first() >= terms.start)
        if not intact.all():
            left = spared & (ties.seconds.last() >= terms.start)
            shortened = ties.select(left & ~intact)
            shortened = Ties.measure(
                shortened.keys, shortened.seconds.since(terms.start), self.model
            )
            gone = ties.keys.filter(~left)
            self._stage(shortened, gone, added=0)
            yield Changes(describe(shortened, self.model, basis), gone)
        if settled.basis != terms.basis and intact.any():
            table = describe(ties.select(intact), self.model, basis)
            yield Changes(table, ties.keys.clear(), only_layers=True)

    def commit(self) -> None:
        if self.staged.settled.forgotten > self.committed.settled.forgotten:
            self.store.purge()  # A sweep has erased somebody. Its last step deletes nothing.
        self.store.commit(self.staged)
        self.committed = self.staged

    def catch_up(self, checkpoint: Checkpoint, forgotten: Erasures) -> None:
        """Store waiting contacts that the outputs already reflect, and emit nothing.

        Contacts that have left the window are kept if the outputs may still count them, so that
        the sweep finds their ties.
        """
        settled = checkpoint.settled
        if self.committed.ties:
            settled = settled.no_later_than(self.committed.settled)
        self.staged = replace(self.committed, offset=self.offset, settled=settled, sweep=None)
        for _ in self._merge(
            checkpoint.settled.start, forgotten.first(checkpoint.settled.forgotten)
        ):
            pass
        if self.offset >= checkpoint.offset:
            self.staged, self.clock = checkpoint.resumed_by(self.staged), checkpoint.clock
        self.activity.clear()
        self.commit()

    def ties(self, at_a_time: int = 20 * SLICE) -> Iterator[Ties]:
        """All that is stored, in key order."""
        after = ""
        while not (ties := self.store.scan(after, at_a_time)).keys.is_empty():
            yield ties
            after = ties.keys[-1]

    def _begin(self, basis: Basis, forgotten: Erasures, **moved: object) -> OutputVersion:
        moved_on = replace(self.committed, commits=self.committed.commits + 1, **moved)
        terms = moved_on.terms(self.model.weeks, basis.version, len(forgotten))
        self.staged = moved_on.plan_sweep(terms)
        return terms

    def _merge(self, start: int, forgotten: Erasures) -> Iterator[Ties]:
        """Stage and yield the ties to which the waiting contacts add something."""
        if not self._waiting:
            return
        gatherer = Gatherer()
        contacts = pl.concat(self._waiting, rechunk=True)
        gatherer.add(forgotten.drop_from(contacts.filter(contacts["second"] >= start)))
        self._waiting, self.waiting = [], 0
        for keys, incoming in gatherer.parts(SLICE):
            found, stored = self.store.get(keys)
            known = _spread(stored.seconds, found)
            new = incoming.without(known)
            changed = new.sizes() > 0
            if changed.any():
                seconds = known.since(start).union(new).select(changed)
                ties = Ties.measure(keys.filter(changed), seconds, self.model)
                self._stage(ties, keys.clear(), added=int((~found).sum()))
                hours, counts = np.unique(new.times // HOUR, return_counts=True)
                self.activity.update(dict(zip(hours.tolist(), counts.tolist(), strict=True)))
                yield ties

    def _stage(self, ties: Ties, gone: pl.Series, added: int) -> None:
        self.store.stage(ties, gone)
        self.staged = replace(self.staged, ties=self.staged.ties + added - len(gone))


def _spread(histories: Histories, found: Mask) -> Histories:
    """Put an empty history in place of each tie that was not found."""
    sizes = np.zeros(len(found), np.int64)
    sizes[found] = histories.sizes()
    return Histories(offsets_of(sizes), histories.times)
