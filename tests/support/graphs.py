"""Random sites over several hosts, and the plain breadth-first walk that a crawl of one has to equal."""

import random
from collections import deque

from tests.support.site import Site, page, redirect, status


class Graph:
    """Fills `site` with pages, redirects and dead links that answer at uneven speeds."""

    def __init__(self, site: Site, seed: int, *, size=120, hosts=4, slowest=0.08):
        rng = random.Random(seed)
        self.hosts = [f"127.0.1.{number + 1}" for number in range(hosts)] if isinstance(hosts, int) else hosts
        hosts = len(self.hosts)
        self.urls = [site.url(f"/{number}", self.hosts[number % hosts]) for number in range(size)]
        self.start = self.urls[0]
        self.links: dict[str, list[str]] = {}
        self.redirects: dict[str, str] = {}
        for number, url in enumerate(self.urls):
            delay = slowest if rng.random() < 0.15 else rng.random() * slowest / 10
            kind = rng.random() if number >= hosts else 1
            if kind < 0.15:
                self.redirects[url] = rng.choice(self.urls)
                reply = redirect(self.redirects[url], delay=delay)
            elif kind < 0.2:
                reply = status(404, delay=delay)
            else:
                self.links[url] = rng.sample(self.urls, rng.randint(2, 4)) + rng.sample(
                    self.urls[number % hosts :: hosts], 1
                )
                reply = page(*self.links[url], delay=delay)
            site.routes[f"{self.hosts[number % hosts]}/{number}"] = reply

    def depths(self, limit=0, starts=None, same_host=False) -> dict[str, int]:
        found: dict[str, int] = {}
        queue = deque((url, 0) for url in starts or [self.start])
        while queue:
            url, depth = queue.popleft()
            if url in found:
                continue
            found[url] = depth
            if url in self.redirects:
                queue.extendleft((target, depth) for target in self._followed(url, [self.redirects[url]], same_host))
            elif not limit or depth < limit:
                queue.extend((target, depth + 1) for target in self._followed(url, self.links.get(url, []), same_host))
        return found

    @staticmethod
    def _followed(source, targets, same_host):
        return [url for url in targets if not same_host or url.split("/")[2] == source.split("/")[2]]


def depths_of(records) -> dict[str, int]:
    """The depth of each URL. Records may repeat, but not disagree."""
    pairs = {(record["url"], record["depth"]) for record in records}
    assert len(pairs) == len(dict(pairs)), "a URL has two depths"
    return dict(pairs)


def requested_urls(site: Site) -> list[str]:
    return sorted(site.url(request.path, request.host) for request in site.log.pages())
