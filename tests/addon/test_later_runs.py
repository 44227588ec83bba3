"""What a resumed run, a second worker or the next day's run needs beside the queue."""

import pytest

from tests.addon.shop_site import ShopRoutes
from tests.support.cli import wait_until
from tests.support.site import redirect, status

SLOWLY = {"FRONTIER_LEASE_SECONDS": 2, "DOWNLOAD_DELAY": 0.1}
TEN = {f"/slow/{number}" for number in range(10)}


def paths(project):
    return [item["path"] for item in project.items]


def kill_after(count, project, spider, **settings):
    worker = project.start(spider, **SLOWLY | settings)
    project.site.wait_for_requests(count)
    assert worker.kill().code == -9


@pytest.mark.parametrize("reply", [status(503), redirect("/echo/elsewhere")], ids=["retry", "redirect"])
def test_unstored_requests_outlive_a_kill_whatever_their_parent_meets_next(project, site, tmp_path, reply):
    kill_after(3, project, "lambdas", JOBDIR=tmp_path / "job")
    routes, replies = site.routes, [reply]
    site.routes = lambda request: replies.pop() if replies else routes
    assert project.run("lambdas", JOBDIR=tmp_path / "job").code == 0
    assert set(paths(project)) == TEN


def test_an_entry_stays_on_the_list_while_its_request_is_unstored(project, redis):
    redis.client().rpush("listed_lambdas:start_urls", *TEN)
    kill_after(3, project, "listed_lambdas", REDIS_URL=redis.url)
    assert project.run("listed_lambdas", REDIS_URL=redis.url, MAX_IDLE_TIME_BEFORE_CLOSE=4).code == 0
    assert set(paths(project)) == TEN


def test_after_the_spider_has_closed_itself_the_next_run_begins_with_start(project, kept):
    for _ in range(2):
        assert project.run("daily", CONCURRENT_REQUESTS=1, **kept).code == 0
    assert paths(project) == ["/echo/2026-01-01"] * 2


def test_other_arguments_add_to_a_crawl(project, tmp_path):
    for day in ("01", "02"):
        result = project.run("same_url", "-a", f"day={day}", JOBDIR=tmp_path / "job")
    assert (len(project.items), "began with other arguments" in result.stderr) == (4, True)


def test_a_redis_spider_that_closes_itself_loses_no_entry(project, site, redis):
    redis.client().rpush("listed_closing:start_urls", *map(site.url, TEN))
    settings = {"REDIS_URL": redis.url, "MAX_IDLE_TIME_BEFORE_CLOSE": 1, "DOWNLOAD_DELAY": 0.2}
    for is_banned in (True, False):
        assert project.run("listed_closing", IS_BANNED=is_banned, **settings).code == 0
    assert paths(project) == sorted(TEN)


def test_a_start_that_waits_for_its_login_gets_it_among_workers(project, redis):
    workers = project.start_together(2, redis, "waiting", REDIS_URL=redis.url)
    assert ([worker.wait().code for worker in workers], len(project.items)) == ([0, 0], 10)


def test_what_start_sets_up_is_there_before_any_callback(project, kept):
    kill_after(4, project, "setting_up", **kept)
    assert project.run("setting_up", **kept).code == 0
    assert {(item["path"], item.get("token")) for item in project.items} == {(path, "/slow/token") for path in TEN}
    assert project.site.log.paths().count("/slow/token") == 1


def test_two_workers_that_both_run_start_make_its_requests_once(project, redis):
    workers = project.start_together(2, redis, "setting_up", REDIS_URL=redis.url, DOWNLOAD_DELAY=0.2)
    assert [worker.wait().code for worker in workers] == [0, 0]
    assert project.items == [{"path": path, "token": "/slow/token"} for path in sorted(TEN)]


def test_a_start_that_waits_for_its_login_is_resumed(project, tmp_path):
    kill_after(5, project, "waiting", JOBDIR=tmp_path / "job")
    assert project.run("waiting", JOBDIR=tmp_path / "job").code == 0
    assert len(set(paths(project))) == 10


def test_a_lazy_start_is_held_back(project, site, frontier):
    assert project.run("endless", **frontier).code == 0
    assert 30 < len(site.log) < 100


def test_an_object_of_several_requests_is_kept_or_its_copy_is_named(project, kept):
    result = project.run("gathering", module="crowded", **kept)
    is_copied = "REDIS_URL" in kept
    assert (len(project.items), result.stderr.count("changed an object")) == (not is_copied, is_copied)


def test_each_run_of_a_persistent_crawl_begins_with_no_cookies(project, site, redis):
    for _ in range(2):
        assert project.run("cookie", REDIS_URL=redis.url, SCHEDULER_PERSIST=True).code == 0
    assert (project.items, site.log.paths().count("/login")) == ([{"cookie": None}] * 2, 2)


def test_ctrl_c_works_while_redis_is_away(project, site, redis):
    site.routes = ShopRoutes(site, 100)
    worker = project.start("pages", REDIS_URL=redis.url, DOWNLOAD_DELAY=0.1)
    site.wait_for_requests(3)
    redis.kill()
    wait_until(lambda: "Redis" in worker.stderr)
    assert "Stopped" in worker.interrupt().stderr
