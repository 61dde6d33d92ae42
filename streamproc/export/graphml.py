"""GraphML, written a slice at a time. NetworkX would hold the whole document in memory."""

import re
from pathlib import Path
from typing import IO

import polars as pl

from streamproc.errors import StreamprocError
from streamproc.export.table import ids_in, type_name, with_times_as_text, write_lines

_ESCAPES = {character: f"&#{ord(character)};" for character in '&<>"\t\n\r'}
_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"


def write_graphml(ties: pl.DataFrame, people: pl.DataFrame | None, path: Path) -> None:
    """Write an edge for each tie and a node for each of their ends, with all their columns."""
    nodes = ids_in(ties).to_frame()
    if people is not None:
        nodes = nodes.join(people, on="id", how="left", maintain_order="left")
    nodes = with_times_as_text(nodes)
    edges = with_times_as_text(ties)
    _check(pl.concat([nodes["id"], pl.Series("id", edges.columns)]))
    with path.open("wb") as file:
        file.write(b'<?xml version="1.0" encoding="UTF-8"?>\n')
        file.write(b'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        node_data = _declare_keys(nodes.drop("id").schema, "node", "person_", file)
        edge_data = _declare_keys(edges.drop("a", "b").schema, "edge", "", file)
        file.write(b'<graph edgedefault="undirected">\n')
        write_lines(nodes, pl.format('<node id="{}">{}</node>', _text("id"), node_data), file)
        edge = '<edge source="{}" target="{}">{}</edge>'
        write_lines(edges, pl.format(edge, _text("a"), _text("b"), edge_data), file)
        file.write(b"</graph>\n</graphml>\n")


def _declare_keys(columns: pl.Schema, element: str, prefix: str, file: IO[bytes]) -> pl.Expr:
    """Write a key for each column, and return the expression for a row's ``data`` elements.

    Keys are named after their columns where XML allows, because Gephi takes the usual numbered
    keys ``d3`` and ``d7`` for labels.
    """
    data = [pl.lit("")]
    for position, (name, dtype) in enumerate(columns.items()):
        key = prefix + (name if re.fullmatch(r"\w+", name, re.ASCII) else f"column_{position}")
        title = name.translate(str.maketrans(_ESCAPES))
        attributes = f'attr.name="{title}" attr.type="{type_name(dtype)}"'
        file.write(f'<key id="{key}" for="{element}" {attributes}/>\n'.encode())
        value = _text(name) if dtype == pl.String else pl.col(name)
        data.append(pl.format(f'<data key="{key}">{{}}</data>', value))
    return pl.concat_str(data, ignore_nulls=True)


def _text(column: str) -> pl.Expr:
    return pl.col(column).str.replace_many(_ESCAPES)


def _check(texts: pl.Series) -> None:
    if len(unfit := texts.filter(texts.str.contains(_NOT_IN_XML))):
        raise StreamprocError(
            f"XML cannot hold one of the characters in {unfit[0]!r}. Choose another --format."
        )
