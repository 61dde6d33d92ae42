"""Passwords, which come from a file or a variable, and never from a flag."""

import os
from pathlib import Path

from streamproc.errors import StreamprocError


def read_secret(file: Path | None, option: str, variable: str) -> str | None:
    """The text of the file that an option names, or else the value of a variable."""
    if file is None:
        return os.environ.get(variable)
    try:
        return file.read_text("utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", "it must hold text, as UTF-8")
        raise StreamprocError(f"Cannot read {option} {file}: {cause}.") from None
