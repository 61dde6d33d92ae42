"""``streamproc basis``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamproc.cli.options import Json, with_settings
from streamproc.cli.output import show
from streamproc.errors import StreamprocError
from streamproc.settings import Cluster

if TYPE_CHECKING:
    from streamproc.basis import Basis
    from streamproc.service.deployment import Deployment

app = typer.Typer(
    no_args_is_help=True,
    help="Inspect and change a deployment's basis.\n\n"
    "Example: streamproc basis list --broker localhost:9092",
)
Version = Annotated[str, typer.Argument(help="A version, current, or the path of a basis.json.")]


def _open(cluster: Cluster) -> "Deployment":
    from streamproc.service.deployment import Deployment
    from streamproc.service.kafka import clients

    return clients.run(cluster, Deployment.open(cluster))


def _find(deployment: "Deployment", version: str) -> "Basis":
    from streamproc.basis import Basis

    if version == "current":
        return deployment.basis
    if version in deployment.control.bases:
        return Basis.from_json(deployment.control.bases[version])
    if Path(version).exists():
        return Basis.load(version)
    raise StreamprocError(
        f"{version} is no file and no version. `streamproc basis list` shows the versions."
    )


@app.command("list")
@with_settings
def list_bases(cluster: Cluster, as_json: Json = False) -> None:
    """List every basis that has been in use, and mark the current one.

    Example: streamproc basis list --broker localhost:9092
    """
    from streamproc.units import iso

    deployment = _open(cluster)
    rows = [
        {
            "version": version,
            "time": iso(content["time"]),
            "method": content["method"],
            "layers": [layer["name"] for layer in content["layers"]],
            "current": version == deployment.basis.version,
            "held": version == deployment.basis.version and deployment.control.held,
        }
        for version, content in deployment.control.bases.items()
    ]
    lines = (
        f"{'*' if row['current'] else ' '} {row['version']:<19} {row['time']} {row['method']:<9} "
        f"{', '.join(row['layers'])}{' (held)' * row['held']}"
        for row in rows
    )
    show(as_json, rows, *lines)


@app.command("show")
@with_settings
def show_basis(cluster: Cluster, version: Version = "current") -> None:
    """Print a basis as basis.json.

    Example: streamproc basis show --broker localhost:9092 > basis.json
    """
    typer.echo(json.dumps(_find(_open(cluster), version).to_json()))


@app.command()
@with_settings
def use(version: Version, cluster: Cluster, as_json: Json = False) -> None:
    """Swap to a basis, and hold it until it is released.

    Example: streamproc basis use 8a3bad36ca --broker localhost:9092
    """
    from streamproc.service.kafka import clients

    deployment = _open(cluster)
    basis = _find(deployment, version)
    clients.run(cluster, deployment.use_basis(basis, held=True))
    show(
        as_json,
        {"basis": basis.version, "held": True},
        f"The workers are swapping to {basis.version}. It holds until `streamproc basis release`.",
    )


@app.command()
@with_settings
def release(cluster: Cluster, as_json: Json = False) -> None:
    """Let the nightly job replace the basis again.

    Example: streamproc basis release --broker localhost:9092
    """
    from streamproc.service.kafka import clients

    deployment = _open(cluster)
    clients.run(cluster, deployment.use_basis(deployment.basis, held=False))
    version = deployment.basis.version
    show(as_json, {"basis": version, "held": False}, f"The nightly job may now replace {version}.")
