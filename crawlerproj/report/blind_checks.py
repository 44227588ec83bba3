"""Checks that saw next to nothing of their site, and so must not pass."""

import re
from collections import Counter
from collections.abc import Iterator
from os.path import commonprefix

from crawlerproj.policy.scope import folder_of
from crawlerproj.report.store import WEB_ORIGIN, Outgoing, Store, StoredRecord
from crawlerproj.urls import origin_of

#: A check that read more pages than this has seen a site.
FEW_PAGES = 5
_LOGIN_URL = re.compile(r"(?i)(?<![a-z])(?:log-?[io]n|sign[-_]?in|sso|saml|o?auth2?|authorize)(?![a-z])")
_HOME = ("home", "home page", "homepage", "start")


def why_blind(store: Store, pages: int) -> str | None:
    if store.value("SELECT count(*) FROM records WHERE is_page AND json_extract(facts, '$.shell')") == pages:
        return (
            "its pages are empty shells that scripts fill, and there is no option yet to render them in a browser; "
            "check a prerendered build of the site"
        )
    if store.naming.folders:
        return None
    starts = store.db.execute("SELECT url FROM records WHERE depth = 0 AND referrer IS NULL AND role IS NOT 'sitemap'")
    if login := _login_of_all(store, (store.chain(url).hops for (url,) in starts), pages):
        return f"the start ends at a login form, {login}; give a session with --header 'Cookie: …', or HOST_HEADERS"
    if pages <= FEW_PAGES and (site := _site_elsewhere(store)):
        return f"the pages' own links lead to {site}; if this is a copy of that site, say so with --site-url {site}"
    return None


def _login_of_all(store: Store, chains: Iterator[list[StoredRecord]], pages: int) -> str | None:
    found = None
    for first, last in ((hops[0], hops[-1]) for hops in chains):
        form, is_few = last.fact("login"), pages <= FEW_PAGES
        has_login_url = bool(_LOGIN_URL.search(last.url.partition("?")[0]))
        is_sent_there = has_login_url and not _LOGIN_URL.search(first.url)
        if not (
            (is_sent_there and (form or is_few)) or (is_few and form == "page") or (form and has_login_url and is_few)
        ):
            return None
        found = found or last.url.partition("?")[0]
    return found


def _site_elsewhere(store: Store) -> str | None:
    """A page of links to one other site is no copy of it. A copy also has its styles, or its home, there."""
    pages = [page for page in store.outgoing() if store.value("SELECT is_page FROM records WHERE url = ?", page.url)]
    links = {url for page in pages for url, _ in _web_links(page, embeds=False)} - {page.url for page in pages}
    outside = Counter(origin_of(url) for url in links if not store.is_on_crawled_site(url))
    for origin, count in outside.most_common(1):
        own = [
            url
            for page in pages
            for url, text in (*_web_links(page, embeds=True), *_web_links(page, embeds=False))
            if origin_of(url) == origin
            and (re.match("<link rel=(stylesheet|canonical)", text) or text.lower() in _HOME)
        ]
        if own and count >= max(2, len(pages), len(links) / 2):
            shared = commonprefix([*own, *(url for url in links if origin_of(url) == origin)])  # noqa: RUF071
            return origin + folder_of(shared)
    return None


def _web_links(page: Outgoing, *, embeds: bool) -> Iterator[tuple[str, str]]:
    for link in page.links[page.hyperlinks :] if embeds else page.links[: page.hyperlinks]:
        if isinstance(link, dict) and WEB_ORIGIN.match(url := str(link.get("url"))):
            yield url.partition("#")[0], str(link.get("text"))
