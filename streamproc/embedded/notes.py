"""What a `Processor`'s state remembers besides its ties: its basis, and how it was fed."""

import warnings

import msgspec

from streamproc.basis import BUILT_IN, Basis
from streamproc.engine.fingerprint import PSEUDONYM, check_key, key_fingerprint
from streamproc.engine.shard import Shard
from streamproc.errors import StreamprocError
from streamproc.settings import Input
from streamproc.ties.gather import pairs


class _InputNote(msgspec.Struct):
    pseudonyms: str | None
    window_end: int | None


def check_input(shard: Shard, options: Input, window_end: int | None) -> None:
    """Refuse another pseudonym key or end of the window than the stored ties were made with."""
    given = _InputNote(key_fingerprint(options), window_end)
    whose = f"The state in {shard.store.path.parent}"
    note = shard.store.note("input")
    if shard.committed.ties and note is not None:
        stored = msgspec.json.decode(note, type=_InputNote)
        check_key(given.pseudonyms, stored.pseudonyms, whose, "state folder")
        if stored.window_end != given.window_end:
            raise StreamprocError(
                f"{whose} was made with another --until, which sets where its window lies. "
                "Use the same, or another state folder."
            )
        return
    if shard.committed.ties and given.pseudonyms:  # It has no note, but its ids may tell.
        people = pairs(shard.store.scan("", 100).keys)["a"].to_list()
        if not all(map(PSEUDONYM.fullmatch, people)):
            check_key(given.pseudonyms, None, whose, "state folder")
    shard.store.put_note("input", msgspec.json.encode(given))


def stored_basis(shard: Shard) -> Basis:
    """The basis that the state was last used with."""
    if (note := shard.store.note("basis")) is not None:
        return Basis.from_json(msgspec.json.decode(note))
    version = shard.committed.settled.basis
    if shard.committed.ties and not version.startswith("built-in"):
        warnings.warn(
            f"The state in {shard.store.path.parent} does not hold its basis {version}, so the "
            "built-in one is used. Pass basis= once, and it is kept.",
            stacklevel=3,
        )
    return BUILT_IN


def store_basis(shard: Shard, basis: Basis) -> None:
    shard.store.put_note("basis", msgspec.json.encode(basis.to_json()))
