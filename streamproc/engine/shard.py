"""A shard: the ties of one partition, kept up to date with their contacts, window and basis.

Frames wait in memory until a refit. A caller then takes three steps:

1. run `Shard.refit` or `Shard.sweep` to the end, publishing each `Changes`;
2. publish the checkpoint `Shard.staged.without_ids()`, atomically with those;
3. `Shard.commit`.

So the store is never ahead of the outputs, and no tie needs a dirty mark. If a step fails, close
the shard and open it again.
"""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from streamproc.basis import Basis
from streamproc.engine.checkpoint import FORMAT, Checkpoint, OutputVersion, Sweep
from streamproc.engine.erasures import Erasures
from streamproc.engine.frames import ContactBatch
from streamproc.engine.store import Store
from streamproc.measures import outputs_version
from streamproc.settings import Model, check_agreement
from streamproc.ties.gather import Gatherer
from streamproc.ties.stored import Ties
from streamproc.ties.table import describe
from streamproc.ties.window import Clock, window_start
from streamproc.units import HOUR

SLICE = 10_000  # Ties worked on at a time. It bounds memory, and how long a sweep holds up a refit.


class Changes(NamedTuple):
    """What one slice of a refit or sweep has to emit."""

    ties: pl.DataFrame  # Rows of the table of ties.
    gone: pl.Series  # Keys of ties that have no contact left.
    only_layers: bool = False  # Only the basis changed, so only the topics that depend on it do.


class OutputSpec(NamedTuple):
    """What a deployment asks of all its shards' outputs."""

    basis: Basis
    erasures: Erasures = Erasures()
    refills: int = 0  # Raised to have every tie emitted again.

    def version(self, window_start: int) -> OutputVersion:
        """The version at which ties are emitted, for a window that starts at this second."""
        erased = len(self.erasures)
        return OutputVersion(
            window_start, self.basis.version, erased, self.refills, outputs_version()
        )


class Shard:
    """Opens or creates a shard's store.

    Parameters
    ----------
    path
        The store's folder.
    model
        The settings for the ties. A store that was made with others is refused.
    origin
        Names the log of frames, so that a store is never carried on from another log.
    only_copy
        No broker holds the frames, so each commit waits for the disk.
    until
        A Unix second at which the window ends. Default: it follows the clock.
    """

    def __init__(
        self,
        path: Path,
        model: Model,
        origin: str = "",
        only_copy: bool = False,
        until: float = math.inf,
    ) -> None:
        self.model = model
        self._until = until
        self.store = Store(path, model, only_copy)
        try:
            stored = self.store.checkpoint()
            if stored is not None and stored.origin == origin:
                advice = "Use the same settings, or another --state folder."
                check_agreement(model.agreed(), stored.model, f"The state in {path}", advice)
        except BaseException:
            self.store.close()
            raise
        self.committed = stored or Checkpoint(origin=origin, model=model.agreed())
        self.staged = self.committed
        self.offset = self.committed.offset
        self.clock = self.committed.clock
        self.activity: Counter[int] = Counter()  # New contacts by hour since 1970, for the pulse.
        self._waiting: list[pl.DataFrame] = []
        self.waiting = 0  # Contacts that no refit has seen yet.
        self._rewound_from = 0  # The store has the seconds of the frames before this offset.

    def rewind_if_format_1(self) -> None:
        """Have all frames read again, if the store was last written in format 1.

        Its writer passed over the attributes in frames that upgraded workers had sent. Call this
        before anything is added, and then catch up as for any store that is behind.
        """
        if self.committed.format == 1:
            self._rewound_from = self.committed.offset
            self.committed = replace(self.committed, format=FORMAT, commits=0, offset=0)
            self.staged = self.committed
            self.offset = 0

    def add(self, frame: ContactBatch) -> None:
        """Take a frame. The caller moves `offset` past it."""
        self.clock = self.clock.seeing(np.array(frame.newest, np.int64))
        contacts = frame.contacts
        if self.offset < self._rewound_from:
            contacts = contacts.filter(contacts["attributes"] != 0)
        self._waiting.append(contacts)
        self.waiting += len(contacts)

    def dirty(self) -> int:
        """How many ties have contacts waiting."""
        return pl.concat(self._waiting)["key"].n_unique() if self.waiting else 0

    def window_start(self, clock: Clock) -> int:
        """The window's first second at this clock."""
        return window_start(clock, self.model, self._until)

    def refit(self, spec: OutputSpec) -> Iterator[Changes]:
        """Merge the waiting contacts into their ties, and describe those that changed."""
        wanted = self._begin(spec, offset=self.offset, clock=self.clock)
        for ties in self._merge(wanted.start, spec.erasures):
            yield Changes(describe(ties, self.model, spec.basis), ties.keys.clear())

    def is_settled(self, spec: OutputSpec) -> bool:
        """Whether every stored tie is up to date with the window, basis and erasures."""
        return self.committed.is_current(spec.version(self.window_start(self.committed.clock)))

    def sweep(self, spec: OutputSpec) -> Iterator[Changes]:
        """Bring the next slice of ties up to date, though they have no new contact."""
        wanted = self._begin(spec)
        settled = self.staged.settled
        sweep = self.staged.sweep
        if sweep is None:
            return
        ties = self.store.scan(sweep.after, SLICE)
        if ties.keys.is_empty():
            self.staged = replace(self.staged, settled=sweep.target, sweep=None)
            self._purge_after_erasure()
            return
        self.staged = replace(self.staged, sweep=Sweep(sweep.target, ties.keys[-1]))
        erasures = spec.erasures if settled.forgotten < wanted.forgotten else Erasures()
        kept = erasures.keeps(ties.keys)
        intact = kept & (ties.seconds.first() >= wanted.start)
        if not intact.all():
            left = kept & (ties.seconds.last() >= wanted.start)
            shortened = ties.select(left & ~intact)
            shortened = shortened.with_contacts(shortened.seconds.since(wanted.start))
            gone = ties.keys.filter(~left)
            self._stage(shortened, gone, added=0)
            yield Changes(describe(shortened, self.model, spec.basis), gone)
        if not settled.has_same_messages(wanted) and intact.any():
            table = describe(ties.select(intact), self.model, spec.basis)
            yield Changes(table, ties.keys.clear(), only_layers=settled.has_same_fields(wanted))

    def commit(self) -> None:
        """Store all that has been staged, with its checkpoint."""
        self.store.commit(self.staged)
        self.committed = self.staged

    def catch_up(self, checkpoint: Checkpoint, erasures: Erasures) -> None:
        """Store waiting contacts that the outputs already reflect, and emit nothing.

        Contacts that have left the window are kept if the outputs may still count them, so that
        the sweep finds their ties.
        """
        settled = checkpoint.settled
        if self.committed.ties:
            settled = settled.no_later_than(self.committed.settled)
        self.staged = replace(self.committed, offset=self.offset, settled=settled, sweep=None)
        for _ in self._merge(
            checkpoint.settled.start, erasures.first(checkpoint.settled.forgotten)
        ):
            pass
        if self.offset >= checkpoint.offset:
            self.staged = checkpoint.resumed_by(self.staged)
            self.clock = checkpoint.clock
        self.activity.clear()
        self._purge_after_erasure()
        self.commit()

    def _begin(self, spec: OutputSpec, **moved: object) -> OutputVersion:
        """Stage the next checkpoint, and return the version that ties are now emitted at."""
        following = replace(self.committed, commits=self.committed.commits + 1, **moved)
        wanted = spec.version(self.window_start(following.clock))
        self.staged = following.plan_sweep(wanted)
        self._purge_after_erasure()
        return wanted

    def _purge_after_erasure(self) -> None:
        """Clear erased ties from the disk, before the staged checkpoint claims that they are gone.

        Earlier commits have deleted them, as the step that ends a sweep deletes nothing.
        """
        if self.staged.settled.forgotten > self.committed.settled.forgotten:
            self.store.purge(self.committed.without_ids())

    def _merge(self, start: int, erasures: Erasures) -> Iterator[Ties]:
        """Stage and yield the ties to which the waiting contacts add something."""
        if not self._waiting:
            return
        gatherer = Gatherer()
        contacts = pl.concat(self._waiting).rechunk()
        in_window = contacts["second"].to_numpy() >= start
        gatherer.add(
            erasures.drop_from(contacts if in_window.all() else contacts.filter(in_window))
        )
        self._waiting = []
        self.waiting = 0
        for keys, incoming in gatherer.parts(SLICE):
            stored = self.store.get(keys)
            is_new, is_change = incoming.news_to(stored.seconds)
            changes = incoming.where(is_change)
            changed = changes.sizes() > 0
            if changed.any():
                before = stored.select(changed)
                seconds = before.seconds.since(start).union(changes.select(changed))
                ties = before.with_contacts(seconds)
                self._stage(ties, keys.clear(), added=int((before.seconds.sizes() == 0).sum()))
                hours, counts = np.unique(incoming.times[is_new] // HOUR, return_counts=True)
                self.activity.update(dict(zip(hours.tolist(), counts.tolist(), strict=True)))
                yield ties

    def _stage(self, ties: Ties, gone: pl.Series, added: int) -> None:
        self.store.stage(ties, gone)
        self.staged = replace(self.staged, ties=self.staged.ties + added - len(gone))
