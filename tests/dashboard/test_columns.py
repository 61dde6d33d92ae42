"""The mirror gives back what the measures declare, whichever release sent it."""

import json

import numpy as np
import polars as pl
import pytest
from msgspec import json as fast_json
from polars.testing import assert_frame_equal

from streamproc.dashboard import overview, people_queries, tie_queries
from streamproc.dashboard.columns import COLUMNS
from streamproc.dashboard.mirror import TopicMirror
from streamproc.dashboard.storage import storages
from streamproc.engine.messages import tie_messages
from streamproc.engine.shard import Changes
from streamproc.measures import TIME, Column
from streamproc.sink.messages import tie_message
from tests.dashboard.running import key, send, value


def messages_of(table, basis):
    return tie_messages(Changes(table, pl.Series(dtype=pl.String)), basis)


def test_every_declared_column_comes_back_as_it_was_sent(result):
    mirror = send(TopicMirror("test"), *messages_of(result.table, result.basis))
    rows = np.array([mirror.ties.row(*pair) for pair in result.table["a", "b"].rows()])
    names = [name for column in COLUMNS for name in column.names(result.basis.names)]
    assert_frame_equal(tie_queries.dated_ties(mirror, rows)[names], result.table[names])


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        (pl.Float64, [1.5, None]),
        (pl.Int64, [2**40, None, 0]),
        (pl.Boolean, [True, None, False]),
        (pl.String, ["é", None]),
        (pl.Date, ["1970-01-01", None, "2024-03-04"]),
        (TIME, ["2024-03-04T21:15:00Z", None]),
        (pl.List(pl.Float64), [[], None, [1.5, 0.0]]),
        (pl.List(pl.Int64), [[], None, [1, 0]]),
        (pl.List(pl.Struct({"x": pl.Float64, "y": pl.Float64})), [[{"x": 1, "y": 2}], None, []]),
        (pl.List(pl.Struct({"x": pl.String})), [[{"x": "one"}], None]),
    ],
    ids=str,
)
def test_a_column_of_any_type_can_be_decoded_and_stored(dtype, values):
    column = Column("made_up", dtype, "regularity", "Made up", "A test.", nullable=True)
    decode = fast_json.Decoder(tie_message("regularity", [column])).decode
    storage = storages([column])["made_up"]
    rows = np.arange(len(values))
    storage.reserve(len(rows))
    storage.put(rows, [decode(json.dumps({"a": "a", "b": "b", "made_up": v})) for v in values])
    [series] = storage.series(rows)
    assert series.dtype == dtype
    assert json.loads(fast_json.encode(series.to_list())) == values
    storage.clear(rows)
    assert storage.series(rows)[0].null_count() == len(rows)


def test_during_an_upgrade_what_old_messages_lack_is_unknown(result):
    new = result.table.filter(pl.col("rhythm_days") > 0).head(1)
    a, b = new.row(0)[:2]
    topics = "layers", "regularity", "multiplexity"
    old = [(topic, [key(a, "~old")], [value(a, "~old", 9)]) for topic in topics]
    mirror = send(TopicMirror("test"), *old, *messages_of(new, result.basis))

    status = overview.status(mirror)
    assert (status["ties"], status["outdated"], status["unreadable"]) == (2, 1, 0)
    tie = tie_queries.tie(mirror, tie_queries.Pair(a, "~old"))
    assert (tie["contacts"], tie["outdated"]) == (9, True)
    assert {tie[name] for name in ("outlook", "rhythm_days", "a_to_b", "local_days")} == {None}
    assert [t["b"] for t in tie_queries.rankings(mirror, tie_queries.Ranking())["ties"]] == [b]
    row = people_queries.person(mirror, people_queries.Person(id="~old"))["person"]
    assert (row["ties"], row["rhythmic_ties"], row["expected_ties"]) == (1, None, None)

    send(mirror, *messages_of(new.with_columns(b=pl.lit("~old")), result.basis))
    assert overview.status(mirror)["outdated"] == 0
