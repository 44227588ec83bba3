"""What a check of folders is spared, since their server is its own: the socket, and the limit on requests in flight."""

from collections.abc import Sequence
from functools import partial

from scrapy.crawler import Crawler

from crawlerproj.extensions.throttle import Throttle
from crawlerproj.frontier.messages import Entry
from crawlerproj.net.endpoint import split_url
from crawlerproj.report.folders.folder import Folder
from crawlerproj.report.folders.server import HOST, short_response
from crawlerproj.worker.worker import Worker

#: Scrapy and the frontier cost far less for each page when pages come in batches.
IN_FLIGHT = 32


class Shortcuts:
    def __init__(self, crawler: Crawler, folders: Sequence[Folder]) -> None:
        self._crawler, self._worker, self._folders = crawler, Worker.of(crawler), list(folders)
        self._roots = tuple(f"{folder.origin}/" for folder in folders)

    def spider_opened(self) -> None:
        worker, throttle = self._worker, self._crawler.get_extension(Throttle)
        if not (self._folders and throttle and worker.has_begun):
            return
        # Markdown can take long. It would block the event loop, and many files at once would all time out.
        sites = [folder for folder in self._folders if not folder.is_markdown]
        for folder in sites:
            worker.http.shortcuts[split_url(folder.origin)[0]] = partial(short_response, folder)
        # Other processes and a browser ask for URLs that are not seen here.
        sees_every_url = not (worker.is_shared or worker.spec.render != "never" or worker.lease_loop.prepare_entry)
        if sites == self._folders and sees_every_url and throttle.has_default_limit(HOST):
            throttle.limit_in_flight(HOST, IN_FLIGHT)
            worker.lease_loop.prepare_entry = partial(self._watch, throttle)

    def _watch(self, throttle: Throttle, entry: Entry) -> Entry:
        """Limits go by host, whatever the port. So they hold again before another server there gets a request."""
        if entry.host == HOST and not entry.url.startswith(self._roots):
            throttle.limit_in_flight(HOST, self._worker.config.CONCURRENT_REQUESTS_PER_DOMAIN)
            self._worker.lease_loop.prepare_entry = None
        return entry
