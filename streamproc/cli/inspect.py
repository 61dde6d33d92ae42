"""``streamproc inspect``."""

import math
import sys
from collections.abc import Iterator
from typing import Any

from streamproc.cli.options import Json, Logs, with_settings
from streamproc.cli.output import progress_bars, show
from streamproc.settings import Input, Model

_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_SHADES = " ·░▒▓█"
_PLAIN_SHADES = " .:+*#"
_FILES_SHOWN = 5


@with_settings
def inspect(logs: Logs, model: Model, options: Input, as_json: Json = False) -> None:
    """Show how a log will be read, before you analyse it.

    Example: streamproc inspect calls.csv --timezone Europe/Helsinki
    """
    from streamproc.reading import read_log, summarise

    with progress_bars() as advance:
        log = read_log(
            logs, options, model.timezone, progress=lambda rows: advance("Reading", rows, None)
        )
        with log:
            summary = summarise(log, options, model.timezone, model.merge_within)
    sections = (_files, _account, _busiest, _heat_map, _hints)
    texts = ("\n".join(map(_printable, section(summary))) for section in sections)
    show(as_json, summary, "\n\n".join(filter(None, texts)))


def _printable(line: str) -> str:
    """Text from a log must not be able to steer the terminal, or fail to print on it."""
    shown = "".join(letter if letter.isprintable() else "?" for letter in line)
    return shown.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding)


def _files(summary: dict[str, Any]) -> Iterator[str]:
    for file in summary["files"][:_FILES_SHOWN]:
        yield f"{file['name']}: {file['kind']}, {file['rows']:,} rows"
        columns = (f"{role} = {name}" for role, name in file["columns"].items())
        if file["time_format"]:
            yield f"  Columns    {', '.join(columns)}"
            yield f"  Times      {file['time_format']}"
    if len(summary["files"]) > _FILES_SHOWN:
        yield f"and {len(summary['files']) - _FILES_SHOWN:,} more files, which --json lists"


def _account(summary: dict[str, Any]) -> Iterator[str]:
    from streamproc.reading.rows import RowOutcome

    zone = summary["timezone"]
    input_zone = summary["input_timezone"]
    written_in = f"; times that name no zone are in {input_zone}" if input_zone != zone else ""
    yield f"Zone       {zone or 'none: times are taken as the wall clock'}{written_in}"
    if span := summary["span"]:
        yield f"Span       {span['first']} to {span['last']}"
    yield "Network    {people:,} people, {ties:,} ties, {contacts:,} contacts".format(**summary)
    rejected = sum(summary["rejected"].values())
    yield "Rows       {used:,} used, {filtered:,} filtered, {0:,} rejected".format(
        rejected, **summary
    )
    for reason, count in summary["rejected"].items():
        yield f"{count:>12,} {reason}: {RowOutcome[reason.upper()].detail}"
    if strays := summary["strays"]:
        yield f"Strays     {strays['first']} to {strays['last']}"


def _busiest(summary: dict[str, Any]) -> Iterator[str]:
    if summary["busiest"]:
        yield "Busiest ids. Leave out a voicemail box or a call centre with --exclude."
        yield f"{'contacts':>12}{'ties':>9}  id"
    for person in summary["busiest"]:
        yield "{contacts:>12,}{ties:>9,}  {id}".format(**person)


def _heat_map(summary: dict[str, Any]) -> Iterator[str]:
    peak = max(map(max, summary["week"]))
    if not peak:
        return
    yield "Contacts by local hour. If the nights are not quiet, the zone is wrong."
    yield "     " + "".join(f"{hour:<6}" for hour in range(0, 24, 3)).rstrip()
    shades = _SHADES if _printable(_SHADES) == _SHADES else _PLAIN_SHADES
    for day, counts in zip(_DAYS, summary["week"], strict=True):
        levels = (math.ceil(count / peak * (len(shades) - 1)) for count in counts)
        yield f"{day}  " + "".join(shades[level] * 2 for level in levels)


def _hints(summary: dict[str, Any]) -> Iterator[str]:
    yield from summary["hints"]
