"""Many loopback hosts, each with the same small tree of pages."""

from tests.benchmark.bench import require
from tests.support.ports import loopback
from tests.support.site import Site, page, status

_FAN_OUT = 10


class SmallHosts(Site):
    def __init__(self, hosts: int, pages: int, latency: float = 0.0):
        self._addresses = [loopback(number) for number in range(hosts)]
        self._paths = [f"/{number}" for number in range(pages)]
        routes = {"/robots.txt": status(404, delay=latency)}
        for number, path in enumerate(self._paths):
            first_child = _FAN_OUT * number + 1
            routes[path] = page("/0", *self._paths[first_child : first_child + _FAN_OUT], delay=latency)
        super().__init__(routes, hosts=self._addresses)

    @property
    def starts(self) -> str:
        return " ".join(self.url("/0", address) for address in self._addresses)

    def require_each_page_once(self) -> None:
        fetched = sorted((request.host, request.path) for request in self.log.pages())
        expected = sorted((address, path) for address in self._addresses for path in self._paths)
        require(fetched == expected, f"{len(fetched):,} requests for {len(set(fetched)):,} of {len(expected):,} pages")

    def busy_seconds(self) -> float:
        """From the first request to the last."""
        log = self.log
        return log[-1].arrived - log[0].arrived
