"""The way of a child's items: into the parent's feeds and sinks."""

import asyncio
import logging
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, cast

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.extensions.closespider import CloseSpider
from scrapy.extensions.feedexport import FeedExporter

from crawlerproj.errors import FatalError, OutputError
from crawlerproj.extensions.feedexport import Feeds
from crawlerproj.extensions.sinks import Sinks
from crawlerproj.output.exporters import JsonLine, json_line
from crawlerproj.pool.channel import CallChannel, pickled
from crawlerproj.receivers import has_receivers
from crawlerproj.worker.component import Component
from crawlerproj.worker.work import current_work, described

logger = logging.getLogger(__name__)

#: An item's pickle or JSON line; a URL that was left out, with the reason; or what else CLOSESPIDER_ settings count.
Event = bytes | tuple[str, str] | Literal["page", "error"]
#: The signal that the parent sends with the `items` of a child, before it flushes its outputs.
items_delivered = object()


def channel_of(crawler: Crawler) -> CallChannel:
    return cast("CallChannel", cast("Any", crawler).channel)


class ItemSender(Component):
    """A child's only output. Its flush returns once the parent has flushed all of its own."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._events: list[Event] = []
        #: The numbers that the parent gave to items in its pipelines: by id until an item is added, then for the flush.
        self._awaited: dict[int, int] = {}
        self._confirmed: list[int] = []
        self.sends_json_lines = False
        self.worker.flushes.append(self.flush)
        crawler.signals.connect(self._add, signals.item_scraped)
        crawler.signals.connect(self._watch_discovery, signals.engine_started)
        if any(value for name, value in crawler.settings.items() if name.startswith("CLOSESPIDER_")):
            crawler.signals.connect(self._add_page, signals.response_received)
            crawler.signals.connect(self._add_error, signals.spider_error)

    def confirm(self, number: int, once_added: object | None) -> None:
        """Even a dropped item needs the parent's flush, for a dead child's item that it may be the repeat of."""
        if once_added is None:
            self._confirmed.append(number)
        else:
            self._awaited[id(once_added)] = number

    async def flush(self) -> None:
        events, confirmed = self._events, self._confirmed
        self._events, self._confirmed = [], []
        if events or confirmed:
            await channel_of(self.crawler).call("deliver", events, confirmed)

    def _watch_discovery(self) -> None:
        self.worker.discovery.on_left_out = lambda url, reason: self._events.append((url, reason))

    def _add_page(self) -> None:
        self._events.append("page")

    def _add_error(self) -> None:
        self._events.append("error")

    def _add(self, item: Any) -> None:
        if id(item) in self._awaited:
            self._confirmed.append(self._awaited.pop(id(item)))
        try:
            self._events.append((self.sends_json_lines and json_line(item)) or pickled(item))
        except Exception as error:
            failure = OutputError(f"a worker cannot pass an item to its parent: {described(error)}")
            if work := current_work():
                self.worker.late_error = failure
                work.fail("failed", str(failure))
            else:
                self.worker.fail(failure)


class ItemReceiver(Component):
    """In the parent. It sends no `item_scraped`, since a user's handlers have had each item in the child."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._spider = spider = cast("Spider", crawler.spider)
        self._limits: Any = crawler.get_extension(CloseSpider)
        #: The items of dead children that are still in the pipelines.
        self.orphans: set[asyncio.Task[Any]] = set()
        self._outputs: list[Callable[[Any], object]] = []
        for extension in crawler.extensions.middlewares:
            if isinstance(extension, FeedExporter | CloseSpider):
                self._outputs.append(lambda item, to=extension: to.item_scraped(item, spider))  # type: ignore[misc]
            elif isinstance(extension, Sinks):
                self._outputs.append(extension.add)
        if crawler.settings.getint("CLOSESPIDER_TIMEOUT_NO_ITEM") and self._limits:
            self._outputs.append(lambda item: self._limits.item_scraped_no_item(item, spider))

    @property
    def takes_json_lines(self) -> bool:
        """Whether nothing here looks into an item. Pickling one costs several times as much as making its line."""
        return not has_receivers(self.crawler, items_delivered) and all(
            extension.takes_json_lines if type(extension) is Feeds else type(extension) is CloseSpider
            for extension in self.crawler.extensions.middlewares
            if isinstance(extension, FeedExporter | CloseSpider | Sinks)
        )

    async def deliver(self, events: list[Event]) -> None:
        """Return once the items are safe. Otherwise raise, so that the child acknowledges nothing."""
        self.take(events)
        with self._failing_the_crawl():
            await self.worker.acknowledger.flush()
        if self.worker.error:
            raise self.worker.error

    def take(self, events: list[Event]) -> None:
        with self._failing_the_crawl():
            items: list[Any] = []
            for event in events:
                if isinstance(event, bytes):
                    # No pickle begins with a brace.
                    items.append(item := JsonLine(event) if event.startswith(b"{") else pickle.loads(event))
                    self._write(item)
                elif isinstance(event, tuple):
                    self.worker.discovery.pass_over(*event)
                elif self._limits:
                    count = self._limits.page_count if event == "page" else self._limits.error_count
                    count(None, None, self._spider)
            self.crawler.signals.send_catch_log(items_delivered, items=items)

    @contextmanager
    def _failing_the_crawl(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.worker.fail(error if isinstance(error, FatalError) else OutputError(described(error)))

    def _write(self, item: Any) -> None:
        for output in self._outputs:
            try:
                output(item)
            except Exception:
                logger.exception("A feed could not write an item")
