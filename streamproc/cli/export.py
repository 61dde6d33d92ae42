"""``streamproc export``."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from streamproc.cli.options import Json, with_settings
from streamproc.cli.output import progress_bars, show
from streamproc.errors import StreamprocError
from streamproc.settings import Cluster

if TYPE_CHECKING:
    from streamproc.batch.result import Result

Format = Literal["parquet", "csv", "layers", "graphml", "neo4j", "infomap", "multinet", "pymnet"]


@with_settings
def export(
    cluster: Cluster,
    folder: Annotated[
        Path | None, typer.Argument(help="A result folder. Or give --broker.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Folder for the files.")] = None,
    format: Annotated[Format, typer.Option(help="What to write.")] = "parquet",
    keep: Annotated[
        float, typer.Option(help="Keep this share of the ties, highest --by first.")
    ] = 1.0,
    by: Annotated[str, typer.Option(help="The column that --keep goes by.")] = "regularity",
    to: Annotated[
        str | None, typer.Option(help="Register the graph in Neo4j, at bolt://HOST:PORT.")
    ] = None,
    graph: Annotated[str, typer.Option(help="The graph's name in Neo4j.")] = "streamproc",
    neo4j_user: Annotated[
        str | None,
        typer.Option(
            envvar="STREAMPROC_NEO4J_USER", help="The password is in STREAMPROC_NEO4J_PASSWORD."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Orders ties of equal weight.")] = 0,
    as_json: Json = False,
) -> None:
    """Write the ties and people of a result folder or of the topics, or register them in Neo4j.

    Example: streamproc export results --format graphml --keep 0.8 --out graph
    """
    from streamproc import export as formats
    from streamproc.people import people_table

    if out is None and to is None:
        raise StreamprocError("Say where to export to, with --out DIR or --to bolt://HOST:PORT.")
    result, date = _load(folder, cluster)
    kept = formats.thin(result.table, keep, by, seed)
    if len(kept) < len(result.table):
        everybody = result.people["id"].to_list()
        people = people_table(kept, result.basis.names, date, everybody)
        result = replace(result, table=kept, people=people)
    done: dict[str, Any] = {"ties": len(kept)}
    lines = []
    if out is not None:
        if format == "parquet":
            files = _write_tables(result, out, source=folder)
        else:
            files = formats.write(result.ties, format, out, result.people)
        done["files"] = list(map(str, files))
        lines.append(f"Wrote {len(kept):,} ties to {', '.join(done['files'])}.")
    if to is not None:
        password = os.environ.get("STREAMPROC_NEO4J_PASSWORD")
        done["neo4j"] = formats.register(result.ties, to, neo4j_user, password, graph)._asdict()
        lines.append(f"Registered {len(kept):,} ties in Neo4j as the graph {graph}.")
    show(as_json, done, *lines)


def _load(folder: Path | None, cluster: Cluster) -> "tuple[Result, int]":
    """What to export, and its date as a Unix second."""
    from streamproc.batch.result import Result, load

    if folder is not None:
        result = load(folder)
        return result, result.date
    if cluster.broker is None:
        raise StreamprocError("Say what to export: a result folder, or --broker HOST:PORT.")

    from streamproc.people import people_table
    from streamproc.service.commands import outputs
    from streamproc.service.kafka import clients
    from streamproc.ties.table import at_date

    with progress_bars() as progress:
        table, basis = clients.run(cluster, outputs.read_ties(cluster, progress))
    date = clients.run(cluster, outputs.read_date(cluster))
    table = at_date(table, date)
    return Result(table, basis, {}, people_table(table, basis.names, date)), date


def _write_tables(result: "Result", out: Path, source: Path | None) -> list[Path]:
    """Make ``out`` a result folder without a report, in place of any result that it holds."""
    from streamproc.batch.folder import replacing

    with replacing(out, inputs=[source / "ties.parquet"] if source else []) as new:
        replace(result, report={}, history=None, run=None).write_files(new)
        names = sorted(path.name for path in new.iterdir())
    return [out / name for name in names]
