"""scrapy-playwright: each page is read once its article is there, for its title and links.

scrapy runspider playwright_spider.py -a url=URL -O FILE
"""

import shutil

from scrapy import Request, Spider
from scrapy_playwright.page import PageMethod

_HANDLER = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"


class AppSpider(Spider):
    name = "app"
    custom_settings = {
        "DOWNLOAD_HANDLERS": {"http": _HANDLER, "https": _HANDLER},
        "PLAYWRIGHT_LAUNCH_OPTIONS": {"executable_path": shutil.which("chromium")},
        "CONCURRENT_REQUESTS": 4,
        "LOG_LEVEL": "WARNING",
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }

    async def start(self):
        yield self._rendered(self.url)

    def parse(self, response):
        links = [response.urljoin(href) for href in response.css("a::attr(href)").getall()]
        yield {"url": response.url, "title": response.css("title::text").get(), "links": links}
        yield from map(self._rendered, links)

    def _rendered(self, url):
        return Request(
            url, meta={"playwright": True, "playwright_page_methods": [PageMethod("wait_for_selector", "main")]}
        )
