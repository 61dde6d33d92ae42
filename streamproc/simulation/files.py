"""A simulation as a log, with its ground truth beside it."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pyarrow.parquet as pq

from streamproc.errors import StreamprocError
from streamproc.simulation.feed import Simulation

_EMPTY = pl.DataFrame(schema={"source": pl.String, "target": pl.String, "time": pl.Int64})


class Written(NamedTuple):
    """The number of contacts in a written log, and the paths of its layers and its ties."""

    contacts: int
    basis: Path
    truth: Path


def _write_csv(tables: Iterable[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        _EMPTY.write_csv(file)
        for table in tables:
            table.write_csv(file, include_header=False)


def _write_parquet(tables: Iterable[pl.DataFrame], path: Path) -> None:
    with pq.ParquetWriter(path, _EMPTY.to_arrow().schema, compression="zstd") as writer:
        for table in tables:
            writer.write_table(table.to_arrow())


_WRITERS = {".csv": _write_csv, ".parquet": _write_parquet}


def write_log(simulation: Simulation, out: Path, day_done: Callable[[], None]) -> Written:
    """Write ``out``, and beside it ``<stem>.basis.json`` and ``<stem>.truth.parquet``.

    Parameters
    ----------
    simulation
        The feed to write.
    out
        The log, a ``.csv`` or ``.parquet`` file.
    day_done
        Called after each day that has a contact.
    """
    write = _WRITERS.get(out.suffix.lower())
    if write is None:
        raise StreamprocError(f"--out must end in .csv or .parquet, not {out.name!r}.")
    sizes = []

    def events() -> Iterable[pl.DataFrame]:
        for table in simulation.contacts():
            yield table.select(source="a", target="b", time="second")
            sizes.append(len(table))
            day_done()

    basis = out.with_suffix(".basis.json")
    truth = out.with_suffix(".truth.parquet")
    layers = [
        {"name": name, "profile": profile.tolist()}
        for name, profile in zip(simulation.names, simulation.profiles.T, strict=True)
    ]
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        write(events(), out)
        basis.write_text(json.dumps({"layers": layers}))
        simulation.truth().write_parquet(truth)
    except OSError as error:
        raise StreamprocError(f"Cannot write {out}: {error}. Choose another --out.") from None
    return Written(sum(sizes), basis, truth)
