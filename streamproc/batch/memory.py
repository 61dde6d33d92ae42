"""Whether the network tests fit in memory. They alone need the whole graph at once."""

import os
from pathlib import Path

# An allowance for the tests' peak. It is above what `python -m benchmarks.scale batch` measures,
# since a graph with more people for each tie needs more.
BYTES_A_TIE = 230
BYTES_FOR_THE_REST = 1_200_000_000
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def memory_limit() -> int:
    """The machine's bytes of memory, or its container's if that has fewer."""
    limits = [path.read_text().strip() for path in map(Path, _CONTAINER_LIMITS) if path.exists()]
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([machine, *(int(limit) for limit in limits if limit.isdigit())])


def why_tests_cannot_run(ties: int) -> str | None:
    """A sentence with the memory that the tests need, or None if there is enough."""
    graph = BYTES_A_TIE * ties
    limit = memory_limit()
    # What a small job needs it has already, so only a large graph can be the cause.
    if graph < BYTES_FOR_THE_REST or graph + BYTES_FOR_THE_REST <= limit:
        return None
    return (
        f"The network tests were left out: on {ties:,} ties they need about "
        f"{(graph + BYTES_FOR_THE_REST) / 1e9:,.1f} GB of memory, and there are {limit / 1e9:,.1f} "
        "GB. Use a larger machine, a shorter --window, or --min-contacts."
    )
