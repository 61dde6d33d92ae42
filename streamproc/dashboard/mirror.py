"""All that the dashboard knows, and the one way in which messages reach it."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Literal

from msgspec import MsgspecError, json

from streamproc.basis import Basis
from streamproc.dashboard import messages
from streamproc.dashboard.feed import Feed
from streamproc.dashboard.index import TieIndex
from streamproc.errors import StreamprocError

State = Literal["catching_up", "live", "cut_off", "finished"]
Column = Sequence[bytes | None]
Decode = Callable[[bytes], Any]

SLICE = 500  # Messages stored between turns of the event loop: a few milliseconds' work.
KEPT_ALERTS = 50
_KEY = json.Decoder(tuple[str, str]).decode
_DECODERS: dict[str, Decode] = {
    "basis": lambda text: Basis.from_json(json.decode(text)),
    "reports": json.Decoder(dict[str, Any]).decode,
    "layers": json.Decoder(messages.Layers).decode,
    "regularity": json.Decoder(messages.Regularity).decode,
    "multiplexity": json.Decoder(messages.Multiplexity).decode,
    "pulse": json.Decoder(messages.Pulse).decode,
    "alerts": json.Decoder(messages.Alert).decode,
}
TOPICS = tuple(_DECODERS)


class TopicMirror:
    """Used from the event loop only, so a query never sees half a message."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.state: State = "catching_up"
        self.note = "Starting."
        self.has_workers = True  # Whether to expect a pulse every few seconds.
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

    def setting(self, name: str) -> Any:
        """A setting under which the ties were made, from a pulse or else the report, or None."""
        reported = (self.report or {}).get("settings", {})
        return getattr(self.feed.newest, name, None) or reported.get(name)

    async def receive(self, topic: str, keys: Column, values: Column) -> None:
        """Store a topic's messages, in order, and let waiting requests in between slices."""
        if topic in TOPICS:
            for at in range(0, len(keys), SLICE):
                self._store(topic, keys[at : at + SLICE], values[at : at + SLICE])
                await asyncio.sleep(0)

    def _store(self, topic: str, keys: Column, values: Column) -> None:
        decode = _DECODERS[topic]
        if topic == "pulse":
            for pulse in self._read(decode, values):
                self.feed.add(pulse, just_sent=self.state == "live")
        elif topic == "alerts":
            self.alerts.extend(self._read(decode, values))
        elif topic == "basis":
            for key, value in zip(keys, values, strict=True):
                for basis in self._read(decode, [value]):
                    self.bases[basis.version] = basis
                    if key == b"current":
                        self.basis = basis
            self.ties.drop_empty_layers()
        elif topic == "reports":
            current = [value for key, value in zip(keys, values, strict=True) if key == b"current"]
            for report in self._read(decode, current):
                self.report = report
        else:
            self._store_ties(topic, dict(zip(keys, values, strict=True)))

    def _store_ties(self, topic: str, newest: dict[bytes | None, bytes | None]) -> None:
        if ties := self._read(_DECODERS[topic], list(newest.values())):
            self.ties.put(topic, list({(tie.a, tie.b): tie for tie in ties}.values()))
        if pairs := self._read(_KEY, [key for key, value in newest.items() if value is None]):
            self.ties.delete(topic, pairs)

    def _read(self, decode: Decode, texts: Column) -> list[Any]:
        """Decode those that are not null. One that breaks the contract is counted and skipped."""
        decoded = []
        for text in texts:
            try:
                if text is not None:
                    decoded.append(decode(text))
            except (MsgspecError, StreamprocError, UnicodeDecodeError):
                self.unreadable += 1
        return decoded
