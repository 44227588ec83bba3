"""Joins every link to the record of its target.

Most URLs are cleared in one pass over those of a batch. The others are judged when a page is found to link them, and
only the links that lead to a problem are written.
"""

from array import array

from crawlerproj.policy.false_alarms import DECOY
from crawlerproj.policy.routes import split_route
from crawlerproj.report.contents import Outgoing
from crawlerproj.report.judge import Judge
from crawlerproj.report.page_links import PageLinks
from crawlerproj.report.store import Store

LINKED_RECORDS = """
    SELECT number, link.url, records.id, content, redirect_to NOT NULL,
        status BETWEEN 200 AND 299 AND coalesce(error, redirect_to, redirect_fragment, bot_wall) IS NULL
    FROM link_urls AS link LEFT JOIN records ON records.url = substr(link.url, 1, instr(link.url || '#', '#') - 1)
    WHERE batch = ?
"""


class LinkJoin:
    def __init__(self, store: Store, judge: Judge, page_links: PageLinks | None) -> None:
        self._page_links = page_links
        #: How many links work only on a host that gives `a.html` for `/a`.
        self.clean_url_links = 0
        self._store = store
        self._db = store.db
        self._judge = judge
        # These are of the present batch, and go by the numbers of its URLs.
        self._doubtful: dict[int, str] = {}
        self._faulty: dict[int, list[int]] = {}
        self._targets = array("q")
        self._need_clean_urls: set[int] = set()

    def run(self) -> int:
        """Fill the tables of problems, referrers and unchecked URLs. Return the number of links."""
        self._db.execute("CREATE INDEX working ON records (url, is_page) WHERE error IS NULL AND redirect_to IS NULL")
        self._db.execute("CREATE INDEX redirect_targets ON records (redirect_to) WHERE redirect_to NOT NULL")
        self._db.execute("CREATE TABLE beyond_depth (url TEXT PRIMARY KEY) WITHOUT ROWID")
        self._store.contents.end_batch()
        links = 0
        for batch, size in enumerate(self._store.contents.batches):
            self._begin_batch(batch, size)
            links += sum(map(self._join_page, self._store.contents.outgoing(batch)))
            self._doubtful, self._faulty = {}, {}
        for url, sitemap in self._db.execute("SELECT url, sitemap FROM listed"):
            self._add_referrers(sitemap, [(problem, 0, "") for problem in self._judge.link(url, by_page=False)])
        for (url,) in self._db.execute("SELECT url FROM records WHERE url GLOB '*' || ?", (DECOY,)):
            self._judge.mark_reached(self._store.chain(url), by_page=False)
        self._join_unlinked()
        self._db.execute(
            "UPDATE unchecked SET reason = 'beyond_depth' WHERE reason != 'ignored' AND url IN beyond_depth"
        )
        return links

    def _begin_batch(self, batch: int, size: int) -> None:
        naming = self._store.naming
        self._targets, self._need_clean_urls = array("q", [0]) * size, set()
        for number, url, record, content, redirects, works in self._db.execute(LINKED_RECORDS, (batch,)):
            target, _, fragment = url.partition("#")
            if not (works and self._judge.is_plainly_fine(target, fragment, content)):
                self._doubtful[number] = url
            if self._page_links:
                page = self._page_of(url) if fragment else target
                self._targets[number] = self._page_links.target(page, record, look_up=redirects or page != target)
            if naming.folders and naming.needs_clean_urls(target):
                self._need_clean_urls.add(number)

    def _join_page(self, page: Outgoing) -> int:
        numbers = page.numbers.tolist()
        if self._need_clean_urls:
            self.clean_url_links += sum(map(self._need_clean_urls.__contains__, numbers))
        if self._page_links:
            self._page_links.add(page.id, set(map(self._targets.__getitem__, numbers[: page.hyperlinks])))
        doubtful = self._doubtful.keys() & numbers
        if faulty := {each: problems for each in doubtful if (problems := self._problems(each, page))}:
            links = zip(numbers, self._store.contents.places(page.content), strict=True)
            places = [(problem, *_place(*place)) for each, place in links if each in faulty for problem in faulty[each]]
            self._add_referrers(page.url, places)
        if page.beyond_depth:
            cut_off = [(self._store.naming.show(url),) for url in page.beyond_depth]
            self._db.executemany("INSERT OR IGNORE INTO beyond_depth VALUES (?)", cut_off)
        return len(numbers)

    def _problems(self, number: int, page: Outgoing) -> list[int]:
        url = self._doubtful[number]
        if "/#" in url and self._is_to_own_anchor(url, page):
            return []
        if number in self._faulty:
            return self._faulty[number]
        by_page = self._page_of(url) != page.url
        problems = self._judge.link(url, by_page=by_page)
        # A link to itself is not remembered, so that the same from another page still counts as a way to reach this.
        if by_page and problems:
            self._faulty[number] = problems
        elif by_page:
            del self._doubtful[number]
        return problems

    def _page_of(self, url: str) -> str:
        """Return a URL without its fragment, unless that is a route which was rendered as a page of its own."""
        if self._store.has_rendered and "#" in (route := split_route(url)[0]) and self._store.record(route):
            return route
        return url.partition("#")[0]

    def _is_to_own_anchor(self, url: str, page: Outgoing) -> bool:
        """An error page is shown at any URL, and so has a `<base>`, which makes these look like links to another."""
        is_error_page = self._store.naming.is_error_page(page.url)
        return is_error_page and url.partition("/#")[2] in (self._store.contents.anchors(page.content) or ())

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


def _place(line: object, text: object) -> tuple[int, str]:
    return line if isinstance(line, int) and 0 < line < 2**31 else 0, text if isinstance(text, str) else ""
