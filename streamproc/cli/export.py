"""``streamproc export``."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from streamproc.cli.options import Json, with_settings
from streamproc.cli.output import progress_bars, show
from streamproc.errors import StreamprocError
from streamproc.settings import Cluster

if TYPE_CHECKING:
    import polars as pl

    from streamproc.basis import Basis


@with_settings
def export(
    cluster: Cluster,
    folder: Annotated[
        Path | None, typer.Argument(help="A result folder. Or give --broker.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Folder for the files.")] = None,
    format: Annotated[
        Literal["parquet", "csv", "layers", "graphml", "neo4j"], typer.Option(help="What to write.")
    ] = "parquet",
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
    """Write the ties of a result folder or of the output topics, or register them in Neo4j.

    Example: streamproc export results --format graphml --keep 0.8 --out graph
    """
    from streamproc import export as formats
    from streamproc.batch.result import write_json, write_ties
    from streamproc.ties.table import DETAILS

    if out is None and to is None:
        raise StreamprocError("Say where to export to, with --out DIR or --to bolt://HOST:PORT.")
    if format == "parquet" and out and folder and out.resolve() == folder.resolve():
        raise StreamprocError("That would overwrite the results. Choose another --out or --format.")
    table, basis = _load(folder, cluster)
    table = formats.thin(table, keep, by, seed)
    ties = table.drop(DETAILS)
    done: dict[str, Any] = {"ties": len(ties)}
    lines = []
    if out is not None:
        if format == "parquet":
            files = [*write_ties(table, out), out / "basis.json"]
            write_json(basis.to_json(), files[-1])
        else:
            files = formats.write(ties, format, out)
        done["files"] = list(map(str, files))
        lines.append(f"Wrote {len(ties):,} ties to {', '.join(done['files'])}.")
    if to is not None:
        password = os.environ.get("STREAMPROC_NEO4J_PASSWORD")
        done["neo4j"] = formats.register(ties, to, neo4j_user, password, graph)._asdict()
        lines.append(f"Registered {len(ties):,} ties in Neo4j as the graph {graph}.")
    show(as_json, done, *lines)


def _load(folder: Path | None, cluster: Cluster) -> "tuple[pl.DataFrame, Basis]":
    from streamproc.basis import Basis
    from streamproc.batch.result import read_ties

    if folder is not None:
        return read_ties(folder), Basis.load(folder / "basis.json")
    if cluster.broker is None:
        raise StreamprocError("Say what to export: a result folder, or --broker HOST:PORT.")

    from streamproc.service.commands import outputs
    from streamproc.service.kafka import clients
    from streamproc.ties.table import at_date

    with progress_bars() as progress:
        table, basis = clients.run(cluster, outputs.read_ties(cluster, progress))
    return at_date(table, clients.run(cluster, outputs.read_date(cluster))), basis
