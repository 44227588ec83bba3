"""Opening a connection: the name, the guard on private addresses, TCP, a proxy's tunnel and TLS."""

import asyncio
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import TypeVar

from crawlerproj.errors import UrlError
from crawlerproj.net.connection import Connection
from crawlerproj.net.dns import DnsResolver
from crawlerproj.net.endpoint import Endpoint
from crawlerproj.net.hosts_file import is_localhost
from crawlerproj.net.outage import Outage, Probe
from crawlerproj.net.private_addresses import is_loopback, is_private, literal_address
from crawlerproj.net.proxies import Proxy
from crawlerproj.net.request_message import request_message
from crawlerproj.net.response_head import Fields
from crawlerproj.net.response_parser import Reply
from crawlerproj.net.tcp import UnreachableError, any_answers, dial, has_route
from crawlerproj.net.tls import Tls

#: How a proxy says that it cannot reach a host.
GATEWAY_STATUSES = (502, 503, 504)
#: How many of the servers that answered last are kept, to tell by them whether the network or a proxy works.
KNOWN_SERVERS = 4
PROBE_SECONDS = 4.0
SERVERS_REMEMBERED = 1000

_T = TypeVar("_T")


class Connector:
    """Waits out an outage of the name server or the network, and tells whether a proxy has one."""

    #: Whether addresses outside the public internet may be fetched. It can change at any time.
    allow_private = False
    #: How long an outage is waited for.
    wait_max = 120.0

    def __init__(self, resolver: DnsResolver, tls: Tls, local_address: str | None) -> None:
        self._resolver = resolver
        self._tls = tls
        self._local_address = local_address
        self._name_server = Outage("the name server", "check the network and DNS_SERVERS")
        self._network = Outage("the network", "check this machine's connection")
        self._proxies: dict[Proxy, Outage] = {}
        self._servers: dict[str, None] = {}
        self._reached: dict[str, int] = {}
        self._reached_by_proxy: dict[str, Endpoint] = {}
        resolver.on_silence = lambda name: self._name_server.watch(self._name_server_probe(name), self.wait_max)

    @property
    def outages(self) -> list[Outage]:
        return [self._name_server, self._network, *self._proxies.values()]

    def close(self) -> None:
        for outage in self.outages:
            outage.close()
        self._resolver.close()

    async def addresses(self, host: str) -> list[str]:
        """Return all of a host's addresses, private or not, or raise UrlError."""
        while True:
            began = monotonic()
            try:
                return await self._resolver.addresses(host)
            except UrlError as error:
                if not (error.kind == "dns_failed" and await self._name_server_was_down(host, began)):
                    raise

    async def open(
        self, endpoint: Endpoint, proxy: Proxy | None, fields: Fields, seconds: float
    ) -> tuple[Connection, float]:
        """Return a new connection, and what is left of the seconds."""
        if proxy is None:
            return await self._connect(endpoint, self._guard(endpoint, await self.addresses(endpoint.host)), seconds)
        try:
            connection, seconds = await self._connect(
                proxy.endpoint, await self.addresses(proxy.endpoint.host), seconds
            )
            if not endpoint.secure:
                return connection, seconds
            deadline = monotonic() + seconds
            agent = {b"User-Agent": fields.get(b"User-Agent", [])}
            status = await _ask_for_tunnel(connection, proxy, endpoint, agent, seconds)
            if status >= 300:
                connection.close()
                raise UrlError("timeout" if status == 504 else "refused", f"it answered {status} to CONNECT")
        except UrlError as error:
            raise proxy_failure(proxy, error) from None
        await self._secure(connection, endpoint, deadline - monotonic())
        return connection, deadline - monotonic()

    def guard_name(self, host: str) -> None:
        """A proxy resolves names itself, so only what the URL spells out can be judged."""
        if not self.allow_private:
            address = "127.0.0.1" if is_localhost(host) else literal_address(host)
            if address and is_private(address):
                raise _private(host, address)

    def proxy_worked(self, proxy: Proxy, endpoint: Endpoint) -> None:
        self._outage_of(proxy).saw_it_work()
        _keep_latest(self._reached_by_proxy, endpoint.host, endpoint)

    async def proxy_was_down(self, proxy: Proxy, failed: Endpoint, began: float) -> bool:
        """Tell, once the proxy works, whether it may be why a request failed."""
        others = [endpoint for host, endpoint in self._reached_by_proxy.items() if host != failed.host]
        return await self._outage_of(proxy).explains(began, partial(self._probe_proxy, proxy, others), self.wait_max)

    def _outage_of(self, proxy: Proxy) -> Outage:
        if proxy not in self._proxies:
            self._proxies[proxy] = Outage(f"the proxy {proxy!r}", "check it, or unset the variable that names it")
        return self._proxies[proxy]

    async def _probe_proxy(self, proxy: Proxy, others: list[Endpoint]) -> bool:
        """Ask for tunnels to hosts that it has reached before. With none, it is enough that it takes a connection."""
        for other in others or (None,):
            with suppress(UrlError):
                addresses = await self._resolver.addresses(proxy.endpoint.host)
                connection, seconds = await self._dial(proxy.endpoint, addresses, PROBE_SECONDS)
                status = other and await _ask_for_tunnel(connection, proxy, other, {}, seconds)
                connection.close()
                if status not in GATEWAY_STATUSES:
                    return True
        return False

    def _name_server_probe(self, name: str) -> Probe:
        self._name_server.has_worked = self._resolver.has_found_any
        return partial(self._resolver.works, name)

    async def _name_server_was_down(self, name: str, began: float) -> bool:
        return await self._name_server.explains(began, self._name_server_probe(name), self.wait_max)

    async def _network_was_down(self, host: str, address: str, began: float) -> bool:
        if is_loopback(address):
            return False
        others = [server for server in self._reached.items() if server[0] != address]
        if not others and has_route(address):
            return self._resolver.has_found_any and await self._name_server_was_down(host, began)

        async def probe() -> bool:
            # Many machines have no route for IPv6, and are none the worse.
            return await any_answers(others, PROBE_SECONDS) if others else ":" in address or has_route(address)

        return await self._network.explains(began, probe, self.wait_max)

    async def _connect(self, endpoint: Endpoint, addresses: list[str], seconds: float) -> tuple[Connection, float]:
        while True:
            began = monotonic()
            try:
                return await self._dial(endpoint, addresses, seconds)
            except UrlError as error:
                error.was_reachable = error.kind != "tls" and any(
                    f"{address} {endpoint.port}" in self._servers for address in addresses
                )
                is_silent = isinstance(error, UnreachableError)
                if not (is_silent and await self._network_was_down(endpoint.host, addresses[0], began)):
                    raise

    async def _dial(self, endpoint: Endpoint, addresses: list[str], seconds: float) -> tuple[Connection, float]:
        deadline = monotonic() + seconds
        try:
            async with asyncio.timeout(seconds):
                connection = await dial(addresses, endpoint.port, seconds, self._local_address)
        except TimeoutError:
            raise UnreachableError("timeout", f"no connection to {endpoint} in time (DOWNLOAD_TIMEOUT)") from None
        _keep_latest(self._servers, f"{connection.address} {endpoint.port}", None, SERVERS_REMEMBERED)
        if not is_loopback(connection.address):
            self._network.saw_it_work()
            _keep_latest(self._reached, connection.address, endpoint.port)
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


def proxy_failure(proxy: Proxy, error: UrlError) -> UrlError:
    # A proxy's name that does not exist must not make the URL's domain look dead.
    kind = "dns_failed" if error.kind == "dns_not_found" else error.kind
    return UrlError(kind, f"the proxy {proxy!r} failed: {error.detail}", connected=error.connected, proxy=repr(proxy))


async def _ask_for_tunnel(connection: Connection, proxy: Proxy, to: Endpoint, fields: Fields, seconds: float) -> int:
    message = request_message("CONNECT", str(to), str(to), fields, b"", proxy.authorization)
    reply = Reply("CONNECT", 0, lambda status, content_type: 0)
    try:
        await connection.exchange(message, reply, seconds)
    except UrlError as error:
        raise UrlError(error.kind, error.detail) from None  # the status and the connection were not the host's
    return reply.status


def _keep_latest(table: dict[str, _T], key: str, value: _T, count: int = KNOWN_SERVERS) -> None:
    table.pop(key, None)
    table[key] = value
    if len(table) > count:
        del table[next(iter(table))]


def _private(host: str, address: str) -> UrlError:
    what = f"{address} is" if literal_address(host) else f"{host} leads to {address},"
    return UrlError("private_address", f"{what} a private address (ALLOW_PRIVATE_ADDRESSES)")
