"""Ties as a compact table, in which they wait for a basis.

A contact takes 4 bytes, and its attributes up to 8.
"""

import numpy as np
import polars as pl

from streamproc.maths.contacts import Contacts
from streamproc.maths.spectrum import Peaks
from streamproc.maths.spectrum_bound import Bounds
from streamproc.measures import lists
from streamproc.settings import Model
from streamproc.ties.gather import narrowed
from streamproc.ties.stored import Ties
from streamproc.ties.table import rows


def contacts_as_table(keys: pl.Series, contacts: Contacts) -> pl.DataFrame:
    """A row for each tie, with its ``key`` and its contacts."""
    columns = {"key": keys, "seconds": lists(contacts.offsets, contacts.times.astype(np.uint32))}
    if contacts.attributes is not None and (known := narrowed(contacts.attributes)) is not None:
        columns["attributes"] = lists(contacts.offsets, known)
    return pl.DataFrame(columns)


def contacts_from(table: pl.DataFrame) -> Contacts:
    """Undoes `contacts_as_table`."""
    offsets, seconds = rows(table["seconds"])
    attributes = None
    if "attributes" in table.columns:
        attributes = rows(table["attributes"])[1].astype(np.int64)
    return Contacts(offsets, seconds.astype(np.int64), attributes)


def ties_as_table(ties: Ties) -> pl.DataFrame:
    """`contacts_as_table`, with the peaks and the number of counted ``contacts``."""
    columns = {"contacts": ties.counted.sizes(), **ties.peaks._asdict()}
    more = [pl.Series(name, values) for name, values in columns.items()]
    return contacts_as_table(ties.keys, ties.seconds).hstack(more)


def ties_from(table: pl.DataFrame, model: Model) -> Ties:
    """Undoes `ties_as_table`."""
    peaks = Peaks(*(table[name].to_numpy(writable=True) for name in Peaks._fields))
    return Ties(table["key"], contacts_from(table), peaks, Bounds.none(len(table)), model)
