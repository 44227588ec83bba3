"""How the pages of a site link each other, for the table of pages."""

from collections import Counter, deque
from collections.abc import Iterable

from crawlerproj.report.store import Store
from crawlerproj.urls import WEB_SCHEMES

#: How many targets are counted in memory before they go to disk. Each is known by its hash, which is smaller.
IN_MEMORY = 1_200_000


class PageLinks:
    """Fills `links_in` and `links_out`, and for a folder `clicks`."""

    def __init__(self, store: Store) -> None:
        self._store, self._db = store, store.db
        self._counts: Counter[int] = Counter()
        redirects = self._db.execute("SELECT url FROM records WHERE redirect_to NOT NULL")
        self._leads_to = {url: store.chain(url).hops[-1].url for (url,) in redirects}
        #: Only for folders, where every page is a start, and the crawl's depths say nothing.
        self._targets: dict[str, set[str]] = {}

    def add(self, page: str, urls: Iterable[str]) -> None:
        targets = {url.partition("#")[0] for url in urls if url.startswith(WEB_SCHEMES)}
        if not self._leads_to.keys().isdisjoint(targets):
            targets = {self._leads_to.get(url, url) for url in targets}
        if self._store.naming.folders:
            self._targets[page] = targets = set(map(self._store.naming.page_url, targets))
        targets.discard(page)
        self._db.execute("INSERT INTO links_out VALUES (?, ?)", (page, len(targets)))
        self._counts.update(map(hash, targets))
        if len(self._counts) > IN_MEMORY:
            self._write_counts()

    def finish(self) -> None:
        self._write_counts()
        self._db.create_function("hash_of", 1, hash, deterministic=True)
        homes = ("index.html", "index.htm", "README.md")
        folders = self._store.naming.folders
        clicks = {folder.url_of(name): 0 for folder in folders for name in homes if name in folder.pages}
        unread = deque(clicks)
        while unread:
            page = unread.popleft()
            unread += (found := [url for url in self._targets.get(page, ()) if url not in clicks])
            clicks |= dict.fromkeys(found, clicks[page] + 1)
        self._db.executemany("INSERT INTO clicks VALUES (?, ?)", clicks.items())

    def _write_counts(self) -> None:
        add = "INSERT INTO links_in VALUES (?1, ?2) ON CONFLICT (target) DO UPDATE SET pages = pages + ?2"
        self._db.executemany(add, ((target, self._counts[target]) for target in sorted(self._counts)))
        self._counts.clear()
