"""What Prometheus reads. Counters are this replica's; gauges describe the shared database."""

from collections import Counter
from collections.abc import Sequence

import prometheus_client as prometheus

from fopu._service.events import Event

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)


class Metrics:
    def __init__(self) -> None:
        self.registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=self.registry)
        self._requests = self._counter("requests", "Requests answered.", "route", "status")
        self._durations = prometheus.Histogram(
            "fopu_request_seconds",
            "Time to answer a request.",
            ["route"],
            buckets=_SECONDS,
            registry=self.registry,
        )
        self.scored = self._counter("texts_scored", "Texts scored.")
        self.flagged = self._counter("texts_flagged", "Texts flagged.")
        self._events = self._counter("events", "Events received.", "type", "result")
        self.model_version = self._gauge("model_version", "The version being served.")
        self.model_held = self._gauge("model_held", "1 if the guard held the newest version.")
        self.database_up = self._gauge("database_up", "1 if the database can be used.")
        self.learner_up = self._gauge("learner_up", "1 if some replica is learning.")
        self.posts_waiting = self._gauge("posts_waiting", "Posts that are not yet learned.")

    def observe(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._durations.labels(route).observe(seconds)

    def count(self, events: Sequence[Event], receipts: Sequence[str]) -> None:
        for labels, count in Counter(zip((e.type for e in events), receipts, strict=True)).items():
            self._events.labels(*labels).inc(count)

    def _counter(self, name: str, meaning: str, *labels: str) -> prometheus.Counter:
        return prometheus.Counter(f"fopu_{name}", meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str) -> prometheus.Gauge:
        return prometheus.Gauge(f"fopu_{name}", meaning, registry=self.registry)
