"""When contacts may leave the topic ``contacts``, and when those of erased people must."""

from typing import Self

import msgspec

from streamproc.engine.checkpoint import Checkpoint
from streamproc.engine.messages import Messages
from streamproc.service.control import Control, note
from streamproc.service.deployment import Deployment
from streamproc.service.kafka import wire
from streamproc.units import DAY

MARGIN = 7 * DAY  # In the feed's time. Contacts this near to the window are never trimmed.
_SEGMENT_LIFE = 2 * DAY  # By then, Kafka has closed a segment that was being written.
_DEADLINE_SHARE = 0.9  # A rewrite begins early enough to end within --erase-within.


class Rewrite(msgspec.Struct):
    """A pass over all frames before ``end``, which copies them without the erased people."""

    end: int
    erasures: int  # How many of the list of erasures it covers.
    from_disk: int  # How many of those it also takes off the broker's disk.


class Retention(msgspec.Struct):
    """One shard's trimming, as a note on ``control``. Its next owner carries on from there."""

    # Recent starts of the window, each with the time at which the shard was first seen there.
    starts: list[tuple[int, float]] = []
    trimmed_before: int = 0  # Contacts before this second may be gone.
    cut: int = 0  # If not 0, frames before this offset have been copied and can be deleted...
    copies_end: int = 0  # ...once a checkpoint has reached this one.
    rewrite: Rewrite | None = None
    erased: int = 0  # This many of the list of erasures can no longer be read from the topic.
    erased_from_disk: int = 0

    @classmethod
    def of(cls, control: Control, shard: int) -> Self | None:
        value = control.notes.get(f"retention/{shard}")
        return None if value is None else msgspec.convert(value, cls)

    @classmethod
    def assumed(cls, oldest_frame: int, checkpoint: Checkpoint) -> Self:
        """For a shard with no note. Whatever it has trimmed lay behind its window."""
        return cls(trimmed_before=max(0, checkpoint.settled.start - MARGIN) if oldest_frame else 0)

    def as_note(self, shard: int) -> Messages:
        return note(f"retention/{shard}", self)

    def see_window(self, start: int, now: float, trim_after: float) -> bool:
        """Remember that the window has moved, and tell whether that changed anything."""
        last_start, last_time = self.starts[-1] if self.starts else (0, 0.0)
        if start <= last_start or now - last_time < trim_after / 32:
            return False
        old = [entry for entry in self.starts if entry[1] <= now - trim_after]
        self.starts = [*self.starts[max(len(old) - 1, 0) :], (start, now)]
        return True

    def horizon(self, start: int, now: float, trim_after: float) -> int:
        """Contacts before this second have been out of the window for long enough to be trimmed.

        >>> retention = Retention(starts=[(100 * DAY, 0.0), (900 * DAY, 50.0)])
        >>> [retention.horizon(900 * DAY, now, trim_after=60) // DAY for now in (59, 60, 110)]
        [0, 100, 893]
        """
        old_enough = max((s for s, seen in self.starts if seen <= now - trim_after), default=0)
        return max(0, min(old_enough, start - MARGIN))

    def rewrite_is_due(self, control: Control, now: float, erase_within: float) -> bool:
        """Whether an erasure has waited for as long as it may.

        Kafka deletes whole segments. A rewrite soon after an erasure hides the contacts from every
        client, but leaves the newest of them in a file. So another follows at the usual time.
        """

        def has_waited(index: int, seconds: float) -> bool:
            return index < len(control.erased_at) and now - control.erased_at[index] >= seconds

        longest_wait = _DEADLINE_SHARE * erase_within
        return (
            self.erased < urgent_erasures(control)
            or has_waited(self.erased, longest_wait)
            or has_waited(self.erased_from_disk, max(longest_wait, _SEGMENT_LIFE))
        )

    def begin_rewrite(self, control: Control, erasures: int, end: int, now: float) -> None:
        from_disk = sum(now - time >= _SEGMENT_LIFE for time in control.erased_at[:erasures])
        self.rewrite = Rewrite(end, erasures, from_disk)


def urgent_erasures(control: Control) -> int:
    """How many of the list of erasures `forget --now` wants out of ``contacts`` at once."""
    return int(control.notes.get("erase_now", {"erasures": 0})["erasures"])


async def trimmed_before(deployment: Deployment, checkpoints: dict[int, Checkpoint]) -> int:
    """The second from which ``contacts`` still holds every contact."""
    spans = await wire.spans(deployment.cluster, deployment.partitions("contacts"))
    return max(
        (
            Retention.of(deployment.control, shard)
            or Retention.assumed(first, checkpoints.get(shard, Checkpoint()))
        ).trimmed_before
        for shard, (first, _) in enumerate(spans[p] for p in deployment.partitions("contacts"))
    )
