"""What was written for the released version, or stored by it, works with this one. It is taken from the git history."""

import io
import json
import re
import subprocess
import sys
import tarfile
from importlib import import_module

import pytest
from scrapy.utils.misc import load_object

from crawlerproj.components import MOVED
from tests.support.cli import ROOT, crawl, read_records, run, start_crawl
from tests.support.graphs import Graph, depths_of
from tests.support.redis_server import RedisCluster, RedisServer
from tests.support.site import Reply, page, redirect, status, text

RELEASE = "a9288d9"
SLOW = {"DOWNLOAD_DELAY": 0.02, "AUTOTHROTTLE_ENABLED": False, "FRONTIER_LEASE_SECONDS": 1}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=False)
    assert archive.returncode == 0, f"this test needs the project's history: {archive.stderr.decode()}"
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def released(source, tmp_path_factory):
    """The options that run a command from an installed copy of the release."""
    target = tmp_path_factory.mktemp("installed")
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--target", target, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    options = {"cwd": target, "env": {"SCRAPY_SETTINGS_MODULE": "crawlerproj.settings"}}
    assert "crawlerproj.components.addon.Addon" in run("settings", "--get", "ADDONS", **options).stdout
    return options


@pytest.mark.parametrize("store", [None, RedisServer, RedisCluster])
def test_a_crawl_that_the_release_half_finished_is_finished(released, site, store, tmp_path, request):
    graph, file = Graph(site, seed=1), tmp_path / "records.jsonl"
    site.routes["/robots.txt"] = text("User-agent: *\nDisallow: /private", headers={"Set-Cookie": "kept=1"})
    site.routes[f"{graph.hosts[1]}/1"] = [status(500), site.routes[f"{graph.hosts[1]}/1"]]
    if store:
        request.addfinalizer((redis := store()).close)
        redis.start()
    settings = SLOW | ({"REDIS_URL": redis.url} if store else {"JOBDIR": tmp_path / "job"})
    command = (graph.start, "-a", "scope=any", "-a", "depth=6", "-o", file)
    with start_crawl(*command, settings=settings, **released):
        site.wait_for_requests(40)
    before = len(site.log)
    assert crawl(*command, settings=settings).code == 0
    assert depths_of(read_records(file)) == graph.depths(6)
    assert 20 < len(site.log) - before < len(graph.depths(6)) - 20
    assert site.log.paths().count("/robots.txt") <= len(graph.hosts) + 1
    assert site.log[-1].headers["cookie"] == "kept=1"


def test_its_records_and_its_baseline_give_the_same_report(released, site, tmp_path):
    site.routes |= {"/": page("/gone", "/old", "/a#nowhere"), "/old": redirect("/a", 301), "/a": page()}
    records, old, new = (tmp_path / name for name in ("records.jsonl", "old.json", "new.json"))
    assert run("linkcheck", site.url(), "-o", records, "--report", old, **released).code == 1
    assert run("report", records, "--report", new).code == 1
    assert json.loads(new.read_text()).items() >= json.loads(old.read_text()).items()
    assert run("linkcheck", site.url(), "--baseline", old).code == 0
    site.routes["/a"] = page("/gone-too")
    assert run("linkcheck", site.url(), "--baseline", old).code == 1


def test_its_example_spider_runs(source, site, tmp_path):
    example = re.search(r"```python\n(.*?)```", (source / "docs/extending.md").read_text(), re.DOTALL)[1]
    (tmp_path / "shop.py").write_text(example)
    site.routes |= {"/": page("/product/1"), "/product/1": page(body="<h1>Tea</h1>")}
    site.routes["/product/1/price?currency=EUR"] = Reply('{"price": 3}', content_type="application/json")
    records = run("runspider", tmp_path / "shop.py", "-a", f"start={site.url()}").by_url
    assert records[site.url("/product/1")]["heading"] == "Tea"
    assert records[site.url("/product/1/price?currency=EUR")]["price"] == 3


def test_every_dotted_path_that_its_add_on_set_still_loads(source):
    add_on = (source / "crawlerproj/components/addon.py").read_text()
    paths = re.findall(r'"(?:\{_OURS\}\.)?([a-z_]+\.[A-Z]\w+)"', add_on)
    paths.remove("uvloop.Loop")
    assert len(paths) == 23
    for path in (*paths, "addon.Addon"):
        assert isinstance(load_object(f"crawlerproj.components.{path}"), type)
    for name in MOVED:
        import_module(f"crawlerproj.{name}")


def test_released_paths_work_in_settings(site):
    site.routes |= {"/": page("/a", headers={"Set-Cookie": "a=1"}), "/a": page()}
    settings = {
        "ADDONS": '{"crawlerproj.components.addon.Addon": 0}',
        "SCHEDULER": "crawlerproj.components.scheduler.FrontierScheduler",
        "DOWNLOADER_MIDDLEWARES": '{"crawlerproj.components.cookies.Cookies": null}',
    }
    result = crawl(site.url(), settings=settings)
    assert (len(result.records), "WARNING" in result.stderr) == (2, False)
    assert "cookie" not in site.log[-1].headers
