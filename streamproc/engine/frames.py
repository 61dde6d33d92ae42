"""Frames: the batches of contacts that intake sends to a shard. See ``state/README.md``."""

from itertools import pairwise
from typing import NamedTuple, Self

import msgspec
import numpy as np
import polars as pl

from streamproc.errors import StreamprocError
from streamproc.ties.gather import narrow_attributes

# A frame's first byte is the oldest format whose readers can use it. Format 2 only adds an item to
# the end of the body, which a reader of format 1 passes over.
FORMAT = 2
_OLDEST_READER = 1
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
    attributes: bytes = b""


class ContactBatch(NamedTuple):
    """The content of a frame.

    Parameters
    ----------
    contacts
        `keyed` contacts, all of one shard.
    newest
        Seconds, of any shard's contacts, that may move the clock.
    sent
        When the oldest of its events was sent, as Unix time.
    """

    contacts: pl.DataFrame
    newest: tuple[int, ...]
    sent: float

    def encode(self) -> bytes:
        """The frame."""
        seconds = self.contacts["second"].to_numpy().astype("<u4").tobytes()
        body = _Body(self.contacts["key"].to_list(), seconds, self.newest, self.sent)
        if (attributes := narrow_attributes(self.contacts)) is not None:
            body.attributes = attributes.astype(f"<u{attributes.itemsize}").tobytes()
        return bytes([_OLDEST_READER]) + msgspec.msgpack.encode(body)

    @classmethod
    def decode(cls, data: bytes) -> Self:
        """The content of a frame of either format. Its contacts always have ``attributes``."""
        if data[0] > FORMAT:
            raise NewerFormat("A frame of contacts", data[0], FORMAT)
        body = msgspec.msgpack.decode(memoryview(data)[1:], type=_Body)
        seconds = np.frombuffer(body.seconds, "<u4").astype(np.int64)
        attributes = np.zeros_like(seconds)
        if body.attributes:
            attributes[:] = np.frombuffer(
                body.attributes, f"<u{len(body.attributes) // len(seconds)}"
            )
        keys = pl.Series("key", body.keys, pl.String)
        contacts = pl.DataFrame(
            [keys, pl.Series("second", seconds), pl.Series("attributes", attributes)]
        )
        return cls(contacts, body.newest, body.sent)

    def split(self, most_bytes: int = MOST_BYTES) -> list["ContactBatch"]:
        """The same contacts in batches whose frames have about ``most_bytes`` at most."""
        attributes = narrow_attributes(self.contacts)
        # Besides its key, a contact has up to 3 bytes for the key's length, and 4 for its second.
        overhead = 7 + (0 if attributes is None else attributes.itemsize)
        keys = self.contacts["key"]
        if keys.estimated_size() + len(keys) * overhead < most_bytes:
            return [self]
        sizes = keys.str.len_bytes().to_numpy().astype(np.int64) + overhead
        frame_numbers = sizes.cumsum() // most_bytes
        cuts = [0, *(np.flatnonzero(np.diff(frame_numbers)) + 1).tolist(), len(sizes)]
        return [self._replace(contacts=self.contacts[start:end]) for start, end in pairwise(cuts)]
