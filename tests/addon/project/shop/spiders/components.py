"""Spiders with pipelines, middlewares and signal handlers."""

import asyncio
from collections import Counter

from scrapy import signals
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import CloseSpider, DontCloseSpider, DropItem, IgnoreRequest
from scrapy.http import JsonResponse

from shop.spiders import Shop


class Checking:
    async def process_item(self, item):
        await asyncio.sleep(0.01)
        if item["path"] == "/echo/1":
            raise DropItem("one")
        if item["path"] == "/echo/2":
            raise ValueError("two")
        return {"checked": item["path"]}


class Pipelines(Shop):
    name = "pipelines"
    custom_settings = {"ITEM_PIPELINES": {Checking: 1}}

    async def start(self):
        for number in range(5):
            yield self.get(f"/echo/{number}")
        yield self.get("/echo/raising", self.raising)

    def raising(self, response):
        yield {"path": "before"}
        yield self.get("/echo/before")
        raise KeyError("price")


class Idle(Shop):
    name = "idle"
    rounds = 0

    @classmethod
    def from_crawler(cls, crawler, **arguments):
        spider = super().from_crawler(crawler, **arguments)
        crawler.signals.connect(spider.idle, signals.spider_idle)
        crawler.signals.connect(spider.opened, signals.spider_opened)
        return spider

    async def opened(self):
        self.token = (await self.crawler.engine.download_async(self.get("/echo/token"))).json()["path"]
        self.crawler.engine.crawl(self.get("/echo/opened"))

    def idle(self):
        if self.rounds < 3:
            self.rounds += 1
            self.crawler.engine.crawl(self.get("/echo/idle", self.inline, dont_filter=True))
            raise DontCloseSpider

    async def inline(self, response):
        inner = await self.crawler.engine.download_async(self.get("/moved"))
        yield {"round": self.rounds, "inner": inner.url, "token": self.token}


class Inline(Shop):
    """Callbacks that download more, with room for one request at a time."""

    name = "inline"
    custom_settings = {"CONCURRENT_REQUESTS": 2, "CONCURRENT_REQUESTS_PER_DOMAIN": 1, "DOWNLOAD_DELAY": 0.01}

    async def start(self):
        yield (await self.crawler.engine.download_async(self.get("/echo/in-start"))).json()
        for number in range(6):
            yield self.get(f"/echo/{number}", self.more)

    async def more(self, response):
        requests = [response.follow(f"{response.url}/{part}") for part in "ab"]
        for inner in await asyncio.gather(*map(self.crawler.engine.download_async, requests)):
            yield inner.json()


_SIGNALS = """bytes_received headers_received item_dropped item_error item_scraped request_dropped
request_left_downloader request_reached_downloader request_scheduled response_downloaded response_received
robots_parsed spider_error"""
_STATS = ("downloader/re", "dupefilter/", "httperror/", "item_", "request_depth", "retry/", "robotstxt/", "spider_")


class Counting(Pipelines):
    """Its last item is the counts of signals, and the stats."""

    name = "counting"
    custom_settings = Pipelines.custom_settings | {"ROBOTSTXT_OBEY": True}
    has_told = False

    async def start(self):
        async for request in super().start():
            yield request
        for path in ("/echo/0", "/moved", "/missing", "/broken"):
            yield self.get(path)

    def raising(self, response):
        yield self.get("/private/a")
        yield from super().raising(response)

    @classmethod
    def from_crawler(cls, crawler, **arguments):
        spider = super().from_crawler(crawler, **arguments)
        spider.counts, spider.names = Counter(), {getattr(signals, name): name for name in _SIGNALS.split()}
        for signal in spider.names:
            crawler.signals.connect(spider.count, signal)
        crawler.signals.connect(spider.idle, signals.spider_idle)
        return spider

    def count(self, signal):
        self.counts[self.names[signal]] += 1

    def idle(self):
        if not self.has_told:
            self.has_told = True
            stats = self.crawler.stats.get_stats()
            names = [*(name for name in stats if name.startswith(_STATS)), "scheduler/enqueued", "scheduler/dequeued"]
            counts = dict(self.counts) | {name: stats[name] for name in names}
            self.crawler.engine.crawl(self.get("/echo/end", cb_kwargs={"path": counts}))
            raise DontCloseSpider


class Meddling:
    def __init__(self, crawler):
        self.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    async def process_request(self, request):
        name = request.url.rpartition("/")[2]
        if name == "old":
            return request.replace(url=request.url.replace("old", "new"))
        if name == "canned":
            return JsonResponse(request.url, body=b'{"canned": true}')
        if name == "ignored":
            raise IgnoreRequest
        if name == "raising":
            raise ValueError("in a middleware")
        if name == "token" and "X-Token" not in request.headers:
            inner = request.replace(url=request.url + "/get")
            request.headers["X-Token"] = (await self.crawler.engine.download_async(inner)).json()["path"]
        return None

    def process_response(self, request, response):
        tries = request.meta.get("tries", 0)
        if request.url.endswith("/again") and tries < 2:
            return request.replace(dont_filter=True, meta=request.meta | {"tries": tries + 1}, headers={"X-Try": tries})
        return response

    def process_exception(self, request, exception):
        return request.replace(url=request.url.replace("reset", "echo/mirror")) if "reset" in request.url else None


class Tagging:
    async def process_spider_output(self, response, result):
        async for output in result:
            yield output | {"tagged": True} if isinstance(output, dict) else output

    def process_spider_exception(self, response, exception):
        return [{"rescued": repr(exception)}]


class Middlewares(Shop):
    name = "middlewares"
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {Meddling: 560}, "SPIDER_MIDDLEWARES": {Tagging: 500}}

    async def start(self):
        for name in ("old", "canned", "ignored", "raising", "token", "again"):
            yield self.get(f"/echo/{name}", errback=self.failed)
        yield self.get("/reset")
        yield self.get("/")
        yield self.get("/echo/retried", self.retried)

    def retried(self, response):
        yield get_retry_request(response.request, spider=self) or {"tries": response.meta["retry_times"]}


class Closing(Shop):
    name = "closing"

    async def start(self):
        yield self.get("/echo/0", self.count_on, cb_kwargs={"number": 0})

    def count_on(self, response, number):
        if number == 3:
            raise CloseSpider("enough")
        yield {"number": number}
        yield self.get(f"/echo/{number + 1}", self.count_on, cb_kwargs={"number": number + 1})
