"""How components find the worker that they share, and the visit behind a request."""

from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest

from crawlerproj.options import value_of
from crawlerproj.policy.robots import product_token
from crawlerproj.worker.visit import Visit
from crawlerproj.worker.worker import Worker

#: The key in `Request.meta` for a leased request's visit, or for the visit that led a spider to make a request.
VISIT = "_visit"

_workers: WeakKeyDictionary[Crawler, Worker] = WeakKeyDictionary()


class VisitHandled(IgnoreRequest):
    """A component has decided what becomes of the visit, and the spider has nothing to add."""


def worker_of(crawler: Crawler) -> Worker:
    if crawler not in _workers:
        _workers[crawler] = Worker()
    return _workers[crawler]


def visit_of(request: Request) -> Visit | None:
    """Return a request's visit, or None if it came by way of `engine.download_async` and not from the frontier."""
    visit: Visit | None = request.meta.get(VISIT)
    return visit if visit is not None and visit.request is request else None


def shared_setting(crawler: Crawler, name: str) -> float:
    """Return one of the settings that a joining worker may have taken from the crawl."""
    return worker_of(crawler).joined.shared_settings.chosen.get(name, value_of(crawler.settings, name))


def robots_token(crawler: Crawler) -> str:
    """Return the name that robots.txt and a page's own directives know this crawler by."""
    return product_token(crawler.settings["ROBOTSTXT_USER_AGENT"] or crawler.settings["USER_AGENT"] or "")


def header_text(value: bytes | None) -> str | None:
    """Decode a header as browsers do a URL in one: as UTF-8 if it is that."""
    if value is None:
        return None
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")
