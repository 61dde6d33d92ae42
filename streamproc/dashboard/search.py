"""Finds ids from what a person types, which is seldom spelt as the id is."""

import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from functools import cache

import polars as pl

from streamproc.errors import StreamprocError
from streamproc.reading import canonical_ids
from streamproc.settings import Input

_SEPARATOR = r"[-\s()./]"
_LEAST_DIGITS = 5  # Of a text that is taken for part of a phone number.


def spellings(text: str, phone_region: str | None) -> list[str]:
    """The text as it was typed, and as it would have been cleaned if it were an id in a log.

    >>> spellings("Ann Lee <Ann.Lee@example.org>", None)[1]
    'ann.lee@example.org'
    """
    cleaned = []
    with suppress(StreamprocError):  # A pulse named a region that this release does not know.
        cleaned = canonical_ids([text], Input(phone_region=phone_region))
    return list(dict.fromkeys([text, *filter(None, cleaned)]))


def pattern_for(texts: list[str]) -> str:
    """A regular expression for ids that contain one of these texts.

    It ignores case and accents, and in a phone number the spacing and a leading zero.

    >>> ids = pl.Series(["José", "+44 7700 900002"])
    >>> [ids.str.contains(pattern_for([text])).to_list() for text in ("jose", "07700-900002")]
    [[True, False], [False, True]]
    """
    return "(?i)" + "|".join(map(_pattern, texts)) if any(texts) else ""


def _pattern(text: str) -> str:
    digits = re.sub(_SEPARATOR, "", text).lstrip("+0")
    if digits.isascii() and digits.isdigit() and len(digits) >= _LEAST_DIGITS:
        return f"{_SEPARATOR}*".join(digits)
    letters = _same_letters()
    return "".join(letters.get(character) or pl.escape_regex(character) for character in text)


@cache
def _same_letters() -> dict[str, str]:
    """For each letter that can take accents, a character class of it with and without them."""
    families: defaultdict[str, str] = defaultdict(str)
    for character in map(chr, range(0x2000)):
        if character.isalpha():  # Unicode's names are like LATIN SMALL LETTER O WITH STROKE.
            families[unicodedata.name(character, character).partition(" WITH ")[0]] += character
    return {
        character: f"[{family}]"
        for family in families.values()
        if len(family) > 1
        for character in family
    }
