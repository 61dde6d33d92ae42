"""What a worker tells Prometheus. No label holds an id."""

import math

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector
from river import stats

from streamproc.engine.accounting import EventCounts, total_events
from streamproc.engine.pulse import DeploymentState

ALERT_KINDS = (
    "mix_drift",
    "fit_drift",
    "silence",
    "data_loss",
    "nightly_failed",
    "stalled",
    "many_rejects",
    "clock_gap",
    "topic_lost",
    "trim_failed",
)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.events = self._counter("events", "Events read.")
        self.rejects = self._counter("rejects", "Events rejected.", "reason")
        self.filtered = self._counter("filtered", "Events left out by the input settings.")
        self.used = self._counter("used", "Events that gave a contact in the window.")
        self.late = self._counter("late", "Events that were older than the window.")
        self._feed_events = self._gauge(
            "feed_events", "Events that the whole deployment has read.", "outcome", "reason"
        )
        self._feed_lag = self._gauge("feed_lag", "Events that wait for any worker's intake.")
        self.lost = self._counter(
            "lost_events", "Events that retention took before they were read."
        )
        self.contacts = self._counter("contacts", "New contacts stored.")
        self.refits = self._counter("refitted_ties", "Ties sent to the output topics.")
        self.alerts = self._counter("alerts", "Alerts raised.", "kind")
        for kind in ALERT_KINDS:
            self.alerts.labels(kind)  # Prometheus sees no increase in a series that starts at 1.
        self.restarts = self._counter("restarts", "Times a loop failed and began again.", "loop")
        self.rebuilds = self._counter("rebuilds", "Stores thrown away and rebuilt from Kafka.")
        self.events_lag = self._gauge("events_lag", "Events that wait for this worker's intake.")
        self.lag = self._gauge("shard_lag", "Frames that the shard has not read.", "shard")
        self.dirty = self._gauge("dirty_ties", "Ties with contacts that wait for a refit.", "shard")
        self.ties = self._gauge("ties", "Ties stored.", "shard")
        self.ready = self._gauge("ready", "1 if every loop works and the feed is moving.")
        self.basis_age = self._gauge("basis_age_seconds", "Time since the basis came into use.")
        self.nightly_ok = self._gauge("nightly_ok", "0 if the last nightly job failed.")
        self.nightly_age = self._gauge(
            "nightly_age_seconds", "Time since the last one that worked."
        )
        self._freshness = self._gauge(
            "freshness_seconds",
            "From sending the oldest event of a refit to its outputs, over the last 200 refits.",
            "quantile",
        )
        self._quantiles = {q: stats.RollingQuantile(q, window_size=200) for q in (0.5, 0.9, 0.99)}

    def _counter(self, name: str, doc: str, *labels: str) -> Counter:
        return Counter(name, doc, labels, namespace="streamproc", registry=self.registry)

    def _gauge(self, name: str, doc: str, *labels: str) -> Gauge:
        return Gauge(name, doc, labels, namespace="streamproc", registry=self.registry)

    def count_events(self, counts: EventCounts) -> None:
        """Add a batch that this worker has read."""
        self.events.inc(total_events(counts))
        self.used.inc(counts["used"])
        self.filtered.inc(counts["filtered"])
        self.late.inc(counts["late"])
        for reason, count in counts["rejected"].items():
            self.rejects.labels(reason).inc(count)

    def show_deployment(self, seen: DeploymentState) -> None:
        self._feed_lag.set(math.nan if seen.events_lag is None else seen.events_lag)
        self._feed_events.clear()
        if seen.events is not None:
            for outcome in "used", "filtered", "late":
                self._feed_events.labels(outcome, "").set(seen.events[outcome])
            for reason, count in seen.events["rejected"].items():
                self._feed_events.labels("rejected", reason).set(count)

    def observe_freshness(self, seconds: float) -> None:
        for q, quantile in self._quantiles.items():
            quantile.update(seconds)
            value = quantile.get()
            self._freshness.labels(q).set(math.nan if value is None else value)

    def drop_shard(self, number: int) -> None:
        for gauge in self.lag, self.dirty, self.ties:
            gauge.remove(number)
