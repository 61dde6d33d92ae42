"""How far a shard has come. It is stored with the ties, and published with the outputs."""

from typing import Self

import msgspec
from msgspec.structs import replace

from streamproc.engine.frames import NewerFormat
from streamproc.ties.window import Clock

FORMAT = 1


class OutputVersion(msgspec.Struct, frozen=True):
    """What a tie's outputs depend on besides its contacts."""

    start: int = 0  # The window's first second.
    basis: str = ""  # A version, or nothing while the outputs are of several.
    forgotten: int = 0  # How many people have been erased.

    def no_later_than(self, other: "OutputVersion") -> "OutputVersion":
        start, forgotten = min(self.start, other.start), min(self.forgotten, other.forgotten)
        return OutputVersion(start, self.basis, forgotten)


class Sweep(msgspec.Struct, frozen=True):
    """A walk through all ties in key order. Those up to ``after`` meet its terms."""

    terms: OutputVersion
    after: str = ""


class Checkpoint(msgspec.Struct, frozen=True):
    format: int = FORMAT
    origin: str = ""  # The log of frames that the offset is in.
    model: dict[str, str | float] = {}  # The settings that the ties were measured with.
    commits: int = 0
    offset: int = 0  # The next frame.
    ties: int = 0
    clock: Clock = Clock()
    settled: OutputVersion = OutputVersion()  # Every tie meets these.
    sweep: Sweep | None = None

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def decode(cls, data: bytes) -> Self:
        if (found := msgspec.json.decode(data)["format"]) > FORMAT:
            raise NewerFormat("A shard's state", found, FORMAT)
        checkpoint = msgspec.json.decode(data, type=cls)
        return replace(checkpoint, clock=checkpoint.clock.with_days())

    def terms(self, weeks: int | None, basis: str, forgotten: int) -> OutputVersion:
        return OutputVersion(self.clock.window_start(weeks), basis, forgotten)

    def is_current(self, weeks: int | None, basis: str, forgotten: int) -> bool:
        return self.sweep is None and self.settled == self.terms(weeks, basis, forgotten)

    def plan_sweep(self, terms: OutputVersion) -> "Checkpoint":
        """Note that outputs are about to be made on these terms, and plan the sweep they need."""
        if self.ties == 0:
            return replace(self, settled=terms, sweep=None)
        settled, sweep = self.settled, self.sweep
        if settled.basis != terms.basis:
            settled = replace(settled, basis="")
        # A window that moves on waits for the next sweep, or a fast feed would let none finish.
        if sweep is None or sweep.terms.basis != terms.basis:
            sweep = None if settled == terms else Sweep(terms)
        return replace(self, settled=settled, sweep=sweep)

    def resumed_by(self, store: "Checkpoint") -> "Checkpoint":
        """This checkpoint, taken up by a store that has caught up with its offset but that may
        have missed sweeps."""
        settled = self.settled.no_later_than(store.settled)
        sweep = self.sweep and replace(self.sweep, terms=self.sweep.terms.no_later_than(settled))
        return replace(self, ties=store.ties, settled=settled, sweep=sweep)
