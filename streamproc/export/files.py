"""Ties and people as files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import polars as pl

from streamproc.errors import StreamprocError
from streamproc.export import multilayer, neo4j
from streamproc.export.graphml import write_graphml
from streamproc.export.spreadsheets import write_csv
from streamproc.export.table import layer_edges, weighted

Format = Literal["csv", "layers", "graphml", "neo4j", "infomap", "multinet", "pymnet"]


def write(
    ties: pl.DataFrame, format: Format, folder: Path, people: pl.DataFrame | None = None
) -> list[Path]:
    """Write the files of one format, and return their paths.

    Files of the same names are replaced only once all the new ones are complete.

    Parameters
    ----------
    ties
        A table of ties, such as ``result.ties``.
    format
        As for ``streamproc export``, but not ``parquet``.
    folder
        It is made if it does not exist.
    people
        A table of people, for the formats ``csv`` and ``graphml``.
    """
    writers = _writers(ties, people, format)
    drafts = {name: folder / f".{name}.partial" for name in writers}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            for name, writer in writers.items():
                writer(drafts[name])
            return [draft.replace(folder / name) for name, draft in drafts.items()]
        finally:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise StreamprocError(f"Cannot write to {folder}: {error}. Choose another --out.") from None


def _writers(
    ties: pl.DataFrame, people: pl.DataFrame | None, format: str
) -> dict[str, Callable[[Path], None]]:
    """The name of each file of a format, and the function that writes it to a path."""
    match format:
        case "csv":
            tables = {"ties.csv": ties} | ({} if people is None else {"people.csv": people})
            return {name: partial(write_csv, table) for name, table in tables.items()}
        case "layers":
            return {"layers.csv": partial(write_csv, layer_edges(ties))}
        case "graphml":
            return {"ties.graphml": partial(write_graphml, weighted(ties), people)}
        case "neo4j":
            return {name: table.write_csv for name, table in neo4j.import_tables(ties).items()}
        case "infomap":
            return {
                "ties.net": partial(multilayer.write_infomap, ties),
                "ties.net.json": partial(multilayer.write_names, ties),
            }
        case "multinet":
            return {"ties.mpx": partial(multilayer.write_multinet, ties)}
        case "pymnet":
            return {
                "ties.edges": partial(multilayer.write_pymnet, ties),
                "ties.edges.json": partial(multilayer.write_names, ties),
            }
    raise StreamprocError(f"--format must be one of {', '.join(get_args(Format))}, not {format!r}.")
