import pytest

from streamproc import analyze
from tests.compare import BASIS, simulated
from tests.postgres import postgres  # noqa: F401
from tests.sink.databases import File, Schema


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    if request.param == "sqlite":
        return File(tmp_path / "ties.sqlite")
    return Schema(request.getfixturevalue("postgres"))


@pytest.fixture(scope="session")
def result():
    return analyze(simulated(300, 30), timezone="UTC", basis=BASIS, skip_tests=True)
