"""A child's items pass the pipelines in the parent, so that those may write a file or drop repeated items.

A pipeline that drops repeats lets an item through only once. So the parent keeps a copy until the child has delivered
the item, and writes that copy if the child dies first.
"""

import asyncio
import itertools
import logging
import pickle
from contextlib import suppress
from typing import Any, NamedTuple, cast

from itemadapter import ItemAdapter, is_item
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from crawlerproj.downloader.lease_downloader import LeaseDownloader
from crawlerproj.pool.channel import pickled
from crawlerproj.pool.exceptions import PackedError
from crawlerproj.pool.items import Event, ItemReceiver, ItemSender, channel_of
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import is_record

logger = logging.getLogger(__name__)


class Processed(NamedTuple):
    number: int
    #: The pickle of what the pipelines returned, or after an error of the item as they left it.
    item: bytes
    error: PackedError | None
    is_to_be_written: bool
    #: Whether a stop has broken off a download that the item may have needed.
    is_cut_short: bool


class ParentsPipelines(Component):
    """A child's only pipeline."""

    async def process_item(self, item: Any) -> Any:
        downloader = _lease_downloader(self.crawler)
        for visit in downloader.handed_on if downloader else ():
            # A media pipeline may need its host, and the parent cannot release a child's lease.
            self.worker.lease_loop.release(visit)
        self.worker.items_in_parent += 1
        try:
            processed: Processed = await channel_of(self.crawler).call("process_item", pickled(item))
        finally:
            self.worker.items_in_parent -= 1
        if downloader and processed.is_cut_short:
            downloader.note_broken_off()
        if processed.error:
            _copy_fields(pickle.loads(processed.item), item)
        else:
            item = pickle.loads(processed.item)
        sender = cast("ItemSender", self.crawler.get_extension(ItemSender))
        sender.confirm(processed.number, item if processed.is_to_be_written else None)
        if processed.error:
            raise processed.error.unpack()
        return item


class ChildsItems:
    """The parent's side of one child's items."""

    def __init__(self, receiver: ItemReceiver) -> None:
        self._receiver, self._worker, self._crawler = receiver, receiver.worker, receiver.crawler
        self._numbers = itertools.count()
        self._unconfirmed: dict[int, Processed] = {}
        self._in_pipelines: set[asyncio.Task[Processed]] = set()
        self._has_ended = False

    async def process_item(self, data: bytes) -> Processed:
        self._in_pipelines.add(task := asyncio.create_task(self._process(data)))
        task.add_done_callback(self._in_pipelines.discard)
        processed = await task
        if not processed.is_to_be_written and self._receiver.orphans:
            # It may be the repeat of one of them, which must be written before this one's URL is done.
            await asyncio.wait(self._receiver.orphans)
        return processed

    async def deliver(self, events: list[Event], confirmed: list[int]) -> None:
        for number in confirmed:
            del self._unconfirmed[number]
        await self._receiver.deliver(events)

    def child_has_ended(self) -> None:
        self._has_ended = True
        self._take_over()
        for task in self._in_pipelines:
            self._receiver.orphans.add(task)
            task.add_done_callback(self._receiver.orphans.discard)

    async def _process(self, data: bytes) -> Processed:
        item = pickle.loads(data)
        try:
            result = await self._crawler.engine.scraper.itemproc.process_item_async(item)
            data, error, is_wanted = pickled(result), None, is_item(result)
        except Exception as raised:
            with suppress(Exception):
                data = pickled(item)
            error = PackedError.of(raised)
            is_wanted = bool(self._worker.arguments) and is_record(item) and not isinstance(raised, DropItem)
        downloader = _lease_downloader(self._crawler)
        is_cut_short = downloader is not None and downloader.has_broken_off
        processed = Processed(next(self._numbers), data, error, is_wanted, is_cut_short)
        self._unconfirmed[processed.number] = processed
        if self._has_ended:
            self._take_over()
        return processed

    def _take_over(self) -> None:
        left, self._unconfirmed = self._unconfirmed.values(), {}
        self._receiver.take([each.item for each in left if each.is_to_be_written])
        for error in (each.error.unpack() for each in left if each.error):
            if not isinstance(error, DropItem):
                logger.error("A pipeline failed on an item of a worker that has died", exc_info=error)
                self._worker.spider_errors += 1


def _lease_downloader(crawler: Crawler) -> LeaseDownloader | None:
    """A plain spider has another, which lets a host go on once the download is over."""
    downloader = crawler.engine.downloader
    return downloader if isinstance(downloader, LeaseDownloader) else None


def _copy_fields(changed: Any, item: Any) -> None:
    """Handlers and feeds get the very item that a pipeline raised on. A frozen one refuses, and has not changed."""
    with suppress(Exception):
        fields, new = ItemAdapter(item), ItemAdapter(changed)
        for name in fields.keys() - new.keys():
            del fields[name]
        fields.update(new)
