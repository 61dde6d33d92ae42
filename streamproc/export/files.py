"""Ties as files."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import polars as pl

from streamproc.errors import StreamprocError
from streamproc.export import bolt, graphml
from streamproc.export.table import in_layer, layer_names, people, weighted
from streamproc.reading import spreadsheet_safe
from streamproc.units import ISO

Format = Literal["csv", "layers", "graphml", "neo4j"]
Writers = dict[str, Callable[[Path], None]]


def write(ties: pl.DataFrame, format: Format, folder: Path) -> list[Path]:
    """Write the format's files into the folder. A file is replaced only by a complete one."""
    if format not in _FORMATS:
        raise StreamprocError(f"--format must be one of {', '.join(_FORMATS)}, not {format!r}.")
    times_as_text = ties.with_columns(pl.selectors.datetime().dt.strftime(ISO))
    writers = _FORMATS[format](times_as_text)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, writer in writers.items():
            partial = folder / f".{name}.partial"
            try:
                writer(partial)
                partial.replace(folder / name)
            finally:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise StreamprocError(f"Cannot write to {folder}: {error}. Choose another --out.") from None
    return [folder / name for name in writers]


def _csv(ties: pl.DataFrame) -> Writers:
    return {"ties.csv": _for_spreadsheets(ties, "a", "b").write_csv}


def _layers(ties: pl.DataFrame) -> Writers:
    layers = [
        in_layer(ties.select("a", "b", f"share_{name}", f"weight_{name}"), name).select(
            "a", "b", layer=pl.lit(name), weight="weight"
        )
        for name in layer_names(ties)
    ]
    rows = pl.concat(
        layers or [pl.DataFrame(schema=dict.fromkeys(["a", "b", "layer", "weight"], str))]
    )
    return {"layers.csv": _for_spreadsheets(rows, "a", "b", "layer").write_csv}


def _graphml(ties: pl.DataFrame) -> Writers:
    return {"ties.graphml": lambda path: graphml.write(weighted(ties), path)}


def _neo4j(ties: pl.DataFrame) -> Writers:
    """The files of ``neo4j-admin database import``, for the graph that `register` would make."""
    graph = pl.lit(bolt.DEFAULT_GRAPH).alias("graph")
    nodes = (
        people(ties)
        .rename("id:ID")
        .to_frame()
        .with_columns(graph, **{":LABEL": pl.lit(bolt.PERSON)})
    )
    ties = weighted(ties)
    types = {"a": ":START_ID", "b": ":END_ID", "first": "first:datetime", "last": "last:datetime"}
    header = {
        name: types.get(name) or f"{name}:{graphml.type_name(dtype)}"
        for name, dtype in ties.schema.items()
    }
    relationships = ties.rename(header).with_columns(graph, **{":TYPE": pl.lit(bolt.TIE)})
    return {"nodes.csv": nodes.write_csv, "relationships.csv": relationships.write_csv}


def _for_spreadsheets(table: pl.DataFrame, *texts: str) -> pl.DataFrame:
    return table.with_columns(spreadsheet_safe(pl.col(name)).alias(name) for name in texts)


_FORMATS = {"csv": _csv, "layers": _layers, "graphml": _graphml, "neo4j": _neo4j}
