"""Which column or field plays which role: by option, by known format or by usual name."""

import re
from collections.abc import Sequence
from functools import lru_cache

import polars as pl

from streamproc.errors import StreamprocError
from streamproc.reading.conditions import parse_test
from streamproc.reading.formats import format_of
from streamproc.settings import Input

CORE = ("source", "target", "time")

# Both are spelt as `simplified` spells them. A vague name counts only if no usual one is there.
_USUAL_NAMES = {
    "source": """source from caller sender src sourceid fromid senderid callernumber callingnumber
        callingparty callingpartynumber calling fromnumber fromaddress fromemail senderaddress
        anumber aparty originator calleridnumber callerid ego node1""",
    "target": """target to callee receiver recipient recipients dst dest destination targetid toid
        receiverid recipientid calleeid calleenumber callednumber calledparty calledpartynumber
        called tonumber toaddress toemail recipientaddress bnumber bparty destinationnumber
        alter node2""",
    "time": """time timestamp datetime starttime start startstamp startedat calltime eventtime
        sentat createdat unixtime epoch ts""",
}
_VAGUE_NAMES = {
    "source": "u i a",
    "target": "v j b",
    "time": "calldate date startdate sent when second t",
}

Wanted = dict[str, str | None]  # Each role's name, path or position. None means a usual name.


def wanted_fields(options: Input) -> Wanted:
    """The roles that these options read from a row."""
    known = format_of(options)
    wanted: Wanted = {**dict.fromkeys(CORE), **known.columns, **known.optional}
    wanted |= {role: field for role in (*CORE, "duration") if (field := getattr(options, role))}
    if options.owner:
        del wanted[owner_role(options)]
    if options.timezone_column:
        wanted["zone"] = options.timezone_column
    for flag, texts in (("--where", options.where), ("--incoming", options.incoming)):
        for text in texts:
            wanted |= {one.role: one.field for one in parse_test(flag, text).alternatives}
    return wanted


def owner_role(options: Input) -> str:
    """The end that --owner stands at."""
    return "target" if options.source else "source"


def with_owner(cells: dict[str, pl.Series], options: Input) -> dict[str, pl.Series]:
    """The cells of some rows, with --owner at the end that has no column."""
    if not options.owner:
        return cells
    return cells | {owner_role(options): pl.repeat(options.owner, len(cells["time"]), eager=True)}


@lru_cache(maxsize=4096)
def simplified(name: str) -> str:
    """A name without its case, spacing and punctuation.

    >>> simplified(" Date_Time ")
    'datetime'
    """
    return re.sub(r"[\W_]", "", name.casefold())


def position(field: str | None) -> int | None:
    """The index that a position from 1 stands for, or None if the field is a name."""
    return int(field) - 1 if field and re.fullmatch(r"[1-9][0-9]{0,3}", field) else None


def candidates(role: str, field: str | None, names: Sequence[str]) -> list[int]:
    """The indexes of the names that could fill a role. A field that is given has one at most."""
    if field in names:
        return [names.index(field)]
    simple = [simplified(name[:200]) for name in names]
    if field:
        return [simple.index(name)] if (name := simplified(field)) and name in simple else []
    for known in (_USUAL_NAMES[role].split(), _VAGUE_NAMES[role].split()):
        if found := [index for index, name in enumerate(simple) if name in known]:
            return sorted(found, key=lambda index: names[index] != role)
    return []


def could_be_read(wanted: Wanted, name: str) -> bool:
    """Whether a role might use a field of this name, at any depth of a record."""
    return any(
        candidates(role, step, [name])
        for role, field in wanted.items()
        for step in (field, *(field.split(".") if field else ()))
    )


def find_columns(wanted: Wanted, names: Sequence[str]) -> dict[str, int]:
    """The index of each role's first candidate, for the roles that have one."""
    found = {}
    for role, field in wanted.items():
        index = position(field) if field not in names else None
        indexes = candidates(role, field, names) if index is None else [index]
        if indexes and indexes[0] < len(names):
            found[role] = indexes[0]
    return found


def two_candidates(wanted: Wanted, names: Sequence[str]) -> tuple[str, list[int]] | None:
    """The first role that no option settles and that several names could fill, with those."""
    for role in (role for role, field in wanted.items() if field is None):
        if len(found := candidates(role, None, names)) > 1:
            return role, found
    return None


def refuse_two_candidates(file: str, wanted: Wanted, names: Sequence[str]) -> None:
    if found := two_candidates(wanted, names):
        role, indexes = found
        spelt = [names[index] for index in indexes]
        choices = spelt if len(set(spelt)) == len(spelt) else [str(at + 1) for at in indexes]
        advice = " or ".join(f"--{role} {choice!r}" for choice in choices)
        raise StreamprocError(
            f"{file} has several columns that could be the {role}. Give {advice}."
        )


def choose_columns(
    file: str, wanted: Wanted, names: Sequence[str], options: Input
) -> dict[str, int]:
    """Each role's column. Refuses a table in which one is missing, or two roles share one."""
    found = find_columns(wanted, names)
    listed = ", ".join(repr(name[:40]) for name in names[:60])
    optional = set(format_of(options).optional) - ({"duration"} if options.duration else set())
    if missing := [role for role in wanted if role not in found and role not in optional]:
        lacks = " or ".join(repr(wanted[role]) if wanted[role] else role for role in missing)
        raise StreamprocError(
            f"{file} has no {lacks} column. Its columns are: {listed}. {_advice(missing, options)}"
        )
    core = [found[role] for role in CORE if role in found]
    if len(set(core)) < len(core):
        raise StreamprocError(
            f"{file}: --source, --target and --time must be three different columns of: {listed}."
        )
    if options.owner and wanted.get("target", "") is None and candidates("source", None, names):
        raise StreamprocError(f"{file} has columns for both ends. Leave out --owner.")
    return found


def _advice(missing: list[str], options: Input) -> str:
    if any(
        role in format_of(options).columns and not getattr(options, role, None) for role in missing
    ):
        return f"Leave out --format {options.format}, and give --source, --target and --time."
    flags = ("--timezone-column" if role == "zone" else f"--{role.split()[0]}" for role in missing)
    advice = f"Choose by name or position with {', '.join(dict.fromkeys(flags))}."
    if "source" in missing and not options.source:
        advice += " If it is one person's log, give their id with --owner in place of --source."
    return advice
