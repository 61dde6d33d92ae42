"""A proxy on loopback between a site's workers and its brokers, which mistreats chosen requests."""

import asyncio
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from functools import partial

# Every kind of request that a worker's start and its steady work need, by Kafka's number for it.
REQUESTS = {
    "Produce": 0,
    "Fetch": 1,
    "ListOffsets": 2,
    "Metadata": 3,
    "OffsetCommit": 8,
    "OffsetFetch": 9,
    "FindCoordinator": 10,
    "JoinGroup": 11,
    "Heartbeat": 12,
    "SyncGroup": 14,
    "ApiVersions": 18,
    "InitProducerId": 22,
    "AddPartitionsToTxn": 24,
    "EndTxn": 26,
    "DescribeConfigs": 32,
}
_NAMES = {number: name for name, number in REQUESTS.items()}
DELAY = 0.8


class Proxy:
    """For ``with``. Workers that the site starts from then on go through it."""

    def __init__(self, site):
        self._site, self._delayed, self._dropped = site, (), ()
        self.mistreated = Counter()

    def __enter__(self):
        self._site.worker_flags = ["--broker", self._site.broker.proxied_address]
        listening = threading.Event()
        self._thread = threading.Thread(
            target=asyncio.run, args=[self._serve(listening)], daemon=True
        )
        self._thread.start()
        assert listening.wait(30)
        return self

    def __exit__(self, *error):
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    @contextmanager
    def delaying(self, *kinds):
        self._delayed = kinds
        yield
        self._delayed = ()

    @contextmanager
    def dropping(self, *kinds):
        """The request vanishes, and its connection stays open."""
        self._dropped = kinds
        yield
        self._dropped = ()

    async def _serve(self, listening):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        servers = [
            await asyncio.start_server(partial(self._relay, node), "127.0.0.1", node.proxy_port)
            for node in self._site.broker.nodes
        ]
        listening.set()
        await self._stopping.wait()
        for server in servers:
            server.close()

    async def _relay(self, node, from_client, to_client):
        with suppress(OSError, asyncio.CancelledError):
            from_broker, to_broker = await asyncio.open_connection("127.0.0.1", node.behind_proxy)
            await asyncio.gather(
                self._pass_on(from_client, to_broker, requests=True),
                self._pass_on(from_broker, to_client, requests=False),
            )
        to_client.close()

    async def _pass_on(self, reader, writer, requests):
        try:
            while True:
                size = await reader.readexactly(4)
                message = await reader.readexactly(int.from_bytes(size))
                kind = _NAMES.get(int.from_bytes(message[:2])) if requests else None
                if kind in self._dropped or kind in self._delayed:
                    self.mistreated[kind] += 1
                    if kind in self._dropped:
                        continue
                    await asyncio.sleep(DELAY)
                writer.write(size + message)
                await writer.drain()
        except (OSError, EOFError):
            pass
        finally:
            writer.close()
