"""`scrapy runspider`, which ends as `scrapy crawl` does."""

import sys
from importlib import import_module
from pathlib import Path

from scrapy import Spider
from scrapy.utils.spider import iter_spider_classes

from crawlerproj.commands import crawl
from crawlerproj.errors import InputError


class Command(crawl.Command):
    requires_project = False

    def syntax(self) -> str:
        return "[options] <spider_file>"

    def short_desc(self) -> str:
        return "Run a spider from a Python file"

    def long_desc(self) -> str:
        return self.short_desc()

    def spider_named(self, name: str) -> type[Spider]:
        path = Path(name).resolve()
        if path.suffix != ".py" or not path.is_file():
            raise InputError(f"{name} is not a Python file")
        sys.path.insert(0, str(path.parent))
        try:
            spiders = list(iter_spider_classes(import_module(path.stem)))
        finally:
            sys.path.pop(0)
        if not spiders:
            raise InputError(f"{name} defines no spider that has a name")
        return spiders[-1]
