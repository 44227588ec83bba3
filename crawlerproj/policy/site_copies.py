"""A copy of a published site, as on a staging server. Links to the published site are taken for links to the copy."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from crawlerproj.errors import InputError
from crawlerproj.policy.scope import folder_of
from crawlerproj.urls import WEB_SCHEMES, authority_of, host_of, normalize, origin_of

_INDEX = re.compile(r"(?:(?<=/)|^)index\.html?$")
_PAIR = re.compile(r"=(?=https?://)")
_THIS_MACHINE = re.compile(r"https?://(?:(?:[^/]+\.)?localhost\.?|127\.0\.0\.1|0\.0\.0\.0|\[::1?\])(?::\d+)?/")


class SiteCopy:
    """`published` and `root` are the URLs of the same folder, and end in a slash."""

    def __init__(self, published: str, root: str) -> None:
        self.published, self.root = published, root
        # These prefixes lack their last slash, as a link may.
        site = published.partition("://")[2].removeprefix("www.")[:-1]
        self._absolute = tuple(f"{scheme}{www}{site}" for scheme in WEB_SCHEMES for www in ("", "www."))
        #: Where the site's root-relative links lead on the copy's server.
        self._rooted = origin_of(root) + folder_of(published)[:-1]

    def locate(self, url: str, *, is_link: bool = True) -> str:
        """Return the copy's URL for one of the site. Any other stays as it is."""
        if self.published == self.root and url.startswith(self.root):
            return url
        prefixes = (*self._absolute, self._rooted) if is_link else self._absolute
        if not url.startswith(prefixes):
            return url
        prefix = next(filter(url.startswith, prefixes))
        if url.startswith(self.root) and len(self.root) > len(prefix):
            return url
        rest = url[len(prefix) :]
        return self.root + rest.removeprefix("/") if rest[:1] in ("", "/", "?", "#") else url


def copy_for(page: str, pairs: str, *, is_on_a_start_site: bool) -> SiteCopy | None:
    """Return the copy that a page's links are for. `pairs` is as `read_site_url` gives it."""
    return _copy_at(origin_of(page), folder_of(page), pairs, is_on_a_start_site)


@lru_cache(maxsize=256)
def _copy_at(origin: str, folder: str, pairs: str, is_on_a_start_site: bool) -> SiteCopy | None:
    copies = [_PAIR.split(pair, 1) for pair in pairs.split()]
    own = [pair for pair in copies if origin_of(pair[1]) == origin]
    if not own and (len(copies) > 1 or not is_on_a_start_site):
        return SiteCopy(*copies[0]) if len(copies) == 1 else None
    # The start may have redirected to another server, and a server for previews from its root to the site's path.
    published, root = (own or copies)[0]
    base, path = folder_of(published), folder_of(root)
    return SiteCopy(published, origin + (base if path == "/" and folder.startswith(base) else path))


def read_site_url(text: str, starts: Sequence[str]) -> str:
    """Return `PUBLISHED=COPY` for each word of the argument. A word with no copy is for the starts."""
    pairs = []
    for word in text.split():
        published, *given = map(as_folder, _PAIR.split(word, 1))
        if not given and len({origin_of(start) for start in starts}) != 1:
            raise InputError("--site-url needs starts on one server; otherwise name each copy, as PUBLISHED=COPY")
        pairs.append(f"{published}={given[0] if given else _root_of(min(starts, key=len), folder_of(published))}")
    return " ".join(pairs)


def as_folder(text: str) -> str:
    """Return the URL of a site's root, with its last slash."""
    url = normalize(text if "://" in text or text.startswith(("/", ".")) else f"https://{text}")
    if url is None or "?" in url:
        raise InputError(f"--site-url must be like https://example.org/docs/, not {text.rpartition('@')[2]!r}")
    return _INDEX.sub("", url).removesuffix("/") + "/"


def _root_of(start: str, base: str) -> str:
    address = start.partition("?")[0]
    path = folder_of(address if "." in address.rpartition("/")[2] or address.endswith("/") else address + "/")
    return origin_of(start) + (base if base != "/" and path.startswith(base) else path)


def published_prefix(path: str, declared: str) -> str | None:
    """Return what a page's declared URL has before the page's `path` in its site, or None if it names another page."""
    declared, path = (_INDEX.sub("", each.partition("#")[0]) for each in (declared, path))
    if not path:
        return declared if declared.endswith("/") and "?" not in declared else None
    declared, path = (each.removesuffix("/").removesuffix(".html") + "/" for each in (declared, path))
    return declared.removesuffix(path) if declared.endswith(f"/{path}") else None


def is_copy_of(published: str, page: str, targets: Iterable[str]) -> bool:
    """Tell whether a page that declares itself as published elsewhere is a preview, and no quotation of it."""
    if authority_of(published).removeprefix("www.") == authority_of(page).removeprefix("www."):
        return False
    hosts = [host_of(url) for url in targets if url.startswith((published, origin_of(page)))]
    theirs = hosts.count(host_of(published))
    return bool(hosts) if is_on_this_machine(page) else theirs > len(hosts) - theirs


def is_on_this_machine(url: str) -> bool:
    return bool(_THIS_MACHINE.match(url))
