"""``streamproc worker``, ``status`` and ``nightly``."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from streamproc.cli.options import Json, with_settings
from streamproc.cli.output import progress_bars, show, show_report
from streamproc.settings import Analysis, Cluster, Input, Learning, Model, Service, Streaming, Study


@with_settings
def worker(
    cluster: Cluster,
    service: Service,
    model: Model,
    streaming: Streaming,
    learning: Learning,
    study: Study,
    options: Input,
) -> None:
    """Run the service, creating missing topics. Start more workers to share the load.

    Example: streamproc worker --broker localhost:9092 --state state-1 --timezone Europe/Helsinki
    """
    from streamproc.service.kafka import clients
    from streamproc.service.worker.main import run_worker

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("streamproc").setLevel(logging.INFO)
    settings = Analysis(model, study, learning, options)
    clients.run(cluster, run_worker(cluster, service, streaming, settings))


@with_settings
def status(
    cluster: Cluster,
    wait: Annotated[
        bool, typer.Option("--wait", help="Return once all events sent so far are in the outputs.")
    ] = False,
    timeout: Annotated[
        float, typer.Option(min=0, help="Seconds after which --wait gives up.")
    ] = 600,
    as_json: Json = False,
) -> None:
    """Show the lag, the dirty ties and the basis.

    Example: streamproc status --broker localhost:9092 --wait
    """
    from streamproc.service.commands import status as deployment_status
    from streamproc.service.deployment import Deployment
    from streamproc.service.kafka import clients

    async def look() -> dict[str, Any]:
        deployment = await (
            deployment_status.wait(cluster, timeout) if wait else Deployment.open(cluster)
        )
        return await deployment_status.status(deployment)

    found = clients.run(cluster, look())
    sweeping = sum(not shard["swept"] for shard in found["shards"])
    show(
        as_json,
        found,
        "Settled: the outputs hold every event." if found["settled"] else "Not settled.",
        f"Ties:   {found['ties']:,} in {len(found['shards'])} shards, {found['dirty']:,} dirty",
        f"Lag:    {found['events_lag']:,} events, {found['frames_lag']:,} frames, "
        f"{sweeping} shards to sweep",
        f"Window: {found['settings']['window']}, clock {found['clock'] or 'not started'}",
        f"Basis:  {found['basis']}{' (held)' * found['held']}: {', '.join(found['layers'])}",
        f"Pulse:  {found['last_pulse'] or 'none yet'}",
    )


@with_settings
def nightly(
    cluster: Cluster,
    study: Study,
    learning: Learning,
    options: Input,
    out: Annotated[Path | None, typer.Option(help="Also write a result folder.")] = None,
    as_json: Json = False,
) -> None:
    """Refresh the basis and run the network tests now.

    Example: streamproc nightly --broker localhost:9092 --out tonight
    """
    from streamproc.service.commands.nightly import run_nightly
    from streamproc.service.kafka import clients

    settings = Analysis(Model(), study, learning, options)
    with progress_bars() as progress:
        result = clients.run(cluster, run_nightly(cluster, settings, out, progress))
    show_report(as_json, result.report, out)
