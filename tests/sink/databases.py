"""The two databases as another service sees them, and what they are expected to hold."""

import json
import sqlite3
import uuid
from contextlib import closing
from datetime import date, datetime

import polars as pl
import pytest

from streamproc.engine.messages import TIE_TOPICS, Messages, tie_messages
from streamproc.engine.shard import Changes
from streamproc.measures import all_columns
from streamproc.people import people_table
from streamproc.sink.postgres import PostgreSQL
from streamproc.sink.sqlite import SQLite
from streamproc.ties.table import at_date
from streamproc.units import iso


class File:
    prefix = "streamproc"

    def __init__(self, path):
        self.path = path
        self.flags = ["--to", path]

    def open(self):
        return SQLite(self.path, 10)

    def query(self, sql, *parameters):
        with closing(sqlite3.connect(self.path, 10, isolation_level=None)) as connection:
            return _rows(connection.execute(sql, parameters))


class Schema:
    def __init__(self, server, prefix=None):
        self.server = server
        self.prefix = prefix or f"Test-{uuid.uuid4().hex[:8]}.eu"
        self.flags = ["--to", server.url, "--password-file", server.folder / "password"]

    def open(self):
        return PostgreSQL(self.server.url, self.server.password, self.prefix, 10)

    def query(self, sql, *parameters):
        with self.server.connect() as connection:
            connection.execute(f'SET search_path = "{self.prefix}"; SET timezone = UTC')
            return _rows(connection.execute(sql.replace("?", "%s"), parameters or None))


def _rows(cursor):
    names = [column[0] for column in cursor.description or ()]
    return [dict(zip(names, map(_plain, row), strict=True)) for row in (cursor if names else ())]


def _plain(value):
    """A value of either database, or of a table, as it would be in JSON."""
    if isinstance(value, datetime):
        return iso(value.timestamp())
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str) and value[:1] in ("[", "{"):
        return json.loads(value)
    return value


def key(a, b):
    return json.dumps([a, b]).encode()


def ties(*pairs, topics=TIE_TOPICS, **fields):
    tie = {"contacts": 1, "last": "2024-01-08T10:00:00Z", "shares": {"day": 1.0}} | fields
    values = [json.dumps({"a": a, "b": b} | tie).encode() for a, b in pairs]
    return [Messages(topic, [key(*pair) for pair in pairs], values) for topic in topics]


def tombstones(*pairs, topics=TIE_TOPICS):
    return [Messages(topic, [key(*p) for p in pairs], [None] * len(pairs)) for topic in topics]


def messages_of(table, basis):
    return list(tie_messages(Changes(table, gone=pl.Series(dtype=pl.String)), basis))


def pairs_in(database, table="ties"):
    return {(row["a"], row["b"]) for row in database.query(f"SELECT a, b FROM {table}")}


def assert_holds(database, table, basis, second):
    """The views agree with the table of ties, and with the table of people that follows from it."""
    table = at_date(table, second).sort("a", "b")
    assert database.query("SELECT date FROM sink") == [{"date": iso(second)}]

    ties = database.query("SELECT * FROM ties ORDER BY a, b")
    assert len(ties) == len(table)
    for found, row in zip(ties, table.to_dicts(), strict=True):
        expected = {"a": row["a"], "b": row["b"], "basis": basis.version}
        for column in all_columns():
            values = [_plain(row[name]) for name in column.names(basis.names)]
            by_layer = dict(zip(basis.names, values, strict=False))
            expected[column.field] = by_layer if column.by_layer else values[0]
        assert found == expected | {"outlook": pytest.approx(row["outlook"], abs=1e-12)}

    people = {row["id"]: row for row in database.query("SELECT * FROM people")}
    for row in database.query("SELECT * FROM person_layers"):
        people[row["id"]] |= {f"{name}_{row['layer']}": row[name] for name in ("share", "ties")}
    expected_people = people_table(table, basis.names, second).to_dicts()
    assert len(people) == len(expected_people)
    for row in expected_people:
        expected = {name: _plain(value) for name, value in row.items()}
        assert people[row["id"]] == pytest.approx(expected, abs=1e-9)
