"""Brings a shard's store level with the published checkpoint, when a worker takes it over."""

from collections.abc import Iterable
from pathlib import Path

from streamproc.engine.checkpoint import Checkpoint
from streamproc.engine.erasures import Erasures
from streamproc.engine.frames import ContactBatch
from streamproc.engine.shard import Shard
from streamproc.engine.store import Store
from streamproc.errors import StreamprocError
from streamproc.settings import Model


class Recovery:
    """Opens a store, which may be current, stale, foreign or missing, and catches it up.

    The caller reads the frames from `missed`, passes them to `add`, and calls `finish`. Nothing
    is emitted, because the outputs already reflect those frames.

    Parameters
    ----------
    path, model, origin
        As for `Shard`.
    checkpoint
        The last one that was published, or None if the shard has never committed.
    oldest_frame
        The offset of the first frame that has not been trimmed.
    erasures
        Everybody who has been erased.
    """

    def __init__(
        self,
        path: Path,
        model: Model,
        origin: str,
        checkpoint: Checkpoint | None,
        oldest_frame: int,
        erasures: Erasures,
    ) -> None:
        if checkpoint is not None and checkpoint.offset < oldest_frame:
            raise StreamprocError(
                f"Frames that {path.name} never read were deleted from the topic `contacts`. Fill "
                "another --prefix with `streamproc rebuild`, and replay the history into that."
            )
        self._erasures = erasures
        self.shard = Shard(path, model, origin)
        self.discarded = _why_unusable(self.shard.committed, origin, checkpoint, oldest_frame)
        if self.discarded:
            self.shard.store.close()
            Store.destroy(path)
            self.shard = Shard(path, model, origin)
        self.shard.rewind_if_format_1()
        self.stored = self.shard.committed
        self.shard.offset = max(self.shard.offset, oldest_frame)
        is_behind = checkpoint is not None and checkpoint.commits != self.stored.commits
        self._target = checkpoint if is_behind else None

    @property
    def missed(self) -> tuple[int, int]:
        """The first offset that the store lacks, and the one after the last."""
        return self.shard.offset, self._target.offset if self._target else self.shard.offset

    def add(self, frames: Iterable[tuple[int, bytes]], most_waiting: int) -> None:
        """Take missed frames with their offsets, and store them once enough contacts wait."""
        for offset, frame in frames:
            self.shard.add(ContactBatch.decode(frame))
            self.shard.offset = offset + 1
        if self._target and self.shard.waiting >= most_waiting:
            self.shard.catch_up(self._target, self._erasures)

    def finish(self) -> Shard:
        """The shard, ready for its next refit or sweep."""
        if self._target:
            self.shard.offset = self._target.offset
            self.shard.catch_up(self._target, self._erasures)
        return self.shard


def _why_unusable(
    stored: Checkpoint, origin: str, published: Checkpoint | None, oldest_frame: int
) -> str | None:
    if stored.origin != origin:
        return "it belongs to another deployment"
    if stored.offset > (published.offset if published else 0):
        return "it is ahead of the checkpoint"
    if 0 < stored.offset < oldest_frame:
        return "the frames that it lacks have been trimmed"
    return None
