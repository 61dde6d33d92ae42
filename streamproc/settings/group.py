"""What all settings share: how one is declared, named and checked."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from datetime import date
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from streamproc.errors import StreamprocError

T = TypeVar("T")

_DESCRIPTIONS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    Path: "a path",
    tuple: "a list",
}


def setting(
    default: T, doc: str, within: tuple[float, float] | None = None, flag_type: Any = None
) -> T:
    """Declare a field of a `Group`. Its annotation says which values it takes.

    Parameters
    ----------
    default
        The value when none is given.
    doc
        The help text.
    within
        For a number, its inclusive range.
    flag_type
        What the command line parses, if that is narrower than the annotation. A list of ids, for
        example, can be a Python list, but on the command line it is always a file.
    """
    return field(default=default, metadata={"help": doc, "within": within, "flag_type": flag_type})


def flag(name: str) -> str:
    """The command-line spelling of a setting, which is how messages name it."""
    return "--" + name.replace("_", "-")


def check_zone(name: str, zone: str | None) -> None:
    """Refuse a time zone that the IANA database does not have."""
    try:
        if zone is not None:
            ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise StreamprocError(
            f"{flag(name)} {zone!r} is not a time zone. Use an IANA name such as Europe/Helsinki."
        ) from None


def _convert(value: Any, kind: Any) -> Any:
    """The value as this one type. Raises TypeError if it is something else."""
    if get_origin(kind) is Literal:
        if isinstance(value, str) and value in get_args(kind):
            return value
    elif get_origin(kind) is tuple:
        if isinstance(value, Iterable) and not isinstance(value, bytes | Mapping):
            return (value,) if isinstance(value, str) else tuple(_convert(v, str) for v in value)
    elif isinstance(value, bool):  # To Python it is also a number.
        if kind is bool:
            return value
    else:
        accepted: dict[type, Any] = {
            int: Integral,
            float: Real,
            Path: str | os.PathLike,
            str: str | Integral | date | ZoneInfo,  # A column's position, a date, a numeric id.
        }
        if isinstance(value, accepted.get(kind, kind)):
            return kind(value) if kind in accepted else value
    raise TypeError


def _describe(kind: Any) -> str:
    if get_origin(kind) is Literal:
        choices = get_args(kind)
        return f"one of {', '.join(choices)}" if len(choices) > 1 else str(choices[0])
    return _DESCRIPTIONS.get(get_origin(kind) or kind) or f"a {kind.__name__}"


def checked(spec: Field[Any], value: Any) -> Any:
    """A setting's value as its declared type, or an error that says what it must be."""
    kinds = get_args(spec.type) if get_origin(spec.type) in (Union, UnionType) else (spec.type,)
    for kind in kinds:
        try:
            converted = _convert(value, kind)
        except TypeError:
            continue
        within = spec.metadata["within"]
        if within and kind in (int, float) and not within[0] <= converted <= within[1]:
            raise StreamprocError(
                f"{flag(spec.name)} must be from {within[0]:,} to {within[1]:,}, not {value}."
            )
        return converted
    wanted = " or ".join(_describe(kind) for kind in kinds if kind is not NoneType)
    raise StreamprocError(f"{flag(spec.name)} must be {wanted}, not {value!r:.60}.")


@dataclass(frozen=True, kw_only=True)
class Group:
    """Settings that belong together. Types, ranges and choices are checked on construction."""

    def __post_init__(self) -> None:
        for spec in fields(self):
            object.__setattr__(self, spec.name, checked(spec, getattr(self, spec.name)))


def check_agreement(
    mine: Mapping[str, Any], theirs: Mapping[str, Any], whose: str, advice: str
) -> None:
    """Refuse settings that differ from those that data was made with."""
    differences = [
        f"{flag(name)} {theirs.get(name)} (not {value})"
        for name, value in mine.items()
        if theirs.get(name) != value
    ]
    if differences:
        raise StreamprocError(f"{whose} has {' and '.join(differences)}. {advice}")


def split_keywords(keywords: dict[str, Any], *groups: type[Group]) -> list[Any]:
    """Deal the Python API's keywords out to their groups, and build each group."""
    names = [{spec.name for spec in fields(group)} for group in groups]
    if unknown := set(keywords).difference(*names):
        known = ", ".join(sorted(set().union(*names)))
        raise StreamprocError(f"No setting is called {min(unknown)!r}. The settings are: {known}.")
    return [
        group(**{name: keywords[name] for name in own & set(keywords)})
        for group, own in zip(groups, names, strict=True)
    ]
