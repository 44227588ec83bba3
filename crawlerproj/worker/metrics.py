"""A crawl's counts as Prometheus metrics."""

from collections.abc import Callable, Iterator

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from crawlerproj.worker.snapshot import Snapshot
from crawlerproj.worker.tallies import Tallies

#: Fields of Status. None is a counter, since `retry` takes from the counts.
_GAUGES = {
    "queued": ("urls_queued", "URLs that wait for their turn."),
    "in_flight": ("urls_in_flight", "URLs that a worker has in hand."),
    "done": ("urls_done", "URLs that have ended."),
    "cut": ("urls_cut", "URLs beyond the depth limit."),
    "kept": ("urls_kept", "Failures that are kept for retry."),
    "rate": ("urls_per_second", "URLs done a second, over the last 5 to 10 seconds."),
    "hosts": ("hosts", "Hosts that have had a URL queued."),
    "workers": ("workers", "Live workers."),
    "paused": ("paused", "1 while the crawl is paused."),
    "finished": ("finished", "1 once the crawl has finished."),
}


class CrawlCollector(Collector):
    def __init__(self, take: Callable[[], Snapshot]) -> None:
        self._take = take

    def collect(self) -> Iterator[Metric]:
        snapshot = self._take()
        crawl, status = {"crawl": snapshot.name} if snapshot.name else {}, snapshot.status

        def gauge(name: str, meaning: str, label: str, values: dict[str, float]) -> Metric:
            family = GaugeMetricFamily(f"crawlerproj_{name}", meaning)
            for key, value in values.items():
                family.add_sample(family.name, crawl | ({label: key} if label else {}), value)
            return family

        for field, (name, meaning) in _GAUGES.items():
            yield gauge(name, meaning, "", {"": getattr(status, field)})
        tallies = Tallies.of(status)
        yield gauge("urls_failed", "URLs that ended in an error.", "", {"": tallies.failed})
        yield gauge("outcomes", "URLs by their error, or ok.", "outcome", {"ok": 0, **tallies.outcomes})
        if waits := snapshot.backlogs:
            yield gauge("host_urls_queued", "URLs queued on a host.", "host", {it.name: it.queued for it in waits})
            yield gauge("host_wait_seconds", "Until a host is due.", "host", {it.name: it.seconds for it in waits})
