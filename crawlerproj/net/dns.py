"""Host names to addresses, without ever taking a failing name server for a dead domain."""

import asyncio
import re
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import zip_longest
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

from crawlerproj.errors import ErrorKind, InputError, UrlError
from crawlerproj.net.hosts_file import is_localhost, read_hosts
from crawlerproj.net.private_addresses import literal_address
from crawlerproj.net.resource_limits import raise_if_short

if TYPE_CHECKING:
    from crawlerproj.net.dns_channel import Channel, DnsAnswer

MIN_TTL, MAX_TTL = 60, 3600
#: How long IPv4 addresses wait for IPv6 ones. Some servers never answer for AAAA.
IPV6_WAIT_SECONDS = 0.25
#: The pauses before the second and the third attempt at a name that gave no address.
PAUSES = (0.1, 0.5)
#: c-ares keeps a cache that cannot be bounded or turned off, so channels are replaced after this many lookups.
LOOKUPS_PER_CHANNEL = 5000
#: How long a lookup may go unanswered before the name server is probed, and how long it has to answer the probe.
SILENCE_SECONDS, PROBE_SECONDS = 2.0, 4.0

_DNS_NAME = re.compile(r"(?=.{1,253}$)[^.]{1,63}(\.[^.]{1,63})*")


class _Resolution(NamedTuple):
    """A name's addresses, or with none, the error that says why."""

    addresses: list[str]
    ttl: float
    kind: ErrorKind = "dns_failed"
    detail: str = ""


class DnsResolver:
    """Looks names up in the hosts file and then in DNS. Callers that want the same name share one lookup."""

    def __init__(self, servers: Sequence[str], timeout: float = 20, cache_size: int = 10_000) -> None:
        self._servers = [_checked_server(server) for server in servers]
        self._timeout = timeout
        self._cache_size = cache_size
        self._cache: OrderedDict[str, tuple[float, _Resolution]] = OrderedDict()
        self._lookups: dict[str, asyncio.Task[_Resolution]] = {}
        self._channels: dict[int, Channel] = {}
        self._lookup_count = 0
        self._last_found: deque[str] = deque(maxlen=3)
        #: Called with a name whose lookup is taking long.
        self.on_silence: Callable[[str], object] = lambda name: None

    @property
    def has_found_any(self) -> bool:
        return bool(self._last_found)

    async def addresses(self, host: str) -> list[str]:
        """Return the addresses of a host in the order to try them, or raise UrlError."""
        if address := literal_address(host):
            return [address]
        if is_localhost(host):
            return ["127.0.0.1", "::1"]
        if listed := self._hosts.get(host):
            return list(listed)
        cached = self._cache.get(host)
        if cached and cached[0] > monotonic():
            self._cache.move_to_end(host)
            resolution = cached[1]
        else:
            if host not in self._lookups:
                self._lookups[host] = asyncio.create_task(self._look_up(host))
            resolution = await asyncio.shield(self._lookups[host])
        if not resolution.addresses:
            raise UrlError(resolution.kind, resolution.detail)
        return list(resolution.addresses)

    async def works(self, failed: str) -> bool:
        """Tell whether the name server answers for names that it has found before, or else for a top-level domain.

        The type is one that no lookup has left in a cache, since a local cache goes on answering with its uplink down.
        """
        names = [name for name in self._last_found if name != failed] or [failed.rpartition(".")[2]]
        channel = self._new_channel()
        try:
            answers = [channel.ask(name, "SOA") for name in names]
            for answer in asyncio.as_completed(answers, timeout=min(PROBE_SECONDS, self._timeout / 2)):
                if (await answer).outcome != "failed":
                    return True
        except TimeoutError:
            pass
        finally:
            channel.close()
        return False

    def prefer(self, host: str, address: str) -> None:
        """Put an address that answered ahead of those that did not."""
        if cached := self._cache.get(host):
            cached[1].addresses.sort(key=address.__ne__)

    def close(self) -> None:
        for lookup in self._lookups.values():
            lookup.cancel()
        self._lookups.clear()
        while self._channels:
            self._channels.popitem()[1].close()

    @cached_property
    def _hosts(self) -> dict[str, list[str]]:
        return read_hosts()

    async def _look_up(self, name: str) -> _Resolution:
        self._lookup_count += 1
        if self._lookup_count % LOOKUPS_PER_CHANNEL == 0:
            while self._channels:
                self._channels.popitem()[1].retire()
        silence = asyncio.get_running_loop().call_later(min(SILENCE_SECONDS, self._timeout / 2), self.on_silence, name)
        try:
            async with asyncio.timeout(self._timeout):
                resolution = await self._resolve(name)
        except TimeoutError:
            resolution = _failure(name, f"the name server did not answer in {self._timeout:g} s")
        finally:
            silence.cancel()
            self._lookups.pop(name, None)
        if resolution.addresses:
            self._last_found.append(name)
        if resolution.ttl:
            self._cache[name] = (monotonic() + resolution.ttl, resolution)
            if len(self._cache) > self._cache_size:
                self._cache.popitem(last=False)
        return resolution

    async def _resolve(self, name: str) -> _Resolution:
        impossible = _Resolution([], MAX_TTL, "dns_not_found", f"{name} is not a name that DNS can hold")
        if not _DNS_NAME.fullmatch(name):
            return impossible
        nxdomains = 0
        reason = "the name server denied that it exists, but did not confirm that"
        for attempt, pause in enumerate((0, *PAUSES)):
            if pause:
                await asyncio.sleep(pause)
            answers = await self._ask_addresses(name, attempt)
            outcomes = {answer.outcome for answer in answers}
            # IPv6 addresses alone would make a live host look down from a machine that has no IPv6.
            if "found" in outcomes and (answers[0].outcome != "failed" or attempt == len(PAUSES)):
                return _found(answers)
            if "bad_name" in outcomes:
                return impossible
            if "failed" in outcomes:
                raise_if_short()  # c-ares reports a socket that it could not open as a server that it could not reach
                reason = next(answer.reason for answer in answers if answer.outcome == "failed")
            elif "absent" not in outcomes or (attempt and "empty" in outcomes):
                return _Resolution([], MIN_TTL, detail=f"{name} exists but has no address")
            elif "empty" not in outcomes:
                nxdomains += 1
                if nxdomains >= 2 and (resolution := await self._confirm_nxdomain(name, attempt)):
                    return resolution
        return _failure(name, reason)

    async def _confirm_nxdomain(self, name: str, attempt: int) -> _Resolution | None:
        """NXDOMAIN speaks of the end of a chain of aliases, so the name itself may still exist."""
        alias = await self._channel(attempt).ask(name, "CNAME")
        if alias.outcome == "found":
            return _Resolution([], MIN_TTL, detail=f"{name} is an alias of a name that does not exist")
        if alias.outcome == "absent":
            return _Resolution([], MIN_TTL, "dns_not_found", f"{name} does not exist")
        return None

    async def _ask_addresses(self, name: str, attempt: int) -> list["DnsAnswer"]:
        channel = self._channel(attempt)
        four, six = channel.ask(name, "A"), channel.ask(name, "AAAA")
        answer = await four
        if not six.done():
            await asyncio.wait([six], timeout=IPV6_WAIT_SECONDS if answer.addresses else None)
        return [answer, six.result()] if six.done() else [answer]

    def _channel(self, attempt: int) -> "Channel":
        """Each attempt has a channel of its own, or it would only read the last one's answer from c-ares's cache."""
        if attempt not in self._channels:
            self._channels[attempt] = self._new_channel()
        return self._channels[attempt]

    def _new_channel(self) -> "Channel":
        from crawlerproj.net.dns_channel import Channel

        raise_if_short()  # or c-ares would go on without resolv.conf
        return Channel(self._servers, resend_after=min(1, self._timeout / 4))


def _found(answers: list["DnsAnswer"]) -> _Resolution:
    # Families take turns, IPv4 first: it is the one that works from most machines.
    turns = zip_longest(*(answer.addresses for answer in answers))
    ttl = min(answer.ttl for answer in answers if answer.addresses)
    return _Resolution([address for turn in turns for address in turn if address], min(max(ttl, MIN_TTL), MAX_TTL))


def _failure(name: str, reason: str) -> _Resolution:
    return _Resolution([], 0, detail=f"{name} could not be looked up: {reason}")


def _checked_server(text: str) -> str:
    server = text.strip()
    address, port = literal_address(server), "53"
    if address is None:
        host, _, port = server.rpartition(":")
        address = literal_address(host)
    if address is None or not (port.isdecimal() and 0 < int(port) < 65536):
        raise InputError(f"DNS_SERVERS: {text!r} is not an IP address with an optional port")
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
