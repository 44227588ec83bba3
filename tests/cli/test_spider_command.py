"""`crawl URL`, and the arguments of `links` as options."""

import pytest

from tests.cli.running import PROGRAMS, error_of, run_in
from tests.support.checking import write_files
from tests.support.site import page

SPIDERS = """import scrapy
from crawlerproj.spiders.links import LinksSpider
class Shop(LinksSpider):
    name = "shop.test"
class Plain(scrapy.Spider):
    name = "plain"
"""


@pytest.fixture
def crawl(tmp_path):
    write_files(tmp_path, {"mine.py": SPIDERS, "urls.list": ""})
    settings = {"SPIDER_MODULES": "mine", "DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}
    return lambda *args, **options: run_in(tmp_path, "crawl", *args, settings=settings, **options)


@pytest.mark.parametrize("name", PROGRAMS)
def test_urls_and_bare_hosts_are_starts(crawl, site, name):
    site.routes |= {"/a b": page(), "/": page("/1"), "/1": page("/2")}
    result = crawl(site.url().removeprefix("http://"), "--depth", 1, site.url("/a b"), program=PROGRAMS[name])
    assert set(result.by_url) == {site.url(path) for path in ("/", "/1", "/a%20b")}


@pytest.mark.parametrize(
    ("words", "asks_others"),
    [
        ("--check URL", True),
        ("--check --no-external URL", False),
        ("--external false --check shop.test URL", False),
        ("--external=false --check yes --start URL", False),
    ],
)
def test_a_switch_takes_only_a_truth_value(crawl, site, words, asks_others):
    site.routes["/"] = page(site.url("/out", "127.0.0.2"))
    assert crawl(*words.replace("URL", site.url()).split()).code == 0
    assert bool(site.log.to("127.0.0.2")) == asks_others


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "name a URL or a spider, as in: crawlerproj crawl"),
        ("plian --start a.test", "did you mean plain?"),
        ("shpo.test", "did you mean shop.test?"),
        ("mine.py", "crawlerproj runspider FILE"),
        ("urls.list", "--seeds FILE"),
        ("plain shop.test", "name one spider"),
        ("plain --depth 1", "takes only -a"),
        ("a.test --depht 2", "unknown option --depht; did you mean --depth?"),
        ("a.test --depth", "--depth: expected one argument"),
        ("a.test --external=flase", "external='flase'"),
        ("a.test --deny a --deny b", "--deny takes one value"),
    ],
)
def test_a_slip_starts_no_crawl(crawl, words, message):
    assert message in error_of(crawl(*words.split()))
