import asyncio
from collections import Counter

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from streamproc.basis import BUILT_IN
from streamproc.dashboard import listing, overview, people_queries, tie_queries
from streamproc.dashboard.mirror import TopicMirror
from streamproc.dashboard.population import Population
from streamproc.engine.messages import basis_messages, one, tie_messages
from streamproc.engine.shard import Changes
from streamproc.ties.table import at_date
from streamproc.units import DAY
from tests.dashboard.running import WHEN, key, pulse, send, value

OWN = {"layers": "shares", "regularity": "regularity", "multiplexity": "entropy"}


pairs = (
    st.lists(st.sampled_from("abcde"), min_size=2, max_size=2, unique=True).map(sorted).map(tuple)
)
changes = st.lists(st.tuples(pairs, st.none() | st.integers(1, 9)), max_size=8)


@given(st.lists(st.tuples(st.sampled_from(list(OWN)), changes), max_size=12))
def test_the_mirror_holds_what_compacted_topics_would(batches):
    mirror, topics = TopicMirror("test"), {topic: {} for topic in OWN}
    for topic, batch in batches:
        send(mirror, (topic, [key(*p) for p, _ in batch], [n and value(*p, n) for p, n in batch]))
        topics[topic].update(batch)
    ties = {pair for held in topics.values() for pair, n in held.items() if n}
    degrees = Counter(person for pair in ties for person in pair)

    people = people_queries.search(mirror, people_queries.Search())["people"]
    assert {person["id"]: person["ties"] for person in people} == degrees
    assert overview.overview(mirror)["ties"] == len(ties)
    for person in degrees:
        answer = people_queries.person(mirror, people_queries.Person(id=person))
        assert {(t["a"], t["b"]) for t in answer["ties"]} == {p for p in ties if person in p}
    for pair in ties:
        tie = tie_queries.tie(mirror, tie_queries.Pair(*pair))
        assert tie["regularity"] == topics["regularity"].get(pair)
        assert tie["entropy"] == topics["multiplexity"].get(pair)
        assert (tie["histogram"] and tie["histogram"][10]) == topics["layers"].get(pair)
        assert bool(tie["shares"]) == bool(topics["layers"].get(pair))
    ranked = tie_queries.rankings(mirror, tie_queries.Ranking(by="regularity"))["ties"]
    expected = sorted(filter(None, topics["regularity"].values()), reverse=True)
    assert [tie["regularity"] for tie in ranked] == expected


def test_ties_that_leave_make_room_for_new_ones():
    mirror = TopicMirror("test")
    for n in range(50):
        pair = f"a{n}", f"b{n}"
        send(mirror, ("layers", [key(*pair)], [value(*pair, 1)]), ("layers", [key(*pair)], [None]))
    assert len(mirror.ties["a"]) == 1
    assert len(mirror.ties.people.degree) <= 3


def test_a_layer_of_an_old_basis_shows_until_its_last_tie_is_refitted():
    mirror = send(TopicMirror("test"), ("layers", [key("a", "b")], [value("a", "b", 1, "night")]))
    send(mirror, *basis_messages(BUILT_IN))
    assert overview.status(mirror)["layers"] == [*BUILT_IN.names, "night"]
    send(mirror, ("layers", [key("a", "b")], [value("a", "b", 1)]))
    assert overview.status(mirror)["layers"] == list(BUILT_IN.names)
    assert tie_queries.tie(mirror, tie_queries.Pair("b", "a"))["shares"] == {"workweek_daytime": 1}


def test_an_unreadable_message_is_counted_and_spoils_no_other():
    values = [b"{", b'{"a": "\xff"}', value("a", "b", 10**400), value("a", "b", 1), None]
    mirror = send(
        TopicMirror("test"),
        ("layers", [b"1", b"2", b"3", key("a", "b"), b"no key"], values),
        one("basis", "current", {"layers": []}),
        one("pulse", None, []),
    )
    status = overview.status(mirror)
    assert (status["ties"], status["unreadable"]) == (1, 6)


def test_the_newest_alerts_come_first():
    alerts = [
        one("alerts", None, {"time": WHEN, "kind": "drift", "message": str(n)}) for n in range(60)
    ]
    shown = overview.overview(send(TopicMirror("test"), *alerts))["alerts"]
    assert [alert.message for alert in shown] == [str(n) for n in range(59, 9, -1)]


def test_a_download_leaves_out_ties_that_went_and_those_that_took_their_rows(monkeypatch):
    monkeypatch.setattr(listing, "SLICE_ROWS", 1)
    mirror = TopicMirror("test")
    for pair, n in ("ab", 4), ("cd", 3), ("ef", 2), ("gh", 1):
        send(mirror, ("regularity", [key(*pair)], [value(*pair, n)]))
    slices = tie_queries.ranking(mirror, tie_queries.Ranking(by="regularity")).slices()
    assert next(slices)["a"].to_list() == ["a"]
    send(mirror, ("regularity", [key(*"cd"), key(*"ef")], [None, None]))
    send(mirror, ("regularity", [key(*"xy")], [value(*"xy", 0)]))
    assert [a for table in slices for a in table["a"]] == ["g"]


def test_an_empty_network_has_empty_lists():
    mirror = TopicMirror("test")
    indicators = asyncio.run(Population(mirror).recent(patience=10))
    assert set(indicators.percentiles.values()) == {None}
    found = people_queries.search(mirror, people_queries.Search(by="entropy"), indicators)
    assert found == {"total": 0, "people": []}
    for by in "periodic", "regularity", "multiplex", "monoplex", "fading":
        assert tie_queries.rankings(mirror, tie_queries.Ranking(by=by)) == {"total": 0, "ties": []}


def test_the_outlook_falls_with_the_feeds_clock_though_no_tie_is_sent(result):
    table = result.table.top_k(1, by="outlook")
    changes = Changes(table, pl.Series(dtype=pl.String))
    mirror = send(TopicMirror("test"), *tie_messages(changes, result.basis))
    for clock, next_day in ("2024-06-30", 19_905), ("2024-07-31", 19_936):
        tie = tie_queries.tie(send(mirror, pulse(clock=clock)), tie_queries.Pair(*table.row(0)[:2]))
        assert tie["outlook"] == at_date(table, next_day * DAY)["outlook"][0] < table["outlook"][0]
