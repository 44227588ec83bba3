"""Scrapy's manager of pipelines, which also fails the run if one cannot close. Scrapy only logs that."""

from scrapy.pipelines import ItemPipelineManager

from crawlerproj.errors import OutputError
from crawlerproj.worker.work import described
from crawlerproj.worker.worker import Worker


class ItemPipelines(ItemPipelineManager):
    async def close_spider_async(self) -> None:
        try:
            await super().close_spider_async()
        except Exception as error:
            assert self.crawler is not None
            Worker.of(self.crawler).late_error = OutputError(f"a pipeline failed as it closed: {described(error)}")
            raise
