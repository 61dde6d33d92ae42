from datetime import UTC, date, datetime

import polars as pl
import pytest


@pytest.fixture(scope="session")
def ties():
    """Ids and layer names that mean something to spreadsheets, XML, Cypher or CSV."""
    odd = 'late: "night", <b>&'
    return pl.DataFrame(
        {
            "a": ["+447700900001", "007", "007", "=SUM(A1)"],
            "b": ["007", "7", "=SUM(A1)", 'o\'Brien}) <ö> & "co", \\ltd'],
            "contacts": [4, 1, 10, 2],
            "first": [datetime(2024, 1, day, 9, tzinfo=UTC) for day in (1, 2, 3, 4)],
            "last": [datetime(2024, 2, day, 9, 30, 15, tzinfo=UTC) for day in (1, 2, 3, 4)],
            "share_=day": [1.0, 0.0, 0.25, 0.5],
            f"share_{odd}": [0.0, 1.0, 0.75, 0.5],
            "weight_=day": [4.0, 0.0, 2.5, 1.0],
            f"weight_{odd}": [0.0, 1.0, 7.5, 1.0],
            "regularity": [3.5, 0.0, 41.25, 1e-9],
            "period_minutes": [1440.0, None, 10_080.0, 20.0],
            "fades_on": [date(2024, 3, 1), None, None, None],
        }
    )
