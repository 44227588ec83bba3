"""When an earlier record can stand for the one that this crawl would make of the same bytes."""

from typing import Any, cast

from crawlerproj.downloader.site_copies import copy_at
from crawlerproj.extract.mime import HTML_TYPES, essence
from crawlerproj.job.entry_state import CHECK, OUTSIDE, SITEMAP, START
from crawlerproj.policy.changes import warc_place_of
from crawlerproj.records import Record
from crawlerproj.worker.visit import Visit
from crawlerproj.worker.worker import Worker

_URL_LISTS = ("feeds", "scripts", "images", "assets")
_TEXT_FIELDS = ("text", "author", "published")
#: These tell of a crawl, and not of the page.
_OF_THE_CRAWL = ("elapsed_ms", "beyond_depth", "read_with", "change", "warc")


def read_with(worker: Worker, visit: Visit) -> str:
    """Name all that shapes a record, other than the response."""
    spec, flags = worker.spec, visit.entry.flags
    words = list(spec.reading_switches)
    if flags & CHECK:
        words.append("unfollowed")
    if flags & OUTSIDE:
        words.append("outside")
    if spec.text:
        words.append(f"text={spec.text}{',whole_page' * spec.whole_page}")
    if spec.render != "never":
        words.append(f"render={spec.render}")
    if copy := copy_at(worker, visit):
        words.append(f"copy={copy.published}={copy.root}")
    return " ".join(words)


def is_reusable(worker: Worker, visit: Visit, old: dict[str, Any]) -> bool:
    spec, flags = worker.spec, visit.entry.flags
    # A script can change a page whose HTML stays, and a position needs its thumbnail.
    if old["status"] != 200 or any(map(old.get, ("error", "warning", "truncated", "rendered", "gps"))):
        return False
    # An index's record does not list its sitemaps.
    if flags & SITEMAP or old.get("role") == "sitemap" or not {"content_type", "size"} <= old.keys():
        return False
    words = [word for word in str(old.get("read_with") or "").split() if spec.text or not word.startswith("text=")]
    if words != read_with(worker, visit).split():
        return False
    if not (_is_list(old.get("invalid", []), str) and _are_links(old.get("embeds", []))):
        return False
    if "links" in old or essence(str(old["content_type"])) in HTML_TYPES:
        return _is_whole_page(worker, flags, old)
    return not (flags & START and spec.sitemap)


def lacks_archive(worker: Worker, old: dict[str, Any]) -> bool:
    """Tell whether a revisit record would have nothing to refer to."""
    return bool(worker.config.WARC_STORE) and warc_place_of(old) is None


def reused_record(worker: Worker, visit: Visit, fresh: Record) -> Record:
    """Return the earlier record, with what the record of a 304 tells of this crawl."""
    assert visit.earlier is not None
    dropped = (*_OF_THE_CRAWL, *(() if worker.spec.text else _TEXT_FIELDS))
    old = {name: value for name, value in visit.earlier.items() if name not in dropped}
    of_the_304 = ("status", "content_type", "size", "bot_wall")
    return cast("Record", old | {name: value for name, value in fresh.items() if name not in of_the_304})


def _is_whole_page(worker: Worker, flags: int, old: dict[str, Any]) -> bool:
    """A feed may have been given only some of the fields."""
    spec = worker.spec
    needed = {"title", "lang", "canonical", "meta"} | ({"anchors", "facts", "role"} if spec.check else set())
    if not flags & (CHECK | OUTSIDE):
        needed |= {"text"} if spec.text else set()
        needed |= {"embeds"} if spec.check or spec.assets else set()
    has_lists = _are_links(old.get("links")) and all(_is_list(old.get(name), str) for name in _URL_LISTS)
    return needed <= old.keys() and has_lists and isinstance(old.get("facts", {}), dict)


def _is_list(value: Any, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _are_links(value: Any) -> bool:
    return _is_list(value, dict) and all(isinstance(link.get("url"), str) and "text" in link for link in value)
