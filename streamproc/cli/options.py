"""Turns groups of settings into a command's flags, variables and TOML keys."""

import functools
import inspect
import tomllib
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer

from streamproc.errors import StreamprocError
from streamproc.settings import Group, flag
from streamproc.settings.group import checked

Logs = Annotated[
    list[str],
    typer.Argument(metavar="LOG...", help="Log files, folders of them, or - for standard input."),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON, for scripts.")]


def _read_config(path: Path) -> dict[str, Any]:
    """The file's settings, each checked as a value from Python would be."""
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise StreamprocError(
            f"Cannot read --config {path}: {error}. Give a TOML file, with lines like peaks = 3."
        ) from None
    values = {key.replace("-", "_"): value for key, value in values.items()}
    known = {spec.name: spec for group in Group.__subclasses__() for spec in fields(group)}
    if unknown := values.keys() - known.keys():
        raise StreamprocError(
            f"{path} sets {min(unknown)!r}, which is no setting. Keys are named like the flags."
        )
    try:
        return {name: checked(known[name], value) for name, value in values.items()}
    except StreamprocError as error:
        raise StreamprocError(f"In {path}: {error}") from None


def _parameter(name: str, kind: Any, default: Any, **option: Any) -> inspect.Parameter:
    if get_origin(kind) is tuple:  # A setting that may be given more than once.
        kind, default = list[str], []
    info = typer.Option(
        flag(name), envvar=f"STREAMPROC_{name.upper()}", show_envvar=False, **option
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info]
    )


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command one option for each field of its parameters that are groups of settings."""
    parameters = inspect.signature(command).parameters
    groups = {
        name: parameter.annotation
        for name, parameter in parameters.items()
        if parameter.annotation in Group.__subclasses__()
    }

    own = {spec.name for group in groups.values() for spec in fields(group)}

    def load_config(context: typer.Context, path: Path | None) -> None:
        """Make the file's values the defaults, so that flags and variables go before them.

        A command's own option never comes from the file, though a setting may share its name.
        """
        if path is not None:
            context.default_map = {k: v for k, v in _read_config(path).items() if k in own}

    @functools.wraps(command)
    def run(config: Path | None, **values: Any) -> None:
        built = {
            name: group(**{spec.name: values.pop(spec.name) for spec in fields(group)})
            for name, group in groups.items()
        }
        command(**values, **built)

    expanded = [
        *(p.replace(kind=p.KEYWORD_ONLY) for name, p in parameters.items() if name not in groups),
        _parameter(
            "config",
            Path | None,
            None,
            help="TOML file of settings. Flags and STREAMPROC_* variables go before it.",
            callback=load_config,
            is_eager=True,
        ),
        *(
            _parameter(
                spec.name,
                spec.metadata["flag_type"] or spec.type,
                spec.default,
                help=spec.metadata["help"],
                rich_help_panel=group.__name__,
            )
            for group in groups.values()
            for spec in fields(group)
        ),
    ]
    run.__signature__ = inspect.Signature(expanded)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in expanded}
    return run
