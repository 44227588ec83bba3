"""What a request can say, and what can become of it."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial

import attrs
from itemloaders import ItemLoader
from scrapy import Field, FormRequest, Item, Request
from scrapy.dupefilters import RFPDupeFilter
from scrapy.http import JsonRequest
from scrapy.utils.request import fingerprint
from w3lib.url import url_query_cleaner

from shop.spiders import Shop


class Failures(Shop):
    name = "failures"
    allowed_domains = ["127.0.0.1"]
    custom_settings = {"ROBOTSTXT_OBEY": True, "RETRY_TIMES": 1}

    async def start(self):
        for path in ("/missing", "/broken", "/reset", "/loop", "/away", "/cut"):
            yield self.get(path, errback=self.failed)
        yield self.get("/hang", errback=self.failed, meta={"download_timeout": 0.3})
        yield self.get("/echo/large", errback=self.failed, meta={"download_maxsize": 10})
        yield Request("http://127.0.0.1:1/", errback=self.failed)
        yield self.get("/missing?no-errback", self.status)
        yield self.get("/missing?allowed", self.status, meta={"handle_httpstatus_list": [404]})
        yield self.get("/broken?once", self.status, meta={"handle_httpstatus_all": True, "dont_retry": True})
        yield self.get("/flaky", self.status)
        yield self.get("/missing?again", errback=self.another)

    def status(self, response):
        yield {"url": response.url, "status": response.status, "retries": response.meta.get("retry_times")}
        yield Request(self.site.replace("127.0.0.1", "127.0.0.2") + "/echo/offsite")

    def another(self, failure):
        yield self.get("/echo/from-errback")
        yield self.get("/private/a", errback=self.failed)


class Redirects(Shop):
    name = "redirects"

    async def start(self):
        yield self.get("/moved")
        yield self.get("/refresh")
        yield self.get("/moved?kept", meta={"dont_redirect": True, "handle_httpstatus_list": [301]})
        yield self.get("/see-other", method="POST", body="a=1")
        yield self.get("/temporary", method="POST", body="a=1")

    def parse(self, response):
        keys = ("redirect_urls", "redirect_reasons", "redirect_times", "depth", "download_slot", "is_start_request")
        yield {"url": response.url, "status": response.status, **{key: response.meta.get(key) for key in keys}}
        if not response.meta["depth"]:
            yield self.get(f"/echo/after{response.url.removeprefix(self.site)}", super().parse)


class Referers(Shop):
    name = "referers"
    custom_settings = {"DEPTH_LIMIT": 5, "USER_AGENT": "shop/1", "DEFAULT_REQUEST_HEADERS": {"X-Key": "k"}}

    async def start(self):
        yield self.get("/echo/0", self.deeper)

    def deeper(self, response):
        yield response.json()
        depth = response.meta["depth"]
        yield self.get(f"/echo/{depth + 1}", self.deeper)
        yield self.get(f"/echo/bare/{depth}", meta={"referrer_policy": "no-referrer"}, headers={"User-Agent": None})
        yield self.get(f"/echo/head/{depth}", self.size, method="HEAD", headers={"X-Two": ["é", "b"]}, flags=["f"])

    def size(self, response):
        yield {"size": len(response.body), "flags": response.request.flags, "url": response.url}


class Logins(Shop):
    name = "logins"

    async def start(self):
        for user in ("ann", "bob"):
            yield self.get("/login", self.log_in, meta={"cookiejar": user}, dont_filter=True)
        yield self.get("/echo/given", self.given, cookies={"given": "1"}, meta={"cookiejar": 3})
        yield JsonRequest(self.site + "/echo/json", data={"b": [1], "a": "é"})
        yield FormRequest(self.site + "/echo/form", formdata={"q": "a b"}, method="GET")

    def log_in(self, response):
        jar = response.meta["cookiejar"]
        form = {"user": jar, "token": response.css("[name=token]::attr(value)").get()}
        yield FormRequest(response.url, formdata=form, callback=self.inside, meta={"cookiejar": jar}, dont_filter=True)

    def inside(self, response):
        jar = response.meta["cookiejar"]
        for number in range(5):
            yield self.get(f"/echo/{number}", meta={"cookiejar": jar}, cb_kwargs={"user": jar}, dont_filter=True)
        yield self.get(f"/echo/{jar}", meta={"cookiejar": jar, "dont_merge_cookies": True})

    def given(self, response):
        yield self.get("/echo/kept", meta={"cookiejar": 3})


class Priorities(Shop):
    name = "priorities"
    custom_settings = {"CONCURRENT_REQUESTS": 1}
    order = ()

    async def start(self):
        yield self.get("/echo/0", self.queue)

    def queue(self, response):
        return [self.get(f"/slow/{priority}", self.note, priority=priority) for priority in (100, 2, -7, 50, 0, 9)]

    def note(self, response):
        self.order += (response.request.priority,)
        if len(self.order) == 6:
            yield {"order": self.order}


class Slots(Shop):
    name = "slots"
    custom_settings = {"DOWNLOAD_SLOTS": {"both": {"delay": 0.2}}}

    async def start(self):
        for number in range(6):
            site = self.site.replace("127.0.0.1", f"127.0.0.{number % 2 + 1}")
            yield Request(f"{site}/echo/{number}", meta={"download_slot": "both"})


class Forbidden(Shop):
    name = "forbidden"
    custom_settings = {"ROBOTSTXT_OBEY": True}

    async def start(self):
        for number in range(20):
            yield self.get(f"/private/{number}")


class Repeats(Shop):
    name = "repeats"

    async def start(self):
        for _ in range(3):
            yield self.get("/echo/start", self.twice, dont_filter=True)
        for path in ("/echo/a?x=1&y=2", "/echo/a?x=1&y=2#top"):
            yield self.get(path)
        for body in ("1", "2", "1"):
            yield self.get("/echo/a", method="POST", body=body)

    def twice(self, response):
        yield from (self.get("/echo/child", dont_filter=True) for _ in range(2))
        yield response.request.replace(callback=self.parse, dont_filter=False)


class WithoutSession:
    def fingerprint(self, request):
        return fingerprint(request.replace(url=url_query_cleaner(request.url, ["session"], remove=True)))


class Fingerprinter(Shop):
    name = "fingerprinter"
    custom_settings = {"REQUEST_FINGERPRINTER_CLASS": WithoutSession}

    async def start(self):
        for number in range(6):
            yield self.get(f"/echo/{number % 2}?session={number}")


class ByFirstDigit(RFPDupeFilter):
    def request_fingerprint(self, request):
        return "0" + request.url.partition("/echo/")[2][0]


class OwnFilter(Shop):
    name = "own_filter"
    custom_settings = {"DUPEFILTER_CLASS": ByFirstDigit}

    async def start(self):
        for number in (10, 11, 20, 21):
            yield self.get(f"/echo/{number}")


class NoFilter(Repeats):
    name = "no_filter"
    custom_settings = {"DUPEFILTER_CLASS": "scrapy.dupefilters.BaseDupeFilter"}


class Product(Item):
    name = Field()
    parts = Field()


@dataclass
class Price:
    amount: Decimal
    seen: list = field(default_factory=list)


@attrs.define
class Stock:
    count: int


class Carrying(Shop):
    name = "carrying"

    async def start(self):
        values = {1: (b"\xff", {2}), "when": datetime(2020, 1, 2, tzinfo=UTC), "price": Price(Decimal("1.10"))}
        yield self.get("/echo/1", self.show, cb_kwargs={"item": Product(name="a")}, meta={"values": values})
        yield self.get("/echo/2", self.show, cb_kwargs={"item": Stock(3)}, meta={"values": [Product(parts=[Stock(1)])]})

    def show(self, response, item):
        yield {"item": repr(item), "type": type(item).__name__, "values": repr(response.meta["values"])}
        yield item


class Unstorable(Shop):
    name = "unstorable"

    async def start(self):
        yield self.get("/echo/0", lambda response: self.more(response, "lambda"))
        yield self.get("/echo/1", partial(self.more, label="partial"))

    def more(self, response, label):
        loader = ItemLoader(Product(), selector=response.selector)
        loader.add_value("name", label)
        yield self.get(f"/moved?{label}", self.load, meta={"loader": loader}, dont_filter=True)
        # Either parent may be the first.
        yield self.get("/echo/same", lambda response: {"once": True}, meta={"referrer_policy": "no-referrer"})
        yield self.get(f"/missing?{label}", errback=lambda failure: {"missing": label})

    def load(self, response):
        yield response.meta["loader"].load_item()
        yield self.get(f"/echo/stored/{response.meta['loader'].get_output_value('name')[0]}", self.url)

    def url(self, response):
        yield {"url": response.url}


class Signed(Request):
    attributes = (*Request.attributes, "signature")

    def __init__(self, *arguments, signature=None, **options):
        self.signature = signature
        super().__init__(*arguments, **options)


class OwnRequests(Shop):
    name = "own_requests"

    async def start(self):
        yield Signed(self.site + "/moved", self.show, signature="s")

    async def show(self, response):
        return [{"type": type(response.request).__name__, "signature": response.request.signature}]
