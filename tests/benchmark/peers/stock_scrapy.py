"""Stock Scrapy: a CrawlSpider with one rule, which records each page's title and links.

scrapy runspider stock_scrapy.py -a url=URL -O FILE
"""

import re
from urllib.parse import urljoin, urlsplit

from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class OneOriginSpider(CrawlSpider):
    name = "one_origin"
    all_links = LinkExtractor()

    def __init__(self, url, **kwargs):
        self.start_urls = [url]
        self.allowed_domains = [urlsplit(url).hostname]
        same_origin = LinkExtractor(allow="^" + re.escape(urljoin(url, "/")))
        self.rules = [Rule(same_origin, callback=self.record, follow=True)]
        super().__init__(**kwargs)

    def record(self, response):
        if not isinstance(response, HtmlResponse):
            return None
        title = response.css("title::text").get()
        links = [link.url for link in self.all_links.extract_links(response)]
        return {"url": response.url, "status": response.status, "title": title, "links": links}
