"""``streamproc demo``."""

from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from streamproc.cli.dashboard import DEFAULT_PORT, Host, Port, TokenFile, run_dashboard
from streamproc.cli.options import with_settings
from streamproc.cli.output import counts, progress_bars, show_report
from streamproc.errors import StreamprocError
from streamproc.settings import Analysis, Input, Learning, Model, Streaming, Study

SPEED = 3600  # Of the simulated feed: an hour a second.


@with_settings
def demo(
    model: Model,
    study: Study,
    learning: Learning,
    options: Input,
    logs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[LOG...]", help="Your own logs, in place of the simulated feed."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Write the results to this folder and exit, with no page.")
    ] = None,
    speed: Annotated[
        float | None,
        typer.Option(help="Times the feed's own pace. Default: 3600, or at once for a LOG."),
    ] = None,
    host: Host = "127.0.0.1",
    port: Port = DEFAULT_PORT,
    token_file: TokenFile = None,
) -> None:
    """Stream a simulated feed, or your own log, through the engine and serve the dashboard.

    Example: streamproc demo
    """
    if speed is not None and not 0 < speed < float("inf"):
        raise StreamprocError(f"--speed must be above 0, not {speed}.")
    if not logs:
        from streamproc.demo.feed import WEEKS

        model = replace(model, timezone=model.timezone or "UTC", window=model.window or f"{WEEKS}w")
        options = replace(options, duration="duration")
    settings = Analysis(model, study, learning, options)
    if out is not None:
        _write_results(logs, out, settings, speed)
        return

    import polars as pl

    from streamproc.batch.analyze import open_log
    from streamproc.dashboard.access import Access, read_token
    from streamproc.demo.feed import history_of, simulated_calls
    from streamproc.demo.source import Demo
    from streamproc.engine.accounting import EventCounts

    access = Access(host, port, read_token(token_file))
    if not logs:
        days = simulated_calls(weeks=1000, seed=learning.seed)
        past = pl.concat(islice(days, 7 * WEEKS))
        source = Demo([past], days, speed or SPEED, settings, partial(history_of, past, model))
        run_dashboard("simulated feed", source, access)
        return
    with progress_bars() as progress:
        log = open_log(logs, settings, None, progress)
    with log:
        if log.tally.rejected:
            typer.echo(f"Rejected: {counts(log.tally.rejected)}. With --out, see rejects.csv.")
        tables = log.in_time_order(250_000)
        tally = log.tally
        unused = EventCounts(used=0, filtered=tally.filtered, late=0, rejected=tally.rejected)
        if speed:
            source = Demo([], tables, speed, settings, unused=unused)
        else:
            source = Demo(tables, None, None, settings, unused=unused)
        run_dashboard(Path(logs[0]).name, source, access)


def _write_results(
    logs: list[str] | None, out: Path, settings: Analysis, speed: float | None
) -> None:
    import polars as pl

    from streamproc.demo.feed import WEEKS, as_events, simulated_calls
    from streamproc.embedded.replay import replay_to_folder

    events = logs or as_events(pl.concat(simulated_calls(WEEKS, settings.learning.seed)))
    with progress_bars() as progress:
        report = replay_to_folder(events, out, settings, Streaming(), speed, progress)
    show_report(False, report, out)
