"""``streamproc forget`` and ``rebuild``."""

from typing import Annotated

import typer

from streamproc.cli.options import Json, with_settings
from streamproc.cli.output import progress_bars, show
from streamproc.settings import Cluster, Input, Model, Streaming


@with_settings
def forget(
    people: Annotated[
        list[str], typer.Argument(metavar="ID...", help="Ids as the feed writes them.")
    ],
    cluster: Cluster,
    options: Input,
    as_json: Json = False,
) -> None:
    """Erase people's ties from the state and the output topics, for good.

    Example: streamproc forget +447700900001 --broker localhost:9092
    """
    from streamproc.service.commands import operations
    from streamproc.service.kafka import clients

    count = clients.run(cluster, operations.forget(cluster, people, options))
    message = f"Erasing {count} id(s). `streamproc status --wait` returns when that is done."
    show(as_json, {"forgotten": count}, message)


@with_settings
def rebuild(
    from_prefix: Annotated[str, typer.Option(help="The prefix of the deployment to copy.")],
    cluster: Cluster,
    model: Model,
    streaming: Streaming,
    as_json: Json = False,
) -> None:
    """Fill a new deployment from an old one's contacts, for another window, zone or shard count.

    Example: streamproc rebuild --broker localhost:9092 --from-prefix v1 --prefix v2 --window 8w
    """
    from streamproc.service.commands import operations
    from streamproc.service.kafka import clients

    with progress_bars() as progress:
        done = clients.run(
            cluster, operations.rebuild(cluster, from_prefix, model, streaming, progress)
        )
    gap = done["backfill_before"]
    show(
        as_json,
        done,
        f"Copied {done['contacts']:,} contacts into {done['shards']} shards.",
        f"The window needs a backfill: replay the files from before {gap}." if gap else None,
        f"Now start workers with --prefix {cluster.prefix} --events-topic {done['events_topic']}.",
    )
