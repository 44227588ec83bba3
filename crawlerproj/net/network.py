"""The way from a request to its reply: proxy, name, guard, connection, exchange."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from time import monotonic
from typing import TypeVar

from crawlerproj.errors import FatalError, UrlError
from crawlerproj.net.addresses import is_private, literal_address
from crawlerproj.net.connection import Connection
from crawlerproj.net.dial import dial
from crawlerproj.net.endpoint import Endpoint, split_url
from crawlerproj.net.head import Fields
from crawlerproj.net.hosts import is_localhost
from crawlerproj.net.message import request_message
from crawlerproj.net.pool import Pool
from crawlerproj.net.proxies import Proxies, Proxy
from crawlerproj.net.reply import BodyLimit, Reply
from crawlerproj.net.resolver import Resolver
from crawlerproj.net.shortage import is_shortage, open_files_limit
from crawlerproj.net.tls import Tls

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


class Network:
    """All of one crawler's names and connections."""

    def __init__(
        self,
        resolver: Resolver,
        tls: Tls,
        proxies: Proxies,
        *,
        allow_private: bool = False,
        local_address: str | None = None,
    ) -> None:
        #: Whether addresses outside the public internet may be fetched. It can change at any time.
        self.allow_private = allow_private
        self.proxies = proxies
        self._resolver = resolver
        self._tls = tls
        self._local_address = local_address
        self._pool = Pool(open_files_limit())
        self._closed = False

    async def addresses(self, host: str) -> list[str]:
        """Return all of a host's addresses, private or not, or raise UrlError."""
        return await self._when_able(lambda: self._resolver.addresses(host))

    def proxy_for(self, url: str) -> str | None:
        """Return the proxy that the environment names for a URL, without its credentials."""
        proxy = self.proxies.choose(split_url(url)[0])
        return None if proxy is None else repr(proxy)

    async def fetch(self, fetch: Fetch) -> Reply:
        """Return the reply to a request, whatever its status, or raise UrlError."""
        endpoint, target = split_url(fetch.url)
        proxy = fetch.proxy
        relay = None if endpoint.secure else proxy
        if proxy is not None:
            self._guard_name(endpoint.host)
        if relay is not None:
            target = f"http://{endpoint.authority}{target}"
        authorization = relay.authorization if relay else None
        message = request_message(fetch.method, target, endpoint.authority, fetch.fields, fetch.body, authorization)
        # A connection made while private addresses were allowed does not outlast that.
        route = (None if relay else endpoint, proxy, self.allow_private)
        await self._pool.enter()
        try:
            connection, seconds = self._pool.take(route), fetch.timeout
            if connection is None:
                connection, seconds = await self._when_able(lambda: self._open(endpoint, fetch))
            return await self._exchange(connection, route, message, fetch, seconds, relay)
        finally:
            self._pool.leave()

    def close(self) -> None:
        self._closed = True
        self._pool.close_idle()
        self._resolver.close()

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
        try:
            await connection.exchange(message, reply, seconds)
            if reply.status == 408 and connection.reused:
                raise UrlError("protocol", "the server gave up an idle connection", connected=True, stale=True)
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
                raise _blame(relay, error) from None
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

    async def _open(self, endpoint: Endpoint, fetch: Fetch) -> tuple[Connection, float]:
        """Return a new connection, and what is left of the timeout."""
        proxy = fetch.proxy
        if proxy is None:
            addresses = await self._resolver.addresses(endpoint.host)
            return await self._connect(endpoint, self._guard(endpoint, addresses), fetch)
        try:
            addresses = await self._resolver.addresses(proxy.endpoint.host)
            connection, seconds = await self._connect(proxy.endpoint, addresses, fetch)
            if not endpoint.secure:
                return connection, seconds
            deadline = monotonic() + seconds
            await _tunnel(connection, endpoint, proxy, fetch.fields, seconds)
        except UrlError as error:
            raise _blame(proxy, error) from None
        await self._secure(connection, endpoint, deadline - monotonic())
        return connection, deadline - monotonic()

    async def _connect(self, endpoint: Endpoint, addresses: list[str], fetch: Fetch) -> tuple[Connection, float]:
        deadline = monotonic() + fetch.timeout
        try:
            async with asyncio.timeout(fetch.timeout):
                connection = await dial(addresses, endpoint.port, fetch.timeout, self._local_address)
        except TimeoutError:
            raise UrlError("timeout", f"no connection to {endpoint} in time (DOWNLOAD_TIMEOUT)") from None
        if connection.address != addresses[0]:
            self._resolver.prefer(endpoint.host, connection.address)
        if endpoint.secure:
            await self._secure(connection, endpoint, deadline - monotonic())
        return connection, deadline - monotonic()

    async def _secure(self, connection: Connection, endpoint: Endpoint, seconds: float) -> None:
        try:
            async with asyncio.timeout(seconds):
                await self._tls.secure(connection, endpoint.host)
        except BaseException as error:
            connection.close()
            if isinstance(error, TimeoutError):
                raise UrlError("timeout", "the TLS handshake did not end in time (DOWNLOAD_TIMEOUT)") from None
            raise

    def _guard(self, endpoint: Endpoint, addresses: list[str]) -> list[str]:
        """Keep the addresses that may be connected to. Nothing resolves the name again after this."""
        allowed = addresses if self.allow_private else [address for address in addresses if not is_private(address)]
        if not allowed:
            raise _private(endpoint.host, addresses[0])
        return allowed

    def _guard_name(self, host: str) -> None:
        """A proxy resolves names itself, so only what the URL spells out can be judged."""
        if not self.allow_private:
            address = "127.0.0.1" if is_localhost(host) else literal_address(host)
            if address and is_private(address):
                raise _private(host, address)


async def _tunnel(connection: Connection, endpoint: Endpoint, proxy: Proxy, fields: Fields, seconds: float) -> None:
    agent = {b"User-Agent": fields.get(b"User-Agent", [])}
    message = request_message("CONNECT", str(endpoint), str(endpoint), agent, b"", proxy.authorization)
    reply = Reply("CONNECT", 0, lambda status, content_type: 0)
    try:
        await connection.exchange(message, reply, seconds)
    except UrlError as error:
        raise UrlError(error.kind, error.detail) from None  # the status and the connection were not the host's
    if reply.status >= 300:
        connection.close()
        raise UrlError("timeout" if reply.status == 504 else "refused", f"it answered {reply.status} to CONNECT")


def _blame(proxy: Proxy, error: UrlError) -> UrlError:
    # A proxy's name that does not exist must not make the URL's domain look dead.
    kind = "dns_failed" if error.kind == "dns_not_found" else error.kind
    return UrlError(kind, f"the proxy {proxy!r} failed: {error.detail}", connected=error.connected)


def _private(host: str, address: str) -> UrlError:
    what = f"{address} is" if literal_address(host) else f"{host} leads to {address},"
    return UrlError("private_address", f"{what} a private address (ALLOW_PRIVATE_ADDRESSES)")
