"""Deployment to a real scrapyd that has the dependencies and not the project."""

import shutil
import subprocess
import zipfile

import pytest

from tests.support.cli import ROOT
from tests.support.crew import hold
from tests.support.graphs import Graph, depths_of, requested_urls
from tests.support.scrapyd import Scrapyd


@pytest.fixture
def scrapyd(tmp_path):
    with Scrapyd(tmp_path / "node") as server:
        yield server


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
    before = sorted(checkout.rglob("*"))
    assert scrapyd.deploy(checkout).get("spiders") == 1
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
