"""A plain spider's items in feeds that several runs add to."""

from textwrap import dedent

import pytest

from tests.support.cli import run
from tests.support.site import page

SPIDER = """
    import os, scrapy

    class Plain(scrapy.Spider):
        name = "plain"
        start_urls = os.environ["URLS"].split()

        def parse(self, response):
            yield ITEM
"""


@pytest.fixture
def run_plain(site, tmp_path):
    def run_plain(item, path, *arguments, **settings):
        site.routes[path] = page()
        (tmp_path / "plain.py").write_text(dedent(SPIDER).replace("ITEM", item))
        env = {"URLS": site.url(path), "PYTHONDONTWRITEBYTECODE": 1}
        return run("runspider", tmp_path / "plain.py", *arguments, env=env, settings=settings)

    return run_plain


def test_csv_keeps_the_columns_of_its_first_item_and_names_a_field_that_has_none(run_plain, tmp_path):
    feed = tmp_path / "items.csv"
    assert run_plain('{"name": "green", "price": 5}', "/a", "-o", feed).code == 0
    later = run_plain('{"price": 4, "origin": "Assam", "name": "black"}', "/b", "-o", feed)
    assert (later.code, "origin" in later.stderr) == (0, True)
    refused = run_plain('{"price": 3}', "/c", "-o", feed, FEED_EXPORT_FIELDS="price")
    assert (refused.code > 0, "has other columns" in refused.stderr) == (True, True)
    assert feed.read_text().splitlines() == ["name,price", "green,5", "black,4"]


def test_an_item_that_no_feed_can_write_fails_the_run_and_is_kept_for_retry(run_plain, site, tmp_path):
    result = run_plain('{"value": object()}', "/a", JOBDIR=tmp_path / "job")
    assert (result.code, "a feed could not write an item" in result.stderr) == (1, True)
    kept = run("retry", "--list", settings={"JOBDIR": tmp_path / "job"}).stdout
    assert kept.startswith(f"{site.url('/a')}  failed: a feed raised TypeError")
