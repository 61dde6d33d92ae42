"""A workspace whose tasks run on a Dask cluster.

A task, its item and its result are each a file in the shared folder. The scheduler sees only their
names, so no id and no setting passes through it.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from streamproc.errors import StreamprocError
from streamproc.workspace.local import Workspace

try:
    import cloudpickle
    import distributed
except ImportError:
    raise StreamprocError("--scheduler needs: pip install 'streamproc[dask]'") from None

S = TypeVar("S")
T = TypeVar("T")

PATIENCE = 60  # Seconds for which the cluster may have no worker.
_CONNECT_SECONDS = 10
_RETRIES = 2  # After an exception. Dask also runs the tasks of a worker that dies again.
_FAILURES = OSError, ImportError, CancelledError, distributed.KilledWorker


class ClusterWorkspace(Workspace):
    """Connects to a scheduler. Its workers must see the folder under the same path.

    Parameters
    ----------
    scheduler
        Its address.
    scratch
        The shared folder.
    """

    runs_here = False

    def __init__(self, scheduler: str, scratch: Path | None) -> None:
        super().__init__(scratch)
        self._make_folder()
        try:
            self._client: Any = distributed.Client(
                scheduler, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            super().close()
            raise StreamprocError(
                f"Cannot reach the Dask scheduler at {scheduler}: {error}. Is it running?"
            ) from None

    def close(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=_CONNECT_SECONDS)
        super().close()

    def map(
        self,
        task: Callable[[S], T],
        items: Sequence[S],
        on_done: Callable[[S], None] = lambda _: None,
        *,
        uses_all_cores: bool = False,
    ) -> list[T]:
        task_file = _pickled(self, task)
        item_files = [_pickled(self, item) for item in items]
        try:
            futures = self._client.map(
                _run,
                item_files,
                task_file=task_file,
                workspace=self,
                releases=_releases(),
                retries=_RETRIES,
                pure=False,
            )
            results = []
            for item, future in zip(items, futures, strict=True):
                results.append(self._result_of(future))
                future.release()  # Or Dask would run it again if its worker died.
                on_done(item)
        except _FAILURES as error:
            raise StreamprocError(
                f"The Dask cluster failed: {type(error).__name__}: {error}. See its logs."
            ) from None
        for path in task_file, *item_files:
            path.unlink()
        return results

    def _result_of(self, future: Any) -> Any:
        had_workers_at = time.monotonic()
        while not future.done():
            with suppress(TimeoutError):
                future.exception(timeout=1)  # Waits for the task, however it ends.
                break
            if self._client.nthreads():
                had_workers_at = time.monotonic()
            elif time.monotonic() - had_workers_at > PATIENCE:
                raise StreamprocError(f"The Dask cluster has had no worker for {PATIENCE} s.")
        outcome = future.result()
        if isinstance(outcome, StreamprocError):
            raise outcome
        result = cloudpickle.loads(outcome.read_bytes())
        outcome.unlink()
        return result


def _pickled(workspace: Workspace, value: object) -> Path:
    with workspace.new_file() as path, path.open("wb") as file:
        cloudpickle.dump(value, file)
    return path


def _releases() -> str:
    """Those that must be the same everywhere. Samples, for one, depend on Polars' hash."""
    return ", ".join(f"{name} {version(name)}" for name in ("streamproc", "numpy", "polars"))


def _run(
    item_file: Path, task_file: Path, workspace: Workspace, releases: str
) -> Path | StreamprocError:
    """Run one task on a worker. A refusal is returned, since a retry would only meet it again."""
    try:
        if releases != _releases():
            raise StreamprocError(f"A Dask worker has {_releases()}. Install {releases} there.")
        if not task_file.exists():
            raise StreamprocError(
                f"A Dask worker cannot see {task_file.parent}. Give --scratch a folder that every "
                "worker has under the same path, and run the workers as this user."
            )
        task = cloudpickle.loads(task_file.read_bytes())
        return _pickled(workspace, task(cloudpickle.loads(item_file.read_bytes())))
    except StreamprocError as error:
        return StreamprocError(str(error))
