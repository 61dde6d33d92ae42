"""The latest values of the public topics, in memory. Every source writes to it the same way."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, time
from typing import Any, Literal

import numpy as np
import polars as pl
from msgspec import MsgspecError, json

from streamproc.basis import Basis
from streamproc.dashboard.columns import COLUMNS
from streamproc.dashboard.feed import Feed
from streamproc.dashboard.index import TieIndex
from streamproc.errors import StreamprocError
from streamproc.measures import TIE_TOPICS
from streamproc.sink import messages
from streamproc.units import DAY

State = Literal["catching_up", "live", "cut_off", "finished"]
Texts = Sequence[bytes | None]  # The keys of some messages, or their values.
Decode = Callable[[bytes], Any]

SLICE_MESSAGES = 500  # Stored between two turns of the event loop, in a few milliseconds.
KEPT_ALERTS = 50
_KEY = json.Decoder(tuple[str, str]).decode
_DECODERS: dict[str, Decode] = {
    "basis": lambda text: Basis.from_json(json.decode(text)),
    "reports": json.Decoder(dict[str, Any]).decode,
    **{t: json.Decoder(messages.tie_message(t, COLUMNS)).decode for t in TIE_TOPICS},
    "pulse": json.Decoder(messages.Pulse).decode,
    "alerts": json.Decoder(messages.Alert).decode,
}
TOPICS = tuple(_DECODERS)


class TopicMirror:
    """All that the dashboard knows.

    It is used from the event loop only, so a query never sees half a message.

    Parameters
    ----------
    source
        A name for where the messages come from, which the page shows.
    """

    def __init__(self, source: str) -> None:
        self.source = source
        self.state: State = "catching_up"
        self.note = "Starting."
        self.has_workers = True  # Whether to expect a pulse every few seconds.
        # No topic carries these two, so only some sources give them.
        self.history: pl.LazyFrame | None = None  # The ties at several dates.
        self.more_about_people: pl.DataFrame | None = None  # Columns that the ties do not give.
        self.clear()

    def clear(self) -> None:
        """Forget every message, before the topics are read again from the beginning."""
        self.ties = TieIndex()
        self.feed = Feed()
        self.bases: dict[str, Basis] = {}  # By version.
        self.basis: Basis | None = None
        self.report: dict[str, Any] | None = None
        self.alerts: deque[messages.Alert] = deque(maxlen=KEPT_ALERTS)
        self.unreadable = 0
        self._was_complete = False

    def set_state(self, state: State, note: str = "") -> None:
        """Say how far the source has got. The page shows the note under its badge."""
        self.state = state
        self.note = note
        self._was_complete |= state in ("live", "finished")

    @property
    def is_unknown(self) -> bool:
        """Whether the source was cut off before it could tell anything about the network."""
        return self.state == "cut_off" and not self._was_complete and not len(self.ties)

    def qualify(self, claim: str) -> str:
        """A claim that something does not exist, with a warning unless every message was read."""
        if self.state in ("live", "finished"):
            return claim
        return f"{claim} But not every message has been read, so that may be wrong."

    def check_unchanged(self, index: TieIndex) -> None:
        """End a long download if the ties that it began with have been forgotten."""
        if index is not self.ties:
            raise ConnectionAbortedError("the topics are being read again")

    def setting(self, name: str) -> Any:
        """A setting under which the ties were made, from a pulse or else the report, or None."""
        return getattr(self.feed.newest, name, None) or self._reported("settings", name)

    def _reported(self, section: str, name: str) -> Any:
        found = (self.report or {}).get(section)
        return found.get(name) if isinstance(found, dict) else None

    @property
    def date(self) -> int:
        """The Unix second that the ties speak of, as `ties.window.result_date` defines it."""
        if self.state == "finished" and (reported := self._reported("network", "date")):
            return int(datetime.fromisoformat(reported).timestamp())
        if clock := self.feed.clock:
            return int(datetime.combine(clock, time(), UTC).timestamp()) + DAY
        last_second = np.fmax.reduce(self.ties["last"], initial=0) // 1000
        return (int(last_second) // DAY + 1) * DAY

    def layer_names(self) -> list[str]:
        """The current basis's layers, then any of an earlier basis that ties are still in."""
        current = list(self.basis.names) if self.basis else []
        others = [name for name in self.ties.layers if name not in current]
        return current + sorted(name for name in others if self.ties.share(name).any())

    async def receive(self, topic: str, keys: Texts, values: Texts) -> None:
        """Store a topic's messages, in order, and let waiting requests in between slices."""
        if topic in TOPICS:
            for at in range(0, len(keys), SLICE_MESSAGES):
                self._store(topic, keys[at : at + SLICE_MESSAGES], values[at : at + SLICE_MESSAGES])
                await asyncio.sleep(0)

    def _store(self, topic: str, keys: Texts, values: Texts) -> None:
        decode = _DECODERS[topic]
        if topic == "pulse":
            for pulse in self._decoded(decode, values):
                self.feed.add(pulse, just_sent=self.state == "live")
        elif topic == "alerts":
            self.alerts.extend(self._decoded(decode, values))
        elif topic == "basis":
            for key, value in zip(keys, values, strict=True):
                for basis in self._decoded(decode, [value]):
                    self.bases[basis.version] = basis
                    if key == b"current":
                        self.basis = basis
            self.ties.drop_empty_layers()
        elif topic == "reports":
            current = [value for key, value in zip(keys, values, strict=True) if key == b"current"]
            for report in self._decoded(decode, current):
                self.report = report
        else:
            self._store_ties(topic, dict(zip(keys, values, strict=True)))

    def _store_ties(self, topic: str, newest: dict[bytes | None, bytes | None]) -> None:
        if ties := self._decoded(_DECODERS[topic], list(newest.values())):
            self.ties.put(topic, list({(tie.a, tie.b): tie for tie in ties}.values()))
        if pairs := self._decoded(_KEY, [key for key, value in newest.items() if value is None]):
            self.ties.delete(topic, pairs)

    def _decoded(self, decode: Decode, texts: Texts) -> list[Any]:
        """Decode those that are not null. One that breaks the contract is counted and skipped."""
        decoded = []
        for text in texts:
            try:
                if text is not None:
                    decoded.append(decode(text))
            except (MsgspecError, StreamprocError, UnicodeDecodeError):
                self.unreadable += 1
        return decoded
