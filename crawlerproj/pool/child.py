"""A child of `--workers`: the same spider and settings, with its frontier, its outputs and its log in the parent."""

import asyncio
import logging
import pickle
import socket
import sys
from contextlib import suppress
from functools import partial
from typing import Any, cast

from scrapy import signals
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.settings import BaseSettings, SettingsAttribute
from scrapy.utils.project import get_project_settings

from crawlerproj.addon.tables import change_base_table
from crawlerproj.config.values import SCRAPY_DEFAULTS
from crawlerproj.errors import FatalError
from crawlerproj.extensions import setting_warnings
from crawlerproj.frontier.messages import Limits
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.garbage import collect_less_often, keep_freed_memory, stop_listing_generators
from crawlerproj.pool.channel import CallChannel
from crawlerproj.pool.items import ItemSender
from crawlerproj.pool.logs import LogSender
from crawlerproj.pool.pipelines import ParentsPipelines
from crawlerproj.pool.reports import FinalReport, Welcome
from crawlerproj.worker.component import Component
from crawlerproj.worker.work import described
from crawlerproj.worker.worker import Worker

logger = logging.getLogger(__name__)

_PARENTS_EXTENSIONS = {"Sinks", "ProgressLine", "CloseSpider"}
_PARENTS_SETTINGS: dict[str, Any] = {"FEEDS": {}, "FEED_URI": None, "STATS_DUMP": False}


def run(
    connection: socket.socket,
    chosen: dict[str, SettingsAttribute],
    folders: list[str],
    spider: bytes,
    arguments: dict[str, Any],
) -> None:
    settings = get_project_settings()
    settings.attributes.update(chosen)
    settings.set("LOG_INSTALL_ROOT_HANDLER", False, "cmdline")
    process = AsyncCrawlerProcess(settings)
    # Only now, since importing a spider may import the reactor.
    sys.path[:0] = folders
    crawler = ChildCrawler(pickle.loads(spider), settings)
    crawler.connection = connection
    task = process.crawl(crawler, **arguments)
    collect_less_often(freeze=True)
    keep_freed_memory()
    if settings.getbool("TWISTED_REACTOR_ENABLED"):
        stop_listing_generators(task.get_loop())
    process.start(install_signal_handlers=False)
    task.result()


class ChildAddon(Component):
    """It comes after all other add-ons, and takes out what only the parent does."""

    def update_settings(self, settings: BaseSettings) -> None:
        settings.setdict(_PARENTS_SETTINGS, "cmdline")
        change_base_table(settings, "EXTENSIONS", {f"{ItemSender.__module__}.ItemSender": 0}, _PARENTS_EXTENSIONS)
        for key in list(settings["EXTENSIONS"]):
            if getattr(key, "__name__", str(key)).rpartition(".")[2] in _PARENTS_EXTENSIONS:
                del settings["EXTENSIONS"][key]
        if any(place is not None for place in settings.getwithbase("ITEM_PIPELINES").values()):
            own = {"ITEM_PIPELINES": {ParentsPipelines: 0}, "ITEM_PIPELINES_BASE": {}}
            settings.setdict(own | {"ITEM_PROCESSOR": SCRAPY_DEFAULTS["ITEM_PROCESSOR"]}, "cmdline")


class ChildCrawler(Crawler):
    """The parent calls `wake` and `close`."""

    connection: socket.socket
    channel: CallChannel
    _closing: asyncio.Task[None] | None = None

    async def crawl_async(self, *args: Any, **kwargs: Any) -> None:
        self.channel = await CallChannel.open(self.connection, self)
        send = partial(asyncio.get_running_loop().call_soon_threadsafe, self.channel.notify, "log")
        # Errors alone for now: whatever else is logged as a crawl opens, the parent has logged too.
        self._log = LogSender(send, logging.ERROR)
        self._log.addFilter(lambda record: record.name != setting_warnings.__name__)
        logging.root.addHandler(self._log)
        self.settings["ADDONS"][ChildAddon] = sys.maxsize
        worker = Worker.of(self)
        worker.has_command, worker.is_in_pool, worker.join_parent = True, True, self._join
        self.signals.connect(self._announce, signals.engine_started)
        try:
            await super().crawl_async(*args, **kwargs)
            if not (worker.error or worker.interrupted):
                with suppress(FatalError):
                    await worker.acknowledger.flush()
            report = FinalReport.of(self)
        except FatalError as error:
            report = FinalReport(error)
        except Exception as error:
            logger.exception("A worker failed")
            report = FinalReport(worker.error or FatalError(f"a worker failed: {described(error)}"))
        await asyncio.sleep(0)  # For the last of the log.
        logging.root.removeHandler(self._log)
        await self.channel.call("end", report)
        self.channel.close()

    def wake(self) -> None:
        if (worker := Worker.of(self)).has_begun:
            worker.lease_loop.wake()

    def close(self, reason: str) -> None:
        if reason == "error":
            Worker.of(self).fail(FatalError("the parent has failed"))
        else:
            self._closing = asyncio.create_task(self._close(reason))

    async def _close(self, reason: str) -> None:
        # Handlers of `engine_started` may still be running, and no signal comes after them.
        while self.crawling and not self.engine.running:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        if self.engine.spider:
            await (self.stop_async() if reason == "shutdown" else self.engine.close_spider_async(reason=reason))

    async def _join(self) -> None:
        welcome: Welcome = await self.channel.call("join")
        worker = Worker.of(self)
        vars(worker).update(welcome.settled)
        cast("ItemSender", self.get_extension(ItemSender)).sends_json_lines = welcome.takes_json_lines
        worker.begin(cast("Frontier", ParentsFrontier(self.channel, welcome.lease_seconds)), welcome.joined)

    def _announce(self) -> None:
        self._log.setLevel(self.settings["LOG_LEVEL"])
        logging.root.setLevel(logging.NOTSET)
        self.channel.notify("started")


class ParentsFrontier:
    """Each coroutine of the Frontier protocol is a call to the parent."""

    def __init__(self, channel: CallChannel, lease_seconds: float) -> None:
        self._channel = channel
        self.lease_seconds = lease_seconds

    def __getattr__(self, name: str) -> Any:
        return lambda *args, **kwargs: self._channel.call("frontier", name, args, kwargs)

    def set_limits(self, limits: Limits) -> None:
        """The parent has set the same."""

    async def leave(self) -> None:
        """The parent gives the leases back once this process can send no more requests."""
