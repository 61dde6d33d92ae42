"""The one spelling of each id, and the ids that are not people."""

import hashlib
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

import polars as pl

from streamproc.errors import StreamprocError
from streamproc.reading.files.text import read_small_file
from streamproc.reading.rows import MAX_ID_BYTES, Outcomes, RowOutcome, all_used, mark
from streamproc.reading.values.times import ROUNDED_NUMBER
from streamproc.settings import Input

ADDRESS = r'[^\s\p{Cc},;<>()"@]+@[^\s\p{Cc},;<>()"@]+'

_WITHHELD = ("anonymous", "unknown", "restricted", "withheld", "private", "-1", "-2")
_EMPTY = ("NULL", "null", "NaN", "NA", "N/A", "n/a", "#N/A", r"\\N")  # As programs write it.
_MIN_KEY_BYTES = 16
_REMEMBERED_IDS = 2**18
_PADDING = " \t\r\n\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, [*range(0x2000, 0x2010), *range(0x202A, 0x202F)])  # Spaces and direction marks.
)
_FAULTS = {
    RowOutcome.WITHHELD: rf"^(?:(?i-u:{'|'.join(_WITHHELD)})|{'|'.join(_EMPTY)})?$",
    RowOutcome.BAD_ID: r"\p{Cc}",
    RowOutcome.ENCODING: "\ufffd",
    RowOutcome.ROUNDED: ROUNDED_NUMBER,
}
_ID = pl.col("id")
_SUSPECT = _ID.str.contains("|".join(_FAULTS.values())) | (_ID.str.len_bytes() > MAX_ID_BYTES)
# Anything but a bare word, a number, or one e-mail address in lower case.
_NOT_BARE = r"[^0-9A-Za-z+_:.@-]|[A-Z:].*@|@.*[A-Z:+_@]|^@|@$"
_PLAIN = (
    ~_ID.str.contains(f"{_NOT_BARE}|{_FAULTS[RowOutcome.WITHHELD]}|{ROUNDED_NUMBER}")
    & (_ID.str.len_bytes() <= MAX_ID_BYTES)
).all(ignore_nulls=False)


class IdRules:
    """Spells ids, checks them against --exclude and gives them their pseudonyms."""

    def __init__(self, options: Input) -> None:
        self._phone = _e164(options.phone_region) if options.phone_region else None
        self._pseudonym = _keyed_hash(options.pseudonym_key) if options.pseudonym_key else None
        self._excluded = None
        if options.exclude:
            self._excluded = self.spell_list(_id_lines(options.exclude, options))

    def are_plain(self, cells: pl.Series) -> bool:
        """Whether each cell is one id that needs no cleaning, as in most logs."""
        return not self._phone and bool(cells.to_frame("id").select(_PLAIN).item())

    def spell(self, cells: pl.Series) -> pl.Series:
        """Trim ids, put e-mail addresses in lower case, and phone numbers in E.164."""
        ids = cells.fill_null("").str.strip_chars(_PADDING)
        addresses = ids.str.contains("@", literal=True)
        if addresses.any():
            ids = ids.str.to_lowercase().zip_with(addresses, ids)
        if (ids.str.len_bytes() != ids.str.len_chars()).any():
            ids = ids.str.normalize("NFC")  # macOS writes an accent apart from its letter.
        return _map_distinct(ids, self._phone) if self._phone else ids

    def spell_list(self, ids: Iterable[str]) -> pl.Series:
        cells = pl.Series([str(one) for one in ids], dtype=pl.String)
        return self.spell(cells.str.extract(rf"<({ADDRESS})>").fill_null(cells))

    def faults_of(self, ids: pl.Series) -> Outcomes:
        """What is wrong with each spelt id, if anything."""
        outcomes = all_used(len(ids))
        suspects = ids.to_frame("id").select(_SUSPECT).to_series().arg_true()
        if len(suspects):
            faults, few = all_used(len(suspects)), ids.gather(suspects)
            mark(faults, few.str.len_bytes() > MAX_ID_BYTES, RowOutcome.ID_TOO_LONG)
            for outcome, pattern in _FAULTS.items():
                mark(faults, few.str.contains(pattern), outcome)
            outcomes[suspects.to_numpy()] = faults
        return outcomes

    def exclude(self, ids: pl.Series, outcomes: Outcomes) -> None:
        if self._excluded is not None:
            mark(outcomes, ids.is_in(self._excluded.implode()), RowOutcome.FILTERED)

    def pseudonymise(self, ids: pl.Series) -> pl.Series:
        return _map_distinct(ids, self._pseudonym) if self._pseudonym else ids


def canonical_ids(ids: Iterable[str], options: Input) -> list[str]:
    """Ids as the results spell them.

    >>> canonical_ids([" Ann@Example.org", "07700 900001"], Input(phone_region="GB"))
    ['ann@example.org', '+447700900001']
    """
    rules = IdRules(options)
    return rules.pseudonymise(rules.spell_list(ids)).to_list()


def read_ids(path: Path | str | tuple[str, ...], options: Input) -> list[str]:
    """The ids in a file that has one on each line, or these very ids, as the results spell them."""
    return canonical_ids(_id_lines(path, options), options)


def _id_lines(path: Path | str | tuple[str, ...], options: Input) -> list[str]:
    if isinstance(path, tuple):
        return list(path)
    lines = (line.strip() for line in read_small_file(Path(path), options).split("\n"))
    return [line.strip('"') for line in lines if line and not line.startswith("#")]


def _map_distinct(ids: pl.Series, change: Callable[[str], str]) -> pl.Series:
    distinct = ids.unique()
    changed = pl.Series([change(one) for one in distinct.to_list()], dtype=pl.String)
    return changed.gather(ids.cast(pl.Enum(distinct)).to_physical())


def _e164(region: str) -> Callable[[str], str]:
    import phonenumbers

    region = region.upper()
    if region not in phonenumbers.SUPPORTED_REGIONS:
        raise StreamprocError(
            f"--phone-region {region!r} is not a country. Use a two-letter code such as GB or US."
        )

    @lru_cache(_REMEMBERED_IDS)
    def convert(text: str) -> str:
        try:
            number = phonenumbers.parse(text, region)
        except phonenumbers.NumberParseException:
            return text
        whole = phonenumbers.ValidationResult.IS_POSSIBLE
        if phonenumbers.is_possible_number_with_reason(number) != whole:
            return text  # An extension or a short code.
        return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)

    dialled = re.compile(r"(tel:)?[-+()./\d\s]{5,40}")
    return lambda text: convert(text) if dialled.fullmatch(text) else text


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
