"""Host names to addresses, without ever taking a failing name server for a dead domain."""

import asyncio
import re
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

from crawlerproj.errors import ErrorKind, InputError, UrlError
from crawlerproj.net.hosts_file import HOSTS_FILE, is_localhost, read_hosts
from crawlerproj.net.private_addresses import literal_address
from crawlerproj.net.resource_limits import raise_if_short

if TYPE_CHECKING:
    from crawlerproj.net.dns_channel import Channel, DnsAnswer

MIN_TTL, MAX_TTL = 60, 3600
#: How long IPv4 addresses wait for IPv6 ones. Some servers never answer for AAAA.
IPV6_WAIT_SECONDS = 0.25
#: The pauses before the second and the third look at a name that gave no address.
PAUSES = (0.1, 0.5)
#: c-ares keeps a cache that cannot be bounded or turned off, so channels are replaced after this many lookups.
LOOKUPS_PER_CHANNEL = 5000
#: The seconds after which an unanswered lookup casts doubt on the name server, and that it then gets to show life.
SILENCE_SECONDS, PROBE_SECONDS = 2.0, 4.0

_DNS_NAME = re.compile(r"(?=.{1,253}$)[^.]{1,63}(\.[^.]{1,63})*")


class _Verdict(NamedTuple):
    addresses: list[str]
    ttl: float
    kind: ErrorKind = "dns_failed"
    detail: str = ""


class DnsResolver:
    """Looks names up in the hosts file and then in DNS. Callers that want the same name share one lookup."""

    def __init__(
        self, servers: Sequence[str] = (), timeout: float = 20, cache_size: int = 10_000, hosts_file: Path = HOSTS_FILE
    ) -> None:
        self._servers = [_checked_server(server) for server in servers]
        self._timeout = timeout
        self._cache_size = cache_size
        self._hosts_file = hosts_file
        self._cache: OrderedDict[str, tuple[float, _Verdict]] = OrderedDict()
        self._lookups: dict[str, asyncio.Task[_Verdict]] = {}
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
            verdict = cached[1]
        else:
            if host not in self._lookups:
                self._lookups[host] = asyncio.create_task(self._look_up(host))
            verdict = await asyncio.shield(self._lookups[host])
        if not verdict.addresses:
            raise UrlError(verdict.kind, verdict.detail)
        return list(verdict.addresses)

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
        return read_hosts(self._hosts_file)

    async def _look_up(self, name: str) -> _Verdict:
        self._lookup_count += 1
        if self._lookup_count % LOOKUPS_PER_CHANNEL == 0:
            while self._channels:
                self._channels.popitem()[1].retire()
        doubt = asyncio.get_running_loop().call_later(min(SILENCE_SECONDS, self._timeout / 2), self.on_silence, name)
        try:
            async with asyncio.timeout(self._timeout):
                verdict = await self._judge(name)
        except TimeoutError:
            verdict = _failure(name, f"the name server did not answer in {self._timeout:g} s")
        finally:
            doubt.cancel()
            self._lookups.pop(name, None)
        if verdict.addresses:
            self._last_found.append(name)
        if verdict.ttl:
            self._cache[name] = (monotonic() + verdict.ttl, verdict)
            if len(self._cache) > self._cache_size:
                self._cache.popitem(last=False)
        return verdict

    async def _judge(self, name: str) -> _Verdict:
        impossible = _Verdict([], MAX_TTL, "dns_not_found", f"{name} is not a name that DNS can hold")
        if not _DNS_NAME.fullmatch(name):
            return impossible
        denials = 0
        reason = "the name server denied that it exists, but did not confirm that"
        for look, pause in enumerate((0, *PAUSES)):
            if pause:
                await asyncio.sleep(pause)
            answers = await self._ask_addresses(name, look)
            outcomes = {answer.outcome for answer in answers}
            # IPv6 addresses alone would make a live host look down from a machine that has no IPv6.
            if "found" in outcomes and (answers[0].outcome != "failed" or look == len(PAUSES)):
                return _found(answers)
            if "bad_name" in outcomes:
                return impossible
            if "failed" in outcomes:
                raise_if_short()  # c-ares reports a socket that it could not open as a server that it could not reach
                reason = next(answer.reason for answer in answers if answer.outcome == "failed")
            elif "absent" not in outcomes or (look and "empty" in outcomes):
                return _Verdict([], MIN_TTL, detail=f"{name} exists but has no address")
            elif "empty" not in outcomes:
                denials += 1
                if denials >= 2 and (verdict := await self._judge_denial(name, look)):
                    return verdict
        return _failure(name, reason)

    async def _judge_denial(self, name: str, look: int) -> _Verdict | None:
        """NXDOMAIN speaks of the end of a chain of aliases, so the name itself may still exist."""
        alias = await self._channel(look).ask(name, "CNAME")
        if alias.outcome == "found":
            return _Verdict([], MIN_TTL, detail=f"{name} is an alias of a name that does not exist")
        if alias.outcome == "absent":
            return _Verdict([], MIN_TTL, "dns_not_found", f"{name} does not exist")
        return None

    async def _ask_addresses(self, name: str, look: int) -> list["DnsAnswer"]:
        channel = self._channel(look)
        four, six = channel.ask(name, "A"), channel.ask(name, "AAAA")
        answer = await four
        if not six.done():
            await asyncio.wait([six], timeout=IPV6_WAIT_SECONDS if answer.addresses else None)
        return [answer, six.result()] if six.done() else [answer]

    def _channel(self, look: int) -> "Channel":
        """Each look has a channel of its own, or it would only read the last look's answer from c-ares's cache."""
        if look not in self._channels:
            self._channels[look] = self._new_channel()
        return self._channels[look]

    def _new_channel(self) -> "Channel":
        from crawlerproj.net.dns_channel import Channel

        raise_if_short()  # or c-ares would go on without resolv.conf
        return Channel(self._servers, resend_after=min(1, self._timeout / 4))


def _found(answers: list["DnsAnswer"]) -> _Verdict:
    # Families take turns, IPv4 first: it is the one that works from most machines.
    turns = zip_longest(*(answer.addresses for answer in answers))
    ttl = min(answer.ttl for answer in answers if answer.addresses)
    return _Verdict([address for turn in turns for address in turn if address], min(max(ttl, MIN_TTL), MAX_TTL))


def _failure(name: str, reason: str) -> _Verdict:
    return _Verdict([], 0, detail=f"{name} could not be looked up: {reason}")


def _checked_server(text: str) -> str:
    server = text.strip()
    address, port = literal_address(server), "53"
    if address is None:
        host, _, port = server.rpartition(":")
        address = literal_address(host)
    if address is None or not (port.isdecimal() and 0 < int(port) < 65536):
        raise InputError(f"DNS_SERVERS: {text!r} is not an IP address with an optional port")
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
