"""Where a built site is published, worked out from the site itself."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from crawlerproj.errors import InputError, UrlError
from crawlerproj.extract.html.page import Page, read_html
from crawlerproj.extract.sitemap import read_sitemap
from crawlerproj.policy.scope import folder_of
from crawlerproj.policy.site_copies import is_on_this_machine, published_prefix
from crawlerproj.report.folders.site_folder import ERROR_PAGE, SiteFolder
from crawlerproj.urls import WEB_SCHEMES, authority_of, normalize, origin_of
from crawlerproj.worker.body_limits import MAX_SITEMAP_SIZE

#: How many pages, and how many URLs of a sitemap, are looked at.
SAMPLE = 40
#: Pages are read as if they lay here, so that root-relative links can be told from the others.
_NO_ORIGIN = "http://unknown.invalid"
_RELATIVE = _NO_ORIGIN + "/~"


class Sign(NamedTuple):
    source: str
    #: Ends in a slash. Where only the path is known, its origin is _NO_ORIGIN.
    url: str

    def __str__(self) -> str:
        return self.url.removeprefix(_NO_ORIGIN)


def work_out(folder: SiteFolder) -> Sign | None:
    """Return the sign that says most, or None if there is none. Raise InputError where they disagree."""
    pages = dict(_sample(folder))
    signs = [*_declared(pages), *_listed(folder), *_named(folder), *_bases(pages), *_linked(folder, pages.values())]
    if all(sign.url.startswith(_NO_ORIGIN) for sign in signs):
        paths = {folder_of(sign.url) for sign in signs}
        signs += (each for each in _linked_absolutely(folder, pages.values()) if paths <= {folder_of(each.url)})
    # A build for a preview is not what will be published, and its links are reported.
    signs = [
        each._replace(url=_NO_ORIGIN + folder_of(each.url)) if is_on_this_machine(each.url) else each for each in signs
    ]
    signs.sort(key=lambda sign: sign.url.startswith(_NO_ORIGIN))
    for other in signs[1:]:
        hosts = {authority_of(sign.url).removeprefix("www.") for sign in (signs[0], other)}
        # Sphinx writes a CNAME for a URL with a path too.
        paths = {folder_of(sign.url) for sign in (signs[0], other) if sign.source != "CNAME" or _has_no_host(signs)}
        if len(paths) > 1 or len(hosts - {authority_of(_RELATIVE)}) > 1:
            raise InputError(
                f"cannot tell where {folder.path} is published: {signs[0]} by its {signs[0].source}, "
                f"but {other} by its {other.source}; say which with --site-url"
            )
    return signs[0] if signs and str(signs[0]) != "/" else None


def _has_no_host(signs: list[Sign]) -> bool:
    return all(sign.source == "CNAME" or sign.url.startswith(_NO_ORIGIN) for sign in signs)


def _sample(folder: SiteFolder) -> Iterator[tuple[str, Page]]:
    names = sorted(folder.pages, key=lambda name: (name.count("/"), not ERROR_PAGE.search(name), name))
    for name in dict.fromkeys((*names[:3], *names[:: 1 + len(names) // SAMPLE])):
        with suppress(UrlError):
            path = folder.url_of(name).removeprefix(folder.origin + "/")
            yield path, read_html(folder.content(name), f"{_RELATIVE}{'/~' * 20}/{path}", None, check=True)


def _declared(pages: dict[str, Page]) -> Iterator[Sign]:
    urls = {path: normalize(page.canonical or page.meta.get("og:url") or "") for path, page in pages.items()}
    urls = {path: url for path, url in urls.items() if "refresh" not in pages[path].facts}
    prefixes = [published_prefix(path, url) for path, url in urls.items() if url and not url.startswith(_RELATIVE)]
    for prefix, count in Counter(prefixes).most_common():
        if prefix and 2 * count > len(prefixes):
            yield Sign("canonical links", prefix)


def _listed(folder: SiteFolder) -> Iterator[Sign]:
    for name in ("sitemap.xml", "sitemap.xml.gz", "sitemap-index.xml", "sitemap_index.xml"):
        with suppress(UrlError):
            sitemap = read_sitemap(folder.content(name), f"{_RELATIVE}/", MAX_SITEMAP_SIZE)
            urls = [url for url in sitemap.pages + sitemap.sitemaps if not url.startswith(_RELATIVE)]
            if prefix := _shared_prefix(folder, urls[:: 1 + len(urls) // SAMPLE], counts_root=True):
                yield Sign("sitemap", prefix)
                return


def _named(folder: SiteFolder) -> Iterator[Sign]:
    for name in folder.content("CNAME").decode("utf-8-sig", "replace").split()[:1]:
        if url := normalize(name if "://" in name else f"https://{name}"):
            yield Sign("CNAME", origin_of(url) + "/")


def _bases(pages: dict[str, Page]) -> Iterator[Sign]:
    prefixes = set()
    for path, page in pages.items():
        if page.base.startswith(WEB_SCHEMES) and not page.base.startswith(_RELATIVE):
            # It names the site's root, or the page's own folder.
            base = origin_of(page.base) + folder_of(page.base)
            prefixes.add(published_prefix(path.rpartition("/")[0], base) or base)
    if len(prefixes) == 1:
        yield Sign("<base>", prefixes.pop())


def _linked(folder: SiteFolder, pages: Iterable[Page]) -> Iterator[Sign]:
    urls = {link["url"].partition("#")[0] for page in pages for link in page.links + page.embeds}
    rooted = {url for url in urls if url.startswith(_NO_ORIGIN) and not url.startswith(_RELATIVE)}
    prefix = _shared_prefix(folder, rooted)
    # A few links that forget the site's path are faults, and no sign. With its style sheets at the root, they are one.
    has_styles = any(re.search(r"\.(?:css|js)\b", url) for url in rooted)
    if prefix and (prefix != f"{_NO_ORIGIN}/" or (len(rooted) > 2 and has_styles)):
        yield Sign("root-relative links", prefix)


def _linked_absolutely(folder: SiteFolder, pages: Collection[Page]) -> Iterator[Sign]:
    """The weakest sign: another site may have pages of the same names."""
    by_origin = defaultdict[str, set[str]](set)
    for url in (url for page in pages for url in page.targets if not url.startswith(_NO_ORIGIN)):
        by_origin[origin_of(url)].add(url)
    urls = max(by_origin.values(), key=len, default=set[str]())
    relative = {url for page in pages for url in page.targets if url.startswith(_NO_ORIGIN)}
    if len(urls) > max(2, 2 * len(relative)) and (prefix := _shared_prefix(folder, urls)):
        yield Sign("absolute links", prefix)


def _shared_prefix(folder: SiteFolder, urls: Collection[str], *, counts_root: bool = False) -> str | None:
    """Return the prefix after which most of some URLs name a file of the folder, if half of them have it.

    Any URL that ends in a slash could be the root's, so that counts only beside others, or with `counts_root`.
    """
    votes, roots, total = Counter[str](), Counter[str](), len(urls)
    for url in (each.partition("?")[0] for each in urls):
        for slash in list(re.finditer("/", url))[2:]:
            if folder.locate(url[slash.start() :]) is not None:
                (votes if url[slash.end() :] not in ("", "index.html") else roots)[url[: slash.end()]] += 1
    votes.update({prefix: count for prefix, count in roots.items() if prefix in votes or (counts_root and total == 1)})
    best = max(votes, key=lambda prefix: (votes[prefix], -len(prefix)), default=None)
    # One link may simply be wrong.
    is_enough = best and (counts_root or votes[best] > 1) and 2 * sum(url.startswith(best) for url in urls) >= total
    return best if is_enough else None
