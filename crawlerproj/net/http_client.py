"""The way from a request to its reply: a connection, kept or new, and one exchange on it."""

import asyncio
import os
import socket
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, TypeVar

from crawlerproj.config import Config
from crawlerproj.errors import FatalError, InputError, UrlError
from crawlerproj.net.connection import Connection
from crawlerproj.net.connector import GATEWAY_STATUSES, Connector, proxy_failure
from crawlerproj.net.dns import DnsResolver
from crawlerproj.net.endpoint import Endpoint, split_url
from crawlerproj.net.pool import Pool
from crawlerproj.net.private_addresses import literal_address
from crawlerproj.net.proxies import Proxies, Proxy
from crawlerproj.net.request_message import request_message
from crawlerproj.net.resource_limits import is_shortage, open_files_limit
from crawlerproj.net.response_head import Fields
from crawlerproj.net.response_parser import BodyLimit, Reply
from crawlerproj.net.tls import Tls
from crawlerproj.net.transcript import Transcript

#: How long a request waits for a free file, port or buffer before the run is given up.
SHORTAGE_SECONDS = 60

_T = TypeVar("_T")


@dataclass(slots=True)
class Fetch:
    """One request. It is sent once at most, and no redirect is followed."""

    url: str
    method: str = "GET"
    fields: Fields = field(default_factory=dict)
    body: bytes = b""
    #: Seconds for connecting and for the whole response.
    timeout: float = 20
    #: Bytes of body after decoding.
    max_size: int = 16 << 20
    body_limit: BodyLimit | None = None
    on_send: Callable[[], None] | None = None
    proxy: Proxy | None = None
    transcript: Transcript | None = None

    def transcribe(self, message: bytes, address: str) -> Transcript | None:
        """Begin the transcript, if one is wanted."""
        if self.transcript:
            self.transcript.request, self.transcript.address = message, None if self.proxy else address
        return self.transcript


class HttpClient:
    """All of one crawler's names and connections."""

    def __init__(self, config: Config) -> None:
        """Raise InputError for a setting that is wrong."""
        # Scrapy's DNS_TIMEOUT of a minute would let one lookup outlast several downloads.
        timeout = config.DNS_TIMEOUT or min(60, config.DOWNLOAD_TIMEOUT)
        resolver = DnsResolver(config.DNS_SERVERS, timeout, config.DNSCACHE_SIZE if config.DNSCACHE_ENABLED else 0)
        tls = Tls(
            verify=config.DOWNLOAD_VERIFY_CERTIFICATES,
            ciphers=config.DOWNLOADER_CLIENT_TLS_CIPHERS,
            oldest=config.DOWNLOAD_TLS_MIN_VERSION,
            newest=config.DOWNLOAD_TLS_MAX_VERSION,
        )
        self.connector = Connector(resolver, tls, _local_address(config.DOWNLOAD_BIND_ADDRESS))
        self.connector.allow_private = bool(config.ALLOW_PRIVATE_ADDRESSES)
        self.proxies = Proxies(os.environ if config.HTTPPROXY_ENABLED else {})
        #: Servers in this process. Each gives its whole response to a GET of a target, or None to be asked by socket.
        self.shortcuts: dict[Endpoint, Callable[[str], bytes | None]] = {}
        self._pool = Pool(open_files_limit())
        self._closed = False

    async def addresses(self, host: str) -> list[str]:
        """Return all of a host's addresses, private or not, or raise UrlError."""
        return await self._when_able(lambda: self.connector.addresses(host))

    def proxy_for(self, url: str) -> Proxy | None:
        return self.proxies.choose(split_url(url)[0])

    async def fetch(self, fetch: Fetch) -> Reply:
        """Return the reply to a request, whatever its status, or raise UrlError."""
        endpoint, target = split_url(fetch.url)
        if self.shortcuts and (reply := self._by_shortcut(fetch, endpoint, target)):
            return reply
        # A proxy that one request names is its sender's to replace, and is not waited for.
        if fetch.proxy is None or fetch.proxy != self.proxies.choose(endpoint):
            return await self._fetch(fetch, endpoint, target)
        began = monotonic()
        try:
            reply = await self._fetch(fetch, endpoint, target)
        except UrlError as error:
            if error.proxy or error.kind == "timeout":
                error.stale = await self.connector.proxy_was_down(fetch.proxy, endpoint, began)
            raise
        if endpoint.secure or reply.status not in GATEWAY_STATUSES:
            self.connector.proxy_worked(fetch.proxy, endpoint)
        elif await self.connector.proxy_was_down(fetch.proxy, endpoint, began):
            raise UrlError("refused", "the proxy was down", stale=True, proxy=repr(fetch.proxy))
        return reply

    def close(self) -> None:
        self._closed = True
        self._pool.close_idle()
        self.connector.close()

    def _by_shortcut(self, fetch: Fetch, endpoint: Endpoint, target: str) -> Reply | None:
        respond = self.shortcuts.get(endpoint)
        if not respond or fetch.method != "GET" or fetch.transcript or not (message := respond(target)):
            return None
        if fetch.on_send is not None:
            fetch.on_send()
        reply = Reply(fetch.method, fetch.max_size, fetch.body_limit)
        reply.sent_at = monotonic()
        if not reply.receive(message):
            reply.end()
        return reply

    async def _fetch(self, fetch: Fetch, endpoint: Endpoint, target: str) -> Reply:
        proxy = fetch.proxy
        relay = None if endpoint.secure else proxy
        if proxy is not None:
            self.connector.guard_name(endpoint.host)
        if relay is not None:
            target = f"http://{endpoint.authority}{target}"
        authorization = relay.authorization if relay else None
        message = request_message(fetch.method, target, endpoint.authority, fetch.fields, fetch.body, authorization)
        # A connection made while private addresses were allowed does not outlast that.
        route = (None if relay else endpoint, proxy, self.connector.allow_private)
        await self._pool.enter()
        try:
            connection, seconds = self._pool.take(route), fetch.timeout
            if connection is None:
                connection, seconds = await self._when_able(
                    lambda: self.connector.open(endpoint, proxy, fetch.fields, fetch.timeout)
                )
            return await self._exchange(connection, route, message, fetch, seconds, relay)
        finally:
            self._pool.leave()

    async def _exchange(
        self, connection: Connection, route: object, message: bytes, fetch: Fetch, seconds: float, relay: Proxy | None
    ) -> Reply:
        if fetch.on_send is not None:
            try:
                fetch.on_send()
            except BaseException:
                self._pool.put(route, connection)
                raise
        reply = Reply(fetch.method, fetch.max_size, fetch.body_limit)
        reply.transcript = fetch.transcribe(message, connection.address)
        try:
            await connection.exchange(message, reply, seconds)
            if reply.status == 408 and connection.reused:
                detail = "the server gave up an idle connection"
                raise UrlError("protocol", detail, status=408, connected=True, stale=True)
            if reply.status == 407 and relay is not None:
                raise UrlError("refused", "it answered 407")
        except UrlError as error:
            connection.close()
            if error.stale:
                self._pool.close_idle(route)  # the others are older still
            elif relay is not None and error.kind == "timeout":  # the proxy's fault or the host's: nobody can tell
                detail = f"{error.detail}, through the proxy {relay!r}"
                raise UrlError("timeout", detail, status=error.status, connected=True) from None
            elif relay is not None and error.status is None:
                raise proxy_failure(relay, error) from None
            raise
        if reply.reusable and not self._closed:
            self._pool.put(route, connection)
        else:
            connection.close()
        return reply

    async def _when_able(self, attempt: Callable[[], Awaitable[_T]]) -> _T:
        """Wait out a shortage on this machine, which must not go on a host's record."""
        give_up = monotonic() + SHORTAGE_SECONDS
        while True:
            try:
                return await attempt()
            except OSError as error:
                if not is_shortage(error):
                    raise
                if monotonic() > give_up:
                    advice = "lower CONCURRENT_REQUESTS or raise `ulimit -n`"
                    raise FatalError(f"cannot open a connection: {str(error.strerror).lower()}; {advice}") from None
            self._pool.close_idle()
            await asyncio.sleep(0.1)


def _local_address(value: Any) -> str | None:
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
