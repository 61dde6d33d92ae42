"""From the NumPy arrays that measures give to Polars columns, by way of Arrow.

Polars takes as long to make one series from NumPy as to take in a dozen Arrow arrays at once, and
for a small refit that is much of the work.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from streamproc.arrays import Ints

Array: TypeAlias = NDArray[Any] | pl.Series | pa.Array


def to_arrow(values: Array, nan_to_null: bool = False) -> pa.Array:
    """The same values as an Arrow array. Each row of a matrix becomes a list.

    Parameters
    ----------
    values
        Contiguous numbers are not copied.
    nan_to_null
        Whether NaN in a NumPy array stands for no value.

    Examples
    --------
    >>> to_arrow(np.array([0.5, np.nan]), nan_to_null=True).to_pylist()
    [0.5, None]
    """
    if isinstance(values, pa.Array):
        return values
    if isinstance(values, np.ndarray) and values.ndim == 2:
        return arrow_lists(np.arange(len(values) + 1) * values.shape[1], values.ravel())
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "iuf":
        return pl.Series(values).to_arrow()
    # From buffers, since `pa.array` imports pandas to look at a NumPy array.
    valid = pa.py_buffer(np.packbits(~np.isnan(values), bitorder="little")) if nan_to_null else None
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, data])


def arrow_lists(offsets: Ints, values: Array) -> pa.Array:
    """An array whose row ``i`` is the list ``values[offsets[i]:offsets[i + 1]]``."""
    return pa.LargeListArray.from_arrays(to_arrow(offsets), to_arrow(values))


def structs(fields: Mapping[str, Array]) -> pa.Array:
    """An array whose rows have these named fields."""
    return pa.StructArray.from_arrays(list(map(to_arrow, fields.values())), list(fields))


def lists(offsets: Ints, values: Array) -> pl.Series:
    """A list column whose row ``i`` is ``values[offsets[i]:offsets[i + 1]]``."""
    return pl.Series(arrow_lists(offsets, values))
