"""The one spelling of each id, and the ids that are not people."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

import polars as pl

from streamproc.errors import StreamprocError
from streamproc.reading.files.text import read_small_file
from streamproc.reading.rows import (
    EMPTY_CELL,
    MAX_ID_BYTES,
    Outcomes,
    RowOutcome,
    all_used,
    by_distinct,
    mark,
)
from streamproc.reading.values.spellings import PADDING, addresses_in, unwrap
from streamproc.reading.values.times import ROUNDED_NUMBER
from streamproc.settings import Input

_WITHHELD = "anonymous|unknown|restricted|withheld|private|-1|-2|0000000000"
_MIN_KEY_BYTES = 16
_FAULTS = {
    RowOutcome.WITHHELD: rf"^(?:(?i-u:{_WITHHELD})|{EMPTY_CELL})?$",
    RowOutcome.BAD_ID: r"\p{Cc}",
    RowOutcome.ENCODING: "\ufffd",
    RowOutcome.ROUNDED: ROUNDED_NUMBER,
}
_ID = pl.col("id")
_SUSPECT = _ID.str.contains("|".join(_FAULTS.values())) | (_ID.str.len_bytes() > MAX_ID_BYTES)
# Anything but a bare word, a number, or one e-mail address in lower case.
_NOT_BARE = r"[^0-9A-Za-z+_:.@-]|[A-Z:].*@|@.*[A-Z:+_@]|^@|@$|^(?i-u:tel):"
_PLAIN = (
    ~_ID.str.contains(f"{_NOT_BARE}|{_FAULTS[RowOutcome.WITHHELD]}|{ROUNDED_NUMBER}")
    & (_ID.str.len_bytes() <= MAX_ID_BYTES)
).all(ignore_nulls=False)


class IdRules:
    """Spells ids, checks them against --exclude and gives them their pseudonyms."""

    def __init__(self, options: Input) -> None:
        self._phone = None
        if options.phone_region:
            from streamproc.reading.values.phones import e164_writer  # Slow to import.

            self._phone = e164_writer(options.phone_region)
        self._pseudonym = _keyed_hash(options.pseudonym_key) if options.pseudonym_key else None
        self._excluded = None
        if options.exclude:
            self._excluded = self.spell_list(_id_lines(options.exclude, options))

    def are_plain(self, cells: pl.Series) -> bool:
        """Whether each cell is one id that needs no cleaning, as in most logs."""
        return not self._phone and bool(cells.to_frame("id").select(_PLAIN).item())

    def spell(self, cells: pl.Series) -> pl.Series:
        """Tidy ids, and write phone numbers in E.164."""
        return by_distinct(_tidy(cells), self._phone) if self._phone else _tidy(cells)

    def spell_list(self, ids: Iterable[str]) -> pl.Series:
        """Spell the ids of a list such as --exclude, in which each item is one person."""
        cells = unwrap(pl.Series([str(one) for one in ids], dtype=pl.String))
        return self.spell(pl.select(addresses_in(pl.lit(cells)).list.first()).to_series())

    def faults_of(self, ids: pl.Series) -> Outcomes:
        """What is wrong with each spelt id, if anything."""
        outcomes = all_used(len(ids))
        suspects = ids.to_frame("id").select(_SUSPECT).to_series().arg_true()
        if len(suspects):
            faults = all_used(len(suspects))
            few = ids.gather(suspects)
            mark(faults, few.str.len_bytes() > MAX_ID_BYTES, RowOutcome.ID_TOO_LONG)
            for outcome, pattern in _FAULTS.items():
                mark(faults, few.str.contains(pattern), outcome)
            outcomes[suspects.to_numpy()] = faults
        return outcomes

    def exclude(self, ids: pl.Series, outcomes: Outcomes) -> None:
        if self._excluded is not None:
            mark(outcomes, ids.is_in(self._excluded.implode()), RowOutcome.FILTERED)

    def pseudonymise(self, ids: pl.Series) -> pl.Series:
        return by_distinct(ids, self._pseudonym) if self._pseudonym else ids


def _tidy(cells: pl.Series) -> pl.Series:
    """Trim ids, put e-mail addresses in lower case, and compose accents."""
    ids = cells.fill_null("").str.strip_chars(PADDING)
    addresses = ids.str.contains("@", literal=True)
    if addresses.any():
        ids = ids.str.to_lowercase().zip_with(addresses, ids)
    if (ids.str.len_bytes() != ids.str.len_chars()).any():
        ids = ids.str.normalize("NFC")  # macOS writes an accent apart from its letter.
    return ids


def canonical_ids(ids: Iterable[str], options: Input, *, as_typed: bool = False) -> list[str]:
    """Ids as the results spell them.

    Parameters
    ----------
    ids
        One person each, as a log would write them.
    options
        The input settings, of which `phone_region` and `pseudonym_key` apply.
    as_typed
        Keep names, URIs and the form of phone numbers, to find ids that were stored with them.

    Examples
    --------
    >>> canonical_ids([" Ann@Example.org", "07700 900001"], Input(phone_region="GB"))
    ['ann@example.org', '+447700900001']
    """
    rules = IdRules(options)
    spelt = (
        _tidy(pl.Series(list(map(str, ids)), dtype=pl.String))
        if as_typed
        else rules.spell_list(ids)
    )
    return rules.pseudonymise(spelt).to_list()


def read_ids(path: Path | str | tuple[str, ...], options: Input) -> list[str]:
    """A list of people, as the results spell them.

    Parameters
    ----------
    path
        A file with one id on each line, or the ids themselves.
    options
        The input settings, of which `encoding`, `phone_region` and `pseudonym_key` apply.
    """
    return canonical_ids(_id_lines(path, options), options)


def _id_lines(path: Path | str | tuple[str, ...], options: Input) -> list[str]:
    if isinstance(path, tuple):
        return list(path)
    lines = (line.strip() for line in read_small_file(Path(path), options).split("\n"))
    return [line.strip('"') for line in lines if line and not line.startswith("#")]


def _keyed_hash(path: Path) -> Callable[[str], str]:
    """Stored ties are keyed by these hashes, so the recipe must never change."""
    try:
        with Path(path).open("rb") as file:
            secret = file.read(2**16).strip()
    except OSError as error:
        raise StreamprocError(
            f"Cannot read --pseudonym-key {path}: {error.strerror}. Check the path."
        ) from None
    if len(secret) < _MIN_KEY_BYTES:
        raise StreamprocError(
            f"--pseudonym-key {path} holds fewer than {_MIN_KEY_BYTES} bytes, so it could be "
            "guessed. Make one with: openssl rand -hex 32"
        )
    keyed = hashlib.blake2b(key=hashlib.blake2b(secret).digest(), digest_size=16)

    def pseudonym(text: str) -> str:
        digest = keyed.copy()
        digest.update(text.encode())
        return digest.hexdigest()

    return pseudonym
