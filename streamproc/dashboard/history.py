"""A tie at each of the dates of a history."""

import polars as pl

from streamproc.dashboard.listing import Answer


def tie_history(history: pl.LazyFrame | None, a: str, b: str) -> Answer:
    """The answer of ``/api/history``. It may read a file, so call it in a thread.

    Parameters
    ----------
    history
        The table of ``history/ties.parquet``, or None if there is none.
    a, b
        The tie's people, in either order.
    """
    if history is None:
        return {"history": None}
    a, b = sorted((a, b))
    own = history.filter(a=a, b=b).select("as_of", "contacts", pl.selectors.starts_with("share_"))
    dates = history.select(pl.col("as_of").unique())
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
