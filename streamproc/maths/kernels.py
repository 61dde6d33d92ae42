"""How kernels are compiled and spread over the cores."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])
S = TypeVar("S")
T = TypeVar("T")

_THREAD_NAME = "streamproc-kernel"
_pool: ThreadPoolExecutor


def _compile(function: F, **options: Any) -> F:
    # No fastmath: with it, fresh and cached kernels differ in the last bit, and are no quicker.
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return cast(F, numba.njit(function, cache=True, **options))
    except RuntimeError:  # Nowhere to keep the cache: a read-only install and a read-only home.
        return cast(F, numba.njit(function, **options))


def kernel(function: F) -> F:
    """Compile a function that runs without the GIL.

    Numba's cache does not see a change to a callee in another file, so a kernel calls only
    functions of its own file, and `fma` and `lowest_bit`.
    """
    return _compile(function)


def step(function: F) -> F:
    """Compile a function that only kernels call.

    It may not allocate arrays. In return Numba counts no references to those that it is given,
    which makes a call as cheap as in C.
    """
    return _compile(function, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


@intrinsic  # type: ignore[untyped-decorator]
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c`` in one instruction, for kernels."""
    return a(a, a, a), lambda _, builder, __, operands: builder.fma(*operands)


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of an integer's lowest set bit in one instruction, for kernels."""
    return bits(bits), lambda context, builder, __, operands: builder.cttz(
        *operands, context.get_constant(numba.boolean, False)
    )


def in_parallel(work: Callable[[int, int], T], count: int, grain: int = 2048) -> list[T]:
    """Call ``work(start, stop)`` on slices of ``range(count)``, on all cores.

    The slices do not depend on the number of cores, so neither does any result.

    Parameters
    ----------
    work
        It must release the GIL to gain anything, as kernels do.
    count
        The number of items. If it is 0, ``work`` gets one empty slice.
    grain
        The fewest items in a slice, but for the last.
    """
    size = max(grain, -(-count // 64))
    return each(lambda at: work(at, min(at + size, count)), range(0, max(count, 1), size))


def each(work: Callable[[S], T], items: Sequence[S]) -> list[T]:
    """Call ``work(item)`` for each item, on all cores. Nested calls run on the caller's thread."""
    if len(items) == 1 or threading.current_thread().name.startswith(_THREAD_NAME):
        return list(map(work, items))
    return list(_pool.map(work, items))


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, _THREAD_NAME)


_start_pool()
if hasattr(os, "register_at_fork"):  # A forked child inherits the pool without its threads.
    os.register_at_fork(after_in_child=_start_pool)
