"""``streamproc compare``."""

from pathlib import Path
from typing import Annotated

import typer

from streamproc.cli.options import Json
from streamproc.cli.output import show


def compare(
    a: Annotated[Path, typer.Argument(metavar="A", help="A result folder. Its layers are used.")],
    b: Annotated[Path, typer.Argument(metavar="B", help="The result folder to set against it.")],
    as_json: Json = False,
) -> None:
    """Match two results' layers, and show how their use and the ties' entropy changed.

    Example: streamproc compare spring autumn
    """
    from streamproc import comparison

    found = comparison.compare(a, b)
    show(as_json, found.to_json(), str(found))
