"""What a result records of how it was made.

A file's name, a filter or a column's name can hold an id. So the report, which is for sharing, only
counts those, and ``run.json`` beside it has them in full.
"""

from dataclasses import fields
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

from streamproc.settings import Analysis
from streamproc.settings.analysis import Dates

# The settings whose values are numbers, dates, zones or fixed words.
_PUBLIC = {
    "study": ("min_contacts", "max_ties"),
    "learning": ("seed", "basis_method", "layers", "restarts", "population"),
    "input": ("since", "until", "format", "input_timezone", "time_origin", "phone_region"),
}


def log_paths(logs: Any) -> list[Path]:
    """The files and folders that ``logs`` names. A frame names none."""
    named = logs if isinstance(logs, list | tuple) else [logs]
    return [Path(log) for log in named if isinstance(log, str | PathLike)]


def public_settings(settings: Analysis) -> dict[str, Any]:
    """The report's ``settings``."""
    return settings.model.agreed() | {
        name: getattr(getattr(settings, group), name)
        for group, names in _PUBLIC.items()
        for name in names
    }


def public_provenance(settings: Analysis, subscribers: list[str] | None) -> dict[str, Any]:
    """The report's ``provenance``: the version, and which of the other settings were used."""
    return {
        "version": version("streamproc"),
        "where": len(settings.input.where),
        "exclude": settings.input.exclude is not None,
        "subscribers": None if subscribers is None else len(subscribers),
        "pseudonyms": settings.input.pseudonym_key is not None,
    }


def run_record(logs: Any, settings: Analysis, dates: Dates) -> dict[str, Any]:
    """The content of ``run.json``: ``analyze(logs, **settings)`` gives the result again.

    A basis that was given is recorded as ``basis.json``, since the folder has it under that name.
    """
    groups = settings.model, settings.study, settings.learning, settings.input, dates
    given = {
        spec.name: _recorded(value)
        for group in groups
        for spec in fields(group)
        if (value := getattr(group, spec.name)) != spec.default
    }
    if "basis" in given:
        given["basis"] = "basis.json"
    if settings.input.pseudonym_key is not None:  # Then no real id may reach the folder.
        hidden = [name for name in ("exclude", "subscribers") if isinstance(given.get(name), tuple)]
        given |= {name: {"withheld": True} for name in [*hidden, "owner"] if name in given}
    paths = log_paths(logs)
    return {
        "version": version("streamproc"),
        "logs": [_recorded(path) for path in paths],
        "bytes": [path.stat().st_size if path.is_file() else None for path in paths],
        "settings": given,
    }


def _recorded(value: Any) -> Any:
    if isinstance(value, Path):
        return "-" if str(value) == "-" else str(value.absolute()).encode(errors="replace").decode()
    return value
