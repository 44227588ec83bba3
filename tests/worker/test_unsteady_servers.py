"""Seeded runs against servers that go away, reset, cut bodies short and lose their name server, all at random.

UNSTEADY_RUNS=50 runs the whole series.
"""

import os
import random
import time

import pytest

from tests.support.cli import start_crawl
from tests.support.dns import DROP, SERVFAIL, NameServer
from tests.support.graphs import Graph, depths_of
from tests.support.redis_server import RedisServer
from tests.support.site import cut_short, reset, status, text

LONGEST = 2.5


class Unsteady:
    """Wraps a site's routes. A host that has answered may at any request begin to fail, for some time."""

    def __init__(self, site, addresses, seed):
        self._site, self._routes, self._addresses, self._rng = site, site.routes, addresses, random.Random(seed)
        self._troubles = {}
        self.count = 0
        #: For the message of a failure: each request, and the trouble that it met.
        self.history = []

    def __call__(self, request):
        reply = self._routes.get(request.host + request.path, text("User-agent: *\nDisallow: /private"))
        if request.host in self._troubles and not self._trouble_of(request.host) and self._is_due():
            self._begin(request.host)
        self._troubles.setdefault(request.host, (None, 0))
        trouble = self._trouble_of(request.host)
        self.history.append(f"{time.monotonic():.2f} {request.host}{request.path} {trouble or ''}")
        if trouble == "cut" and reply.body:
            return cut_short(reply, self._rng.random())
        return {"away": reset(), "reset": reset(), "502": status(502)}.get(trouble, reply)

    def resolve(self, name):
        return self._trouble_of("dns") or self._addresses.get(name)

    def _is_due(self):
        return self._rng.random() < 0.08 or (len(self._site.log) > 30 and not self.count)

    def _begin(self, host):
        self.count += 1
        trouble = self._rng.choice(["away", "reset", "cut", "502", DROP, SERVFAIL])
        seconds = self._rng.uniform(0.05, LONGEST)
        self._troubles["dns" if trouble in (DROP, SERVFAIL) else host] = trouble, time.monotonic() + seconds
        if trouble in ("away", DROP, SERVFAIL):
            self._site.go_away(seconds if trouble == "away" else 0.01, self._addresses[host])

    def _trouble_of(self, name):
        trouble, end = self._troubles.get(name, (None, 0))
        return trouble if time.monotonic() < end else None


@pytest.mark.parametrize("seed", range(int(os.environ.get("UNSTEADY_RUNS", "4"))))
def test_the_pages_and_depths_are_those_of_a_clean_run(site, seed):
    addresses = {f"h{number}.test": f"127.0.6.{number + 1}" for number in range(3)}
    for address in addresses.values():
        site.listen(address)
    graph = Graph(site, seed, size=60, hosts=list(addresses), slowest=0.01)
    site.routes = unsteady = Unsteady(site, addresses, seed)
    with NameServer(unsteady.resolve) as dns, RedisServer() as redis:
        settings = {"DNS_SERVERS": dns.address, "DNSCACHE_ENABLED": False, "DNS_TIMEOUT": 1, "HOST_WAIT_MAX": 30}
        settings |= {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False, "ALLOW_PRIVATE_ADDRESSES": True}
        settings |= {"FRONTIER_EXACT_DEPTH": True} | ({"REDIS_URL": redis.url} if seed % 2 else {})
        command = (graph.start, "-a", "scope=any", "-a", "depth=0", "-a", "crawl=unsteady")
        workers = [start_crawl(*command, settings=settings) for _ in range(2 if seed % 4 == 3 else 1)]
        results = [worker.wait(170) for worker in workers]
    records = [record for result in results for record in result.records]
    assert {result.code for result in results} == {0}
    failed = [record for record in records if record["status"] not in (200, 302, 404) or "truncated" in record]
    assert not failed, "\n".join([str(failed), *unsteady.history])
    assert depths_of(records) == graph.depths()
    assert unsteady.count > 0
