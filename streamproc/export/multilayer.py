"""The layers as Infomap, multinet and pymnet read them."""

from pathlib import Path
from urllib.parse import quote

import msgspec
import polars as pl

from streamproc.export.table import ids_in, layer_edges, layer_names, write_lines


def write_infomap(ties: pl.DataFrame, path: Path) -> None:
    """Infomap's format for links within layers. People have their ids as names."""
    ids = ids_in(ties)
    with path.open("wb") as file:
        file.write(f"*Vertices {len(ids)}\n".encode())
        write_lines(ids.to_frame().with_row_index(), pl.format('{} "{}"', "index", "id"), file)
        file.write(b"*Intra\n")
        _numbered_edges(ties).write_csv(file, include_header=False, separator=" ")


def write_pymnet(ties: pl.DataFrame, path: Path) -> None:
    """The edge list of ``pymnet.netio.read_edge_file``, which takes only numbers."""
    _numbered_edges(ties).write_csv(path, include_header=False, separator="\t")


def write_names(ties: pl.DataFrame, path: Path) -> None:
    """What the numbers in both those formats stand for: they are positions in these lists."""
    names = {"layers": layer_names(ties), "people": ids_in(ties).to_list()}
    path.write_bytes(msgspec.json.encode(names) + b"\n")


def write_multinet(ties: pl.DataFrame, path: Path) -> None:
    """The ``mpx`` format of multinet, and of its Python port uunet.

    Its reader drops spaces, and fails on commas and accents. So names are escaped as in a URL.
    """
    layers = pl.DataFrame({"layer": layer_names(ties)}, {"layer": pl.String})
    escaped = {name: quote(name, safe="+@") for name in (*ids_in(ties), *layers["layer"])}
    changed = {name: text for name, text in escaped.items() if text != name}
    a, b, layer = (pl.col(column).replace(changed) for column in ("a", "b", "layer"))
    with path.open("wb") as file:
        file.write(b"#TYPE\nmultiplex\n#LAYERS\n")
        write_lines(layers, pl.format("{},UNDIRECTED", layer), file)
        file.write(b"#EDGE ATTRIBUTES\n")
        write_lines(layers, pl.format("{},weight,NUMERIC", layer), file)
        file.write(b"#EDGES\n")
        write_lines(layer_edges(ties), pl.format("{},{},{},{}", a, b, layer, "weight"), file)


def _numbered_edges(ties: pl.DataFrame) -> pl.DataFrame:
    return layer_edges(ties).select(
        pl.col("layer").cast(pl.Enum(layer_names(ties))).to_physical(),
        pl.col("a", "b").cast(pl.Enum(ids_in(ties))).to_physical(),
        "weight",
    )
