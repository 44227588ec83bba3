"""Scrapy's media pipelines and other handlers, and third parties' plugins, each against stock Scrapy."""

import json
import shutil

import pytest

from tests.addon.shop_site import ShopRoutes
from tests.support.site import reset, status
from tests.support.tls import Authority


@pytest.fixture
def stores(tmp_path):
    return {"IMAGES_STORE": tmp_path / "images", "FILES_STORE": tmp_path / "files"}


def test_files_and_images(project, stores):
    items = project.compare("media", **stores)
    assert [(len(item["images"]), len(item["files"])) for item in items] == [(2, 2)] * 4


def test_their_requests_keep_robots_txt_and_the_limits(project, site, kept, stores):
    limits = {"DOWNLOAD_DELAY": 0.05, "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    assert project.run("media", **kept, **stores, **limits).code == 0
    assert sum(len(item["images"]) for item in project.items) == 8
    assert not any("private" in path for path in site.log.paths())
    assert min(site.log.gaps()) >= 0.05
    assert site.log.peak_concurrency() == 1


def test_rotating_proxies(project, site, serve, refusing_port):
    proxies = [serve(ShopRoutes(site)), serve(ShopRoutes(site)), serve(status(403)), serve(reset())]
    urls = ",".join([*(proxy.url("") for proxy in proxies), f"http://127.0.0.1:{refusing_port}"])
    assert len(project.compare("rotating", ROTATING_PROXY_LIST=urls)) == 30
    assert site.log == []
    assert all(proxy.log for proxy in proxies)


def test_a_browser(project):
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    options = json.dumps({"executable_path": shutil.which("chromium"), "args": [offline]})
    items = project.compare("browser", by_requests=False, PLAYWRIGHT_LAUNCH_OPTIONS=options)
    assert items == [{"result": 42, "text": "after"}, {"title": "Scripted"}, {"title": "Tea 1"}]


def test_http_2(project, nginx, tmp_path):
    (folder := tmp_path / "site").mkdir()
    for name in ("index", *range(20)):
        (folder / f"{name}.html").write_text("".join(f'<a href="{number}.html">.</a>' for number in range(20)))
    certificate = Authority(tmp_path).write_certificate(tmp_path / "server.pem", "127.0.0.1")
    server = nginx(folder, certificate=certificate, http2=True)
    handlers = json.dumps({"https": "scrapy.core.downloader.handlers.http2.H2DownloadHandler"})
    items = project.compare("protocols", url=server.url(""), DOWNLOAD_HANDLERS=handlers)
    assert [item["protocol"] for item in items] == ["h2"] * 21
