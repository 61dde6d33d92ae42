"""Tells one pseudonym key from another, so that ties made with two keys never mix."""

import re

from streamproc.errors import StreamprocError
from streamproc.reading import canonical_ids
from streamproc.settings import Input

PSEUDONYM = re.compile(r"[0-9a-f]{32}")


def key_fingerprint(options: Input) -> str | None:
    """A few characters that identify the key and do not give it away, or None without a key."""
    if options.pseudonym_key is None:
        return None
    return canonical_ids(["streamproc"], Input(pseudonym_key=options.pseudonym_key))[0][:8]


def check_key(given: str | None, stored: str | None, whose: str, place: str) -> None:
    """Refuse a fingerprint that differs from the stored one.

    ``whose`` names the owner of the stored one, and ``place`` what to change to start afresh.
    """
    if given != stored:
        has = "no" if stored is None else "another" if given else "a"
        raise StreamprocError(
            f"{whose} has {has} --pseudonym-key. Use what it was made with, or another {place}: "
            "ids would not match."
        )
