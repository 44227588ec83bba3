"""The download handler for http and https: Scrapy's requests and responses on one side, `net` on the other."""

import os
import socket
import sys
from functools import cached_property, lru_cache
from typing import Self
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers, HtmlResponse, Response, TextResponse
from scrapy.settings import BaseSettings

from crawlerproj.config import config_of
from crawlerproj.errors import InputError, UrlError
from crawlerproj.net.dns import DnsResolver
from crawlerproj.net.endpoint import split_url
from crawlerproj.net.http_client import Fetch, HttpClient
from crawlerproj.net.private_addresses import literal_address
from crawlerproj.net.proxies import Proxies, Proxy, parse_proxy
from crawlerproj.net.tls import Tls

# What a timeout of 0 stands for.
_A_YEAR = 365 * 86400.0

_networks: WeakKeyDictionary[Crawler, HttpClient] = WeakKeyDictionary()


def network_of(crawler: Crawler) -> HttpClient:
    """Return the crawler's one network. The first call raises InputError if a setting for it is wrong."""
    if crawler not in _networks:
        _networks[crawler] = _build_network(crawler.settings)
    return _networks[crawler]


class HttpHandler:
    """Sends each request once, as it is, and returns its decoded response or raises UrlError.

    docs/network.md lists the meta keys that it reads and sets.
    """

    lazy = False

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        config = config_of(crawler.settings)
        self._timeout, self._max_size = config.DOWNLOAD_TIMEOUT, config.DOWNLOAD_MAXSIZE
        self._fails_on_data_loss = config.DOWNLOAD_FAIL_ON_DATALOSS

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @cached_property
    def _network(self) -> HttpClient:
        # Not built with the handler: Scrapy would log a wrong setting as a traceback, and go on.
        return network_of(self._crawler)

    async def download_request(self, request: Request) -> Response:
        meta = request.meta
        meta.pop("download_warning", None)
        fetch = Fetch(
            request.url,
            request.method,
            dict(dict.items(request.headers)),  # Headers.items() would normalize every name again
            request.body,
            meta.get("download_timeout", self._timeout) or _A_YEAR,
            meta.get("download_maxsize", self._max_size) or sys.maxsize,
            meta.get("body_limit"),
            meta.get("on_send"),
            self._proxy(request) if "proxy" in meta or self._network.proxies else None,
        )
        reply = await self._network.fetch(fetch)
        meta["download_latency"] = reply.head_at - reply.sent_at
        if reply.warning:
            meta["download_warning"] = reply.warning
        if reply.broken_off and meta.get("download_fail_on_dataloss", self._fails_on_data_loss):
            detail = f"the body broke off: {reply.warning} (DOWNLOAD_FAIL_ON_DATALOSS)"
            raise UrlError("protocol", detail, status=reply.status, connected=True)
        response = _response_class(reply.content_type)(
            request.url,
            reply.status,
            None,
            reply.body,
            ["dataloss"] if reply.broken_off else ["partial"] if reply.partial else None,
            protocol="HTTP/1.1" if reply.modern else "HTTP/1.0",
        )
        # The fields are already in the form that Headers keeps.
        response.headers = headers = Headers()
        dict.update(headers, reply.fields)
        return response

    async def close(self) -> None:
        if network := _networks.get(self._crawler):
            network.close()

    def _proxy(self, request: Request) -> Proxy | None:
        if "proxy" not in request.meta:
            proxy = self._network.proxies.choose(split_url(request.url)[0])
        elif not request.meta["proxy"]:
            return None
        elif (proxy := parse_proxy(request.meta["proxy"])) is None:
            raise UrlError("refused", "the proxy in the request's meta is not an http or https URL")
        if proxy and not proxy.authorization:
            return proxy._replace(authorization=request.headers.get(b"Proxy-Authorization"))
        return proxy


@lru_cache(maxsize=256)
def _response_class(content_type: str | None) -> type[Response]:
    essence = (content_type or "").partition(";")[0].strip().lower()
    if essence in ("text/html", "application/xhtml+xml"):
        return HtmlResponse
    if essence.startswith("text/") or essence.endswith(("/xml", "+xml", "/json", "+json", "javascript")):
        return TextResponse
    return Response


def _build_network(settings: BaseSettings) -> HttpClient:
    config = config_of(settings)
    # Scrapy's DNS_TIMEOUT of a minute would let one lookup outlast several downloads.
    timeout = config.DNS_TIMEOUT or min(60, config.DOWNLOAD_TIMEOUT)
    return HttpClient(
        DnsResolver(config.DNS_SERVERS, timeout, config.DNSCACHE_SIZE if config.DNSCACHE_ENABLED else 0),
        Tls(
            verify=config.DOWNLOAD_VERIFY_CERTIFICATES,
            ciphers=config.DOWNLOADER_CLIENT_TLS_CIPHERS,
            oldest=config.DOWNLOAD_TLS_MIN_VERSION,
            newest=config.DOWNLOAD_TLS_MAX_VERSION,
        ),
        Proxies(os.environ if config.HTTPPROXY_ENABLED else {}),
        allow_private=bool(config.ALLOW_PRIVATE_ADDRESSES),
        local_address=_local_address(settings),
    )


def _local_address(settings: BaseSettings) -> str | None:
    value = settings.get("DOWNLOAD_BIND_ADDRESS")
    if not value:
        return None
    address = literal_address(value if isinstance(value, str) else value[0])
    if address is None:
        raise InputError(f"DOWNLOAD_BIND_ADDRESS: {value!r} is not an IP address")
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as probe:
            probe.bind((address, 0))
    except OSError:
        raise InputError(f"DOWNLOAD_BIND_ADDRESS: {address} is not an address of this machine") from None
    return address
