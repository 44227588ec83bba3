"""What an unchanged spider gains. CRASH_SCHEDULES=20 runs that many seeded schedules of kills in place of one."""

import os
import random
import shutil
import time
from collections import Counter

import pytest

from tests.addon.conftest import PROJECT
from tests.addon.shop_site import PRODUCTS_A_LIST, ShopRoutes
from tests.support.scrapyd import Scrapyd

LISTS = 40
PRODUCTS = LISTS * PRODUCTS_A_LIST


def products(project):
    return Counter(item["url"] for item in project.items if "url" in item)


@pytest.mark.parametrize("seed", range(int(os.environ.get("CRASH_SCHEDULES", 1))))
def test_no_item_is_lost_to_kills(project, site, kept, seed):
    rng = random.Random(seed)
    site.routes = ShopRoutes(site, LISTS, delay=0.02)
    settings = kept | {"FRONTIER_LEASE_SECONDS": 2}
    for count in sorted(rng.sample(range(1, PRODUCTS - 20), 2)):
        worker = project.start("catalogue", **settings)
        site.wait_for_requests(count)
        time.sleep(rng.random() * 0.02)
        assert worker.kill().code == -9
    result = project.run("catalogue", **settings)
    assert result.code == 0, result.stderr
    assert set(products(project)) == {site.url(f"/product/{number}") for number in range(PRODUCTS)}
    assert len(site.log) < PRODUCTS + LISTS + 70


def test_three_workers_share_the_work_the_delay_and_robots_txt(project, site, redis):
    site.routes = ShopRoutes(site, 20, delay=0.05)
    settings = {"REDIS_URL": redis.url, "DOWNLOAD_DELAY": 0.04, "ROBOTSTXT_OBEY": True}
    workers = project.start_together(3, redis, "catalogue", **settings)
    assert [worker.wait().code for worker in workers] == [0, 0, 0]
    assert list(products(project).values()) == [1] * 100
    assert all(feed.read_text() for feed in project.feeds)
    assert set(Counter(site.log.paths()).values()) == {1}
    assert min(site.log.gaps()) >= 0.04


def test_workers_share_logins_and_the_limit_in_flight(project, site, redis):
    items, _ = project.outcome("logins", module="stock")
    project.feeds.clear()
    site.clear_log()
    workers = project.start_together(2, redis, "logins", REDIS_URL=redis.url, CONCURRENT_REQUESTS_PER_DOMAIN=1)
    assert [worker.wait().code for worker in workers] == [0, 0]
    assert project.items == items
    assert site.log.peak_concurrency() == 1


def test_a_login_outlives_a_kill(project, site, kept):
    settings = kept | {"DOWNLOAD_DELAY": 0.1, "FRONTIER_LEASE_SECONDS": 2}
    worker = project.start("logins", **settings)
    site.wait_for_requests(14)
    worker.kill()
    assert project.run("logins", **settings).code == 0
    seen = {(item["user"], item["path"], item["headers"]["cookie"]) for item in project.items if "user" in item}
    assert seen == {(user, f"/echo/{n}", f"session={user}") for user in ("ann", "bob") for n in range(5)}


def test_a_kill_repeats_what_led_to_requests_that_could_not_be_stored(project, site, kept):
    items, _ = project.outcome("unstorable", module="stock")
    project.feeds.clear()
    site.clear_log()
    settings = kept | {"DOWNLOAD_DELAY": 0.1, "FRONTIER_LEASE_SECONDS": 2}
    worker = project.start("unstorable", **settings)
    site.wait_for_requests(5)
    worker.kill()
    result = project.run("unstorable", **settings)
    assert (result.code, result.stderr.count("cannot be stored")) == (0, 1)
    assert all(item in project.items for item in items)


def test_a_slot_is_shared_by_its_hosts(project, site, frontier):
    site.listen("127.0.0.2")
    assert project.run("slots", **frontier).code == 0
    arrivals = [request.arrived for request in site.log]
    assert (len(arrivals), len(site.log.hosts())) == (6, 2)
    assert arrivals[-1] - arrivals[0] >= 5 * 0.2


def test_many_first_requests_all_keep_robots_txt(project, site, frontier):
    assert project.run("forbidden", **frontier).code == 0
    assert site.log.paths() == ["/robots.txt"]


def test_jobs_on_scrapyd_share_a_crawl(project, site, redis, tmp_path):
    site.routes = ShopRoutes(site, 20)
    settings = {"REDIS_URL": redis.url, "DOWNLOAD_DELAY": 0.08}
    with Scrapyd(tmp_path / "node", "shop", "catalogue", installed=True) as scrapyd:
        assert scrapyd.deploy(shutil.copytree(PROJECT, tmp_path / "checkout"))["status"] == "ok"
        jobs = [scrapyd.schedule(settings, site=site.url("")) for _ in range(2)]
        first, second = map(scrapyd.items, jobs)
    assert (len(first + second), bool(first and second)) == (101, True)
    assert min(site.log.gaps()) >= 0.08


def test_a_finished_folder_says_so(project, site, tmp_path):
    assert project.run("pages", JOBDIR=tmp_path / "job").code == 0
    site.clear_log()
    result = project.run("pages", JOBDIR=tmp_path / "job")
    assert (result.code, site.log, "already finished" in result.stderr) == (0, [], True)
