"""A worker's Faust app: the agent on ``pulse``, and the pages for health and metrics."""

import time
from collections.abc import AsyncIterator
from typing import Any

import faust
import prometheus_client

from streamproc.service.kafka import clients
from streamproc.service.worker.membership import Membership
from streamproc.service.worker.runtime import Runtime
from streamproc.service.worker.watch import Watch
from streamproc.settings import Cluster, Service


def _credentials(cluster: Cluster) -> Any:
    keywords = clients.connection(cluster)
    if "sasl_mechanism" in keywords:
        return faust.SASLCredentials(
            username=keywords["sasl_plain_username"],
            password=keywords["sasl_plain_password"],
            mechanism=keywords["sasl_mechanism"],
            ssl_context=keywords["ssl_context"],
        )
    return keywords["ssl_context"] and faust.SSLCredentials(keywords["ssl_context"])


def make_app(runtime: Runtime, service: Service, membership: Membership, watch: Watch) -> faust.App:
    cluster = runtime.deployment.cluster
    app = faust.App(
        runtime.deployment.group("watch"),
        broker=[
            f"kafka://{address}" for address in clients.connection(cluster)["bootstrap_servers"]
        ],
        broker_credentials=_credentials(cluster),
        broker_session_timeout=runtime.session_timeout,
        broker_heartbeat_interval=min(runtime.session_timeout / 5, 1),
        datadir=runtime.state / "faust",
        topic_allow_declare=False,
        topic_disable_leader=True,
        stream_wait_empty=False,
        web_enabled=service.port is not None,
        web_bind=service.host,
        web_host=service.host,
        web_port=service.port or 1,
    )

    @app.agent(app.topic(cluster.topic("pulse"), key_serializer="raw", value_serializer="raw"))
    async def pulses(stream: Any) -> AsyncIterator[None]:
        async for event in stream.events():
            watch.hear(event.message.offset, event.value)
            yield

    @app.on_partitions_assigned.connect
    async def rebalanced(*_: Any, **__: Any) -> None:
        watch.resume()

    @app.page("/live")
    async def live(view: Any, request: Any) -> Any:
        return view.text("live\n")

    @app.page("/ready")
    async def ready(view: Any, request: Any) -> Any:
        return view.text("ready\n") if membership.ready else view.text("not ready\n", status=503)

    @app.page("/metrics")
    async def metrics(view: Any, request: Any) -> Any:
        _observe(runtime, membership)
        text = prometheus_client.generate_latest(runtime.metrics.registry)
        return view.bytes(text, content_type="text/plain")

    return app


def _observe(runtime: Runtime, membership: Membership) -> None:
    metrics, deployment, now = runtime.metrics, runtime.deployment, time.time()
    notes = deployment.control.notes
    worked = deployment.last_night
    metrics.ready.set(membership.ready)
    metrics.basis_age.set(now - deployment.control.basis_since)
    metrics.nightly_age.set(now - worked)
    metrics.nightly_ok.set(notes.get("nightly_failure", {"time": 0})["time"] < worked)
