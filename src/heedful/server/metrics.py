"""What Prometheus reads."""

from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        requests = Counter(
            "heedful_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        seconds = Histogram(
            "heedful_request_seconds",
            "Time to answer.",
            ["route"],
            registry=registry,
            buckets=_SECONDS,
        )
        self.texts = Counter("heedful_texts", "Texts scored.", registry=registry)
        self.foreign = Counter(
            "heedful_foreign_texts", "Texts plainly not in the model's language.", registry=registry
        )
        self.decisions = Counter(
            "heedful_decisions", "Moderators' decisions stored.", registry=registry
        )

        @cache
        def series(route: str, status: int) -> tuple[Any, Any]:
            return requests.labels(route, status), seconds.labels(route)

        self._series = series

    def count_request(self, route: str, status: int, seconds: float) -> None:
        requests, times = self._series(route, status)
        requests.inc()
        times.observe(seconds)
