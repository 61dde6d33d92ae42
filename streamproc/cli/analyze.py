"""``streamproc analyze``."""

from pathlib import Path
from typing import Annotated

import typer

from streamproc.cli.options import Json, Logs, with_settings
from streamproc.cli.output import progress_bars, show_report
from streamproc.settings import Analysis, Compute, Input, Learning, Model, Study
from streamproc.settings.analysis import Dates


@with_settings
def analyze(
    logs: Logs,
    out: Annotated[Path, typer.Option(help="Folder for the results.")],
    model: Model,
    study: Study,
    learning: Learning,
    options: Input,
    dates: Dates,
    compute: Compute,
    as_json: Json = False,
) -> None:
    """Find each tie's layers and regularity in logs, test the network, and write a report.

    Example: streamproc analyze calls.csv --timezone Europe/Helsinki --out results
    """
    from streamproc.batch.analyze import analyze_to_folder

    with progress_bars() as progress:
        settings = Analysis(model, study, learning, options, compute)
        report = analyze_to_folder(logs, settings, out, progress, dates)
    show_report(as_json, report, out)
