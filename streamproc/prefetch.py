"""Lets the steps of a job overlap. Most of each runs in Polars or a kernel, without the GIL."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def prefetch(items: Iterator[T]) -> Iterator[T]:
    """The same items, none of which may be None. The next is made while one is being used."""
    thread = ThreadPoolExecutor(1, "prefetch")
    try:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
    finally:  # After an error the garbage collector runs this, at a point where a wait can hang.
        thread.shutdown(wait=False)


def with_last(items: Iterator[T]) -> Iterator[tuple[T, bool]]:
    """Each item, and whether it is the last. A reader then needs no further turn to find that out.

    >>> list(with_last(iter("ab")))
    [('a', False), ('b', True)]
    """
    item = next(items, None)
    while item is not None:
        following = next(items, None)
        yield item, following is None
        item = following
