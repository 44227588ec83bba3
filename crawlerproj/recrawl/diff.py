"""What differs between two crawls, URL by URL."""

from collections.abc import Iterator
from difflib import unified_diff
from heapq import merge
from itertools import groupby
from typing import Any

from crawlerproj.policy.changes import AnyRecord, differences, urls_in
from crawlerproj.recrawl.store import RecordsByUrl

#: After any other error, a page may well be there.
_GONE_STATUSES = (404, 410)
#: Matching lines takes quadratic time at worst.
_MAX_TEXT_LINES = 5000


class CrawlDiff:
    def __init__(self, old: RecordsByUrl, new: RecordsByUrl) -> None:
        self._old, self._new = old, new
        #: The old URLs that the new crawl has no record of, though they may still be there.
        self.unreached = self._find_unreached()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for url, _ in groupby(merge(self._old.urls(), self._new.urls())):
            old, new = self._old.get(url), self._new.get(url)
            if old and new:
                if changed := _what_changed(old, new):
                    yield {"url": url, "change": "changed", **changed}
            elif url not in self.unreached:
                record = old or new
                about = {name: record[name] for name in ("status", "error", "title") if record.get(name)}
                yield {"url": url, "change": "removed" if old else "added", **about}

    def _find_unreached(self) -> set[str]:
        """A URL is removed only if nothing leads to it, counting the old links of pages that could not be read."""
        absent = {url for url in self._old.urls() if url not in self._new}
        if not absent:
            return absent
        unreached: set[str] = set()
        failed_sites: set[str] = set()
        for url in self._new.urls():
            record = self._new.get(url)
            unreached |= absent.intersection(_leads_to(record))
            if _is_unread(record):
                unreached |= absent.intersection(_leads_to(self._old.get(url)))
                if record.get("depth") == 0 and (record.get("role") == "sitemap" or not record.get("referrer")):
                    failed_sites.add(_site_of(url))
        # No link leads to a sitemap, or to a start.
        unreached |= {url for url in absent if _site_of(url) in failed_sites and self._old.get(url).get("depth") == 0}
        waiting = list(unreached)
        while waiting:
            found = absent.intersection(_leads_to(self._old.get(waiting.pop()))) - unreached
            unreached |= found
            waiting += found
        return unreached


def _is_unread(record: AnyRecord) -> bool:
    return bool(record.get("truncated") or (record["error"] and record["status"] not in _GONE_STATUSES))


def _site_of(url: str) -> str:
    return url.partition("://")[2].partition("/")[0]


def _leads_to(record: AnyRecord) -> Iterator[str]:
    urls = [*urls_in(record.get("links")), *urls_in(record.get("embeds")), record.get("redirect_to")]
    for name in ("listed", "images"):
        urls += record[name] if isinstance(record.get(name), list) else ()
    return (url.partition("#")[0] for url in urls if isinstance(url, str))


def _what_changed(old: AnyRecord, new: AnyRecord) -> dict[str, Any]:
    changed: dict[str, Any] = {}
    for name in differences(old, new):
        if name == "links":
            before, after = set(urls_in(old[name])), set(urls_in(new[name]))
            changed[name] = {"added": sorted(after - before), "removed": sorted(before - after)}
        elif name == "text":
            changed[name] = _changed_lines(str(old[name]), str(new[name]))
        elif name != "body":
            changed[name] = {"old": old.get(name), "new": new.get(name)}
        # Where the text is known to be the same, other bytes are noise: a time of day, a token.
        elif not (changed or (old.get("text") and old["text"] == new.get("text"))):
            changed[name] = True
    return changed


def _changed_lines(old: str, new: str) -> dict[str, list[str]]:
    before, after = old.split("\n"), new.split("\n")
    if max(len(before), len(after)) > _MAX_TEXT_LINES:
        was, now = set(before), set(after)
        return {"added": [x for x in after if x not in was], "removed": [x for x in before if x not in now]}
    lines = list(unified_diff(before, after, n=0))[2:]
    return {name: [line[1:] for line in lines if line[0] == sign] for name, sign in (("added", "+"), ("removed", "-"))}
