import pytest

from streamproc.errors import StreamprocError
from streamproc.sink.address import connector


@pytest.mark.parametrize(
    "to",
    [
        "postgresql://sink:secret@127.0.0.1/ties",
        "postgres://sink:sec/ret#secret@127.0.0.1/ties",
        "postgresql://sink@127.0.0.1/ties?password=secret",
        "postgresql://sink@127.0.0.1/ties?%70assword=secret",
        "host=127.0.0.1 password = secret",
    ],
)
def test_a_password_in_the_flag_is_refused_and_not_repeated(to):
    with pytest.raises(StreamprocError, match="holds a password") as refusal:
        connector(to, None, "streamproc", 1)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "to", ["", "postgresql:/ties", "mysql://127.0.0.1/ties", "sqlite:///ties.db", "dbname=ties"]
)
def test_a_mistyped_url_is_not_taken_for_a_file(to):
    with pytest.raises(StreamprocError, match="--to must be"):
        connector(to, None, "streamproc", 1)


def test_a_file_of_another_kind_is_left_alone(tmp_path):
    log = tmp_path / "calls.csv"
    log.write_text("source,target,time\n" * 50)
    with pytest.raises(StreamprocError, match="not a database"):
        connector(str(log), None, "streamproc", 1)()
    assert log.read_text() == "source,target,time\n" * 50
    assert list(tmp_path.iterdir()) == [log]


def test_a_prefix_that_postgresql_would_cut_short_is_refused(postgres):
    with pytest.raises(StreamprocError, match="at most 63"):
        connector(postgres.url, None, "x" * 64, 1)()
