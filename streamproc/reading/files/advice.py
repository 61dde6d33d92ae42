"""What to tell the user when an option, read against a whole log, is probably a mistake."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from streamproc.errors import StreamprocError
from streamproc.reading.conditions import RowTest
from streamproc.reading.fields import owner_role, simplified
from streamproc.reading.files.result import TableResult
from streamproc.reading.files.table import Table
from streamproc.reading.rules import Rules
from streamproc.units import DAY, iso

_INCOMING = re.compile(r"in|incoming|inbound|received|incoming (call|sms|text)", re.IGNORECASE)
_FALSE = ("false", "f", "0", "no")
_VALUES_SHOWN = 8


def incoming_option(table: Table) -> str | None:
    """The --incoming that a table's first rows call for, if a column tells of directions."""
    for name, cells in table.sample.items():
        values = list(dict.fromkeys(cell.strip() for cell in cells))
        if simplified(name) in ("outgoing", "isoutgoing"):
            found = [value for value in values if value.lower() in _FALSE]
        else:
            found = list(filter(_INCOMING.fullmatch, values))
            found += [value for value in values if found and value.lower() == "missed"]
        if found and len(values) <= _VALUES_SHOWN:
            return "--incoming " + shlex.quote(" or ".join(f"{name}={value}" for value in found))
    return None


def check_options(results: Sequence[TableResult], rules: Rules) -> None:
    """Refuse a log whose directions or hours would be wrong without a sign."""
    options = rules.options
    if not any(result.contacts.height for result in results):
        return
    effects = sum((result.effects for result in results), Counter[str]())
    if options.incoming and not effects["--incoming"]:
        seen = "".join(_values_seen(test, results) for test in rules.incoming)
        raise StreamprocError(
            f"No row passes --incoming.{seen} Correct the test, or leave it out if all went out."
        )
    if options.own_offsets and not effects["--own-offsets"]:
        raise StreamprocError("No time states an offset such as +02:00. Leave out --own-offsets.")
    if (
        options.owner
        and owner_role(options) == "source"
        and not (options.incoming or options.format)
    ):
        for result in results:
            if advice := incoming_option(result.table):
                raise StreamprocError(
                    f"{result.table.name} has rows that went to its owner. Add {advice}"
                )


def what_filtered(results: Sequence[TableResult], rules: Rules, filtered: int) -> Iterator[str]:
    """A sentence for each option that left rows out."""
    effects = sum((result.effects for result in results), Counter[str]())
    days = [day for result in results for day in result.rows_by_day] or [0]
    span = f" The log runs from {iso(min(days) * DAY)[:10]} to {iso(max(days) * DAY)[:10]} (UTC)."
    facts = {test.option: _values_seen(test, results) for test in rules.where}
    for option, fact in (facts | {"--since": span, "--until": span}).items():
        if effects[option]:
            filtered -= effects[option]
            yield f"{effects[option]:,} left out by {option}.{fact}"
    if filtered:
        yield f"{filtered:,} left out by --exclude."


def _values_seen(test: RowTest, results: Sequence[TableResult]) -> str:
    """Some of the values in the columns that a test looks at. Ids are never shown."""
    sentences = []
    for role, field in {one.role: one.field for one in test.alternatives}.items():
        values: Counter[str] = Counter()
        for table in (result.table for result in results):
            column = table.columns.get(role, "")
            if column not in (table.columns.get("source"), table.columns.get("target")):
                values.update(table.sample.get(column, ()))
        if values:
            shown = ", ".join(repr(value[:40]) for value, _ in values.most_common(_VALUES_SHOWN))
            sentences.append(f" The first rows have these values of {field}: {shown}.")
    return "".join(sentences)
