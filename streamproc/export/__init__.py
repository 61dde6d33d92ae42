"""Ties and people for other tools: files, NetworkX and Neo4j."""

from streamproc.export.files import Format, write
from streamproc.export.graphs import to_networkx
from streamproc.export.neo4j import Registered, register
from streamproc.export.spreadsheets import write_csv
from streamproc.export.table import thin

__all__ = ["Format", "Registered", "register", "thin", "to_networkx", "write", "write_csv"]
