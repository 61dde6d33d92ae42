"""Releases a log's contacts at a multiple of their own pace."""

import time
from collections.abc import Iterable, Iterator

import polars as pl


def paced(
    frames: Iterable[pl.DataFrame], speed: float | None, tick: float
) -> Iterator[pl.DataFrame]:
    """Contacts in time order, released every ``tick`` seconds at ``speed`` times their own pace."""
    if speed is None:
        yield from frames
        return
    began, origin, due, held = time.monotonic(), None, -1.0, list[pl.DataFrame]()
    for frame in filter(len, frames):
        origin = frame["second"][0] if origin is None else origin
        due = max(due, origin)
        while frame["second"][-1] > due:
            ready = frame["second"].search_sorted(int(due), side="right")
            held, frame = [*held, frame[:ready]], frame[ready:]
            if sum(map(len, held)):
                yield pl.concat(held)
            time.sleep(max(0, began + (due - origin) / speed + tick - time.monotonic()))
            held, due = [], origin + (time.monotonic() - began) * speed
        held.append(frame)
        if sum(map(len, held)) > 1_000_000:
            yield pl.concat(held)
            held = []
    if held:
        yield pl.concat(held)
