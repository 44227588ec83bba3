"""The download handler for http and https: Scrapy's requests and responses on one side, `net` on the other."""

import sys
from contextlib import suppress

from scrapy import Request
from scrapy.http import Headers, HtmlResponse, Response, TextResponse

from crawlerproj.errors import InputError, UrlError
from crawlerproj.extract.mime import HTML_TYPES, essence, sniff
from crawlerproj.net.http_client import Fetch
from crawlerproj.net.proxies import Proxy, parse_proxy
from crawlerproj.net.spool import IN_MEMORY_BYTES
from crawlerproj.worker.component import Component

# What a timeout of 0 stands for.
_A_YEAR = 365 * 86400.0


class HttpHandler(Component):
    """Sends each request once, as it is, and returns its decoded response or raises UrlError.

    docs/network.md lists the meta keys that it reads and sets.
    """

    lazy = False

    async def download_request(self, request: Request) -> Response:
        # Not at the start: Scrapy would log a wrong setting there as a traceback, and go on.
        meta, config, http = request.meta, self.worker.config, self.worker.http
        meta.pop("download_warning", None)
        fetch = Fetch(
            request.url,
            request.method,
            dict(dict.items(request.headers)),  # Headers.items() would normalize every name again
            request.body,
            meta.get("download_timeout", config.DOWNLOAD_TIMEOUT) or _A_YEAR,
            meta.get("download_maxsize", config.DOWNLOAD_MAXSIZE) or sys.maxsize,
            meta.get("body_limit"),
            meta.get("on_send"),
            self._proxy(request) if "proxy" in meta or http.proxies else None,
            meta.get("transcript"),
        )
        reply = await http.fetch(fetch)
        meta["download_latency"] = reply.head_at - reply.sent_at
        if reply.warning:
            meta["download_warning"] = reply.warning
        if reply.broken_off and meta.get("download_fail_on_dataloss", config.DOWNLOAD_FAIL_ON_DATALOSS):
            detail = f"the body broke off: {reply.warning} (DOWNLOAD_FAIL_ON_DATALOSS)"
            raise UrlError("protocol", detail, status=reply.status, connected=True)
        if reply.size > IN_MEMORY_BYTES:
            await self._wait_for_room(request, reply.size)
        body = reply.body
        response = _response_class(reply.fields, body)(
            request.url,
            reply.status,
            None,
            body,
            ["dataloss"] if reply.broken_off else ["partial"] if reply.partial else None,
            protocol="HTTP/1.1" if reply.modern else "HTTP/1.0",
        )
        # The fields are already in the form that Headers keeps.
        response.headers = headers = Headers()
        dict.update(headers, reply.fields)
        return response

    async def close(self) -> None:
        with suppress(InputError):
            self.worker.http.close()

    async def _wait_for_room(self, request: Request, size: int) -> None:
        """Only on the lease's turn, which can be given up. Any other may be needed by a page that is in memory."""
        visit = self.worker.downloading.get(request)
        if visit and visit.has_turn:
            await self.worker.lease_loop.bodies.take(visit, size)

    def _proxy(self, request: Request) -> Proxy | None:
        if "proxy" not in request.meta:
            proxy = self.worker.http.proxy_for(request.url)
        elif not request.meta["proxy"]:
            return None
        elif (proxy := parse_proxy(request.meta["proxy"])) is None:
            raise UrlError("refused", "the proxy in the request's meta is not an http or https URL")
        if proxy and not proxy.authorization:
            return proxy._replace(authorization=request.headers.get(b"Proxy-Authorization"))
        return proxy


def _response_class(fields: dict[bytes, list[bytes]], body: bytes) -> type[Response]:
    """Go by the type that the record goes by, so that whatever was read as a page also has `css` and `xpath`."""
    content_type = b", ".join(fields.get(b"Content-Type", ())).decode("latin-1")
    kind = essence(content_type)
    if not kind or kind.endswith("/unknown"):
        nosniff = fields.get(b"X-Content-Type-Options", [b""])[-1].lower().startswith(b"nosniff")
        kind = sniff(content_type, body, nosniff=nosniff)
    if kind in HTML_TYPES:
        return HtmlResponse
    if kind.startswith("text/") or kind.endswith(("/xml", "+xml", "/json", "+json", "javascript")):
        return TextResponse
    return Response
