"""Letting `links` read a page outside a crawl, as `scrapy parse` and `scrapy shell` have it do."""

from scrapy.http import Response

from crawlerproj.frontier.sqlite.frontier import SqliteFrontier
from crawlerproj.urls import host_of, normalize
from crawlerproj.worker.discovery import Discovery
from crawlerproj.worker.lease_loop import LeaseLoop
from crawlerproj.worker.visit import VISIT, Visit
from crawlerproj.worker.worker import Worker


def read_alone(worker: Worker, response: Response) -> None:
    """Make the page a start, of a crawl that never runs."""
    assert worker.arguments is not None
    worker.spec = worker.arguments.requested.spec
    lease_loop = LeaseLoop(SqliteFrontier(None), 0, lambda grant: None)
    worker.discovery = Discovery(worker.spec, lease_loop, avoids_traps=False)
    url = normalize(response.url) or "http://localhost/"
    response.meta[VISIT] = Visit.without_lease(worker.spec.start_entry(url, host_of(url), bare=False))
