"""What an analysis gives, in memory and as a folder."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import msgspec
import polars as pl

from streamproc.basis import Basis
from streamproc.batch.folder import check_whole, replacing
from streamproc.batch.summary import summary_html
from streamproc.errors import StreamprocError
from streamproc.people import people_table
from streamproc.ties.table import DETAILS, histograms_of, with_every_column
from streamproc.units import DAY, HOURS
from streamproc.workspace import PartedTable, Workspace

if TYPE_CHECKING:
    import networkx as nx
    from plotly.graph_objects import Figure
    from scipy.sparse import csr_array

T = TypeVar("T")

FILES = (
    "ties.parquet",
    "details.parquet",
    "people.parquet",
    "basis.json",
    "report.json",
    "report.html",
)


def write_json(content: Any, path: Path) -> None:
    """Write JSON that a person can read."""
    path.write_bytes(msgspec.json.format(msgspec.json.encode(content), indent=1) + b"\n")


def read_ties(folder: Path) -> pl.DataFrame:
    """The ties of a result folder with their details. Parts of different results are refused."""
    check_whole(folder)
    try:
        ties = _read_table(folder / "ties.parquet")
        details = _read_table(folder / "details.parquet")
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
    return with_every_column(ties.hstack(details.drop("a", "b")), _layers_of(ties))


class History(NamedTuple):
    """The network at several dates. Both tables start with the column ``as_of``."""

    ties: pl.DataFrame
    people: pl.DataFrame


@dataclass(frozen=True, repr=False)
class Result:
    """What `analyze` and `load` return.

    Attributes
    ----------
    table
        `ties`, with the list columns of ``details.parquet`` too.
    basis
        The layers that the ties were fitted against.
    report
        The content of ``report.json``.
    people
        One row a person, as in ``people.parquet``.
    history
        The ties and the people at each date of ``as_of`` or ``every``, if one was given.
    run
        The content of ``run.json``: the logs and the settings.
    """

    table: pl.DataFrame
    basis: Basis
    report: dict[str, Any]
    people: pl.DataFrame
    history: History | None = None
    run: dict[str, Any] | None = None

    @property
    def ties(self) -> pl.DataFrame:
        """One row a tie, as in ``ties.parquet``."""
        return self.table.drop(DETAILS)

    @property
    def date(self) -> int:
        """The Unix second that the outlooks and the people's columns speak of."""
        return _date_of(self.table, self.report)

    def histograms(self) -> "csr_array":
        """Contacts by hour of the week: a row for each of `ties`, and 168 columns."""
        from scipy.sparse import csr_array

        x = histograms_of(self.table)
        return csr_array((x.counts, x.hours, x.offsets), shape=(len(self.table), HOURS))

    def to_networkx(self, layer: str | None = None) -> "nx.Graph":
        """The whole network, or the ties that are members of one layer.

        Parameters
        ----------
        layer
            One of ``basis.names``.
        """
        from streamproc.export import to_networkx

        return to_networkx(self.ties, layer)

    def figure_keys(self) -> list[str]:
        """The keys that `figure` takes."""
        from streamproc.report import figure_keys

        return figure_keys(self._whole_report())

    def figure(self, key: str) -> "Figure":
        """One of the report's charts, as a Plotly figure.

        Parameters
        ----------
        key
            One of `figure_keys`.
        """
        from streamproc.report import figure

        return figure(self._whole_report(), key)

    def _whole_report(self) -> dict[str, Any]:
        if not self.report:
            raise StreamprocError("This folder is an export, and has no report. Load the original.")
        return self.report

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
        history = self.history and (
            PartedTable.of(self.history.ties),
            PartedTable.of(self.history.people),
        )
        ties = PartedTable.of(self.table)
        people = PartedTable.of(self.people)
        parted = PartedResult(
            ties, self.ties.columns, self.basis, self.report, people, history, self.run
        )
        parted.write_files(folder)

    def __repr__(self) -> str:
        return f"<Result: {len(self.table):,} ties in {', '.join(self.basis.names)}>"

    def _repr_html_(self) -> str:
        return summary_html(self.table, self.basis, self.report)


@dataclass(frozen=True)
class PartedResult:
    """A `Result` whose tables are still in a workspace, and need not fit in memory.

    Attributes
    ----------
    ties
        It has the `flat_columns`, the `DETAILS`, and perhaps more.
    flat_columns
        Those of ``ties.parquet``.
    history
        The tables of `History`, if there is one.
    """

    ties: PartedTable
    flat_columns: list[str]
    basis: Basis
    report: dict[str, Any]
    people: PartedTable
    history: tuple[PartedTable, PartedTable] | None = None
    run: dict[str, Any] | None = None

    def load(self) -> Result:
        """The whole result in memory."""
        table = self.ties.read([*self.flat_columns, *DETAILS])
        history = self.history and History(self.history[0].read(), self.history[1].read())
        return Result(table, self.basis, self.report, self.people.read(), history, self.run)

    def write_files(self, folder: Path) -> None:
        """Write the result's files into a folder that `replacing` gave."""
        from streamproc.report import write_page

        tables: dict[str, tuple[PartedTable, list[str] | None]] = {
            "ties": (self.ties, self.flat_columns),
            "details": (self.ties, ["a", "b", *DETAILS]),
            "people": (self.people, None),
        }
        write_json(self.basis.to_json(), folder / "basis.json")
        if self.history is not None:
            (folder / "history").mkdir()
            tables["history/ties"] = self.history[0], None
            tables["history/people"] = self.history[1], None
            write_json(self.basis.to_json(), folder / "history/basis.json")

        def write(name: str) -> None:
            table, columns = tables[name]
            table.write_parquet(folder / f"{name}.parquet", columns)

        Workspace().map(write, list(tables))  # On threads here, since only this process has --out.
        if self.report:
            write_json(self.report, folder / "report.json")
            write_page(self.report, folder / "report.html")
        if self.run is not None:
            write_json(self.run, folder / "run.json")


def load(folder: str | Path) -> Result:
    """Open a result folder, as ``analyze``, ``replay``, ``nightly`` or ``export`` wrote it.

    Parameters
    ----------
    folder
        Its path. If it has no report, as an export has not, `Result.report` is empty.
    """
    folder = Path(folder)
    table = read_ties(folder)
    basis = Basis.load(folder / "basis.json")
    if basis.names != _layers_of(table):
        raise StreamprocError(
            f"ties.parquet and basis.json in {folder} have different layers. "
            "Run the analysis again."
        )
    report = _optional(folder / "report.json", _read_json) or {}
    people = _optional(folder / "people.parquet", _read_table)
    if people is None:
        people = people_table(table, basis.names, _date_of(table, report))
    run = _optional(folder / "run.json", _read_json)
    if run is not None and "basis" in run["settings"]:
        run["settings"]["basis"] = str(folder.absolute() / "basis.json")
    return Result(table, basis, report, people, _read_history(folder / "history"), run)


def _date_of(table: pl.DataFrame, report: dict[str, Any]) -> int:
    """The report's date. Where there is none, the end of the day of the last contact."""
    if date := report.get("network", {}).get("date"):
        return int(datetime.fromisoformat(date).timestamp())
    last = int(table["last"].dt.epoch("s").to_numpy().max(initial=0))
    return (last // DAY + 1) * DAY


def _read_history(folder: Path) -> History | None:
    ties = _optional(folder / "ties.parquet", _read_table)
    people = _optional(folder / "people.parquet", _read_table)
    return None if ties is None or people is None else History(ties, people)


def _optional(path: Path, read: Callable[[Path], T]) -> T | None:
    try:
        return read(path) if path.exists() else None
    except (OSError, ValueError, pl.exceptions.PolarsError) as error:
        raise StreamprocError(f"Cannot read {path}: {error}. Run the analysis again.") from None


def _read_table(path: Path) -> pl.DataFrame:
    return pl.read_parquet(path, glob=False)


def _read_json(path: Path) -> Any:
    return msgspec.json.decode(path.read_bytes())


def _layers_of(ties: pl.DataFrame) -> tuple[str, ...]:
    return tuple(name.removeprefix("share_") for name in ties.columns if name.startswith("share_"))
