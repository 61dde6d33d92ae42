"""A worker's --state folder: only one may use it, and it remembers its deployment."""

import fcntl
from pathlib import Path
from typing import IO

import msgspec

from streamproc.errors import StreamprocError
from streamproc.service.deployment import Deployment, vital_topic_lost
from streamproc.settings import Cluster

_MEMO = "deployment.json"


def lock(state: Path) -> IO[str]:
    """The folder is this process's until the returned file is closed."""
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    file = (state / "lock").open("w")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise StreamprocError(
            f"Another worker is using --state {state}. Give each its own."
        ) from None
    return file


def check_not_lost(state: Path, cluster: Cluster, found: Deployment | None) -> None:
    """Refuse to go on if the deployment that this folder served has vanished from the broker."""
    if not (state / _MEMO).exists():
        return
    memo = msgspec.json.decode((state / _MEMO).read_bytes())
    if memo["topic"] == cluster.topic("control") and memo["founded"] != (found and found.founded):
        raise StreamprocError(
            f"--state {state} served a deployment that {cluster.broker} does not have. Unless that "
            f"is the wrong broker: {vital_topic_lost(cluster, 'control')} To use this prefix "
            "afresh, delete the folder."
        )


def remember(state: Path, deployment: Deployment) -> None:
    memo = {"topic": deployment.cluster.topic("control"), "founded": deployment.founded}
    draft = state / f"{_MEMO}.new"
    draft.write_bytes(msgspec.json.encode(memo))
    draft.replace(state / _MEMO)
