"""Scrapy's kinds of spider, and ways to start."""

import asyncio

from scrapy import Request, Spider, signals
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, CSVFeedSpider, Rule, SitemapSpider, XMLFeedSpider

from shop.spiders import Shop


class Starting:
    path = "/"

    def __init__(self, site, **arguments):
        self.start_urls = [site + self.path]
        super().__init__(**arguments)


class Pages(Starting, Spider):
    name = "pages"
    currency = "EUR"

    def parse(self, response):
        yield from response.follow_all(css="a[href^='/product']", callback=self.product)
        yield from response.follow_all(css="a[href^='/list']")

    def product(self, response):
        yield {"name": response.css("title::text").get(), "currency": self.currency, "depth": response.meta["depth"]}


class Catalogue(Starting, CrawlSpider):
    name = "catalogue"
    allowed_domains = ["127.0.0.1"]
    rules = (
        Rule(LinkExtractor(allow="/list")),
        Rule(LinkExtractor(allow="/product"), "product", cb_kwargs={"kind": "tea"}, process_request="mark"),
    )

    def mark(self, request, response):
        request.meta["list"] = response.url
        return request

    def parse_start_url(self, response):
        yield {"start": response.url}

    def product(self, response, kind):
        yield {"url": response.url, "kind": kind, "text": response.meta["link_text"], "list": response.meta["list"]}


class Sitemap(SitemapSpider):
    name = "sitemap"
    sitemap_rules = [("/product/", "product")]

    def __init__(self, site, **arguments):
        self.sitemap_urls = [site + "/robots.txt"]
        super().__init__(**arguments)

    def product(self, response):
        yield {"url": response.url}


class XmlFeed(Starting, XMLFeedSpider):
    name, path, itertag = "xml_feed", "/feed.xml", "tea"

    def parse_node(self, response, node):
        yield {"name": node.xpath("text()").get()}


class CsvFeed(Starting, CSVFeedSpider):
    name, path = "csv_feed", "/feed.csv"

    def parse_row(self, response, row):
        return row


class OwnStart(Starting, Spider):
    name = "own_start"

    async def start(self):
        yield {"from": "start"}
        for number in range(3):
            await asyncio.sleep(0.15)
            yield Request(f"{self.start_urls[0]}echo/{number}")

    def parse(self, response):
        yield response.json()


class LazyStart(Shop):
    """As Scrapy's documentation has it."""

    name = "lazy_start"

    async def start(self):
        for number in range(40):
            if self.crawler.engine.needs_backout():
                await self.crawler.signals.wait_for(signals.scheduler_empty)
            yield self.get(f"/echo/{number}")


class OtherSchemes(Spider):
    name = "other_schemes"
    start_urls = ["data:text/plain,hello", f"file://{__file__}"]

    def parse(self, response):
        yield {"first": response.text[:5]}


class SameUrl(Starting, Spider):
    name = "same_url"

    def parse(self, response):
        return [{"url": response.url, "tea": tea} for tea in ("green", "black")]


class Nothing(Spider):
    name = "nothing"

    async def start(self):
        yield {"only": "item"}
