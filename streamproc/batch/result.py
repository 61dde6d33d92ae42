"""What an analysis gives, in memory and as a folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import polars as pl

from streamproc.basis import Basis
from streamproc.batch.folder import check_whole, replacing
from streamproc.errors import StreamprocError
from streamproc.ties.table import DETAILS, histograms_of, with_every_column
from streamproc.units import HOURS

if TYPE_CHECKING:
    import networkx as nx
    from scipy.sparse import csr_array

FILES = (
    "ties.parquet",
    "details.parquet",
    "people.parquet",
    "basis.json",
    "report.json",
    "report.html",
)


def write_json(content: Any, path: Path) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(content), indent=1) + b"\n")


def write_ties(table: pl.DataFrame, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / "ties.parquet", folder / "details.parquet"]
    table.drop(DETAILS).write_parquet(files[0], compression="snappy")
    table.select("a", "b", *DETAILS).write_parquet(files[1], compression="snappy")
    return files


def read_ties(folder: Path) -> pl.DataFrame:
    """The ties of a result folder with their details. Parts of different results are refused."""
    check_whole(folder)
    try:
        ties = pl.read_parquet(folder / "ties.parquet", glob=False)
        details = pl.read_parquet(folder / "details.parquet", glob=False)
        counted = details.select("a", "b", contacts=pl.col("hour_contacts").list.sum())
        agree = counted.equals(ties.select("a", "b", "contacts"))
    except (OSError, pl.exceptions.PolarsError) as error:
        raise StreamprocError(
            f"{folder} is not a result folder: {error}. `streamproc analyze` makes one."
        ) from None
    if not agree:
        raise StreamprocError(
            f"ties.parquet and details.parquet in {folder} are from different results. "
            "Run the analysis again."
        )
    layers = tuple(n.removeprefix("share_") for n in ties.columns if n.startswith("share_"))
    return with_every_column(ties.hstack(details.drop("a", "b")), layers)


@dataclass(frozen=True, repr=False)
class Result:
    """The ties, the basis that they were fitted against, and the report."""

    table: pl.DataFrame  # `ties`, and each tie's histogram and peaks as lists.
    basis: Basis
    report: dict[str, Any]
    people: pl.DataFrame

    @property
    def ties(self) -> pl.DataFrame:
        """One row a tie, as in ``ties.parquet``."""
        return self.table.drop(DETAILS)

    def histograms(self) -> "csr_array":
        """Contacts by hour of the week: a row for each of `ties`, and 168 columns."""
        from scipy.sparse import csr_array

        x = histograms_of(self.table)
        return csr_array((x.counts, x.hours, x.offsets), shape=(len(self.table), HOURS))

    def to_networkx(self, layer: str | None = None) -> "nx.Graph":
        """The whole network, or the ties that are members of one layer."""
        from streamproc.export import to_networkx

        return to_networkx(self.ties, layer)

    def write(self, folder: str | Path) -> None:
        """Write a result folder. An earlier result there is replaced, and other files stay.

        Parameters
        ----------
        folder
            It is made if it does not exist.
        """
        with replacing(Path(folder), expected=FILES) as new:
            self.write_files(new)

    def write_files(self, folder: Path) -> None:
        """Write the result's files into a folder that `replacing` gave."""
        from streamproc.report import write_page

        write_ties(self.table, folder)
        self.people.write_parquet(folder / "people.parquet", compression="snappy")
        write_json(self.basis.to_json(), folder / "basis.json")
        write_json(self.report, folder / "report.json")
        write_page(self.report, folder / "report.html")

    def __repr__(self) -> str:
        return f"<Result: {len(self.table):,} ties in {', '.join(self.basis.names)}>"
