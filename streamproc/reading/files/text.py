"""From a file's bytes to blocks of whole lines, in bounded memory."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import webencodings

from streamproc.errors import StreamprocError
from streamproc.reading.rows import LIST_SEPARATOR, MAX_ROW_BYTES, STAND_IN
from streamproc.settings import Input

BLOCK_BYTES = 2**22


@contextmanager
def open_bytes(path: Path, name: str) -> Iterator[io.BufferedIOBase]:
    """Open a file, through gzip if it is compressed."""
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise StreamprocError(f"{name} is damaged or cut short: {error}. Copy it again.") from None
    except OSError as error:
        raise StreamprocError(f"Cannot read {name}: {error.strerror}. Check the path.") from None


def blocks(path: Path, name: str, options: Input, size: int | None = None) -> Iterator[str]:
    """Blocks that end with a newline. A line far over the limit is cut, but stays over it.

    A byte-order mark gives the encoding, or else --encoding does. Bytes that are not text in it
    become U+FFFD, which is refused in an id and harmless in a column that is not used.
    """
    encoding = webencodings.lookup(options.encoding or "utf-8")
    if encoding is None:
        raise StreamprocError(
            f"--encoding {options.encoding!r} is not known. Use a name such as windows-1252, "
            "latin1 or shift_jis."
        )
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    unfinished = ""
    with open_bytes(path, name) as file:
        chunks = iter(partial(file.read, size or BLOCK_BYTES), b"")
        for text in webencodings.iter_decode(chunks, encoding)[0]:
            text = newlines.decode(text)
            if len(unfinished) > MAX_ROW_BYTES and "\n" not in text:
                continue
            text = unfinished + text.replace(LIST_SEPARATOR, STAND_IN)
            end = text.rfind("\n") + 1
            unfinished = text[end : end + MAX_ROW_BYTES + 1]
            if end:
                yield text[:end]
    if unfinished:
        yield unfinished + "\n"


def read_small_file(path: Path, options: Input) -> str:
    """All the text of a list of ids."""
    text = "".join(blocks(path, str(path), options))
    if "\ufffd" in text or STAND_IN in text:
        raise wrong_encoding(str(path))
    return text


def wrong_encoding(place: str) -> StreamprocError:
    return StreamprocError(
        f"{place} is not UTF-8 text, and a guess could misspell ids. Give its code page with "
        "--encoding (windows-1252 in Western Europe and the Americas), or save it as UTF-8."
    )
