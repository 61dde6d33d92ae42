"""Where a batch job keeps its tables, and where its tasks run: here, or on a Dask cluster."""

from streamproc.settings import Compute
from streamproc.workspace.local import Workspace
from streamproc.workspace.shuffle import range_bounds, shuffle
from streamproc.workspace.tables import Part, PartedTable

__all__ = ["Part", "PartedTable", "Workspace", "open_workspace", "range_bounds", "shuffle"]


def open_workspace(compute: Compute) -> Workspace:
    """The workspace that ``--scheduler`` and ``--scratch`` ask for. Use it in ``with``."""
    if compute.scheduler is None:
        return Workspace(compute.scratch)
    from streamproc.workspace.cluster import ClusterWorkspace

    return ClusterWorkspace(compute.scheduler, compute.scratch)
