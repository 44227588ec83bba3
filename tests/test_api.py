"""`crawlerproj.crawl` and `crawl_async`, called as a program would."""

import asyncio
import os
import signal
import subprocess
import sys
import time

import pytest

import crawlerproj
from crawlerproj.api import CrawlOptions
from crawlerproj.errors import FatalError, InputError
from crawlerproj.spiders.params import LinksParams
from tests.support.cli import ROOT
from tests.support.processes import children
from tests.support.site import page

PAGES = 200


@pytest.fixture
def wide(site):
    site.routes = lambda request: page(*(f"/{number}" for number in range(1, PAGES) if request.path == "/"))
    return site


def test_it_waits_for_the_caller_stops_with_it_and_resumes_with_what_was_not_read(wide, tmp_path, capfd, caplog):
    settings = {"CONCURRENT_REQUESTS": 8, "JOBDIR": str(tmp_path), "RETRY_TIME": 1}
    others, urls = children(), set()
    for record in crawlerproj.crawl(wide.url(), settings=settings):
        urls.add(record["url"])
        if len(urls) == 20:
            time.sleep(0.7)
            break
    assert len(wide.log.pages()) <= 20 + 8
    assert children() <= others
    urls |= {record["url"] for record in crawlerproj.crawl(wide.url(), settings=settings, workers=2)}
    assert len(urls) == PAGES
    assert list(crawlerproj.crawl(wide.url(), settings=settings)) == []
    assert "is already finished" in caplog.text
    assert capfd.readouterr() == ("", "")
    assert "unknown setting 'RETRY_TIME'" in caplog.text


def test_two_run_at_once_in_a_loop_that_goes_on_and_one_can_be_cancelled(wide):
    async def read(**settings):
        return [record async for record in crawlerproj.crawl_async(wide.url(), depth=1, settings=settings)]

    async def main():
        slow = asyncio.create_task(read(DOWNLOAD_DELAY=60))
        records = await read()
        slow.cancel()
        await asyncio.wait([slow])
        return records

    others = children()
    assert len(asyncio.run(main())) == PAGES
    assert children() <= others


def test_wrong_input_raises_our_own_error(site):
    with pytest.raises(InputError, match="did you mean depth"):
        list(crawlerproj.crawl(site.url(), dept=1))


def test_a_crawl_that_is_killed_never_looks_finished(wide):
    others, records = children(), crawlerproj.crawl(wide.url())
    next(records)
    (pid,) = children() - others
    os.kill(pid, signal.SIGKILL)
    with pytest.raises(FatalError, match="killed by signal 9"):
        list(records)


def test_the_typed_options_are_the_spiders_arguments():
    assert {"start", *CrawlOptions.__annotations__} == set(LinksParams.model_fields)


def test_the_caller_imports_no_scrapy():
    code = "import sys, crawlerproj; assert 'asyncio' not in sys.modules; crawlerproj.crawl; print(*sys.modules)"
    assert "scrapy" not in subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
