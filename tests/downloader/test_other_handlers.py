"""Leases, politeness and records hold with any download handler."""

import gzip
import json

import pytest

from tests.support.cli import crawl
from tests.support.site import Reply, cut_short, hang, page, redirect, status, text

#: It knows nothing of this project: it shares no `meta` with the crawler, and gives a response with its own request.
PLAIN_HANDLER = """
import asyncio, http.client
from scrapy import Request
from scrapy.http import HtmlResponse
from scrapy.utils.httpobj import urlparse_cached

class Handler:
    lazy = False

    async def download_request(self, request):
        assert "_visit" not in request.meta
        request.meta.clear()
        return await asyncio.to_thread(self.get, request)

    def get(self, request):
        connection = http.client.HTTPConnection(urlparse_cached(request).netloc, timeout=1)
        connection.request("GET", urlparse_cached(request).path)
        try:
            reply = connection.getresponse()
            headers, body = reply.getheaders(), reply.read()
            return HtmlResponse(request.url, reply.status, headers, body, request=Request(request.url))
        except http.client.IncompleteRead as error:
            raise ConnectionError(error)

    async def close(self):
        pass
"""
SCRAPYS = "scrapy.core.downloader.handlers.http11.HTTP11DownloadHandler"
SETTINGS = {"DOWNLOAD_DELAY": 0.1, "AUTOTHROTTLE_ENABLED": False, "DOWNLOAD_TIMEOUT": 1}


@pytest.mark.parametrize("handler", [SCRAPYS, "plain.Handler"])
def test_a_crawl_keeps_its_promises(site, frontier, handler, refusing_port, tmp_path):
    (tmp_path / "plain.py").write_text(PLAIN_HANDLER)
    dead = f"http://127.0.0.2:{refusing_port}/"
    site.routes |= {
        "/robots.txt": text("User-agent: *\nDisallow: /private"),
        "/": page("/private", "/moved", "/packed", "/flaky", "/cut", "/hang", dead),
        "/moved": redirect("/here"),
        "/here": page(),
        "/packed": Reply(gzip.compress(page("/inside").body.encode()), headers={"Content-Encoding": "gzip"}),
        "/flaky": [status(500), page()],
        "/cut": [cut_short(page("/behind-the-cut")), page("/behind-the-cut")],
        "/hang": hang(),
    }
    settings = SETTINGS | frontier | {"DOWNLOAD_HANDLERS": json.dumps({"http": handler}), "RETRY_TIMES": 1}
    result = crawl(site.url(), "-a", "check=true", settings=settings, env={"PYTHONPATH": tmp_path})
    outcomes = {url.removeprefix(site.url("")): record["error"] for url, record in result.by_url.items()}
    assert outcomes == dict.fromkeys(("/", "/moved", "/here", "/packed", "/flaky", "/cut")) | {
        "/private": "robots",
        "/inside": "http",
        "/behind-the-cut": "http",
        "/hang": "timeout",
        dead: "refused",
    }
    assert min(site.log.gaps()) >= 0.1
    assert "Traceback" not in result.stderr


def test_the_proxy_and_the_guard_on_addresses_hold_too(serve, site):
    proxy = serve({"http://outside.test/": page(site.url("/private"))})
    env = {"http_proxy": proxy.url().replace("//", "//user:secret@")}
    settings = SETTINGS | {"DOWNLOAD_HANDLERS": json.dumps({"http": SCRAPYS})}
    records = crawl("http://outside.test/", "-a", "check=true", settings=settings, env=env).records
    assert [record["error"] for record in records] == [None, "private_address"]
    assert proxy.log[-1].headers["proxy-authorization"] == "Basic dXNlcjpzZWNyZXQ="
    assert site.log == []


def test_a_body_that_cannot_be_decoded_or_swells_gets_its_error(site):
    bodies = {"/corrupt": b"no gzip at all", "/bomb": gzip.compress(bytes(1_000_000))}
    site.routes |= {path: Reply(body, headers={"Content-Encoding": "gzip"}) for path, body in bodies.items()}
    site.routes["/"] = page(*bodies)
    settings = {"DOWNLOAD_HANDLERS": json.dumps({"http": SCRAPYS}), "DOWNLOAD_MAXSIZE": 100_000, "RETRY_TIMES": 0}
    records = crawl(site.url(), settings=settings).by_url
    assert [records[site.url(path)]["error"] for path in bodies] == ["protocol", "too_large"]
