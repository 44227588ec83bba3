"""`runspider`, which ends as `crawl` does."""

import sys
from importlib import import_module
from pathlib import Path

from scrapy import Spider
from scrapy.utils.spider import iter_spider_classes

from crawlerproj.commands import crawl
from crawlerproj.errors import InputError


class Command(crawl.Command):
    """Run a spider from a Python file."""

    usage = "[options] FILE.py [URL...]"
    example = table_name = ""
    requires_project = False

    def spider_and_urls(self, args: list[str]) -> tuple[type[Spider], list[str]]:
        if not args:
            raise InputError("name the spider's Python file")
        name, *urls = args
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
        return spiders[-1], urls
