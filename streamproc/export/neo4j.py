"""The weighted graph in Neo4j, over Bolt or as files to import (Shinkuma et al., section 3.5)."""

import uuid
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from streamproc.errors import StreamprocError
from streamproc.export.table import edges, ids_in, type_name, weighted, with_times_as_text

if TYPE_CHECKING:
    from neo4j import ResultSummary, Session

PERSON = "StreamprocPerson"
TIE = "TIE"
DEFAULT_GRAPH = "streamproc"
BATCH = 5000

_UNIQUE_PEOPLE = f"""
    CREATE CONSTRAINT streamproc_person IF NOT EXISTS
    FOR (person:{PERSON}) REQUIRE (person.graph, person.id) IS UNIQUE"""
_MERGE_PEOPLE = f"UNWIND $rows AS id MERGE (:{PERSON} {{graph: $graph, id: id}})"
_MERGE_TIES = f"""
    UNWIND $rows AS row
    MATCH (a:{PERSON} {{graph: $graph, id: row[0]}}), (b:{PERSON} {{graph: $graph, id: row[1]}})
    MERGE (a)-[tie:{TIE} {{graph: $graph}}]->(b)
    SET tie = row[2], tie.graph = $graph, tie.run = $run"""
_REMOVE_TIES = f"""
    MATCH (:{PERSON} {{graph: $graph}})-[tie:{TIE} {{graph: $graph}}]->(:{PERSON} {{graph: $graph}})
    WHERE tie.run IS NULL OR tie.run <> $run
    CALL (tie) {{ DELETE tie }} IN TRANSACTIONS OF {BATCH} ROWS"""
_REMOVE_PEOPLE = f"""
    MATCH (person:{PERSON} {{graph: $graph}}) WHERE NOT (person)--()
    CALL (person) {{ DELETE person }} IN TRANSACTIONS OF {BATCH} ROWS"""


class Registered(NamedTuple):
    """The size of the graph as exported, and what that changed in the database."""

    people: int
    ties: int
    added_ties: int
    removed_ties: int
    removed_people: int


def register(
    ties: pl.DataFrame,
    url: str,
    user: str | None = None,
    password: str | None = None,
    graph: str = DEFAULT_GRAPH,
) -> Registered:
    """Make the graph of this name in Neo4j equal to the ties, and touch nothing else there.

    Parameters
    ----------
    ties
        A table of ties, such as ``result.ties``.
    url
        The server's address, such as ``bolt://localhost:7687``.
    user, password
        With no password there is no login. The user is ``neo4j`` by default.
    graph
        The name that tells this graph from others in the database.
    """
    import neo4j  # Slow to load, and only this export needs it.
    from neo4j.exceptions import AuthError, ConfigurationError, DriverError, Neo4jError

    if "@" in url:
        raise StreamprocError("--to must not hold a user or a password. Give them separately.")
    if not url.startswith(("bolt", "neo4j")):
        raise StreamprocError(f"--to takes an address such as bolt://localhost:7687, not {url!r}.")
    auth = None if password is None else (user or "neo4j", password)
    try:
        driver = neo4j.GraphDatabase.driver(
            url, auth=auth, telemetry_disabled=True, connection_timeout=10
        )
    except (ConfigurationError, ValueError) as error:
        raise StreamprocError(
            f"Cannot use the address {url!r}: {error}. Give one such as bolt://localhost:7687."
        ) from None
    try:
        with driver:
            driver.verify_connectivity()
            with driver.session(notifications_min_severity="OFF") as session:
                return _synchronise(session, ties, graph)
    except AuthError:
        raise StreamprocError(
            f"Neo4j at {url} wants another user or password. "
            "Set --neo4j-user and STREAMPROC_NEO4J_PASSWORD."
        ) from None
    except (DriverError, Neo4jError, ValueError) as error:  # ValueError: an unknown host.
        raise StreamprocError(
            f"The export to Neo4j at {url} stopped: {error}\nCheck that Neo4j 5.23 or later runs "
            "there, then export again, which completes the graph."
        ) from None


def _synchronise(session: "Session", ties: pl.DataFrame, graph: str) -> Registered:
    """Stamp every tie with this run, and only then remove those with another stamp."""
    stamp = {"graph": graph, "run": uuid.uuid4().hex}

    def run(query: str) -> "ResultSummary":
        return session.run(query, stamp).consume()

    def write(query: str, rows: list[Any]) -> "ResultSummary":
        return session.execute_write(lambda tx: tx.run(query, stamp, rows=rows).consume())

    run(f"EXPLAIN {_REMOVE_TIES}")  # A server too old for this refuses before any change.
    run(_UNIQUE_PEOPLE)
    ids = ids_in(ties)
    for start in range(0, len(ids), BATCH):
        write(_MERGE_PEOPLE, ids[start : start + BATCH].to_list())
    added = sum(
        write(_MERGE_TIES, list(edges(part))).counters.relationships_created
        for part in weighted(ties).iter_slices(BATCH)
    )
    removed_ties = run(_REMOVE_TIES).counters.relationships_deleted
    removed_people = run(_REMOVE_PEOPLE).counters.nodes_deleted
    return Registered(len(ids), len(ties), added, removed_ties, removed_people)


def import_tables(ties: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The files for ``neo4j-admin database import`` that give the graph which `register` makes."""
    graph = pl.lit(DEFAULT_GRAPH).alias("graph")
    nodes = ids_in(ties).to_frame("id:ID").with_columns(graph, pl.lit(PERSON).alias(":LABEL"))
    ties = weighted(ties)
    header = {name: f"{name}:{_import_type(dtype)}" for name, dtype in ties.schema.items()}
    relationships = (
        with_times_as_text(ties)
        .rename(header | {"a": ":START_ID", "b": ":END_ID"})
        .with_columns(graph, pl.lit(TIE).alias(":TYPE"))
    )
    return {"nodes.csv": nodes, "relationships.csv": relationships}


def _import_type(dtype: pl.DataType) -> str:
    if dtype.is_temporal():
        return "date" if dtype == pl.Date else "datetime"
    return type_name(dtype)
