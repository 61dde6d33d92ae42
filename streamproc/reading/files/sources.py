"""From what the user names to tables: folders, standard input and each kind of file."""

import gzip
import io
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from streamproc.errors import StreamprocError
from streamproc.reading.files import text
from streamproc.reading.files.delimited import delimited_table
from streamproc.reading.files.record_files import avro_table, json_table, refuse_json_document
from streamproc.reading.files.table import Table, empty_table
from streamproc.reading.files.typed import as_polars, memory_table, parquet_table
from streamproc.reading.files.workbook import workbook_tables
from streamproc.reading.rows import MAX_ROW_BYTES, STAND_IN
from streamproc.settings import Input
from streamproc.workspace import Workspace

_HEAD_BYTES = 2**16
_HEAD_ROWS = 20
_LONGEST_HEAD = 4 * MAX_ROW_BYTES
_CONTENT = re.compile(r"(?m)^(?![ \t]*[#%])(?=.*[^\s,;|\"]).+")
_PARQUET = b"PAR1"
_AVRO = b"Obj\x01"
_ZIP = b"PK\x03\x04"
_UTF_16 = {
    "utf-16le": f"([^{STAND_IN}]{STAND_IN}){{3}}",
    "utf-16be": f"({STAND_IN}[^{STAND_IN}]){{3}}",
}
_UNREAD = {  # By a pattern of the first bytes.
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Excel file. Save it as xlsx or CSV",
    rb"\xfd7zXZ": "compressed with xz. Unpack it, or pipe it to - with xzcat",
    rb"BZh[1-9]1AY": "compressed with bzip2. Unpack it, or pipe it to - with bzcat",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it, or pipe it to - with zstdcat",
    rb"\x04\x22\x4d\x18": "compressed with lz4. Unpack it, or pipe it to - with lz4cat",
    rb"\x1f\x8b": "compressed with gzip twice. Unpack it, or pipe it to - with zcat",
    rb"(?s).{257}ustar[\0 ]": "a tar archive. Unpack it with tar -xf, and name the files",
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "in UTF-32. Save it as UTF-8",
    rb"7z\xbc\xaf|Rar!\x1a": "an archive. Unpack it, and name the files",
    rb"SQLite format|ARROW1\0|ORC[^ -~]|%PDF-": "in a format that is not read. Export it as CSV",
}
_NOT_LOGS = re.compile(r"[._]|~\$|(?i:readme|licen[cs]e|thumbs\.db|desktop\.ini)")


def open_tables(sources: Any, options: Input, workspace: Workspace) -> Iterator[Table]:
    """The tables of a path, of several paths, or of what Polars or pandas holds."""
    table = as_polars(sources)
    if table is not None:
        yield memory_table(table, options)
        return
    named = (
        list(sources)
        if isinstance(sources, Iterable) and not isinstance(sources, str)
        else [sources]
    )
    if not all(isinstance(source, str | os.PathLike) for source in named):
        raise StreamprocError("A log is a path, a list of paths, or a Polars or pandas DataFrame.")
    for path in [path for source in named for path in _files(Path(source))]:
        if str(path) == "-":
            yield from _tables(
                _copy(sys.stdin.buffer, workspace), "standard input", options, workspace
            )
        elif os.path.isfile(path) and (workspace.runs_here or not _is_descriptor(path)):  # noqa: PTH113
            yield from _tables(path.absolute(), str(path), _with_owner_of(path, options), workspace)
        else:  # A pipe can be read only once, and only by this process.
            with text.open_bytes(path, str(path)) as pipe:
                copy = _copy(pipe, workspace)
            yield from _tables(copy, str(path), options, workspace)


def _is_descriptor(path: Path) -> bool:
    """Whether it stands for a file that this process has open, as /dev/stdin does."""
    return path.parts[1:2] in (("dev",), ("proc",))


def _with_owner_of(path: Path, options: Input) -> Input:
    """bandicoot names each file after its owner."""
    if options.format != "bandicoot" or options.source or options.owner:
        return options
    if _is_descriptor(path):  # It names nobody.
        return options
    return replace(options, owner=Path(path.name.removesuffix(".gz")).stem)


def _files(path: Path) -> list[Path]:
    if str(path) == "-" or not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir can raise)
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file() and not any(map(_NOT_LOGS.match, file.relative_to(path).parts))
    ]
    if not files:
        raise StreamprocError(f"The folder {path} holds no log files. Name another, or a file.")
    return files


def _copy(stream: IO[bytes] | io.BufferedIOBase, workspace: Workspace) -> Path:
    with workspace.new_file() as path, path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path


def _tables(path: Path, name: str, options: Input, workspace: Workspace) -> list[Table]:
    """Tell the kind of a file by its content, since names mislead and pipes have none."""
    with text.open_bytes(path, name) as file:
        start = file.read(512)
        if start.startswith((_PARQUET, _ZIP)) and isinstance(file, gzip.GzipFile):
            file.seek(0)
            path = _copy(file, workspace)
    if start.startswith(_PARQUET):
        return [parquet_table(path, name, options)]
    if start.startswith(_ZIP):
        return workbook_tables(path, name, options)
    if start.startswith(_AVRO):
        return [avro_table(path, name, options)]
    for magic, advice in _UNREAD.items():
        if re.match(magic, start):
            raise StreamprocError(f"{name} is {advice}.")
    return [_text_table(path, name, options)]


def _text_table(path: Path, name: str, options: Input) -> Table:
    head = _head(path, name, options)
    content = _CONTENT.findall(head)
    if not content:
        if len(head) > _LONGEST_HEAD:
            raise StreamprocError(f"{name} has no row in its first 4 MB. Remove what comes before.")
        return empty_table(name)
    if head.count(STAND_IN) > len(head) / 5:
        advice = "Save it as CSV in UTF-8."
        for encoding, pattern in _UTF_16.items():
            if re.match(pattern, head):
                advice = f"If it is UTF-16 with no byte-order mark, add --encoding {encoding}."
        raise StreamprocError(f"{name} is not text. {advice}")
    refuse_json_document(name, head)
    if all(len(line.encode()) > MAX_ROW_BYTES for line in content):
        raise StreamprocError(
            f"{name} starts with a line longer than the limit of 1 MB. Put each row on its own."
        )
    blocks = partial(text.blocks, path, name, options)
    objects = sum(bool(re.match(r'\s*\{\s*["}]', line)) for line in content)
    if content[0].lstrip().startswith('{"') or 2 * objects >= len(content):
        return json_table(name, content, blocks, options)
    return delimited_table(name, head, blocks, options)


def _head(path: Path, name: str, options: Input) -> str:
    """The first lines, from which the layout is chosen. Comments alone are not enough."""
    head = ""
    rows = 0
    for block in text.blocks(path, name, options, _HEAD_BYTES):
        head += block
        rows += len(_CONTENT.findall(block))
        if rows > _HEAD_ROWS or len(head) > _LONGEST_HEAD:
            break
    return head
