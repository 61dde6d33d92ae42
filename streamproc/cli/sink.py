"""``streamproc sink``."""

import logging
import signal
from pathlib import Path
from typing import Annotated

import typer

from streamproc.cli.options import with_settings
from streamproc.settings import Cluster


@with_settings
def sink(
    cluster: Cluster,
    to: Annotated[
        str,
        typer.Option(
            envvar="STREAMPROC_DATABASE",
            metavar="DATABASE",
            help="postgresql://USER@HOST:PORT/DATABASE, or the path of an SQLite file.",
        ),
    ],
    password_file: Annotated[
        Path | None,
        typer.Option(help="File with PostgreSQL's password. Or set STREAMPROC_DATABASE_PASSWORD."),
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Catch up, and then exit.")] = False,
    timeout: Annotated[
        float, typer.Option(min=1, max=86_400, help="Seconds to wait for Kafka or the database.")
    ] = 60,
) -> None:
    """Keep the ties and people in a database, as the output topics change.

    Example: streamproc sink --broker localhost:9092 --to ties.sqlite
    """
    from streamproc.service.kafka import clients
    from streamproc.sink.address import connector
    from streamproc.sink.run import Sink

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("streamproc").setLevel(logging.INFO)
    writer = Sink(cluster, connector(to, password_file, cluster.prefix, timeout), timeout)
    if once:
        state = clients.run(cluster, writer.catch_up())
        left_out = f", but for {state.unreadable:,} unreadable messages" if state.unreadable else ""
        typer.echo(f"The database has caught up{left_out}.")
        return
    # Stopping at any moment is safe, so SIGTERM does what Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        clients.run(cluster, writer.follow())
    except KeyboardInterrupt:
        typer.echo("Stopped.")
