"""A real PostgreSQL server on loopback, which asks for a password."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import psycopg
import pytest

from tests import needs
from tests.kafka import eventually


def _programs():
    """The folder of the server's programs. Debian keeps it off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return Path(needs.program(str(debian[-1]) if debian else "initdb")).resolve().parent


class Postgres:
    """Use it in a ``with`` block. The user ``sink`` owns the database, and is no superuser."""

    def __init__(self, *settings):
        self.programs = _programs()
        self.settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", *settings]
        self.port = needs.free_port()
        self.url = f"postgresql://sink@127.0.0.1:{self.port}/ties"
        self.password = secrets.token_hex(8)
        # The server refuses to run as root, and another user cannot enter pytest's folders.
        self.user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
        self.folder = Path(tempfile.mkdtemp(prefix="streamproc-postgres-"))
        if self.user:
            shutil.chown(self.folder, "nobody")

    def __enter__(self):
        (self.folder / "password").write_text(self.password)
        options = "-D data -U admin -A scram-sha-256 --pwfile password -E UTF8 --no-locale -N"
        command = [self.programs / "initdb", *options.split()]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True, **self.user)
        self.start()
        with self._connect_as_admin() as admin:
            admin.execute(f"CREATE USER sink PASSWORD '{self.password}'")
            admin.execute("CREATE DATABASE ties OWNER sink")
        return self

    def __exit__(self, *error):
        self.process.send_signal(signal.SIGQUIT)  # It ends its children, and frees shared memory.
        self.process.wait()
        shutil.rmtree(self.folder)

    def start(self):
        command = [self.programs / "postgres", "-D", "data", "-p", str(self.port)]
        command += [f"--{setting}" for setting in self.settings]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                command, cwd=self.folder, stdout=log, stderr=log, **self.user
            )
        eventually(self._answers, what="PostgreSQL")

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            self._connect_as_admin().close()
        except psycopg.OperationalError:
            return False
        return True

    def _connect_as_admin(self):
        return self.connect(user="admin", dbname="postgres")

    def connect(self, **options):
        return psycopg.connect(self.url, password=self.password, autocommit=True, **options)

    def signal(self, name):
        """Send a signal to all of the server's processes, and return them."""
        self.process.send_signal(signal.SIGSTOP)  # So that it starts no more.
        server = psutil.Process(self.process.pid)
        processes = [*server.children(), server]
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(getattr(signal, name))
        return processes

    def kill(self):
        processes = self.signal("SIGKILL")
        self.process.wait()
        eventually(lambda: not any(map(_is_alive, processes)))


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture(scope="session")
def postgres():
    with Postgres("fsync=off") as server:
        yield server
