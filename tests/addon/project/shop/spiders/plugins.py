"""Spiders that use Scrapy's media pipelines and other handlers, and third parties' plugins."""

from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import Rule
from scrapy_redis.spiders import RedisCrawlSpider, RedisSpider

from shop.spiders import Shop
from shop.spiders.kinds import Pages


class Media(Shop):
    name = "media"
    custom_settings = {
        "ITEM_PIPELINES": {"scrapy.pipelines.images.ImagesPipeline": 1, "scrapy.pipelines.files.FilesPipeline": 2},
        "ROBOTSTXT_OBEY": True,
        "FILES_EXPIRES": -1,
        "IMAGES_EXPIRES": -1,
        "MEDIA_ALLOW_REDIRECTS": True,
    }

    async def start(self):
        for number in range(4):
            yield self.get(f"/echo/{number}", cb_kwargs={"number": number})

    def parse(self, response, number):
        images = [f"/photo/{number}.png", "/photo/logo.png", "/private/photo.png", "/missing"]
        files = ["/feed.csv", "/old-feed.xml"]
        yield {"image_urls": list(map(response.urljoin, images)), "file_urls": list(map(response.urljoin, files))}


class Rotating(Pages):
    name = "rotating"
    custom_settings = {
        "DOWNLOADER_MIDDLEWARES": {
            "rotating_proxies.middlewares.RotatingProxyMiddleware": 610,
            "rotating_proxies.middlewares.BanDetectionMiddleware": 620,
        },
        "ROTATING_PROXY_PAGE_RETRY_TIMES": 20,
    }


class Browser(Shop):
    name = "browser"
    custom_settings = {
        "DOWNLOAD_HANDLERS": {"http": "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"},
    }

    async def start(self):
        yield self.get("/echo/plain", self.browse)

    def browse(self, response):
        from scrapy_playwright.page import PageMethod

        methods = [PageMethod("click", "button"), PageMethod("evaluate", "6 * 7")]
        yield self.get("/scripted", self.clicked, meta={"playwright": True, "playwright_page_methods": methods})
        yield self.get("/scripted?open", self.opened, meta={"playwright": True, "playwright_include_page": True})

    def clicked(self, response):
        yield {"text": response.css("p::text").get(), "result": response.meta["playwright_page_methods"][1].result}

    async def opened(self, response):
        page = response.meta["playwright_page"]
        yield {"title": await page.title()}
        yield self.get("/product/1", self.reused, meta={"playwright": True, "playwright_page": page})

    def reused(self, response):
        yield {"title": response.css("title::text").get()}


class Protocols(Pages):
    name = "protocols"
    path = "/index.html"

    def parse(self, response):
        yield {"url": response.url, "protocol": response.protocol}
        yield from response.follow_all(css="a")


class Listed(RedisSpider):
    name = "listed"
    redis_key = "shop:%(name)s"

    def parse(self, response):
        yield response.json() | {"job": response.meta.get("job")}


class ListedCatalogue(RedisCrawlSpider):
    name = "listed_catalogue"
    redis_key = "shop:catalogue"
    rules = (Rule(LinkExtractor(allow="/list")), Rule(LinkExtractor(allow="/product/[0-9]"), "product"))

    def product(self, response):
        yield {"url": response.url}
