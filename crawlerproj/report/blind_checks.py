"""Checks that saw next to nothing of their site, and so must not pass."""

import re
from collections import Counter
from collections.abc import Iterator
from os.path import commonprefix
from typing import NamedTuple

from crawlerproj.policy.scope import folder_of
from crawlerproj.report.store import STARTS, WEB_ORIGIN, Store, StoredRecord
from crawlerproj.urls import origin_of

#: A check that read more pages than this has seen a site.
FEW_PAGES = 10
#: So many links to one origin, none of which could be checked, leave a check with nothing to show.
MANY_LINKS = 4
_LOGIN_WORDS = re.compile(r"(?i)(?<![a-z])(?:log[-_ ]?[io]n|sign[-_ ]?in|sso|saml|o?auth\w*|sessions?)(?![a-z])")
_LOGIN_URL = re.compile(r"(?i)/(?:log-?in|sign[-_]?in|authorize)(?:\.\w+|/)?(?:\?|$)")
_OWN_RESOURCE = re.compile(r"<link rel=(?:stylesheet|canonical|alternate)")
#: A condition on the table of records.
SHELL = "is_page AND json_extract(facts, '$.shell')"


class _PageWithLinks(NamedTuple):
    url: str
    #: Each as its URL, without the fragment, and its text.
    hyperlinks: list[tuple[str, str]]
    embeds: list[tuple[str, str]]


def why_blind(store: Store, pages: int, *, is_of_a_site: bool) -> str | None:
    """A check of single pages may well see only links to elsewhere."""
    folders = store.naming.folders
    homes = [folder.url_of("index.html") for folder in folders if "index.html" in folder.pages]
    starts = homes if folders else (url for (url,) in store.db.execute(STARTS + " LIMIT 100"))
    ends = [(start, end) for start in starts if (end := _end_of(store, start))]
    if ends and not folders and all(_is_login(start, end, pages) for start, end in ends):
        login = ends[0][1].url.partition("?")[0]
        return f"the start ends at a login form, {login}; give a session with --header 'Cookie: …', or HOST_HEADERS"
    shells = store.value(f"SELECT count(*) FROM records WHERE {SHELL}")
    if shells == pages or (ends and pages <= FEW_PAGES and all(end.fact("shell") for _, end in ends)):
        if store.has_rendered:
            return "its pages stayed empty in the browser; see their failed requests, or set BROWSER_WAIT_FOR"
        return "its pages are empty shells that scripts fill; run them in a browser with --render auto"
    if is_of_a_site and not folders and pages <= FEW_PAGES and (site := _site_elsewhere(store)):
        return f"the pages' own links lead to {site}; if this is a copy of that site, say so with --site-url {site}"
    return None


def _end_of(store: Store, start: str) -> StoredRecord | None:
    """Return the page that a visitor sees, after redirects and a refresh."""
    hops = store.chain(start).hops
    if hops and (onward := hops[-1].fact("refresh")):
        hops = store.chain(onward.partition("#")[0]).hops or hops
    return hops[-1] if hops else None


def _is_login(start: str, end: StoredRecord, pages: int) -> bool:
    was_sent, form = end.url != start, end.fact("login")
    is_named = _LOGIN_WORDS.search(f"{end.url.partition('?')[0].split('/', 3)[-1]} {end.title} {end.fact('h1')}")
    if form and (is_named or (form == "page" and (was_sent or pages == 1))):
        return was_sent or pages <= FEW_PAGES
    # Some ask for the password only in a second step.
    return was_sent and not _LOGIN_WORDS.search(start) and bool(_LOGIN_URL.search(end.url))


def _site_elsewhere(store: Store) -> str | None:
    """A page of links to one other site is no copy of it. A copy also has its home, or its styles, there."""
    pages = list(_pages(store))
    links = {url for page in pages for url, _ in page.hyperlinks} - {page.url for page in pages}
    outside = Counter(origin_of(url) for url in links if not store.is_on_crawled_site(url))
    for origin, count in outside.most_common(1):
        theirs = [url for url in links if origin_of(url) == origin]
        resources = [url for page in pages for url in _own_resources(page) if origin_of(url) == origin]
        site = origin + folder_of(commonprefix(theirs + resources))  # noqa: RUF071
        records = [store.chain(page.url).hops[0] for page in pages]
        if len(pages) == 1 and (onward := records[0].fact("refresh")) and onward.startswith(site):
            return origin + "/"
        has_home = any(_links_home(page, record, site) for page, record in zip(pages, records, strict=True))
        if (resources or has_home) and count >= max(2, len(pages), len(links) / 2):
            return site
        is_unseen = all((record := store.record(url)) is None or record.error == "dns_failed" for url in theirs)
        if is_unseen and count >= max(MANY_LINKS * len(pages), 0.8 * len(links)):
            return site
    return None


def _own_resources(page: _PageWithLinks) -> list[str]:
    return [url for url, label in page.embeds if _OWN_RESOURCE.match(label)]


def _links_home(page: _PageWithLinks, record: StoredRecord, site: str) -> bool:
    texts = {text.lower() for url, text in page.hyperlinks if url in (site, site[:-1])}
    return "home" in texts or any(len(text) > 2 and text in (record.title or "").lower() for text in texts)


def _pages(store: Store) -> Iterator[_PageWithLinks]:
    contents = store.contents
    for page in (page for batch in range(len(contents.batches)) for page in contents.outgoing(batch)):
        if store.value("SELECT is_page FROM records WHERE id = ?", page.id):
            texts = (str(text) for _, text in contents.places(page.content))
            links = list(zip(contents.urls(page), texts, strict=True))
            yield _PageWithLinks(page.url, _on_web(links[: page.hyperlinks]), _on_web(links[page.hyperlinks :]))


def _on_web(links: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(url.partition("#")[0], text) for url, text in links if WEB_ORIGIN.match(url)]
