"""Headers that name where they go: HOST_HEADERS, and START_HEADERS, which `--header` fills."""

import os
import re
from collections.abc import Mapping

from scrapy import Request
from scrapy.crawler import Crawler

from crawlerproj.downloader.stored_requests import Added
from crawlerproj.downloadermiddlewares.crawled_sites import CrawledSitesMiddleware, Origin, first_origin, visit_behind
from crawlerproj.errors import InputError
from crawlerproj.urls import normalize
from crawlerproj.worker.component import Component

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class NamedHeaders(Component):
    """They win over the default headers, and a request's own win over both."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        config = self.worker.config
        self._for_starts = _checked(config.START_HEADERS, "--header")
        self._by_host = {_host(host): _checked(table, "HOST_HEADERS") for host, table in config.HOST_HEADERS.items()}

    def add_to(self, request: Request) -> None:
        if (url := normalize(request.url)) is None:
            return
        origin, visit = Origin.of(url), visit_behind(self.worker, request)
        sites = self.crawler.get_downloader_middleware(CrawledSitesMiddleware)
        is_start = sites and any(start.covers(origin) for start in sites.starts_for(url, visit))
        headers = dict(self._for_starts) if is_start else {}
        asked = first_origin(visit) if visit else origin
        if not (origin.scheme == "http" and asked.scheme == "https" and asked.host == origin.host):
            port = origin.port or (":443" if origin.scheme == "https" else ":80")
            headers = self._by_host.get(origin.host, {}) | self._by_host.get(origin.host + port, {}) | headers
        for name, value in headers.items():
            request.headers.setdefault(name, [value])


def _host(text: str) -> str:
    if "/" in text or "*" in text or (url := normalize(f"http://{text}/")) is None:
        raise InputError(f"setting HOST_HEADERS takes hosts such as example.org or example.org:8443, not {text!r}")
    origin = Origin.of(url)
    return origin.host + (origin.port or (":80" if text.endswith(":80") else ""))


def _checked(table: Mapping[str, str], where: str) -> dict[bytes, bytes]:
    def from_environment(match: re.Match[str]) -> str:
        if not os.environ.get(match[1]):
            raise InputError(f"{where} names the environment variable {match[1]}, which is unset or empty")
        return os.environ[match[1]]

    headers: dict[bytes, bytes] = {}
    for name, written in table.items():
        value = _VARIABLE.sub(from_environment, written).strip()
        if not _NAME.fullmatch(name) or any(character in value for character in "\r\n\0"):
            raise InputError(f"{where}: a header's name must be one word, and its value one line")
        headers[name.title().encode()] = Added(value.encode(errors="surrogateescape"))
    return headers
