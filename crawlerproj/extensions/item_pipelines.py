"""Scrapy's manager of pipelines, with two failures made known that Scrapy passes over or only logs."""

import asyncio
from typing import Any

from scrapy.pipelines import ItemPipelineManager

from crawlerproj.errors import OutputError
from crawlerproj.worker.work import described
from crawlerproj.worker.worker import Worker


class ItemPipelines(ItemPipelineManager):
    async def process_item_async(self, item: Any) -> Any:
        if not self.middlewares:
            return item
        try:
            return await super().process_item_async(item)
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise RuntimeError("a pipeline waited for something that was cancelled") from error

    async def close_spider_async(self) -> None:
        try:
            await super().close_spider_async()
        except Exception as error:
            assert self.crawler is not None
            Worker.of(self.crawler).late_error = OutputError(f"a pipeline failed as it closed: {described(error)}")
            raise
