"""Erases people from a deployment."""

import uuid
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import msgspec

from streamproc.engine.erasures import digest
from streamproc.engine.fingerprint import PSEUDONYM, key_fingerprint
from streamproc.progress import Progress, silent
from streamproc.reading import canonical_ids
from streamproc.service.control import FORGET, note
from streamproc.service.deployment import Deployment
from streamproc.service.kafka import wire
from streamproc.settings import Cluster, Input

_DIGESTS_A_MESSAGE = 500


async def forget(
    cluster: Cluster, people: Sequence[str], options: Input, now: bool, progress: Progress = silent
) -> dict[str, int]:
    """Ask every shard to erase these people, and return how many ties each had in the outputs.

    With ``now``, their contacts also leave Kafka at once, and not only within --erase-within.
    """
    deployment = await Deployment.open(cluster)
    spellings = _spellings(deployment, people, options)
    stored_ids = set().union(*spellings.values())
    before = await wire.spans(cluster, deployment.partitions("multiplexity"), committed=True)
    await publish_digests(deployment, sorted(map(digest, stored_ids)))
    if now:
        await wire.publish(
            cluster, [note("erase_now", {"erasures": len(deployment.control.erasures)})]
        )

    messages = sum(end - first for first, end in before.values())
    decode = msgspec.json.Decoder(tuple[str, str]).decode
    exists: dict[tuple[str, str], bool] = {}
    async for records in wire.read(cluster, before):
        for record in records:
            if not stored_ids.isdisjoint(pair := decode(record.key)):
                exists[pair] = record.value is not None
        progress("Counting their ties", len(records), messages)
    ties = Counter(person for pair, live in exists.items() if live for person in pair)
    return {person: sum(ties[stored] for stored in ids) for person, ids in spellings.items()}


def _spellings(
    deployment: Deployment, people: Sequence[str], options: Input
) -> dict[str, set[str]]:
    """For each id as the operator typed it, every id that the deployment may have stored."""
    spellings: dict[str, set[str]] = {person: set() for person in people}
    for person in people if deployment.pseudonyms else ():
        if PSEUDONYM.fullmatch(pseudonym := person.strip().lower()):
            spellings[person].add(pseudonym)
    if options.pseudonym_key is None and all(spellings.values()):
        return spellings
    deployment.check_key(key_fingerprint(options))
    # Ids may have been stored before a region was set, or before a form of them was understood.
    regions = {None, options.phone_region, *deployment.control.phone_regions}
    cleanings = [canonical_ids(people, replace(options, phone_region=region)) for region in regions]
    for ids in *cleanings, canonical_ids(people, options, as_typed=True):
        for person, stored in zip(people, ids, strict=True):
            spellings[person].add(stored)
    return spellings


async def publish_digests(deployment: Deployment, digests: Collection[str]) -> None:
    """Add to the deployment's list of erasures."""
    new = [one for one in digests if one not in deployment.control.erasures.digests]
    starts = range(0, len(new), _DIGESTS_A_MESSAGE)
    await deployment.control.write(
        *(note(FORGET + uuid.uuid4().hex, new[at : at + _DIGESTS_A_MESSAGE]) for at in starts)
    )
