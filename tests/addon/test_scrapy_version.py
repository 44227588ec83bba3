"""Under a Scrapy that it was not made for, a crawl could lose its records and look whole."""

import pytest

from crawlerproj.addon import SCRAPY_VERSION
from tests.support.cli import ROOT, run

SPIDER = """
import scrapy
from crawlerproj.spiders import links

scrapy.__version__ = "2.99.0"

class Mine({base}):
    name, start_urls = "mine", ["{url}"]
"""


@pytest.mark.parametrize("base", ["links.LinksSpider", "scrapy.Spider"])
def test_another_scrapy_is_refused(site, tmp_path, base):
    (tmp_path / "mine.py").write_text(SPIDER.format(base=base, url=site.url()))
    result = run("runspider", tmp_path / "mine.py")
    assert (result.code, result.stderr.count("\n"), site.log) == (2, 1, [])
    assert f"Scrapy 2.99.0: pip install 'scrapy=={SCRAPY_VERSION}.*'" in result.stderr


def test_the_version_is_the_one_that_pip_installs():
    major, minor = SCRAPY_VERSION.split(".")
    assert f'"scrapy>={major}.{minor},<{major}.{int(minor) + 1}"' in (ROOT / "pyproject.toml").read_text()
