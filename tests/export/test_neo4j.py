"""Against a real Neo4j, whose database starts as an import of the exported files."""

import os
import subprocess
import time
from pathlib import Path

import neo4j
import polars as pl
import pytest

from streamproc.errors import StreamprocError
from streamproc.export import Registered, register, write
from tests.needs import free_port, program

RUN = Path(__file__).parents[2] / "deploy" / "neo4j" / "run"
LOGIN = ("neo4j", "a-password-for-tests")


@pytest.fixture(scope="module")
def url(ties, tmp_path_factory):
    program("java"), program("mvn")
    home, port = tmp_path_factory.mktemp("neo4j"), free_port()
    command = [RUN, str(port), home]
    nodes, relationships = write(ties, "neo4j", home / "import")
    files = [f"--nodes={nodes}", f"--relationships={relationships}", f"--report-file={home}/bad"]
    subprocess.run([*command, "database", "import", "full", *files], check=True)
    with subprocess.Popen(command, env=os.environ | {"NEO4J_PASSWORD": LOGIN[1]}) as server:
        try:
            url = f"bolt://127.0.0.1:{port}"
            while not answers(url):
                assert server.poll() is None, "Neo4j did not start"
                time.sleep(0.5)
            yield url
        finally:
            server.kill()


def answers(url):
    try:
        with neo4j.GraphDatabase.driver(url, auth=LOGIN) as driver, driver.session() as session:
            return session.run("RETURN true").single()[0]
    except (neo4j.exceptions.ServiceUnavailable, neo4j.exceptions.TransientError):
        return False


@pytest.fixture
def query(url):
    with neo4j.GraphDatabase.driver(url, auth=LOGIN) as driver:
        yield lambda text, **values: [
            r.values() for r in driver.execute_query(text, values).records
        ]


def stored(query, graph):
    found = query("MATCH (a)-[t:TIE {graph: $graph}]->(b) RETURN a.id, b.id, t", graph=graph)
    return {
        (a, b): {
            name: value.to_native() if name in ("first", "last", "fades_on") else value
            for name, value in tie.items()
            if name not in ("graph", "run")
        }
        for a, b, tie in found
    }


def expected(ties):
    return {
        (row.pop("a"), row.pop("b")): {name: v for name, v in row.items() if v is not None}
        for row in ties.with_columns(weight="contacts").to_dicts()
    }


def test_the_import_files_load_and_can_then_be_updated(ties, url, query):
    assert stored(query, "streamproc") == expected(ties)
    assert register(ties[:3], url, *LOGIN) == Registered(4, 3, 0, 1, 1)
    assert stored(query, "streamproc") == expected(ties[:3])


def test_a_second_run_updates_adds_and_removes(ties, url, query):
    assert register(ties[:3], url, *LOGIN, graph="twice") == Registered(4, 3, 3, 0, 0)
    assert stored(query, "twice") == expected(ties[:3])
    later = ties[1:].with_columns(pl.col("contacts") + 1).rename({"share_=day": "share_noon"})
    assert register(later, url, *LOGIN, graph="twice") == Registered(4, 3, 1, 1, 1)
    assert stored(query, "twice") == expected(later)


def test_other_graphs_and_the_users_own_data_are_left_alone(ties, url, query):
    for graph in ("mine", "other"):
        register(ties, url, *LOGIN, graph=graph)
    query("""MATCH (a {graph: 'mine', id: '007'}), (b {graph: 'mine', id: '7'})
             CREATE (a)-[:TIE {note: 'own'}]->(b), (:Person {graph: 'mine', id: 'own'})""")
    assert register(ties.clear(), url, *LOGIN, graph="mine") == Registered(0, 0, 0, 4, 3)
    assert stored(query, "other") == expected(ties)
    assert query("MATCH (p {graph: 'mine'}) RETURN p.id ORDER BY p.id") == [["007"], ["7"], ["own"]]
    assert query("MATCH ({graph: 'mine'})-[t]->() RETURN t.note") == [["own"]]


def test_a_hub_across_several_batches(url, query):
    star = pl.DataFrame({"a": "hub", "b": [f"x{n}" for n in range(6000)], "contacts": 1})
    assert register(star, url, *LOGIN, graph="star").added_ties == 6000
    assert register(star[:10], url, *LOGIN, graph="star") == Registered(11, 10, 0, 5990, 5990)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("{url}", "another user or password"),
        ("bolt://neo4j:not-the-password@{host}", "must not hold a user"),
        ("http://{host}", "such as bolt://"),
    ],
)
def test_a_refusal_names_its_cause_and_not_the_password(ties, url, address, message):
    address = address.format(url=url, host=url.removeprefix("bolt://"))
    with pytest.raises(StreamprocError, match=message) as refusal:
        register(ties, address, "neo4j", "not-the-password")
    assert "not-the-password" not in str(refusal.value)


def test_a_server_that_is_not_there(ties):
    with pytest.raises(StreamprocError, match=r"Check that Neo4j"):
        register(ties, f"bolt://127.0.0.1:{free_port()}")
