"""Which links a crawl follows from a page."""

from collections.abc import Callable, Iterable
from itertools import accumulate
from operator import methodcaller
from typing import Literal

from crawlerproj.urls import authority_of, domain_of, host_of

Scope = Literal["page", "path", "host", "domain", "any"]


def scope_test(scope: Scope, page: str, root: str) -> Callable[[str], bool]:
    """Return the test for URLs that a page in scope leads to. `root` is the folder that bounds a `path` scope."""
    if scope == "any":
        return lambda url: True
    if scope == "page":
        return lambda url: False
    if scope == "domain":
        domain = domain_of(host_of(page))
        same_host = scope_test("host", page, root)
        return lambda url: same_host(url) or ((host := host_of(url)).endswith(domain) and domain_of(host) == domain)
    start = authority_of(page) + (root if scope == "path" else "/")
    prefixes = (f"http://{start}", f"https://{start}")
    return methodcaller("startswith", prefixes)


def folder_of(url: str) -> str:
    """Return a URL's path up to its last slash."""
    path = url[url.index("/", 8) :].partition("#")[0].partition("?")[0]
    return path[: path.rindex("/") + 1]


class StartFolders:
    """The folders of a crawl's starts, which bound the `path` scope."""

    def __init__(self, starts: Iterable[str]) -> None:
        # `/docs` most often redirects to `/docs/`, so it does not stand for its parent.
        settled = (start for start in starts if start.endswith("/") or "." in start.rpartition("/")[2])
        self._folders = {(authority_of(start), folder_of(start)) for start in settled}

    def root_for(self, url: str) -> str:
        """Return the folder that bounds the scope of a start.

        One inside another's folder takes that folder, or the pages that both reach would depend on which came first.
        """
        authority, own = authority_of(url), folder_of(url)
        around = accumulate(f"{name}/" for name in own.split("/")[:-1])
        return next((folder for folder in around if (authority, folder) in self._folders), own)
