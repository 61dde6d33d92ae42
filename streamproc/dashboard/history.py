"""A tie at each of the dates of a result folder's history."""

from pathlib import Path

import polars as pl

from streamproc.dashboard.listing import Answer


def tie_history(path: Path | None, a: str, b: str) -> Answer:
    """The answer of ``/api/history``. It reads the file, so call it in a thread.

    Parameters
    ----------
    path
        ``history/ties.parquet``, or None if there is no history.
    a, b
        The tie's people, in either order.
    """
    if path is None:
        return {"history": None}
    a, b = sorted((a, b))
    file = pl.scan_parquet(path, glob=False)
    own = file.filter(a=a, b=b).select("as_of", "contacts", pl.selectors.starts_with("share_"))
    dates = file.select(pl.col("as_of").unique())
    table = dates.join(own, on="as_of", how="left").sort("as_of").collect()
    return {
        "history": [
            {
                "as_of": row.pop("as_of"),
                "contacts": row.pop("contacts") or 0,
                "shares": {name.removeprefix("share_"): x for name, x in row.items() if x},
            }
            for row in table.to_dicts()
        ]
    }
