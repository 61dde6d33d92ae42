"""The tables and views. The columns of a tie follow from the measures' declarations.

Layers are named in values and never in columns, so a swap changes no table or view.
"""

from itertools import pairwise

import polars as pl

from streamproc import people
from streamproc.measures import TIE_TOPICS, TIME, Column, all_columns
from streamproc.outlook import SILENCES
from streamproc.people.table import CORE_PERCENT, NEW_FOR_DAYS
from streamproc.sink.dialect import Connection, Field, Kind
from streamproc.units import DAY

KEY = [Field("a", "text"), Field("b", "text")]
# By topic, the number of the reading in which the tie's message came, or null if it has none.
READ_IN = {topic: Field(f"{topic}_read_in", "integer") for topic in TIE_TOPICS}

# The table `sink` has one row. Only the sink itself reads the last three columns.
SINK = [
    Field("date", "time"),
    Field("caught_up_at", "time"),
    Field("unread", "integer"),
    Field("unreadable", "integer"),
    Field("definitions", "text"),
    Field("writer", "text"),
    Field("state", "text"),
]


def _kind(column: Column) -> Kind:
    if column.by_layer or column.dtype.is_nested():
        return "json"
    if column.dtype.is_numeric():
        return "integer" if column.dtype.is_integer() else "real"
    if column.dtype == TIME:
        return "time"
    return "date" if column.dtype == pl.Date else "text"


def stored_columns(topic: str) -> list[Column]:
    """The columns that are taken from a topic. One that several carry is taken from the first."""
    return [column for column in all_columns() if column.topics[:1] == (topic,)]


def topic_fields(topic: str) -> list[Field]:
    """The fields of a topic's messages that are stored."""
    fields = [Field(column.field, _kind(column)) for column in stored_columns(topic)]
    return [*fields, Field("basis", "text")] if topic == "layers" else fields


def tables() -> dict[str, list[Field]]:
    """The columns of each table."""
    measured = [field for topic in TIE_TOPICS for field in topic_fields(topic)]
    return {"sink": SINK, "stored_ties": [*KEY, *READ_IN.values(), *measured]}


def views(sql: Connection) -> dict[str, str]:
    """The query of each view, after those of the views that it reads."""
    return {
        "ties": _ties(sql),
        "person_ties": _person_ties(),
        "person_layers": _person_layers(sql),
        "people": _people(sql),
    }


def _date(sql: Connection) -> str:
    return f"(SELECT {sql.seconds.format('date')} FROM sink)"


def _outlook(sql: Connection) -> str:
    """`outlook.chance_after`: a straight line between two points of the curve."""
    silence = f"(({_date(sql)} - {sql.seconds.format('last')}) / {DAY}.0)"
    points = [sql.number.format(f"outlook_curve ->> {n}") for n in range(len(SILENCES))]
    lines = [
        f"WHEN {silence} < {end} THEN ({before} * ({end} - {silence}) "
        f"+ {after} * ({silence} - {start})) / {end - start}"
        for (start, before), (end, after) in pairwise(zip(SILENCES, points, strict=True))
    ]
    return (
        f"CASE WHEN {silence} <= 0 THEN {points[0]} {' '.join(lines)} "
        f"WHEN {silence} >= {SILENCES[-1]} THEN {points[-1]} END"
    )


def _ties(sql: Connection) -> str:
    stored = ", ".join(f'"{column.field}"' for column in all_columns() if column.topic)
    whole = " AND ".join(f"{field.name} IS NOT NULL" for field in READ_IN.values())
    return (
        f"SELECT a, b, {stored}, {_outlook(sql)} AS outlook, basis FROM stored_ties WHERE {whole}"
    )


def _person_ties() -> str:
    return """
        SELECT a AS id, b AS other, a_to_b AS sent, b_to_a AS received, ties.* FROM ties
        UNION ALL
        SELECT b, a, b_to_a, a_to_b, ties.* FROM ties"""


# The next two views sum over windows. Under GROUP BY, SQLite would read every tie to find one id.


def _person_layers(sql: Connection) -> str:
    share = sql.number.format("layer.value")
    return f"""
        SELECT id, layer, weight / sum(weight) OVER (PARTITION BY id) AS share, ties
        FROM (
            SELECT DISTINCT tie.id, layer.key AS layer,
                sum({share} * contacts) OVER in_layer AS weight,
                sum(CAST({share} > 0 AS integer)) OVER in_layer AS ties
            FROM person_ties AS tie, {sql.entries.format("shares")} AS layer
            WINDOW in_layer AS (PARTITION BY tie.id, layer.key)
        ) AS weights"""


def _people(sql: Connection) -> str:
    """`people.people_table` in SQL, without the columns that `person_layers` has."""
    sums = _sums_over_ties(sql)
    ties = sql.number.format("ties")
    contacts = sql.number.format("contacts")
    evenness = f"(ln({contacts}) - contacts_by_log / {contacts}) / ln({ties})"
    derived = {
        "multiplex_share": f"multiplex_ties / {ties}",
        "evenness": f"CASE WHEN ties > 1 THEN {sql.least.format(evenness, 1.0)} END",
        "entropy": f"""(
            SELECT abs(ln(sum(weight)) - sum(weight * ln(weight)) / sum(weight))
            FROM (
                SELECT sum({sql.number.format("layer.value")} * own.contacts) AS weight
                FROM ties AS own, {sql.entries.format("own.shares")} AS layer
                WHERE own.a = sums.id OR own.b = sums.id
                GROUP BY layer.key
            ) AS weights
            WHERE weight > 0)""",
    }
    columns = {name: f'"{name}"' for name in sums} | derived
    names = [column.name for column in people.COLUMNS if not column.by_layer]
    return f"""
        SELECT id, {_select({name: columns[name] for name in names})}
        FROM (
            SELECT id, place, {_select(sums)}
            FROM (
                SELECT id, contacts, "first", "last", sent, received, duration_seconds, layers,
                    rhythm_days, fades_on, outlook,
                    row_number() OVER smallest_first AS place,
                    sum(contacts) OVER smallest_first AS with_smaller,
                    sum(contacts) OVER (PARTITION BY id) AS total
                FROM person_ties
                WINDOW smallest_first AS (
                    PARTITION BY id ORDER BY contacts ROWS UNBOUNDED PRECEDING
                )
            ) AS tie
            WINDOW person AS (PARTITION BY id)
        ) AS sums
        WHERE place = 1"""


def _sums_over_ties(sql: Connection) -> dict[str, str]:
    def whole_sum(value: str) -> str:  # PostgreSQL sums big integers as decimals.
        return f"CAST(sum({value}) OVER person AS bigint)"

    def count(condition: str) -> str:
        return f"sum(CAST({condition} AS integer)) OVER person"

    def count_of_measured(condition: str) -> str:  # A tie from the first release has no outlook.
        return count(f"CASE WHEN outlook IS NOT NULL THEN {condition} END")

    date = _date(sql)
    has_faded = f"coalesce({sql.seconds.format('fades_on')} <= {date}, false)"
    return {
        "ties": "count(*) OVER person",
        "contacts": whole_sum("contacts"),
        "contacts_by_log": f"sum(contacts * ln({sql.number.format('contacts')})) OVER person",
        "first": 'min("first") OVER person',
        "last": 'max("last") OVER person',
        "sent": whole_sum("sent"),
        "received": whole_sum("received"),
        "duration_seconds": whole_sum("duration_seconds"),
        "reciprocal_ties": count("sent > 0 AND received > 0"),
        "multiplex_ties": count("layers > 1"),
        "core_ties": count(f"100 * with_smaller > {100 - CORE_PERCENT} * total"),
        "new_ties": count(f"{sql.seconds.format('first')} >= {date} - {NEW_FOR_DAYS * DAY}"),
        "rhythmic_ties": count_of_measured("rhythm_days IS NOT NULL"),
        "fading_ties": count_of_measured(has_faded),
        "expected_ties": "sum(outlook) OVER person",
    }


def _select(expressions: dict[str, str]) -> str:
    return ", ".join(f'{expression} AS "{name}"' for name, expression in expressions.items())
