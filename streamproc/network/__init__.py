"""The network tests of both papers. docs/network.md defines each, and its keys in the report."""

from streamproc.network.algorithms.graph import Graph
from streamproc.network.claims import TESTS
from streamproc.network.neighbourhoods import neighbourhoods
from streamproc.network.suite import run_suite

__all__ = ["TESTS", "Graph", "neighbourhoods", "run_suite"]
