"""A plain spider whose pipeline only works if one process runs it."""

import json
import os
import signal
from pathlib import Path

from scrapy import Field, Item, Spider
from scrapy.exceptions import DropItem


class Pipeline:
    def open_spider(self):
        self.seen = set()

    def process_item(self, item):
        if item["title"] == "faulty":
            raise KeyError("price")
        if item["title"] in self.seen:
            raise DropItem("seen")
        self.seen.add(item["title"])
        item["pipeline_pid"] = os.getpid()
        return item

    def close_spider(self):
        Path("titles.json").write_text(json.dumps(sorted(self.seen)))


class Shop(Spider):
    name = "shop"
    custom_settings = {"ITEM_PIPELINES": {Pipeline: 0}, "ROBOTSTXT_OBEY": True, "AUTOTHROTTLE_ENABLED": False}

    def __init__(self, url):
        super().__init__()
        self.start_urls = [url]
        # pickle cannot name such a class.
        self.item_class = type("Product", (Item,), {"title": Field(), "pid": Field(), "pipeline_pid": Field()})

    def parse(self, response):
        title = response.css("title::text").get()
        if title == "deadly" and not Path("died").exists():
            Path("died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        yield self.item_class(title=title, pid=os.getpid())
        yield from response.follow_all(css="a")

    def closed(self, reason):
        pass
