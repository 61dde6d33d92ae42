"""Turns a stream of who contacted whom, and when, into a live multilayer network."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamproc.errors import StreamprocError

if TYPE_CHECKING:
    from streamproc.basis import Basis
    from streamproc.batch.analyze import analyze
    from streamproc.batch.result import Result, load
    from streamproc.comparison import Comparison, compare
    from streamproc.embedded.processor import Processor, Update

__all__ = [
    "Basis",
    "Comparison",
    "Processor",
    "Result",
    "StreamprocError",
    "Update",
    "analyze",
    "compare",
    "load",
]

# Loaded on first use, so that the command line starts without NumPy, Numba or Polars.
_HOMES = {
    "Basis": "basis",
    "Comparison": "comparison",
    "Processor": "embedded.processor",
    "Result": "batch.result",
    "Update": "embedded.processor",
    "analyze": "batch.analyze",
    "compare": "comparison",
    "load": "batch.result",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'streamproc' has no attribute {name!r}")
    return getattr(import_module(f"streamproc.{_HOMES[name]}"), name)
