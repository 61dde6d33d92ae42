"""Rows from JSON objects and dicts, in which each record names its own fields."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter, itemgetter
from typing import Any

import msgspec
import numpy as np

from streamproc.arrays import Ints
from streamproc.reading.fields import CORE, candidates, two_candidates, wanted_fields, with_owner
from streamproc.reading.rows import MAX_ROW_BYTES, Outcomes, RowOutcome, Rows, all_used, mark
from streamproc.reading.values.cells import from_values
from streamproc.settings import Input

# The fields in which `replay` sends a contact's attributes. Any event may have them.
STATED = ("contact_direction", "contact_duration", "contact_offset")

_decode = msgspec.json.Decoder().decode
_NOT_JSON = (ValueError, TypeError, RecursionError)
_MISSING = object()
_REMEMBERED_KEY_BYTES = 4096


class RecordReader:
    """Picks the wanted fields out of records.

    Parameters
    ----------
    options
        The input settings.
    likely
        By role, the name that most records are expected to use. It only affects the speed.
    """

    def __init__(self, options: Input, likely: dict[str, str] | None = None) -> None:
        self._options = options
        self.fields = wanted_fields(options)
        self._unnamed = {role for role, field in self.fields.items() if field is None}
        paths = {role: field or role for role, field in self.fields.items()}
        paths |= {role: path for role, path in (likely or {}).items() if "." not in path}
        self._plain = _ShortCut(paths, stated=False)
        self._replayed = _ShortCut(paths, stated=True)

    def from_json(self, values: Sequence[bytes | str | None], lines: Ints) -> Rows:
        too_long = oversized(values)
        if too_long:
            values = [None if len(value or "") > MAX_ROW_BYTES else value for value in values]
        short_cut = self._replayed if STATED[0] in str(values[:1]) else self._plain
        exact = decode_all(values, short_cut.decode)
        if all(exact):
            columns = {role: list(map(get, exact)) for role, get in short_cut.getters.items()}
            return self._rows(lines, columns, all_used(len(values)))
        # Decode in full the values that the short cut did not take.
        left = [value for value, one in zip(values, exact, strict=True) if not one]
        rest = iter(decode_all(left))
        taken = decode_all(exact, msgspec.to_builtins)
        records = [record if one else next(rest) for one, record in zip(exact, taken, strict=True)]
        rows = self.from_records(records, lines)
        rows.outcomes[too_long] = RowOutcome.TOO_LONG
        return rows

    def from_records(self, records: Sequence[Any], lines: Ints) -> Rows:
        outcomes = all_used(len(records))
        if set(map(type, records)) != {dict}:
            mapped = [isinstance(record, Mapping) for record in records]
            mark(outcomes, ~np.array(mapped, bool), RowOutcome.MALFORMED)
            records = [dict(one) if ok else {} for one, ok in zip(records, mapped, strict=True)]
        shapes = set(map(tuple, records))  # The distinct sequences of keys.
        if unclear := set(filter(self.is_ambiguous, shapes)):
            is_unclear = np.array([tuple(record) in unclear for record in records])
            mark(outcomes, is_unclear, RowOutcome.AMBIGUOUS_FIELD)
        columns = {}
        for role, field in self.fields.items():
            columns[role], absent = _column(records, role, field, len(shapes) == 1)
            if absent and role in CORE:
                mark(outcomes, np.isin(np.arange(len(records)), absent), RowOutcome.MISSING_FIELD)
        for name in set().union(*shapes).intersection(STATED):
            columns[name] = [record.get(name) for record in records]
        return self._rows(lines, columns, outcomes)

    def is_ambiguous(self, keys: Sequence[Any]) -> bool:
        """Whether two keys could fill one role. Never if each role's own name is a key."""
        if self._unnamed.issubset(keys):
            return False
        names = [key for key in keys if isinstance(key, str)]
        return two_candidates(self.fields, names) is not None

    def _rows(self, lines: Ints, columns: dict[str, list[Any]], outcomes: Outcomes) -> Rows:
        cells = {
            role: from_values(values, role)
            for role, values in columns.items()
            if role not in STATED or values.count(None) < len(values)
        }
        return Rows(lines, with_owner(cells, self._options), outcomes)


class _ShortCut:
    """Decodes only the wanted fields, and fails unless an object has each under its very name.

    Without `stated`, it also fails on an object that has a value in a STATED field.
    """

    def __init__(self, paths: dict[str, str], stated: bool) -> None:
        self.decode: Callable[[Any], Any] = lambda value: None
        steps = {role: tuple(path.split(".")) for role, path in paths.items()}
        routes = set(steps.values())
        is_parent = any(route[:at] in routes for route in routes for at in range(len(route)))
        if not is_parent and not re.search(r'["\\\x00-\x1f]', "".join(paths.values())):
            extra = [name for name in STATED if all(route[0] != name for route in routes)]
            optional = dict.fromkeys(extra, Any if stated else None)
            self.decode = msgspec.json.Decoder(_struct(routes, optional)).decode
        if stated:
            steps |= {name: (name,) for name in STATED}
        self.getters = {role: attrgetter(".".join(map(_slot, one))) for role, one in steps.items()}


def _struct(routes: set[tuple[str, ...]], optional: dict[str, Any]) -> type:
    """The type of an object that has a value at the end of each route of keys."""
    members: list[Any] = []
    keys = sorted({route[0] for route in routes})
    for key in keys:
        inner = {route[1:] for route in routes if route[0] == key and route[1:]}
        members.append((_slot(key), _struct(inner, {}) if inner else Any))
    members += [(_slot(key), kind, None) for key, kind in optional.items()]
    names = {_slot(key): key for key in [*keys, *optional]}
    return msgspec.defstruct("Event", members, rename=names, omit_defaults=True, gc=False)


def _slot(key: str) -> str:
    """A Python name for any key."""
    return "key" + key.encode(errors="replace").hex()


def oversized(values: Sequence[bytes | str | None]) -> list[int]:
    """The indexes of the values that are over the limit."""
    if max(map(len, filter(None, values)), default=0) <= MAX_ROW_BYTES:
        return []
    return [index for index, value in enumerate(values) if len(value or "") > MAX_ROW_BYTES]


def decode_all(values: Sequence[Any], decode: Callable[[Any], Any] = _decode) -> list[Any]:
    """Each value's JSON, or None where it has none."""
    records: list[Any] = []
    decoded = map(decode, values)
    while len(records) < len(values):
        try:
            records.extend(decoded)
        except _NOT_JSON:
            records.append(None)
    return records


def _column(
    records: Sequence[Any], role: str, field: str | None, same_keys: bool
) -> tuple[list[Any], list[int]]:
    """Each record's value for a role, and the indices of the records that have none."""
    try:
        values: Iterable[Any] = records
        for step in (field or role).split("."):
            values = map(itemgetter(step), values)
        return list(values), []
    except (LookupError, TypeError):
        pass
    if "." not in (field or "") and same_keys:
        key = _key(records[0], role, field)
        found = [record.get(key, _MISSING) for record in records]
    else:
        found = [_look_up(record, role, field) for record in records]
    absent = [index for index, value in enumerate(found) if value is _MISSING]
    for index in absent:
        found[index] = None
    return found, absent


def _look_up(record: Any, role: str, field: str | None) -> Any:
    """Follow a path such as call.from, and failing that take the field's name as a whole."""
    if not isinstance(record, dict):
        return _MISSING
    if field and "." in field:
        head, rest = field.split(".", 1)
        value = _look_up(record.get(_key(record, role, head)), role, rest)
        if value is not _MISSING:
            return value
    return record.get(_key(record, role, field), _MISSING)


def _key(record: dict[Any, Any], role: str, field: str | None) -> object:
    if (field or role) in record:
        return field or role
    try:
        keys = "\0".join(record)
    except TypeError:
        keys = "\0".join(key for key in record if isinstance(key, str))
    find = _find_key if len(keys) <= _REMEMBERED_KEY_BYTES else _find_key.__wrapped__
    return find(role, field, keys)


@lru_cache(maxsize=1024)
def _find_key(role: str, field: str | None, keys: str) -> object:
    names = keys.split("\0")
    found = candidates(role, field, names)
    return names[found[0]] if found else _MISSING
