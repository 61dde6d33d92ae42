"""``streamproc forget``, ``reread`` and ``rebuild``."""

from typing import Annotated

import typer

from streamproc.cli.options import Json, with_settings
from streamproc.cli.output import progress_bars, show
from streamproc.settings import Cluster, Input, Model, Streaming


@with_settings
def forget(
    people: Annotated[
        list[str],
        typer.Argument(metavar="ID...", help="Ids as the feed writes them, or pseudonyms."),
    ],
    cluster: Cluster,
    options: Input,
    now: Annotated[
        bool, typer.Option("--now", help="Also take their contacts out of Kafka at once.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Erase people's ties from the state and the output topics, for good.

    Example: streamproc forget +447700900001 --broker localhost:9092
    """
    from streamproc.service.commands.forget import forget
    from streamproc.service.kafka import clients

    with progress_bars() as progress:
        ties = clients.run(cluster, forget(cluster, people, options, now, progress))
    show(
        as_json,
        {"forgotten": len(ties), "ties": ties},
        *(f"{person}: {count:,} ties" for person, count in ties.items()),
        f"Erasing {len(ties)} id(s). `streamproc status --wait` returns when that is done.",
    )
    if unknown := [person for person, count in ties.items() if not count]:
        typer.echo(
            f"Warning: the outputs hold no tie of {', '.join(unknown)}, so none is being erased. "
            "Later contacts will be dropped. If ties were expected, check the spelling and "
            "--phone-region.",
            err=True,
        )


@with_settings
def reread(
    cluster: Cluster,
    since: Annotated[
        str | None,
        typer.Option(help="Only events sent from this local date or time on. Default: all."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Have the workers read their feed again, for example after its settings were corrected.

    Example: streamproc reread --broker localhost:9092 --since 2024-01-08T09:30
    """
    from streamproc.service.commands.reread import reread
    from streamproc.service.kafka import clients

    done = clients.run(cluster, reread(cluster, since))
    show(
        as_json,
        done,
        f"Up to {done['events']:,} events will be read again. `streamproc status --wait` returns "
        "when that is done.",
        f"Kafka no longer has {done['expired']:,} earlier ones. Replay those from files."
        if done["expired"]
        else None,
    )


@with_settings
def rebuild(
    from_prefix: Annotated[str, typer.Option(help="The prefix of the deployment to copy.")],
    cluster: Cluster,
    model: Model,
    streaming: Streaming,
    until: Annotated[
        str | None, typer.Option(help="Copy only the contacts before this local date or time.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Fill a new deployment from an old one's contacts, for another window, zone or shard count.

    Example: streamproc rebuild --broker localhost:9092 --from-prefix v1 --prefix v2 --window 8w
    """
    from streamproc.service.commands.rebuild import rebuild
    from streamproc.service.kafka import clients

    with progress_bars() as progress:
        done = clients.run(
            cluster, rebuild(cluster, from_prefix, model, streaming, until, progress)
        )
    gap = done["backfill_before"]
    zone = done["input_timezone"]
    feed = done["events_topic"]
    show(
        as_json,
        done,
        f"Copied {done['contacts']:,} contacts into {done['shards']} shards.",
        f"Left out {done['left_out']:,} from {until} on." if until else None,
        f"The window needs a backfill: replay the files from before {gap}." if gap else None,
        zone and f"Times that name no zone are still read in {zone}, like the copied ones.",
        f"Now start workers with --prefix {cluster.prefix} --events-topic {feed}.",
        f"When you delete the old topics, keep {feed}: the new workers read it.",
    )
