"""Replaces the result in a folder whole or not at all, and leaves the user's own files alone.

The folder itself is never renamed, since it may be the working directory or a mount point. A hidden
subfolder holds the list of the result's files, and a new result gets there in three steps:

1. Its files are written to ``new``. The old result is untouched if this fails.
2. ``new`` is renamed to ``ready``. From here on the new result counts.
3. The old files are removed, and the new ones moved into place. If the process is killed in this
   step, readers refuse the folder, and the next writer finishes the step.
"""

import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from streamproc.errors import StreamprocError

_HIDDEN = ".streamproc"
_LISTING = "files.json"
_ALWAYS = ("ties.parquet", "details.parquet", "basis.json")
_TOPICS = ("layers", "regularity", "multiplexity", "basis", "reports", "pulse")
# What a result may hold if its folder has no list, as those of version 0.1 have not.
_UNLISTED = (
    *_ALWAYS,
    *("report.json", "report.html", "rejects.csv"),
    *(f"topics/{topic}.jsonl" for topic in _TOPICS),
)


@contextmanager
def replacing(
    folder: Path, inputs: Iterable[Path] = (), expected: Collection[str] = _ALWAYS
) -> Iterator[Path]:
    """Yield an empty folder. What is written there becomes the result in ``folder`` at the end.

    Enter this before the work starts, so that a folder that cannot be used is refused at once.

    Parameters
    ----------
    folder
        Where the result goes. It is made if need be, and unchanged if the block raises.
    inputs
        The files and folders that the job reads. None of them may be lost.
    expected
        Names of files that will be written, to check them now rather than after the work.
    """
    inputs = list(inputs)
    if folder.is_file():
        raise StreamprocError(
            f"{folder} is a file, and a result is a folder. Choose another --out."
        )
    _check_outside(folder, inputs)
    hidden = folder / _HIDDEN
    new = hidden / "new"
    made = [path for path in (hidden, folder, *folder.parents) if not path.exists()]
    hidden.mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        try:
            _move_into_place(folder)
            _check_replaceable(folder, expected, inputs)
            shutil.rmtree(new, ignore_errors=True)
            new.mkdir()
            yield new
            names = _files_in(new)
            _check_replaceable(folder, names, inputs)
            stale = [name for name in _result_files(folder) if name not in names]
            (new / _LISTING).write_text(json.dumps({"files": names, "stale": stale}))
            new.rename(hidden / "ready")
            _move_into_place(folder)
        except BaseException:
            shutil.rmtree(new, ignore_errors=True)
            _move_into_place(folder)  # Finishes step 3, if that is where Ctrl-C came.
            if made and not (hidden / _LISTING).exists():
                shutil.rmtree(hidden, ignore_errors=True)
                _remove_if_empty(made)
            raise


def check_whole(folder: Path) -> None:
    """Refuse a folder that holds parts of two results."""
    if (folder / _HIDDEN / "ready" / _LISTING).exists():
        raise StreamprocError(
            f"The result in {folder} is only half replaced. If no command is writing to it now, "
            "run the one that was interrupted again."
        )


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        held = FileLock(folder / _HIDDEN / "lock").acquire(blocking=False)
    except Timeout:
        raise StreamprocError(
            f"Another command is writing to {folder}. Wait for it, or choose another --out."
        ) from None
    with held:
        yield


def _files_in(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in files)


def _result_files(folder: Path) -> list[str]:
    """The files in the folder that streamproc wrote as its result."""
    listing = folder / _HIDDEN / _LISTING
    if listing.exists():
        listed = json.loads(listing.read_text())["files"]
        return _files_named(folder, listed)
    is_result = len(_files_named(folder, _ALWAYS)) == len(_ALWAYS)
    return _files_named(folder, _UNLISTED) if is_result else []


def _files_named(folder: Path, names: Iterable[str]) -> list[str]:
    """Those of the names that are files in the folder. A list can lead nowhere outside it."""
    root = folder.resolve()
    return [
        name
        for name in names
        if (folder / name).is_file() and (folder / name).parent.resolve().is_relative_to(root)
    ]


def _check_outside(folder: Path, inputs: list[Path]) -> None:
    for path in inputs:
        if path.is_dir() and folder.resolve().is_relative_to(path.resolve()):
            raise StreamprocError(
                f"--out {folder} would put the result among the files of the input {path}. "
                "Choose an --out outside it."
            )


def _check_replaceable(folder: Path, names: Collection[str], inputs: list[Path]) -> None:
    """Refuse to write files of these names if an input or a file of the user's would be lost."""
    old = _result_files(folder)
    subfolders = {name.rpartition("/")[0] for name in names} - {""}
    in_the_way = [n for n in subfolders if (folder / n).is_file() or (folder / n).is_symlink()]
    at_risk = [name for name in [*names, *old, *in_the_way] if os.path.lexists(folder / name)]
    read = {path.resolve() for path in inputs}
    for name in at_risk:
        if (folder / name).resolve() in read:
            raise StreamprocError(
                f"{folder / name} is an input, and the result would replace it. "
                "Choose another --out."
            )
        if name not in old:
            raise StreamprocError(
                f"{folder / name} is not part of an earlier result, and the new one would replace "
                "it. Move it, or choose another --out."
            )


def _move_into_place(folder: Path) -> None:
    """Step 3, if a result is ready. It can be run again wherever it was interrupted."""
    hidden = folder / _HIDDEN
    ready = hidden / "ready"
    if (ready / _LISTING).exists():
        listed = json.loads((ready / _LISTING).read_text())
        stale = [folder / name for name in _files_named(folder, listed["stale"])]
        for path in stale:
            path.unlink()
        _remove_if_empty({path.parent for path in stale} - {folder})
        for name in _files_named(ready, listed["files"]):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (ready / name).replace(folder / name)
        (ready / _LISTING).replace(hidden / _LISTING)
    shutil.rmtree(ready, ignore_errors=True)


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
