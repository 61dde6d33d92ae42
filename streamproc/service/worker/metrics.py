"""What a worker tells Prometheus. No label holds an id."""

import math

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector
from river import stats


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.events = self._counter("events", "Events read.")
        self.rejects = self._counter("rejects", "Events rejected.", "reason")
        self.filtered = self._counter("filtered", "Events left out by the input settings.")
        self.lost = self._counter(
            "lost_events", "Events that retention took before they were read."
        )
        self.contacts = self._counter("contacts", "New contacts stored.")
        self.refits = self._counter("refitted_ties", "Ties sent to the output topics.")
        self.alerts = self._counter("alerts", "Alerts raised.", "kind")
        for kind in "mix_drift", "fit_drift", "silence", "data_loss", "nightly_failed":
            self.alerts.labels(kind)  # Prometheus sees no increase in a series that starts at 1.
        self.restarts = self._counter("restarts", "Times a loop failed and began again.", "loop")
        self.rebuilds = self._counter("rebuilds", "Stores thrown away and rebuilt from Kafka.")
        self.events_lag = self._gauge("events_lag", "Events that wait for this worker's intake.")
        self.lag = self._gauge("shard_lag", "Frames that the shard has not read.", "shard")
        self.dirty = self._gauge("dirty_ties", "Ties with contacts that wait for a refit.", "shard")
        self.ties = self._gauge("ties", "Ties stored.", "shard")
        self.ready = self._gauge("ready", "1 if every shard of this worker is in service.")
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

    def observe_freshness(self, seconds: float) -> None:
        for q, quantile in self._quantiles.items():
            quantile.update(seconds)
            value = quantile.get()
            self._freshness.labels(q).set(math.nan if value is None else value)

    def drop_shard(self, number: int) -> None:
        for gauge in self.lag, self.dirty, self.ties:
            gauge.remove(number)
