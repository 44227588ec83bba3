"""Joins every link to the record of its target.

Links are never rows of their own, since nearly all are fine. They are read page by page, each distinct one is judged
against the records on disk, and only those that lead to a problem are written.
"""

from operator import itemgetter
from typing import Any

from crawlerproj.policy.false_alarms import DECOY
from crawlerproj.report.judge import Judge
from crawlerproj.report.page_links import PageLinks
from crawlerproj.report.store import Outgoing, Store

#: How much memory may go to remembering judgements. Beyond that they are forgotten, and made again when needed.
MEMORY_BUDGET = 240 * 2**20
#: What a remembered URL costs beside its characters: the string's header and its place in a hash table.
BYTES_PER_ENTRY = 110

url_of = itemgetter("url")


class CacheLimit:
    """Empties a cache whenever it has grown to a size."""

    def __init__(self, cache: set[str] | dict[str, Any], size: int) -> None:
        self._cache = cache
        self._size = size
        self._used = 0

    def make_room(self, size: int) -> None:
        self._used += size
        if self._used > self._size:
            self._cache.clear()
            self._used = size


class LinkJoin:
    def __init__(self, store: Store, judge: Judge, page_links: PageLinks | None) -> None:
        self._page_links = page_links
        #: How many links work only on a host that gives `a.html` for `/a`.
        self.clean_url_links = 0
        self._store = store
        self._db = store.db
        self._judge = judge
        self._fine: set[str] = set()
        # Links with fragments have no bound, and are kept apart so that they never push the plain ones out.
        self._others: dict[str, tuple[int, ...]] = {}
        self._fine_limit = CacheLimit(self._fine, MEMORY_BUDGET * 7 // 8)
        self._others_limit = CacheLimit(self._others, MEMORY_BUDGET // 8)

    def run(self) -> int:
        """Fill the tables of problems, referrers and unchecked URLs. Return the number of links."""
        self._db.execute("CREATE INDEX working ON records (url, is_page) WHERE error IS NULL AND redirect_to IS NULL")
        self._db.execute("CREATE INDEX redirect_targets ON records (redirect_to) WHERE redirect_to NOT NULL")
        self._db.execute("CREATE TABLE beyond_depth (url TEXT PRIMARY KEY) WITHOUT ROWID")
        links = sum(map(self._join_page, self._store.outgoing()))
        self._fine.clear()
        self._others.clear()
        for url, sitemap in self._db.execute("SELECT url, sitemap FROM listed"):
            self._add_referrers(sitemap, [(problem, 0, "") for problem in self._judge.link(url, by_page=False)])
        for (url,) in self._db.execute("SELECT url FROM records WHERE url GLOB '*' || ?", (DECOY,)):
            self._judge.mark_reached(self._store.chain(url), by_page=False)
        self._join_unlinked()
        self._db.execute(
            "UPDATE unchecked SET reason = 'beyond_depth' WHERE reason != 'ignored' AND url IN beyond_depth"
        )
        return links

    def _join_page(self, page: Outgoing) -> int:
        links = page.links
        try:
            urls = set(map(url_of, links))
        except (KeyError, TypeError):
            links = [link for link in links if isinstance(link, dict) and isinstance(link.get("url"), str)]
            urls = set(map(url_of, links))
        if self._store.naming.is_error_page(page.url):
            urls -= self._to_its_own_anchors(page.url, urls)
        if self._store.naming.folders:
            self.clean_url_links += sum(
                self._store.naming.needs_clean_urls(url_of(link).partition("#")[0]) for link in links
            )
        if self._page_links and page.hyperlinks:
            self._page_links.add(page.url, (url for url in map(url_of, links[: page.hyperlinks]) if type(url) is str))
        faulty = {url: problems for url in urls - self._fine if (problems := self._problems_of(url, page.url))}
        if faulty:
            places = [(problem, *_place(link)) for link in links for problem in faulty.get(link["url"], ())]
            self._add_referrers(page.url, places)
        if page.beyond_depth:
            cut_off = [(self._store.naming.show(url),) for url in page.beyond_depth]
            self._db.executemany("INSERT OR IGNORE INTO beyond_depth VALUES (?)", cut_off)
        return len(links)

    def _to_its_own_anchors(self, page: str, urls: set[str]) -> set[str]:
        """An error page is shown at any URL, and so has a `<base>`, which makes these look like links to another."""
        anchors = set(self._store.anchors(self._store.chain(page).hops[0].content) or ())
        return {url for url in urls if url.partition("/#")[2] in anchors}

    def _problems_of(self, url: object, page: str) -> tuple[int, ...]:
        if not isinstance(url, str):
            return ()
        if (problems := self._others.get(url)) is not None:
            return problems
        target, has_fragment, _ = url.partition("#")
        problems = tuple(self._judge.link(url, by_page=target != page))
        if target == page:
            # Not remembered, so that the same link from another page still counts as a way to reach this one.
            return problems
        if problems or has_fragment:
            self._others_limit.make_room(len(url) + 2 * BYTES_PER_ENTRY)
            self._others[url] = problems
        else:
            self._fine_limit.make_room(len(url) + BYTES_PER_ENTRY)
            self._fine.add(url)
        return problems

    def _join_unlinked(self) -> None:
        """Report the failures that no link accounts for: starts, and what was linked from a record that is missing."""
        # The heads of chains come first, and account for their other hops.
        self._db.execute("""
            CREATE TABLE unlinked AS SELECT url, role, referrer FROM records AS record
            WHERE (error NOT NULL OR redirect_to NOT NULL) AND url NOT IN (SELECT url FROM reached)
            ORDER BY EXISTS (SELECT 1 FROM records WHERE redirect_to = record.url AND error IS NULL), url
        """)
        for url, role, referrer in self._db.execute("SELECT * FROM unlinked ORDER BY rowid"):
            if self._store.value("SELECT 1 FROM reached WHERE url = ?", url):
                continue
            chain = self._store.chain(url)
            is_guess = role == "sitemap" and referrer is None and url.endswith("/sitemap.xml")
            if is_guess and chain.hops[-1].error != "truncated":
                self._judge.mark_reached(chain, by_page=False)
            elif (problems := self._judge.unlinked(url, referrer)) and referrer is not None:
                self._add_referrers(referrer, [(problem, 0, "") for problem in problems])

    def _add_referrers(self, page: str, places: list[tuple[int, int, str]]) -> None:
        if places:
            shown, file = self._store.naming.show(page), self._store.naming.file_of(page)
            rows = [(problem, shown, line, text, file) for problem, line, text in places]
            self._db.executemany("INSERT OR IGNORE INTO referrers VALUES (?, ?, ?, ?, ?)", rows)


def _place(link: dict[str, Any]) -> tuple[int, str]:
    line, text = link.get("line"), link.get("text")
    return line if isinstance(line, int) and 0 < line < 2**31 else 0, text if isinstance(text, str) else ""
