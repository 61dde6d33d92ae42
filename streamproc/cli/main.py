"""The ``streamproc`` command."""

import gc
import logging
import os
import signal
import sys
from typing import Annotated

import typer

from streamproc.cli import basis
from streamproc.cli.analyze import analyze
from streamproc.cli.compare import compare
from streamproc.cli.dashboard import dashboard
from streamproc.cli.demo import demo
from streamproc.cli.export import export
from streamproc.cli.inspect import inspect
from streamproc.cli.operate import forget, rebuild, reread
from streamproc.cli.replay import replay
from streamproc.cli.service import nightly, status, worker
from streamproc.cli.simulate import simulate
from streamproc.cli.sink import sink
from streamproc.errors import StreamprocError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # Its tracebacks can show variables, and so ids and secrets.
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in demo, inspect, analyze, replay, compare, export, dashboard, simulate:
    app.command(rich_help_panel="Logs and results")(command)
for command in worker, status, nightly, sink, reread, forget, rebuild:
    app.command(rich_help_panel="On Kafka")(command)
app.add_typer(basis.app, name="basis", rich_help_panel="On Kafka")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(version("streamproc"))
        raise typer.Exit


@app.callback()
def streamproc(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """Turn who contacted whom, and when, into a live multilayer network.

    Example: streamproc demo
    """


def main() -> None:
    # Kafka's clients log each retry. A command reports the failure that counts by itself.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    # Kubernetes sets this to an address in every pod, if a Service is called streamproc.
    if "://" in os.environ.get("STREAMPROC_PORT", ""):
        del os.environ["STREAMPROC_PORT"]
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin beside the kernels.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So that temporary files are removed.
    gc.set_threshold(200_000, 10, 10)  # Imports and fetches make many objects, and few cycles.
    try:
        app(prog_name="streamproc")
    except StreamprocError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error}. Check the path, its permissions and the free space.")
    finally:
        gc.freeze()  # Spares a last walk through all of Numba's objects.
