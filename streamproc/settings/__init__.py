"""Every setting, defined once.

A field of a group is a flag, a ``STREAMPROC_*`` variable, a key of the TOML file and a keyword of
the Python API. The package imports nothing heavy, so that ``--help`` answers at once.
"""

from streamproc.settings.analysis import Analysis, BasisMethod, Compute, Dates, Learning, Study
from streamproc.settings.group import Group, check_agreement, flag, split_keywords
from streamproc.settings.input import Input, LayoutName
from streamproc.settings.model import Model
from streamproc.settings.service import Cluster, Service, Streaming

__all__ = [
    "Analysis",
    "BasisMethod",
    "Cluster",
    "Compute",
    "Dates",
    "Group",
    "Input",
    "LayoutName",
    "Learning",
    "Model",
    "Service",
    "Streaming",
    "Study",
    "check_agreement",
    "flag",
    "split_keywords",
]
