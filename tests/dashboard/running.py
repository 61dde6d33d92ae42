"""The dashboard as a user starts it, and things to feed it."""

import asyncio
import json
import os
import re
import subprocess
import sys
import threading
import time
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

from aiohttp import web

from streamproc.basis import BUILT_IN
from streamproc.dashboard.access import Access
from streamproc.dashboard.mirror import TopicMirror
from streamproc.dashboard.server import application
from streamproc.engine.messages import one
from streamproc.units import iso
from tests.kafka import eventually

WHEN = "2024-01-08T10:00:00Z"
EVENTS = {"used": 500, "filtered": 4, "late": 30, "rejected": {"malformed": 2000}}
MARKUP = '<img src=x onerror="window.ran=1"><b>&amp;/../?#%'


def key(a, b):
    return json.dumps([a, b]).encode()


def value(a, b, n, layer="workweek_daytime"):
    """A message of the first release that any of the three topics could carry."""
    fields = {"a": a, "b": b, "contacts": n, "first": WHEN, "last": WHEN, "basis": BUILT_IN.version}
    fields |= {"shares": {layer: 1.0}, "hours": [10], "hour_contacts": [n], "peaks": []}
    fields |= {"period_minutes": None, "cycles": None, "active_days": 1, "layers": 1}
    numbers = "regularity", "periodicity", "entropy", "entropy_nnls", "focal_entropy"
    return json.dumps(fields | dict.fromkeys(numbers, n)).encode()


def pulse(shard=0, age=0, now=None, **changes):
    """A pulse of the first release, sent so many seconds ago, with these changes."""
    sent = iso((now or time.time()) - age)
    fields = {"shard": shard, "time": sent, "contacts": 1, "lag": 2, "dirty": 1}
    fields |= {"clock": "2024-01-08", "window_start": None, "freshness_seconds": None}
    return one("pulse", None, fields | changes)


def send(mirror, *batches):
    for batch in batches:
        asyncio.run(mirror.receive(*batch))
    return mirror


class FedServer:
    """The server in a thread of this process, with the test as its source."""

    def __init__(self):
        self._mirror = TopicMirror("test")
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        self._runner = web.AppRunner(application(self._mirror, Access()), shutdown_timeout=1)
        self._run(self._runner.setup())
        self._run(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/"

    def _run(self, work):
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def send(self, *batches, state=None):
        for batch in batches:
            self._run(self._mirror.receive(*batch))
        if state:
            self._loop.call_soon_threadsafe(self._mirror.set_state, state)

    def stop(self):
        if not self._loop.is_closed():
            self._run(self._runner.cleanup())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()


class Server:
    def __init__(self, *arguments, port=0, **variables):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "streamproc", *map(str, arguments), "--port", str(port)],
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.output = ""
        while not (found := re.search(r"http://\S+:(\d+)/", self.output)):
            line = self.process.stdout.readline()
            assert line, self.output
            self.output += line
        self.url, self.port = found[0], int(found[1])

    def request(self, path, headers=None):
        """The status, the headers and the body."""
        try:
            response = build_opener(ProxyHandler({})).open(
                Request(self.url + path, None, headers or {})
            )
        except HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.headers, response.read()

    def get(self, endpoint, expect=200, **parameters):
        status, _, body = self.request(f"api/{endpoint}?{urlencode(parameters)}")
        assert status == expect, body
        return json.loads(body)

    def reaches(self, state):
        eventually(lambda: self.get("status")["state"] == state, timeout=240)
        return self

    def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            self.output += self.process.communicate(timeout=30)[0]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()
