"""Spiders whose second run, or second worker, depends on more than the queue."""

import asyncio
import itertools
from datetime import date

from scrapy import signals
from scrapy.exceptions import CloseSpider
from scrapy_redis.spiders import RedisSpider

from shop.spiders import Shop


def path_of(response):
    return {"path": response.json()["path"]}


class Lambdas(Shop):
    name = "lambdas"

    async def start(self):
        yield self.get("/echo/list")

    def parse(self, response):
        return [self.get(f"/slow/{number}", path_of) for number in range(10)]


class ListedLambdas(RedisSpider):
    name = "listed_lambdas"

    def make_request_from_data(self, data):
        return Shop(self.name, site=self.site).get(data.decode(), path_of)


class ListedClosing(RedisSpider):
    name = "listed_closing"

    def parse(self, response):
        yield path_of(response)
        if self.settings.getbool("IS_BANNED"):
            raise CloseSpider(429)


class Daily(Shop):
    name = "daily"

    def __init__(self, day="2026-01-01", **arguments):
        super().__init__(**arguments)
        self.day = date.fromisoformat(day)

    async def start(self):
        yield self.get(f"/echo/{self.day}", self.news, dont_filter=True, priority=1)

    def news(self, response):
        yield path_of(response)
        yield from (self.get(f"/slow/{number}", self.old) for number in range(40))

    def old(self, response):
        raise CloseSpider("seen")


class SettingUp(Shop):
    name = "setting_up"
    names = {}

    async def start(self):
        await self.__load()
        for number in range(10):
            yield self.get(f"/slow/{number}", self.label if number % 2 else lambda response: self.label(response))

    async def __load(self):
        self.names.update(token=(await self.crawler.engine.download_async(self.get("/slow/token"))).json()["path"])

    def label(self, response):
        yield path_of(response) | self.names


class Waiting(Shop):
    name = "waiting"
    is_inside = asyncio.Event()

    async def start(self):
        yield self.get("/echo/form", self.log_in)
        await self.is_inside.wait()
        for number in range(10):
            await asyncio.sleep(0.1)
            yield self.get(f"/echo/{number}")

    def log_in(self, response):
        yield self.get("/echo/login", self.inside)

    def inside(self, response):
        self.is_inside.set()


class Endless(Shop):
    name = "endless"
    custom_settings = {"CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    is_done = False

    async def start(self):
        for number in itertools.takewhile(lambda _: not self.is_done, itertools.count()):
            if self.crawler.engine.needs_backout():
                await self.crawler.signals.wait_for(signals.scheduler_empty)
            yield self.get(f"/echo/{number}", cb_kwargs={"number": number})

    def parse(self, response, number):
        self.is_done |= number == 30


class Gathering(Shop):
    name = "gathering"

    async def start(self):
        item = {"parts": []}
        for number in range(3):
            yield self.get(f"/echo/{number}", cb_kwargs={"item": item})

    def parse(self, response, item):
        item["parts"].append(1)
        return item if len(item["parts"]) == 3 else None


class Cookie(Shop):
    name = "cookie"

    async def start(self):
        yield self.get("/echo/first", self.log_in, dont_filter=True)

    def log_in(self, response):
        yield {"cookie": response.json()["headers"].get("cookie")}
        yield self.get("/login", self.inside, dont_filter=True)

    def inside(self, response):
        pass


class Full:
    def __init__(self, url):
        self.url = url

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler.settings["ELASTICSEARCH_URL"])

    def process_item(self, item):
        return item

    def close_spider(self):
        if not self.url:
            raise OSError("the disk is full")


class OwnOutput(Shop):
    name = "own_output"
    custom_settings = {"ITEM_PIPELINES": {Full: 1}}

    async def start(self):
        yield {"only": "item"}
