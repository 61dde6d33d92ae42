"""``streamproc replay``."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from streamproc.cli.options import Json, Logs, with_settings
from streamproc.cli.output import counts, progress_bars, show, show_report
from streamproc.errors import StreamprocError
from streamproc.settings import Analysis, Cluster, Input, Learning, Model, Streaming, Study


@with_settings
def replay(
    logs: Logs,
    model: Model,
    streaming: Streaming,
    study: Study,
    learning: Learning,
    options: Input,
    cluster: Cluster,
    out: Annotated[
        Path | None, typer.Option(help="Stream with no broker, into this folder.")
    ] = None,
    speed: Annotated[
        float | None, typer.Option(min=1e-6, help="Times real time. Default: flat out.")
    ] = None,
    rejects: Annotated[
        Path | None, typer.Option(help="With --broker: a CSV file for the rejected rows.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Stream logs in time order: through the embedded engine, or to the workers' events topic.

    Example: streamproc replay calls.csv --timezone Europe/Helsinki --broker localhost:9092
    """
    from streamproc.batch.analyze import open_log
    from streamproc.embedded.pacing import paced
    from streamproc.embedded.replay import replay_to_folder

    settings = Analysis(model, study, learning, options)
    if out is not None:
        with progress_bars() as progress:
            report = replay_to_folder(logs, out, settings, streaming, speed, progress)
        show_report(as_json, report, out)
        return
    if cluster.broker is None:
        raise StreamprocError("Say where to replay to, with --out DIR or --broker HOST:PORT.")

    from streamproc.service.commands.send import find_destination, send_events
    from streamproc.service.kafka import clients
    from streamproc.units import iso

    destination = clients.run(cluster, find_destination(cluster, settings))
    with progress_bars() as progress, open_log(logs, destination.settings, None, progress) as log:
        if rejects is not None:
            log.write_rejects(rejects)
        if log.tally.rows and not log.contacts:
            raise StreamprocError(log.why_empty())
        start, late = destination.before_the_window(log)
        tables = paced(log.in_time_order(100_000), speed, tick=0.05)
        clients.run(
            cluster, send_events(cluster, tables, options, streaming, progress, log.contacts)
        )
    show(
        as_json,
        asdict(log.tally) | {"events": log.contacts, "before_window": late},
        f"Sent {log.contacts:,} events to {cluster.topic('events')}, from {log.tally.rows:,} rows.",
        f"{late:,} of them lie before the window of {destination.settings.model.window}, which "
        f"starts on {iso(start)[:10]}, so no tie will count them."
        if late
        else None,
        f"Filtered out: {log.tally.filtered:,}." if log.tally.filtered else None,
        f"Rejected: {counts(log.tally.rejected)}. --rejects FILE lists them."
        if log.tally.rejected
        else None,
    )
