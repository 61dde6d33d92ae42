import asyncio
from collections import Counter
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from streamproc.basis import BUILT_IN
from streamproc.dashboard import overview, queries
from streamproc.dashboard.board import Board
from streamproc.engine.messages import basis_messages, one
from streamproc.units import iso
from tests.dashboard.running import WHEN, key, value

OWN = {"layers": "shares", "regularity": "regularity", "multiplexity": "entropy"}


def send(board, *batches):
    for batch in batches:
        asyncio.run(board.receive(*batch))
    return board


pairs = (
    st.lists(st.sampled_from("abcde"), min_size=2, max_size=2, unique=True).map(sorted).map(tuple)
)
changes = st.lists(st.tuples(pairs, st.none() | st.integers(1, 9)), max_size=8)


@given(st.lists(st.tuples(st.sampled_from(list(OWN)), changes), max_size=12))
def test_the_board_holds_what_compacted_topics_would(batches):
    board, topics = Board("test"), {topic: {} for topic in OWN}
    for topic, batch in batches:
        send(board, (topic, [key(*p) for p, _ in batch], [n and value(*p, n) for p, n in batch]))
        topics[topic].update(batch)
    ties = {pair for held in topics.values() for pair, n in held.items() if n}
    degrees = Counter(person for pair in ties for person in pair)

    people = queries.search(board, queries.Search())["people"]
    assert {person["id"]: person["ties"] for person in people} == degrees
    assert overview.overview(board)["ties"] == len(ties)
    for person in degrees:
        answer = queries.person(board, queries.Person(id=person))
        assert {(t["a"], t["b"]) for t in answer["ties"]} == {p for p in ties if person in p}
    for pair in ties:
        tie = queries.tie(board, queries.Pair(*pair))
        assert tie["regularity"] == topics["regularity"].get(pair)
        assert tie["entropy"] == topics["multiplexity"].get(pair)
        assert (tie["histogram"] and tie["histogram"][10]) == topics["layers"].get(pair)
        assert bool(tie["shares"]) == bool(topics["layers"].get(pair))
    ranked = queries.rankings(board, queries.Ranking(by="regularity"))["ties"]
    expected = sorted(filter(None, topics["regularity"].values()), reverse=True)
    assert [tie["regularity"] for tie in ranked] == expected


def test_ties_that_leave_make_room_for_new_ones():
    board = Board("test")
    for n in range(50):
        pair = f"a{n}", f"b{n}"
        send(board, ("layers", [key(*pair)], [value(*pair, 1)]), ("layers", [key(*pair)], [None]))
    assert len(board.ties["a"]) == 1
    assert len(board.ties.people.degree) <= 3


def test_a_layer_of_an_old_basis_shows_until_its_last_tie_is_refitted():
    board = send(Board("test"), ("layers", [key("a", "b")], [value("a", "b", 1, "night")]))
    send(board, *basis_messages(BUILT_IN))
    assert overview.status(board)["layers"] == [*BUILT_IN.names, "night"]
    send(board, ("layers", [key("a", "b")], [value("a", "b", 1)]))
    assert overview.status(board)["layers"] == list(BUILT_IN.names)
    assert queries.tie(board, queries.Pair("b", "a"))["shares"] == {"workweek_daytime": 1}


def test_an_unreadable_message_is_counted_and_spoils_no_other():
    values = [b"{", b'{"a": "\xff"}', value("a", "b", 10**400), value("a", "b", 1), None]
    board = send(
        Board("test"),
        ("layers", [b"1", b"2", b"3", key("a", "b"), b"no key"], values),
        one("basis", "current", {"layers": []}),
        one("pulse", None, []),
    )
    status = overview.status(board)
    assert (status["ties"], status["unreadable"]) == (1, 6)


def pulse(shard, second, contacts, freshness=None):
    fields = {"shard": shard, "time": iso(1_700_000_000 + second), "contacts": contacts, "lag": 2}
    fields |= {"clock": "2024-01-08", "window_start": None, "dirty": 1}
    return one("pulse", None, fields | {"freshness_seconds": freshness})


def test_the_feed_rate_adds_up_shards_whose_pulses_are_out_of_step():
    board = send(Board("test"), *(pulse(0, second, 50, 0.5) for second in range(0, 60, 5)))
    send(board, *(pulse(1, second, 9, 2.0) for second in range(1, 60, 3)))
    feed = overview.overview(board)["feed"]
    assert (feed["shards"], feed["lag"], feed["dirty"], feed["freshness_seconds"]) == (2, 4, 2, 2)
    assert feed["contacts_per_second"] == 13
    assert set(feed["history"]["contacts_per_second"][1:]) == {13}


def test_the_status_says_when_the_workers_have_gone_quiet():
    board = send(Board("test"), pulse(0, 0, 1))
    board.announce("live")
    assert "No worker" in overview.status(board)["note"]
    send(board, pulse(0, datetime.now(UTC).timestamp() - 1_700_000_000, 1))
    assert overview.status(board)["note"] == ""


def test_the_newest_alerts_come_first():
    alerts = [
        one("alerts", None, {"time": WHEN, "kind": "drift", "message": str(n)}) for n in range(60)
    ]
    shown = overview.overview(send(Board("test"), *alerts))["alerts"]
    assert [alert.message for alert in shown] == [str(n) for n in range(59, 9, -1)]
