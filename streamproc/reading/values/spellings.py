"""What exports write around an id, or between several: names, guards, URIs and separators."""

import re
from functools import lru_cache

import polars as pl

from streamproc.reading.rows import LIST_SEPARATOR, by_distinct

PADDING = " \t\r\n\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, [*range(0x2000, 0x2010), *range(0x202A, 0x202F)])  # Spaces and direction marks.
)

_NOT_IN_ADDRESS = r'\s\p{Cc},;:<>()\[\]"@'
_ADDRESS = rf"[^{_NOT_IN_ADDRESS}'][^{_NOT_IN_ADDRESS}]*@[^{_NOT_IN_ADDRESS}'#]+"
_DISPLAY_NAME = r'("[^"]*"|[^\s,;<>]+)\s*<'
# A quick test for every cell that may be more than one bare id.
MAY_HOLD_MORE = rf"""[{LIST_SEPARATOR},;:<>()\[\]"'~|&/#]|\S\s.*@|@.*\s\S"""
_MAY_BE_WRAPPED = r"""(?i)sips?:|tel:|="|(?:^|\x00)[^@\x00]*[0-9][^@\x00]*(?:$|\x00)"""

_NUMBER = r"\+?\(?[0-9](?:[ ().-]{0,2}[0-9]){2,20}"  # Three digits or more
_FULL_NUMBER = r"\+?\(?[0-9](?:[ ().-]{0,2}[0-9]){6,20}"  # Seven or more
_WRAPPERS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r'="([^"]*)"',  # A spreadsheet's two ways to keep a leading zero or plus.
        rf"'({_NUMBER})'?",
        rf"[^()<>;~]*[^()<>;~ ] ?\(({_NUMBER})\)",
        rf"[^<>;~]*<({_NUMBER})>",
        r"(?:[^<>]*<)?tel:([^;<>,]+)(?:[;>][^,]*)?",
    )
]
_SIP_URI = re.compile(
    r"(?:[^<>]*<)?sips?:(?P<user>[^@;:<>]+)[^@<>]*@(?P<host>\[[0-9a-f:]+\]|[^:;?>,\s]+)(?:[:;?>][^,]*)?",
    re.IGNORECASE,
)
_IP_ADDRESS = re.compile(r"[0-9.]+|\[.*")
# Short numbers are a list only with a separator that no single number or usual id contains.
_LISTS = [
    (re.compile(r"[~;&]|, "), re.compile(_NUMBER)),
    (re.compile(r"[~;&,|/]"), re.compile(_FULL_NUMBER)),
]


def unwrap(cells: pl.Series) -> pl.Series:
    """Take numbers and SIP addresses out of their wrappings. Several become a list.

    >>> unwrap(pl.Series(["Ann (0770 123)", "<sip:bo@x.org:5060>;tag=1", "201;202"])).to_list()
    ['0770 123', 'bo@x.org', '201\\x00202']
    """
    wrapped = cells.str.contains(_MAY_BE_WRAPPED).arg_true()
    if not len(wrapped):
        return cells
    return cells.clone().scatter(wrapped, by_distinct(cells.gather(wrapped), _unwrap_cell))


def addresses_in(cell: pl.Expr) -> pl.Expr:
    """A list of the e-mail addresses in a cell, or of the cell itself if it has none."""
    addresses = cell.str.replace_all(_DISPLAY_NAME, "<").str.extract_all(_ADDRESS)
    has_addresses = (addresses.list.len() > 0) & ~cell.str.contains(r"[\p{Cc}&&\S]")
    return pl.when(has_addresses).then(addresses).otherwise(pl.concat_list(cell))


def _unwrap_cell(cell: str) -> str:
    members = cell.split(LIST_SEPARATOR)
    return LIST_SEPARATOR.join(one if len(one) > 4096 else _unwrap_member(one) for one in members)


@lru_cache(maxsize=2**14)
def _unwrap_member(text: str) -> str:
    if "," in text and all(_SIP_URI.fullmatch(part.strip()) for part in text.split(",")):
        return LIST_SEPARATOR.join(map(_unwrap_one, text.split(",")))
    text = _unwrap_one(text)
    listed = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    for separator, number in _LISTS:
        parts = [_unwrap_one(part.strip(' "')) for part in separator.split(listed) if part.strip()]
        if parts and all(map(number.fullmatch, parts)):
            return LIST_SEPARATOR.join(parts)
    return text


def _unwrap_one(text: str) -> str:
    while True:
        text = text.strip(PADDING)
        if uri := _SIP_URI.fullmatch(text):
            text = _sip_identity(uri["user"], uri["host"])
        elif match := next(filter(None, (one.fullmatch(text) for one in _WRAPPERS)), None):
            text = match[1]
        else:
            return text


def _sip_identity(user: str, host: str) -> str:
    """The host tells people apart only if it is a domain, and the user is no full phone number."""
    is_withheld = user.lower() in ("anonymous", "unknown", "restricted")
    if is_withheld or re.fullmatch(_FULL_NUMBER, user) or _IP_ADDRESS.fullmatch(host):
        return user
    return f"{user}@{host}"
