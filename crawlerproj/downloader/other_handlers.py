"""What our download handler does by itself, done around one of Scrapy's or of a third party's."""

from time import monotonic

from scrapy import Request, exceptions
from scrapy.http import Response
from scrapy.responsetypes import responsetypes
from scrapy.utils.python import global_object_name

from crawlerproj.downloader.middleware_chain import Download
from crawlerproj.errors import ErrorKind, FatalError, UrlError
from crawlerproj.net.content_codings import CodingError, LayerTooLargeError, decoder_for
from crawlerproj.net.endpoint import split_url
from crawlerproj.net.http_client import HttpClient
from crawlerproj.net.response_head import tokens

#: Each with whether a connection had been made, as far as that can be told.
_ERRORS: dict[type[BaseException], tuple[ErrorKind, bool]] = {
    exceptions.CannotResolveHostError: ("dns_failed", False),
    exceptions.DownloadConnectionRefusedError: ("refused", False),
    ConnectionRefusedError: ("refused", False),
    exceptions.DownloadTimeoutError: ("timeout", True),
    TimeoutError: ("timeout", True),
    exceptions.DownloadCancelledError: ("too_large", True),
    exceptions.DownloadFailedError: ("protocol", True),
    exceptions.ResponseDataLossError: ("protocol", True),
    OSError: ("protocol", True),
}


def meaning_of(error: BaseException) -> tuple[ErrorKind, bool]:
    return next((meaning for base, meaning in _ERRORS.items() if isinstance(error, base)), ("failed", False))


async def download_with(handler: Download, request: Request, http: HttpClient, max_size: int) -> Response:
    """Return the decoded response, or raise UrlError for the failures that Scrapy defines."""
    endpoint, meta = split_url(request.url)[0], request.meta
    http.connector.guard_name(endpoint.host)
    proxy = None if "proxy" in meta else http.proxies.choose(endpoint)
    if proxy:
        meta["proxy"] = repr(proxy)
        request.headers[b"Proxy-Authorization"] = proxy.authorization
    began = monotonic()
    try:
        response = await handler(request)
    except (UrlError, FatalError):
        raise
    except tuple(_ERRORS) as error:
        kind, connected = meaning_of(error)
        raise UrlError(kind, str(error) or global_object_name(type(error)), connected=connected) from None
    finally:
        if proxy:
            # A copy of the request may be stored.
            del meta["proxy"]
            request.headers.pop(b"Proxy-Authorization", None)
    meta.setdefault("download_latency", monotonic() - began)
    return _decoded(response, meta.get("download_maxsize", max_size) or 2**62)


def _decoded(response: Response, max_size: int) -> Response:
    body = bytearray()
    try:
        if (decoder := decoder_for(tokens(response.headers.getlist(b"Content-Encoding")), max_size)) is None:
            return response
        for piece in decoder.decode(response.body):
            body += piece
            if len(body) > max_size:
                raise LayerTooLargeError
    except CodingError as error:
        raise UrlError(
            "protocol", f"the body cannot be decoded: {error}", status=response.status, connected=True
        ) from None
    except LayerTooLargeError:
        detail = f"the body is larger than {max_size:,} bytes (DOWNLOAD_MAXSIZE)"
        raise UrlError("too_large", detail, status=response.status, connected=True) from None
    del response.headers[b"Content-Encoding"]
    kind = responsetypes.from_args(headers=response.headers, url=response.url, body=bytes(body[:5000]))
    flags = response.flags if decoder.ended or not response.body else [*response.flags, "dataloss"]
    return kind(response.url, response.status, response.headers, bytes(body), flags, protocol=response.protocol)
