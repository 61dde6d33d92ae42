"""Each column of the table of people follows its definition."""

from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest
from scipy.stats import entropy

from streamproc.people import people_table

LAYERS = "day", "night"
DATE = datetime(2024, 3, 1, tzinfo=UTC)


def random_ties():
    rng = np.random.default_rng(0)
    pairs = sorted({tuple(sorted(rng.choice(25, 2, replace=False))) for _ in range(70)})
    rows = []
    for a, b in pairs:
        contacts = int(rng.choice([1, 1, 2, 4, 5, 16, 40]))
        sent = int(rng.integers(contacts + 1))
        known = rng.random() < 0.7
        day = float(rng.choice([0, 0.3, 1]))
        first, last = (datetime(2024, 2, d, tzinfo=UTC) for d in sorted(rng.integers(1, 5, 2)))
        rows.append(
            {
                "a": f"p{a:02}",
                "b": f"p{b:02}",
                "contacts": contacts,
                "first": first,
                "last": last,
                "a_to_b": sent if known else None,
                "b_to_a": contacts - sent if known else None,
                "duration_seconds": int(rng.integers(900)) if known else None,
                "layers": 2 if day == 0.3 else 1,
                "share_day": day,
                "share_night": 1 - day,
                "rhythm_days": rng.choice([None, 7]),
                "fades_on": rng.choice([None, date(2024, 3, 1), date(2024, 3, 2)]),
                "outlook": rng.random(),
            }
        )
    return pl.DataFrame(rows).with_columns(pl.col("first", "last").dt.cast_time_unit("ms"))


def table_of(ties, **options):
    return people_table(ties, LAYERS, int(DATE.timestamp()), **options)


def expected_row(person, ties):
    own = [tie for tie in ties.to_dicts() if person in (tie["a"], tie["b"])]
    directed = [tie for tie in own if tie["a_to_b"] is not None]
    counts = sorted((tie["contacts"] for tie in own), reverse=True)
    shares = [sum(t[f"share_{n}"] * t["contacts"] for t in own) / sum(counts) for n in LAYERS]

    def known_sum(value):
        return sum(map(value, directed)) if directed else None

    return {
        "id": person,
        "ties": len(own),
        "contacts": sum(counts),
        "first": min(tie["first"] for tie in own),
        "last": max(tie["last"] for tie in own),
        "sent": known_sum(lambda t: t["a_to_b" if t["a"] == person else "b_to_a"]),
        "received": known_sum(lambda t: t["b_to_a" if t["a"] == person else "a_to_b"]),
        "duration_seconds": known_sum(lambda t: t["duration_seconds"]),
        "reciprocal_ties": known_sum(lambda t: t["a_to_b"] > 0 and t["b_to_a"] > 0),
        **{f"share_{n}": pytest.approx(share) for n, share in zip(LAYERS, shares, strict=True)},
        **{f"ties_{n}": sum(tie[f"share_{n}"] > 0 for tie in own) for n in LAYERS},
        "entropy": pytest.approx(entropy(shares)),
        "multiplex_share": pytest.approx(np.mean([tie["layers"] > 1 for tie in own])),
        "evenness": pytest.approx(entropy(counts, base=len(own))) if len(own) > 1 else None,
        "core_ties": next(n for n in range(99) if 5 * sum(counts[:n]) >= 4 * sum(counts)),
        "new_ties": sum((DATE - tie["first"]).days <= 28 for tie in own),
        "rhythmic_ties": sum(tie["rhythm_days"] == 7 for tie in own),
        "fading_ties": sum(tie["fades_on"] == DATE.date() for tie in own),
        "expected_ties": pytest.approx(sum(tie["outlook"] for tie in own)),
    }


@pytest.mark.parametrize("count", [8, 70])
def test_every_column_follows_its_definition(count):
    ties = random_ties().head(count)
    people = sorted({*ties["a"], *ties["b"]})
    assert table_of(ties).to_dicts() == [expected_row(person, ties) for person in people]


@pytest.mark.parametrize("count", [0, 70])
def test_a_silent_subscriber_has_a_row(count):
    row = table_of(random_ties().head(count), subscribers=["silent", "p01"]).row(-1, named=True)
    counts = "ties", "contacts", "sent", "core_ties", "ties_day", "fading_ties", "expected_ties"
    assert row["id"] == "silent"
    assert {row[name] for name in counts} == {0}
    assert {row[name] for name in ("last", "share_day", "entropy", "evenness")} == {None}


def test_what_no_tie_knows_is_null():
    lacking = "a_to_b", "b_to_a", "rhythm_days", "fades_on", "outlook"
    people = table_of(random_ties().drop(lacking), subscribers=["silent"])
    for name in "sent", "reciprocal_ties", "rhythmic_ties", "fading_ties", "expected_ties":
        assert people[name].is_null().all()


def test_ids_may_be_numbers():
    ties = random_ties()
    numbered = ties.with_columns(pl.col("a", "b").str.slice(1).cast(pl.Int32))
    assert table_of(numbered).drop("id").equals(table_of(ties).drop("id"))


def test_no_ties_give_no_people():
    assert table_of(random_ties().clear()).schema == table_of(random_ties()).schema
