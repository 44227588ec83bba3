"""How the pages of a site link each other, for the table of pages."""

from array import array
from collections import deque

from crawlerproj.report.store import Store
from crawlerproj.urls import WEB_SCHEMES

NO_TARGET = 0


class PageLinks:
    """Fills the table `page_links`."""

    def __init__(self, store: Store) -> None:
        self._store, self._db = store, store.db
        self._links_in = [0] * ((store.value("SELECT max(id) FROM records") or 0) + 1)
        self._links_out = self._links_in[:]
        #: Only for folders, where every page is a start, and the crawl's depths say nothing.
        self._targets: dict[int, array[int]] = {}

    def target(self, url: str, record: int | None, *, look_up: bool) -> int:
        """Return the id of the record that a URL leads to. Without one, a number below zero stands for the URL.

        `look_up` says that the URL has a record, and that `record` is not where it ends.
        """
        if not url.startswith(WEB_SCHEMES):
            return NO_TARGET
        final = self._store.naming.page_url(self._store.chain(url).hops[-1].url if look_up else url)
        return (self._id_of(final) if look_up or final != url else record) or ~abs(hash(final))

    def add(self, page: int, targets: set[int]) -> None:
        targets -= {page, NO_TARGET}
        self._links_out[page] = len(targets)
        links_in = self._links_in
        for target in targets:
            if target > 0:
                links_in[target] += 1
        if self._store.naming.folders:
            self._targets[page] = array("q", targets)

    def finish(self) -> None:
        homes = ("index.html", "index.htm", "README.md")
        urls = (folder.url_of(name) for folder in self._store.naming.folders for name in homes if name in folder.pages)
        clicks = dict.fromkeys(filter(None, map(self._id_of, urls)), 0)
        unread = deque(clicks)
        while unread:
            page = unread.popleft()
            unread += (found := [target for target in self._targets.get(page, ()) if target not in clicks])
            clicks |= dict.fromkeys(found, clicks[page] + 1)
        pages = range(len(self._links_in))
        rows = zip(pages, map(clicks.get, pages), self._links_in, self._links_out, strict=True)
        self._db.executemany("INSERT INTO page_links VALUES (?, ?, ?, ?)", rows)

    def _id_of(self, url: str) -> int | None:
        record: int | None = self._store.value("SELECT id FROM records WHERE url = ?", url)
        return record
