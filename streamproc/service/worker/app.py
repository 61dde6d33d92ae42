"""A worker's Faust app: the agent on ``pulse``, and the pages for health and metrics."""

import time
from collections.abc import AsyncIterator
from typing import Any

import faust
import prometheus_client
from faust.auth import OAuthCredentials

from streamproc.service.kafka import clients
from streamproc.service.worker.monitor import Monitor
from streamproc.service.worker.runtime import Runtime
from streamproc.service.worker.watch import Watch
from streamproc.settings import Cluster


def _credentials(cluster: Cluster) -> Any:
    keywords = clients.connection(cluster)
    if provider := keywords.get("sasl_oauth_token_provider"):
        return OAuthCredentials(oauth_cb=provider, ssl_context=keywords["ssl_context"])
    if "sasl_mechanism" in keywords:
        return faust.SASLCredentials(
            username=keywords["sasl_plain_username"],
            password=keywords["sasl_plain_password"],
            mechanism=keywords["sasl_mechanism"],
            ssl_context=keywords["ssl_context"],
        )
    return keywords["ssl_context"] and faust.SSLCredentials(keywords["ssl_context"])


def make_app(runtime: Runtime, monitor: Monitor, watch: Watch) -> faust.App:
    cluster = runtime.deployment.cluster
    service = runtime.service
    app = faust.App(
        runtime.deployment.group("watch"),
        env={},  # Or variables such as BROKER_URL and WEB_BIND would go before these settings.
        broker=[
            f"kafka://{address}" for address in clients.connection(cluster)["bootstrap_servers"]
        ],
        broker_credentials=_credentials(cluster),
        broker_session_timeout=service.session_timeout,
        broker_heartbeat_interval=runtime.heartbeat_interval,
        broker_request_timeout=runtime.patience,
        broker_rebalance_timeout=2 * service.session_timeout,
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
        if problems := monitor.problems():
            return view.text("\n".join(["not ready", *problems, ""]), status=503)
        return view.text("ready\n")

    @app.page("/metrics")
    async def metrics(view: Any, request: Any) -> Any:
        _observe(runtime, monitor)
        text = prometheus_client.generate_latest(runtime.metrics.registry)
        return view.bytes(text, content_type="text/plain")

    return app


def _observe(runtime: Runtime, monitor: Monitor) -> None:
    metrics = runtime.metrics
    deployment = runtime.deployment
    now = time.time()
    notes = deployment.control.notes
    worked = deployment.last_night
    metrics.ready.set(not monitor.problems())
    metrics.show_deployment(runtime.seen)
    metrics.basis_age.set(now - deployment.control.basis_since)
    metrics.nightly_age.set(now - worked)
    metrics.nightly_ok.set(notes.get("nightly_failure", {"time": 0})["time"] < worked)
