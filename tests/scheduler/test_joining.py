"""What a worker that knows only a crawl's name takes from it."""

import asyncio

from scrapy.settings import Settings

from crawlerproj.frontier.redis.frontier import RedisFrontier
from crawlerproj.job.shared_settings import SharedSettings
from crawlerproj.job.spec import CrawlSpec
from tests.support.cli import run

SPIDER = """
from crawlerproj.spiders.links import LinksSpider
from crawlerproj.spiders.params import LinksParams

class Params(LinksParams):
    currency: str = "EUR"

class Shop(LinksSpider):
    name = "shop"
    params = Params

    def parse(self, response):
        yield {"url": response.url, "currency": self.args.currency}
"""


def test_it_takes_the_starts_and_own_arguments_of_a_creator_that_died_at_once(site, crew, tmp_path):
    async def create():
        frontier = RedisFrontier(Settings(crew.settings), "shop")
        await frontier.join(
            CrawlSpec("shop", (site.url(),), extra={"currency": "USD"}).definition(vars(SharedSettings({}, {}, {})))
        )
        await frontier.leave()

    asyncio.run(create())
    (tmp_path / "shop.py").write_text(SPIDER)
    stranger = crew.run("crawl=shop", LOG_FILE=tmp_path / "log")
    assert stranger.code == 2
    assert "spider is shop there, not links" in (tmp_path / "log").read_text()
    result = run("runspider", tmp_path / "shop.py", "-a", "crawl=shop", settings=crew.settings)
    assert result.records == [{"url": site.url(), "currency": "USD"}]
