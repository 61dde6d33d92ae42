"""The network tests of both papers. docs/network.md defines each, and its keys in the report."""

from streamproc.network.claims import TESTS
from streamproc.network.neighbourhoods import neighbourhoods
from streamproc.network.suite import Tested, run_suite

__all__ = ["TESTS", "Tested", "neighbourhoods", "run_suite"]
