"""Fixtures for all tests."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.kafka"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def logs():
    """The folder of real logs, which are not part of the project."""
    folder = os.environ.get("STREAMPROC_TEST_LOGS")
    if not folder:
        pytest.skip("set STREAMPROC_TEST_LOGS to the folder of real logs")
    return Path(folder)


@pytest.fixture
def small_parts(monkeypatch):
    """A small analysis is cut into many partitions and parts, all of them on disk."""
    monkeypatch.setattr("streamproc.workspace.local.MEMORY_BYTES", 0)
    monkeypatch.setattr("streamproc.batch.grouping.PARTITION_CONTACTS", 3000)
    monkeypatch.setattr("streamproc.batch.people.PARTITION_TIES", 300)
