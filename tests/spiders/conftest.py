from textwrap import dedent

import pytest

from tests.support.cli import run

HEAD = """
import asyncio, datetime, scrapy
from crawlerproj.spiders.links import LinksSpider
from crawlerproj.spiders.params import LinksParams
"""


@pytest.fixture
def run_spider(site, tmp_path):
    def run_spider(source, *arguments, start=True, **options):
        (tmp_path / "mine.py").write_text(HEAD + dedent(source).replace("SITE", site.url("")))
        starts = ("-a", f"start={site.url()}") if start else ()
        return run("runspider", tmp_path / "mine.py", *starts, *arguments, **options)

    return run_spider
