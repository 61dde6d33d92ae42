"""``streamproc simulate``."""

from pathlib import Path
from typing import Annotated

import typer

from streamproc.cli.options import Json
from streamproc.cli.output import progress_bars, show


def simulate(
    out: Annotated[Path, typer.Option(help="The log to write: a .csv or .parquet file.")],
    ties: Annotated[int, typer.Option(help="Number of ties.")] = 20_000,
    weeks: Annotated[int, typer.Option(help="Length of the log.")] = 26,
    seed: Annotated[int, typer.Option(help="The same seed gives the same log.")] = 0,
    shift_hours: Annotated[int, typer.Option(help="Move all layers this many hours later.")] = 0,
    shift_week: Annotated[int, typer.Option(help="The week of that move, counted from 0.")] = 0,
    life_weeks: Annotated[
        float | None,
        typer.Option(help="Let ties be born and die, and live this many weeks on average."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a synthetic log on the UTC clock, with its ground truth beside it.

    Example: streamproc simulate --ties 20000 --weeks 26 --out calls.csv
    """
    from streamproc.simulation import Simulation
    from streamproc.simulation.files import write_log

    simulation = Simulation(
        ties, weeks, seed, shift_hours=shift_hours, shift_week=shift_week, life_weeks=life_weeks
    )
    with progress_bars() as progress:
        contacts, basis, truth = write_log(
            simulation, out, lambda: progress("Simulating", 1, 7 * weeks)
        )
    show(
        as_json,
        {"contacts": contacts, "ties": ties, "basis": str(basis), "truth": str(truth)},
        f"Wrote {contacts:,} contacts of {ties:,} ties to {out}. Its zone is UTC.",
        f"The planted layers are in {basis}, and the ties in {truth}.",
    )
