"""What a shard's refits cost on a steady feed, and how large its records are. It needs no broker.

Run it as: python -m benchmarks.refits
"""

import time
from collections.abc import Callable

import numpy as np
import polars as pl

from benchmarks.common import row
from streamproc.engine import records
from streamproc.maths.contacts import Contacts
from streamproc.settings import Model
from streamproc.simulation import Simulation
from streamproc.ties.gather import Gatherer, keyed
from streamproc.ties.stored import Ties

TIES = 30_000
HOURS = 168  # The feed is the log's last week, with a refit for each hour.
MODEL = Model(timezone="UTC")


def gathered(contacts: pl.DataFrame) -> tuple[pl.Series, Contacts]:
    gatherer = Gatherer()
    gatherer.add(keyed(contacts))
    (part,) = gatherer.parts(10**9, 10**9)
    return part


def steady_feed(
    keys: pl.Series, contacts: Contacts, refit: Callable[[Ties, Contacts], Ties], weeks: int
) -> tuple[float, list[bytes]]:
    """Feed the last weeks hour by hour. Gives the last's CPU µs a changed tie, and the records."""
    end = int(contacts.times.max()) + 1
    start = end - weeks * HOURS * 3600
    is_old = contacts.first() < start
    keys = keys.filter(is_old)
    contacts = contacts.select(is_old)
    stored = np.empty(len(keys), object)
    stored[:] = records.encode(Ties.of(keys, contacts.where(contacts.times < start), MODEL))
    costs = []
    for hour in range(start, end, 3600):
        changed = contacts.totals((hour <= contacts.times) & (contacts.times < hour + 3600)) > 0
        before = records.decode(keys.filter(changed), stored[changed].tolist(), MODEL)
        now = contacts.select(changed)
        now = now.where(now.times < hour + 3600)
        began = time.process_time()
        ties = refit(before, now)
        costs.append((time.process_time() - began, len(ties.keys)))
        stored[changed] = np.array(records.encode(ties), object)
    seconds, refitted = np.sum(costs[-HOURS:], axis=0)
    return seconds / refitted * 1e6, stored.tolist()


def record_sizes(log: pl.DataFrame) -> None:
    rng = np.random.default_rng(0)
    attributes = {
        "direction": rng.integers(1, 3, len(log)),
        "duration": rng.exponential(180, len(log)).astype(np.int64),
        "offset": np.full(len(log), 120),
    }
    log = log.select("a", "b", "second")
    for count in range(len(attributes) + 1):
        names = list(attributes)[:count]
        keys, contacts = gathered(log.with_columns(**{name: attributes[name] for name in names}))
        size = sum(map(len, records.encode(Ties.of(keys, contacts, MODEL))))
        size += keys.str.len_bytes().to_numpy().sum()
        row(
            f"Key and record, with {', '.join(names) or 'seconds only'}",
            f"{size / len(keys):.0f} B",
        )


def main() -> None:
    log = pl.concat(Simulation(TIES, seed=7).contacts())
    record_sizes(log)
    keys, contacts = gathered(log)
    steady_feed(keys[:500], contacts.between(0, 500), Ties.with_contacts, weeks=1)  # Compiles.
    scan, plain = steady_feed(keys, contacts, lambda ties, now: Ties.of(ties.keys, now, MODEL), 1)
    first, _ = steady_feed(keys, contacts, Ties.with_contacts, weeks=1)
    later, bounded = steady_feed(keys, contacts, Ties.with_contacts, weeks=4)
    row("Peaks of a changed tie, by a scan", f"{scan:.0f} µs")
    row("The same with bounds, in the first week after a backlog", f"{first:.0f} µs")
    row("The same in the fourth week", f"{later:.0f} µs")
    growth = np.mean(list(map(len, bounded))) - np.mean(list(map(len, plain)))
    row("Bounds, over all ties", f"{growth:.0f} B")


if __name__ == "__main__":
    main()
