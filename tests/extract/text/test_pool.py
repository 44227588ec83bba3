"""How pages share the helper processes."""

import asyncio
import time

from crawlerproj.extract.text import pool
from crawlerproj.extract.text.pool import HelperPool
from crawlerproj.extract.text.source import TextSource
from tests.frontier.stores import in_loop
from tests.support.processes import children

WORDS = [f"page{number}" for number in range(30)]


def source(word):
    return TextSource(f"<p>{word}".encode(), "http://a.test/", whole_page=True)


@in_loop
async def test_pages_that_waited_for_a_helper_all_go_on_in_one_iteration_of_the_loop(monkeypatch):
    monkeypatch.setattr(pool, "QUICK", 60)
    helpers = HelperPool(timeout=60)
    tasks = [asyncio.create_task(helpers.extract(source(word))) for word in WORDS]
    await tasks[0]
    await asyncio.sleep(0)
    assert [task.done() for task in tasks] == [True] * len(WORDS)
    assert [task.result()["text"] for task in tasks] == WORDS
    helpers.close()


@in_loop
async def test_the_loop_goes_on_once_pages_have_held_it_for_long_enough(monkeypatch):
    async def blocking(helper, page):
        time.sleep(0.6 * pool.QUICK)  # noqa: ASYNC251
        return {}

    monkeypatch.setattr(pool._Helper, "extract", blocking)
    helpers = HelperPool(timeout=60)
    tasks = [asyncio.create_task(helpers.extract(source(word))) for word in WORDS]
    done = 0
    while done < len(tasks):
        await asyncio.sleep(0)
        before, done = done, sum(task.done() for task in tasks)
        assert done - before <= 3  # The page that starts the helper, and two more.
    helpers.close()


@in_loop
async def test_slow_pages_get_a_bounded_number_of_helpers(monkeypatch):
    async def slowly(helper, page):
        await asyncio.sleep(0.2)
        return await extract(helper, page)

    extract = pool._Helper.extract
    monkeypatch.setattr(pool._Helper, "extract", slowly)
    monkeypatch.setattr(pool, "MAX_HELPERS", 3)
    helpers, before = HelperPool(timeout=60), children()
    results = await asyncio.gather(*(helpers.extract(source(word)) for word in WORDS[:9]))
    assert len(children() - before) == 3
    assert [fields["text"] for fields in results] == WORDS[:9]
    helpers.close()
