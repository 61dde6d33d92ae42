"""From ``--to`` to a way of opening the database."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from streamproc.errors import StreamprocError
from streamproc.settings.secrets import read_secret
from streamproc.sink.dialect import Connection
from streamproc.sink.sqlite import SQLite

PASSWORD_VARIABLE = "STREAMPROC_DATABASE_PASSWORD"
# It is looked for before the URL is parsed, since a parser's errors would quote a mangled one.
_PASSWORD = re.compile(r"//[^@]*:.*@|password\s*=", re.IGNORECASE | re.DOTALL)


def connector(
    to: str, password_file: Path | None, schema: str, patience: float
) -> Callable[[], Connection]:
    """A function that opens the database.

    Parameters
    ----------
    to
        A ``postgresql://`` URL, or the path of an SQLite file.
    password_file
        It is read at each connection, so the password may change while a sink runs.
    schema
        The name of PostgreSQL's schema.
    patience
        Seconds to wait for a connection.
    """
    if _PASSWORD.search(unquote(to)):
        raise StreamprocError(
            "--to holds a password, which other users of this machine could see. Put it in "
            f"--password-file or {PASSWORD_VARIABLE}."
        )
    if not to.startswith(("postgresql://", "postgres://")):
        if not to or re.match(r"[\w+]{2,}:|\w+=", to):
            raise StreamprocError(
                "--to must be postgresql://USER@HOST:PORT/DATABASE, or the path of a file."
            )
        return partial(SQLite, Path(to), patience)
    try:
        from streamproc.sink.postgres import PostgreSQL
    except ImportError:
        raise StreamprocError("PostgreSQL needs: pip install 'streamproc[postgres]'") from None
    password = partial(read_secret, password_file, "--password-file", PASSWORD_VARIABLE)
    return lambda: PostgreSQL(to, password(), schema, patience)
