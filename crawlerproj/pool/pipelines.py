"""A child's items pass the pipelines in the parent, so that those may write a file or drop repeated items.

A pipeline that drops repeats lets an item through only once. So the parent keeps a copy until the child has delivered
the item, and writes that copy if the child dies first.
"""

import asyncio
import itertools
import pickle
from contextlib import suppress
from typing import Any, NamedTuple, cast

from itemadapter import ItemAdapter, is_item
from scrapy.exceptions import DropItem

from crawlerproj.pool.channel import pickled
from crawlerproj.pool.exceptions import PackedError
from crawlerproj.pool.items import Event, ItemReceiver, ItemSender, channel_of
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import is_record


class Processed(NamedTuple):
    #: The pickle of what the pipelines returned, or after an error of the item as they left it.
    item: bytes
    error: PackedError | None
    #: The number of the parent's copy, if the item is to be written.
    copy: int | None


class ParentsPipelines(Component):
    """A child's only pipeline."""

    async def process_item(self, item: Any) -> Any:
        processed: Processed = await channel_of(self.crawler).call("process_item", pickled(item))
        if processed.error:
            _copy_fields(pickle.loads(processed.item), item)
        else:
            item = pickle.loads(processed.item)
        cast("ItemSender", self.crawler.get_extension(ItemSender)).note_processed(item, processed.copy)
        if processed.error:
            raise processed.error.unpack()
        return item


class ChildsItems:
    """The parent's side of one child's items."""

    def __init__(self, receiver: ItemReceiver) -> None:
        self._receiver = receiver
        self._numbers = itertools.count()
        self._copies: dict[int, bytes] = {}
        self._in_pipelines: set[asyncio.Task[Processed]] = set()
        self._has_ended = False

    async def process_item(self, data: bytes) -> Processed:
        self._in_pipelines.add(task := asyncio.create_task(self._process(data)))
        task.add_done_callback(self._in_pipelines.discard)
        if self._has_ended:
            self._adopt(task)
        processed = await task
        if processed.copy is None and self._receiver.orphans:
            # It may be the repeat of one of them, which must be written before this one's URL is done.
            await asyncio.wait(self._receiver.orphans)
        return processed

    async def deliver(self, events: list[Event], copies: list[int]) -> None:
        for number in copies:
            self._copies.pop(number, None)
        await self._receiver.deliver(events)

    def child_has_ended(self) -> None:
        self._has_ended = True
        self._write_copies()
        for task in self._in_pipelines:
            self._adopt(task)

    def _adopt(self, task: asyncio.Task[Processed]) -> None:
        self._receiver.orphans.add(task)
        task.add_done_callback(self._receiver.orphans.discard)

    async def _process(self, data: bytes) -> Processed:
        item = pickle.loads(data)
        try:
            result = await self._receiver.crawler.engine.scraper.itemproc.process_item_async(item)
            data, error, is_wanted = pickled(result), None, is_item(result)
        except Exception as raised:
            with suppress(Exception):
                data = pickled(item)
            error = PackedError.of(raised)
            is_wanted = bool(self._receiver.worker.arguments) and is_record(item) and not isinstance(raised, DropItem)
        if not is_wanted:
            return Processed(data, error, None)
        self._copies[number := next(self._numbers)] = data
        if self._has_ended:
            self._write_copies()
        return Processed(data, error, number)

    def _write_copies(self) -> None:
        copies, self._copies = self._copies, {}
        if copies and self._receiver.is_open:
            self._receiver.take(list(copies.values()))


def _copy_fields(changed: Any, item: Any) -> None:
    """Handlers and feeds get the very item that a pipeline raised on. A frozen one refuses, and has not changed."""
    with suppress(Exception):
        fields, new = ItemAdapter(item), ItemAdapter(changed)
        for name in fields.keys() - new.keys():
            del fields[name]
        fields.update(new)
