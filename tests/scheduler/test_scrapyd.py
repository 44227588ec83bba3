"""Deployment to a real scrapyd that has the dependencies and not the project."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from contextlib import suppress
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.cli import ROOT, environment, read_records, wait_until
from tests.support.crew import hold
from tests.support.graphs import Graph, depths_of, requested_urls
from tests.support.redis_server import free_port


class Scrapyd:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        venv.create(folder / "venv", symlinks=True)
        self.python = folder / "venv/bin/python"
        # A folder named in a .pth file lends its packages, but not its own .pth files, which install the project.
        next(folder.glob("venv/lib/*/site-packages")).joinpath("lent.pth").write_text(sysconfig.get_path("purelib"))
        options = f"http_port = {self.port}\nitems_dir = items\npoll_interval = 0.2\nmax_proc = 4"
        (folder / "scrapyd.conf").write_text(f"[scrapyd]\n{options}\n")
        with (folder / "log").open("w") as log:
            command = [self.python, "-m", "scrapyd"]
            self.process = subprocess.Popen(command, cwd=folder, env=environment(), stdout=log, stderr=log)

    def call(self, endpoint, **form):
        url = f"http://127.0.0.1:{self.port}/{endpoint}"
        with (
            suppress(OSError),
            build_opener(ProxyHandler({})).open(url, urlencode(form, True).encode() or None) as reply,
        ):
            return json.load(reply)

    def schedule(self, settings, **arguments):
        pairs = [f"{name}={value}" for name, value in settings.items()]
        return self.call("schedule.json", project="crawlerproj", spider="links", setting=pairs, **arguments)["jobid"]

    def items(self, job):
        wait_until(lambda: self.call(f"status.json?job={job}")["currstate"] == "finished", timeout=120)
        return read_records(self.folder / f"items/crawlerproj/links/{job}.jl")


@pytest.fixture
def scrapyd(tmp_path):
    (tmp_path / "node").mkdir()
    server = Scrapyd(tmp_path / "node")
    try:
        wait_until(lambda: server.call("daemonstatus.json"))
        yield server
    finally:
        server.process.terminate()
        server.process.wait()


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "checkout"
    for name in ("crawlerproj", "settings"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("README.md", "pyproject.toml", "scrapy.cfg", "setup.py"):
        shutil.copy(ROOT / name, folder)
    return folder


def test_the_egg_runs_embedded_and_shared(site, crew, scrapyd, checkout):
    assert subprocess.run([scrapyd.python, "-c", "import crawlerproj"], cwd="/", capture_output=True).returncode == 1
    config = checkout / "scrapy.cfg"
    config.write_text(config.read_text().replace(":6800", f":{scrapyd.port}"))
    before = sorted(checkout.rglob("*"))
    deploy = [sys.executable, "-m", "scrapyd_client.deploy"]
    reply = subprocess.run(deploy, cwd=checkout, env=environment(), capture_output=True, text=True, check=True)
    assert json.loads(reply.stdout).get("spiders") == 1, reply.stdout
    assert sorted(checkout.rglob("*")) == before
    with zipfile.ZipFile(next(scrapyd.folder.glob("eggs/crawlerproj/*.egg"))) as egg:
        assert {name.partition("/")[0] for name in egg.namelist()} == {"EGG-INFO", "crawlerproj"}

    graph = Graph(site, 31, size=160)
    release = hold(site, graph.start)
    arguments = {"start": graph.start, "scope": "any", "depth": 20}
    jobs = [scrapyd.schedule(crew.settings | {"DOWNLOAD_DELAY": 0.08}, crawl="nodes", **arguments) for _ in range(2)]
    crew.wait_for_workers("nodes", 2)
    release.set()
    first, second = map(scrapyd.items, jobs)
    assert first
    assert second
    assert depths_of(first + second) == graph.depths()
    assert sorted(record["url"] for record in first + second) == requested_urls(site)
    assert min(site.log.gaps()) >= 0.08

    embedded = scrapyd.schedule({"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}, **arguments | {"depth": 2})
    assert depths_of(scrapyd.items(embedded)) == graph.depths(2)
    assert "Finished after" in (scrapyd.folder / f"logs/crawlerproj/links/{embedded}.log").read_text()
