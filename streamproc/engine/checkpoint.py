"""How far a shard has come. It is stored with the ties, and published with the outputs."""

from typing import Self

import msgspec
from msgspec.structs import replace

from streamproc.engine.frames import NewerFormat
from streamproc.ties.window import Clock

FORMAT = 2  # Of a store.
# A published checkpoint has only gained fields since format 1, and its readers ignore those.
_PUBLISHED_FORMAT = 1


class OutputVersion(msgspec.Struct, frozen=True):
    """What a tie's outputs depend on besides its contacts."""

    start: int = 0  # The window's first second.
    basis: str = ""  # A version, or nothing while the outputs are of several.
    forgotten: int = 0  # How many ids have been erased.
    refills: int = 0  # How often an output topic has been lost, and had to be filled again.
    outputs: str = ""  # The version of the messages' fields, or nothing if unknown or several.

    def no_later_than(self, other: "OutputVersion") -> "OutputVersion":
        """This version, with the earlier window and the fewer erasures of the two."""
        return replace(
            self,
            start=min(self.start, other.start),
            forgotten=min(self.forgotten, other.forgotten),
        )

    def has_same_messages(self, other: "OutputVersion") -> bool:
        """Whether a tie with unchanged contacts need not be emitted again between the two."""
        return self.basis == other.basis and self.has_same_fields(other)

    def has_same_fields(self, other: "OutputVersion") -> bool:
        """Whether the topics that do not depend on the basis are the same at the two."""
        return self.refills == other.refills and self.outputs == other.outputs


class Sweep(msgspec.Struct, frozen=True):
    """A walk through all ties in key order. Those up to the key ``after`` are at ``target``."""

    target: OutputVersion = msgspec.field(name="terms")
    after: str = ""


class Checkpoint(msgspec.Struct, frozen=True):
    """Where a shard stands after a commit. ``state/README.md`` describes the fields."""

    format: int = FORMAT
    origin: str = ""  # The log of frames that the offset is in.
    model: dict[str, str | float] = {}  # The settings that the ties were made with.
    commits: int = 0
    offset: int = 0  # The next frame.
    ties: int = 0
    clock: Clock = Clock()
    settled: OutputVersion = OutputVersion()  # Every tie has been emitted at this version.
    sweep: Sweep | None = None

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def decode(cls, data: bytes) -> Self:
        if (found := msgspec.json.decode(data)["format"]) > FORMAT:
            raise NewerFormat("A shard's state", found, FORMAT)
        checkpoint = msgspec.json.decode(data, type=cls)
        return replace(checkpoint, clock=checkpoint.clock.with_days())

    def without_ids(self) -> "Checkpoint":
        """The copy to publish, which may outlive an erasure. It begins any sweep again."""
        sweep = self.sweep and Sweep(self.sweep.target)
        return replace(self, format=_PUBLISHED_FORMAT, sweep=sweep)

    def is_current(self, wanted: OutputVersion) -> bool:
        """Whether every tie has been emitted at this version."""
        return self.sweep is None and self.settled == wanted

    def plan_sweep(self, wanted: OutputVersion) -> "Checkpoint":
        """Start a sweep if stored ties were emitted at an older version than the wanted one."""
        if self.ties == 0:
            return replace(self, settled=wanted, sweep=None)
        settled = self.settled
        if settled.basis != wanted.basis:
            settled = replace(settled, basis="")
        if settled.outputs != wanted.outputs:
            settled = replace(settled, outputs="")
        # A window that moves on waits for the next sweep, or a fast feed would let none finish.
        sweep = self.sweep
        if sweep is None or not sweep.target.has_same_messages(wanted):
            sweep = None if settled == wanted else Sweep(wanted)
        return replace(self, settled=settled, sweep=sweep)

    def resumed_by(self, store: "Checkpoint") -> "Checkpoint":
        """This checkpoint for a store that has reached its offset, but may have missed sweeps."""
        settled = self.settled.no_later_than(store.settled)
        sweep = self.sweep and replace(self.sweep, target=self.sweep.target.no_later_than(settled))
        return replace(self, ties=store.ties, settled=settled, sweep=sweep)
