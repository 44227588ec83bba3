"""The extension that has Scrapy's own download handlers ask the name servers of DNS_SERVERS."""

from collections.abc import Sequence

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred
from twisted.internet.error import DNSLookupError
from twisted.internet.interfaces import IResolverSimple
from zope.interface import implementer

from crawlerproj.config import config_of
from crawlerproj.errors import UrlError
from crawlerproj.net.dns import DnsResolver
from crawlerproj.worker.component import Component


@implementer(IResolverSimple)
class NameServers(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        # Not the worker's config, after which no setting would count as unread in `shell` or `fetch`.
        if not (servers := config_of(settings, ["DNS_SERVERS"]).DNS_SERVERS):
            raise NotConfigured
        if not settings.getbool("TWISTED_REACTOR_ENABLED"):
            self.worker.warn_once("DNS_SERVERS", "setting DNS_SERVERS has no effect: it needs Twisted's reactor")
            raise NotConfigured
        from twisted.internet import reactor

        cache_size = settings.getint("DNSCACHE_SIZE") * settings.getbool("DNSCACHE_ENABLED")
        self._dns = DnsResolver(servers, settings.getfloat("DNS_TIMEOUT"), cache_size)
        # Scrapy installs its own just before the reactor runs.
        reactor.callWhenRunning(reactor.installResolver, self)

    def getHostByName(self, name: str, timeout: Sequence[int] = ()) -> Deferred[str]:  # noqa: N802
        return deferred_from_coro(self._address_of(name))

    async def _address_of(self, name: str) -> str:
        try:
            # Twisted takes the answer for an IPv4 address.
            return next(address for address in await self._dns.addresses(name) if ":" not in address)
        except (UrlError, StopIteration) as error:
            raise DNSLookupError(f"{name}: {error}") from None
