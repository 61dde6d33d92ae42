"""``streamproc worker``, ``status`` and ``nightly``."""

import logging
import time
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from streamproc.cli.options import Json, with_settings
from streamproc.cli.output import counts, progress_bars, show, show_report
from streamproc.settings import (
    Analysis,
    Cluster,
    Compute,
    Input,
    Learning,
    Model,
    Service,
    Streaming,
    Study,
)

_SILENT_SECONDS = 15


@with_settings
def worker(
    cluster: Cluster,
    service: Service,
    model: Model,
    streaming: Streaming,
    learning: Learning,
    study: Study,
    options: Input,
    compute: Compute,
) -> None:
    """Run the service, creating missing topics. Start more workers to share the load.

    Example: streamproc worker --broker localhost:9092 --state state-1 --timezone Europe/Helsinki
    """
    from streamproc.service.kafka import clients
    from streamproc.service.worker.main import run_worker

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("streamproc").setLevel(logging.INFO)
    settings = Analysis(model, study, learning, options, compute)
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
    """Show what became of the events, what is waiting, and the basis.

    Example: streamproc status --broker localhost:9092 --wait
    """
    from streamproc.service.commands import status as deployment_status
    from streamproc.service.deployment import Deployment
    from streamproc.service.kafka import clients

    async def look() -> dict[str, Any]:
        deployment = await (
            deployment_status.wait(cluster, timeout) if wait else Deployment.open(cluster)
        )
        found = await deployment_status.status(deployment)
        return found | {"settled": wait or found["settled"]}  # Later events are not waited for.

    found = clients.run(cluster, look())
    shards = found["shards"]
    events = found["events"]
    rejected = sum(events["rejected"].values())
    reasons = f" ({counts(events['rejected'])})" if rejected else ""
    sweeping = sum(not shard["swept"] for shard in shards)
    show(
        as_json,
        found,
        _verdict(found, wait),
        f"Events: {events['used']:,} used, {events['filtered']:,} filtered, "
        f"{events['late']:,} late, {rejected:,} rejected{reasons}",
        f"Ties:   {found['ties']:,} in {len(shards)} shards, {found['dirty']:,} dirty",
        f"Lag:    {found['events_lag']:,} events, {found['frames_lag']:,} frames, "
        f"{sweeping} shards to sweep",
        f"Window: {found['settings']['window']}, clock {found['clock'] or 'not started'}",
        f"Basis:  {found['basis']}{' (held)' * found['held']}: {', '.join(found['layers'])}",
        f"Pulse:  {_last_pulse(found['last_pulse'])}",
        f"Lost:   {', '.join(found['lost_topics'])}" if found["lost_topics"] else None,
        "Erased: some ids are still in Kafka's copy of the contacts; see `forget --now`"
        if any(shard["holds_erased"] for shard in shards)
        else None,
    )


def _verdict(found: dict[str, Any], waited: bool) -> str:
    if not found["settled"]:
        return "Not settled."
    which = "every event sent before this command" if waited else "every event"
    rejected = sum(found["events"]["rejected"].values())
    if rejected > found["events"]["used"]:
        return (
            "Nothing is waiting, but most events were rejected. The topic `rejects` says why. "
            "Correct the workers' settings, and run `streamproc reread`."
        )
    return f"Settled: {which} has been read, and the outputs hold those that were used."


def _last_pulse(written: str | None) -> str:
    if written is None:
        return "none yet"
    age = time.time() - datetime.fromisoformat(written).timestamp()
    return (
        written if age < _SILENT_SECONDS else f"{written}, {age:,.0f} s ago. Is a worker running?"
    )


@with_settings
def nightly(
    cluster: Cluster,
    study: Study,
    learning: Learning,
    options: Input,
    compute: Compute,
    out: Annotated[Path | None, typer.Option(help="Also write a result folder.")] = None,
    as_json: Json = False,
) -> None:
    """Refresh the basis and run the network tests now.

    Example: streamproc nightly --broker localhost:9092 --out tonight
    """
    from streamproc.service.commands.nightly import run_nightly
    from streamproc.service.kafka import clients

    settings = Analysis(Model(), study, learning, options, compute)
    with progress_bars() as progress:
        night = clients.run(cluster, run_nightly(cluster, settings, out, progress))
    show_report(as_json, night.report, out)
    if not night.published:
        keep = "" if out else " --out DIR keeps its results."
        typer.echo(
            f"This run covers only a part of the data, so nothing was published.{keep}", err=True
        )
