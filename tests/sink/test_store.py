"""Both databases, fed with messages by hand."""

import re
import time
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from streamproc.basis import Basis
from streamproc.engine.messages import TIE_TOPICS, Messages, one
from streamproc.errors import StreamprocError
from streamproc.sink import schema
from streamproc.sink.changes import changes_of
from streamproc.sink.store import Replaced, Store
from streamproc.sink.subscriber import Bookmark, Step
from streamproc.units import DAY, iso
from tests.kafka import ROOT
from tests.sink.databases import File, assert_holds, key, messages_of, pairs_in, ties, tombstones


@pytest.fixture
def start(database):
    """A function that starts a sink on the database."""
    connections = []

    def start(prefix=database.prefix):
        connections.append(database.open())
        store = Store(connections[-1], prefix, 10)
        store.take_over()
        return store

    yield start
    for connection in connections:
        connection.close()


@pytest.fixture
def store(start):
    store = start()
    write(store, unread=1, starts_again=True)
    return store


def write(store, *messages, offset=0, unread=0, starts_again=False):
    step = Step(list(messages), Bookmark({}, {"t": [offset]}, time.time()), unread, starts_again)
    store.write(step, changes_of(messages))


def pulse(second):
    counts = dict.fromkeys(["shard", "contacts", "dirty", "lag"], 0)
    unknown = dict.fromkeys(["window_start", "freshness_seconds"])
    return one("pulse", None, counts | unknown | {"time": iso(0), "clock": iso(second - DAY)[:10]})


def end_of_last_day(table):
    return (int(table["last"].max().timestamp()) // DAY + 1) * DAY


def test_the_views_equal_the_tables_of_a_batch_at_any_date(database, store, result):
    known = np.random.default_rng(0).integers(0, 4, (3, len(result.table)))
    table = result.table.with_columns(
        pl.when(pl.Series(known[0] > 0)).then(pl.Series(values)).alias(name)
        for name, values in zip(["duration_seconds", "a_to_b", "b_to_a"], known, strict=True)
    )
    assert table["fades_on"].count() and table["rhythm_days"].count()
    write(store, *messages_of(table, result.basis))
    assert_holds(database, table, result.basis, end_of_last_day(table))
    for days in -20, 45, 400:
        second = end_of_last_day(table) + days * DAY
        write(store, pulse(second))
        assert_holds(database, table, result.basis, second)


def test_topics_that_come_apart_give_the_same_rows(database, store, result):
    for topic, keys, values in reversed(messages_of(result.table, result.basis)):
        assert not pairs_in(database)
        write(store, Messages(topic, keys, values))
    assert_holds(database, result.table, result.basis, end_of_last_day(result.table))


def test_a_swap_may_rename_the_layers_to_anything(database, store, result):
    old = result.basis
    names = ["Work", "work", 'it\'s "late"; 100%?', *old.names[3:]][: len(old.names)]
    new = Basis.of(names, old.profiles, old.population, "file")
    renamed = result.table.rename(
        {
            f"{column}_{before}": f"{column}_{after}"
            for column in ("share", "weight", "nnls")
            for before, after in zip(old.names, names, strict=True)
        }
    )
    write(store, *messages_of(result.table, old))
    database.query("CREATE VIEW mine AS SELECT * FROM ties")

    write(store, *messages_of(renamed.head(100), new))
    assert {row["basis"] for row in database.query("SELECT basis FROM mine")} == {
        old.version,
        new.version,
    }
    totals = database.query("SELECT sum(share) AS total FROM person_layers GROUP BY id")
    assert [row["total"] for row in totals] == pytest.approx([1] * len(totals))

    write(store, *messages_of(renamed.tail(-100), new))
    assert_holds(database, renamed, new, end_of_last_day(renamed))


def test_ties_from_the_first_release_have_unknown_values(database, store):
    write(store, *ties("ab"))
    (person,) = database.query("SELECT * FROM people WHERE id = ?", "a")
    assert person["contacts"] == 1
    assert person["expected_ties"] is person["fading_ties"] is person["rhythmic_ties"] is None


def test_ids_are_only_ever_values(database, store):
    ids = ["007", "7", "O'Neil; --", 'a "b"', "50%s ?", "back\\slash", "\\N", "Åsa 🙂", "x" * 256]
    pairs = [("!", person) for person in ids]
    write(store, *ties(*pairs))
    assert pairs_in(database) == set(pairs)
    for person in ids:
        assert database.query("SELECT ties FROM people WHERE id = ?", person) == [{"ties": 1}]
    write(store, *tombstones(*pairs[1:]))
    assert pairs_in(database, "stored_ties") == {pairs[0]}


def test_a_late_tombstone_spares_what_other_topics_have_said_since(database, store):
    write(store, *ties("ab"))
    write(store, *tombstones("ab", topics=TIE_TOPICS[1:]))
    assert not pairs_in(database)
    write(store, *ties("ab", topics=TIE_TOPICS[1:], active_days=2))
    write(store, *tombstones("ab", topics=["layers"]))
    write(store, *ties("ab", topics=["layers"], contacts=5))
    assert database.query("SELECT contacts, active_days FROM ties") == [
        {"contacts": 5, "active_days": 2}
    ]


def test_a_new_reading_keeps_serving_and_then_drops_what_it_did_not_see(database, store, start):
    write(store, *ties("ab", "cd", "ef"))
    write(store, unread=9, starts_again=True)
    write(store, *ties("ab"), unread=3)
    assert len(pairs_in(database)) == 3
    successor = start()
    write(successor, *ties("cd", topics=TIE_TOPICS[1:]))
    assert pairs_in(database, "stored_ties") == {("a", "b"), ("c", "d")}
    assert successor.count_incomplete() == 1
    write(successor, *tombstones("cd", topics=TIE_TOPICS[1:]))
    assert pairs_in(database, "stored_ties") == {("a", "b")}


def test_unreadable_messages_are_counted_and_do_not_stop_the_rest(database, store):
    bad = [
        *ties("cd", topics=["layers"], shares={"day": "all"}),
        *ties("ef", topics=["layers"], last="2024-01-08T10:00:00"),
        *ties("gh", topics=["layers"], contacts=2**70),
        *ties(("a", "\0"), ("a", "x" * 9000), topics=["layers"]),
        Messages("regularity", [None, b"\xff", key(*"ij")], [b"{}", None, b"{"]),
        one("pulse", None, []),
    ]
    write(store, *ties("ab"), *bad)
    assert pairs_in(database, "stored_ties") == {("a", "b")}
    assert database.query("SELECT unreadable FROM sink") == [{"unreadable": 9}]


def test_a_failed_step_leaves_neither_rows_nor_offsets(database, store, start, monkeypatch):
    write(store, *ties("ab"), offset=1)
    monkeypatch.setattr(store, "_for_pairs", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        write(store, *ties("cd"), *tombstones("ab"), offset=3)
    assert pairs_in(database) == {("a", "b")}
    assert start().state.bookmark.offsets == {"t": [1]}


def test_a_sink_that_was_replaced_cannot_bring_a_tie_back(database, store, start):
    write(start(), *ties("ab"), *tombstones("ab"), offset=2)
    with pytest.raises(Replaced):
        write(store, *ties("ab"), offset=1)
    assert not pairs_in(database, "stored_ties")


def test_a_new_column_is_added_and_read_from_the_beginning(database, start, monkeypatch):
    declared = schema.all_columns()
    with monkeypatch.context() as earlier:
        earlier.setattr(schema, "all_columns", lambda: [c for c in declared if c.name != "cycles"])
        write(start(), unread=1, starts_again=True)
        assert start().state.bookmark
    upgraded = start()
    assert upgraded.state.bookmark is None
    write(upgraded, *ties("ab", cycles=3))
    assert database.query("SELECT cycles FROM ties") == [{"cycles": 3}]


def test_another_deployment_is_refused(store, start):
    with pytest.raises(StreamprocError, match="follows --prefix"):
        start("other")
    write(store, *ties("ab"))


def test_somebody_elses_table_is_left_alone(database, start):
    with closing(database.open()) as connection, connection.transaction(10):
        connection.prepare()
        connection.execute("CREATE TABLE people AS SELECT 1 AS mine")
    with pytest.raises(StreamprocError, match="already exists"):
        start()
    assert database.query("SELECT * FROM people") == [{"mine": 1}]


def test_one_person_is_found_through_the_indexes(database, store):
    write(store, *ties(*((f"a{n}", f"b{n}") for n in range(3000))))
    database.query("ANALYZE stored_ties")
    explain = "EXPLAIN QUERY PLAN" if isinstance(database, File) else "EXPLAIN"
    for view in "people", "person_ties", "person_layers":
        plan = str(database.query(f"{explain} SELECT * FROM {view} WHERE id = ?", "b7"))
        assert "stored_ties_by_b" in plan
        assert "SCAN stored_ties" not in plan
        assert "Seq Scan on stored_ties" not in plan


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_files_are_private_and_a_vacuum_leaves_no_trace_of_a_deleted_tie(database, store):
    others = [(f"p{n}", f"q{n}") for n in range(2000)]
    erased = [(f"p{n}", "q500-erased") for n in range(0, 2000, 7)]
    write(store, *ties(*others, *erased))
    write(store, *tombstones(*erased))
    database.query("VACUUM")
    write(store)
    files = list(database.path.parent.iterdir())
    assert len(files) == 3
    for file in files:
        assert file.stat().st_mode & 0o777 == 0o600
        assert b"erased" not in file.read_bytes()


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_the_manual_looks_a_person_up(database, store, monkeypatch, capsys):
    write(store, *ties(("ann", "bo"), contacts=4, outlook_curve=[0.5] * 7))
    monkeypatch.chdir(database.path.parent)
    exec(re.findall("```python\n(.*?)```", (ROOT / "docs/database.md").read_text(), re.S)[0], {})
    assert capsys.readouterr().out.splitlines() == [
        "[(1, 4, '2024-01-08T10:00:00Z', 0.5)]",
        "[('day', 1.0)]",
        "[('bo', 4, 0.5)]",
    ]
