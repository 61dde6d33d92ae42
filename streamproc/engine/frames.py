"""Frames: the batches of contacts that intake sends to a shard. See ``state/README.md``."""

from itertools import pairwise
from typing import NamedTuple, Self

import msgspec
import numpy as np
import polars as pl

from streamproc.errors import StreamprocError

FORMAT = 1
MOST_BYTES = 800_000  # Under Kafka's default limit of 1 MiB, even if it cannot be compressed.


class NewerFormat(StreamprocError):
    """Data that a later release wrote. Nothing may be committed after meeting it."""

    def __init__(self, what: str, found: int, known: int) -> None:
        super().__init__(
            f"{what} has format {found}, and this streamproc reads up to {known}. "
            "Upgrade streamproc; nothing has been changed."
        )


class _Body(msgspec.Struct, array_like=True):
    keys: list[str]
    seconds: bytes
    newest: tuple[int, ...]
    sent: float


class ContactBatch(NamedTuple):
    contacts: pl.DataFrame  # key and second
    newest: tuple[int, ...]  # Seconds, of any shard's contacts, that may move the clock.
    sent: float  # When the oldest of its events was sent, as Unix time.

    def encode(self) -> bytes:
        seconds = self.contacts["second"].to_numpy().astype("<u4").tobytes()
        body = _Body(self.contacts["key"].to_list(), seconds, self.newest, self.sent)
        return bytes([FORMAT]) + msgspec.msgpack.encode(body)

    @classmethod
    def decode(cls, data: bytes) -> Self:
        if data[0] > FORMAT:
            raise NewerFormat("A frame of contacts", data[0], FORMAT)
        body = msgspec.msgpack.decode(memoryview(data)[1:], type=_Body)
        seconds = np.frombuffer(body.seconds, "<u4").astype(np.int64)
        contacts = pl.DataFrame({"key": pl.Series(body.keys, dtype=pl.String), "second": seconds})
        return cls(contacts, body.newest, body.sent)

    def split(self, most_bytes: int = MOST_BYTES) -> list["ContactBatch"]:
        """The same contacts in frames that each fit in one message."""
        ends = (self.contacts["key"].str.len_bytes().to_numpy().astype(np.int64) + 7).cumsum()
        cuts = [0, *(np.flatnonzero(np.diff(ends // most_bytes)) + 1).tolist(), len(ends)]
        return [self._replace(contacts=self.contacts[a:b]) for a, b in pairwise(cuts)]
