"""From a request that a spider or a user's middleware made to its entry in the frontier."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from scrapy import Request, Spider

from crawlerproj.downloader.stored_requests import key_of, method_of, pack_request
from crawlerproj.errors import UrlError
from crawlerproj.frontier.messages import Entry
from crawlerproj.job.entry_state import INVALID, NO_HOST, EntryState
from crawlerproj.policy.scope import folder_of
from crawlerproj.seeds.parsing import parse_seed
from crawlerproj.urls import host_of, normalize, origin_of, parse
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import VISIT, Visit
from crawlerproj.worker.worker import Worker

MAX_REPLACEMENTS = 20


def entry_for(worker: Worker, spider: Spider, request: Request, starts: Counter[str] | None) -> Entry:
    """While `start()` runs, `starts` counts its requests that skip the filter."""
    parent: Visit | None = request.meta.get(VISIT)
    url = normalize(request.url)
    if url is None:
        depth, referrer = (parent.entry.depth + 1, parent.entry.url) if parent else (0, None)
        text = parse(request.url) or request.url.rpartition("@")[2]
        return Entry(text, NO_HOST, worker.spec.level_at(depth), depth, INVALID, referrer)
    if "@" in request.url and (credentials := parse_seed(request.url).credentials):
        worker.credentials[origin_of(url)] = credentials
    root = parent.state.root if parent else folder_of(url) if worker.spec.scope == "path" else ""
    state = EntryState(root=root, request=_pack(spider, request, parent))
    entry = worker.discovery.requested(parent, url)._replace(key=key_of(url, state))
    if not request.dont_filter or starts is None or parent:
        return entry._replace(extra=state.pack(), force=request.dont_filter)
    if entry.key and state.request:
        state.request["dont_filter"] = True  # For where it redirects.
    # Every worker of a crawl makes them, so each is known by its place among its like.
    starts[key := entry.key or url] += 1
    return entry._replace(extra=state.pack(), key=f"{starts[key]} {key}" if starts[key] > 1 else entry.key)


def queue_replacement(worker: Worker, spider: Spider, visit: Visit, request: Request) -> UrlError | None:
    """Queue the request that a middleware wants in a visit's place, or return why that cannot be."""
    state, url = visit.state, normalize(request.url)
    if url is None or state.hops >= MAX_REPLACEMENTS:
        return UrlError("protocol", "a middleware replaced it too often, or with no web URL")
    state.hops += 1
    state.request = _pack(spider, request, visit)
    worker.lease_loop.batch.entries.append(
        visit.entry._replace(url=url, host=host_of(url), extra=state.pack(), force=True)
    )
    state.chain = []
    return None


def _pack(spider: Spider, request: Request, parent: Visit | None) -> dict[str, Any] | None:
    for role in ("callback", "errback"):
        # A copy of a leased request points at the dispatcher, in place of the spider's methods.
        if isinstance(getattr(getattr(request, role), "__self__", None), Component):
            setattr(request, role, own_method(spider, parent, role) if parent else None)
    return pack_request(request, spider, parent.request if parent else None)


def own_method(spider: Spider, visit: Visit, role: str) -> Callable[..., Any] | None:
    """Return the callback or errback that the spider gave a visit's request."""
    return getattr(visit.unstored, role) if visit.unstored else method_of(spider, visit.state.request or {}, role)
