"""How much of a body is worth reading, by what its URL is fetched for."""

from functools import partial

from crawlerproj.extract.mime import HTML_TYPES, UNKNOWN_TYPES, essence
from crawlerproj.job.entry_state import CHECK, OUTSIDE, SITEMAP, START
from crawlerproj.net.response_parser import BodyLimit
from crawlerproj.policy.false_alarms import WALL_BYTES, WALL_STATUSES
from crawlerproj.worker.visit import Visit
from crawlerproj.worker.worker import Worker

#: Of the body of an error or a redirect, which only a subclass may look at.
ERROR_BODY = 1024 * 1024
#: The sitemap protocol's own limit, unpacked.
MAX_SITEMAP_SIZE = 50 * 1024 * 1024


def body_limit(worker: Worker, visit: Visit) -> BodyLimit:
    flags = visit.entry.flags
    if flags & SITEMAP or (flags & START and worker.spec.sitemap):
        return _all_but_errors if worker.is_set("DOWNLOAD_MAXSIZE") else _as_for_a_sitemap
    if visit.state.request or worker.spec.assets or not (worker.spec.check or flags & CHECK):
        return _all_but_errors
    return partial(_pages_only, worker.config.CHECK_MAXSIZE if flags & OUTSIDE and flags & CHECK else None)


def _all_but_errors(status: int, content_type: str | None) -> int | None:
    return None if status < 300 else ERROR_BODY


def _as_for_a_sitemap(status: int, content_type: str | None) -> int:
    """A limit goes before DOWNLOAD_MAXSIZE. The byte beyond it shows that a sitemap is too large."""
    return MAX_SITEMAP_SIZE + 1 if status < 300 else ERROR_BODY


def _pages_only(limit: int | None, status: int, content_type: str | None) -> int | None:
    """Read HTML for its anchors, and our own style sheets for their URLs. For all else, the status is enough."""
    kind = essence(content_type)
    if status >= 300:
        return WALL_BYTES if status in WALL_STATUSES else 0
    if kind in UNKNOWN_TYPES:
        return limit or ERROR_BODY
    return limit if kind in HTML_TYPES or (kind == "text/css" and limit is None) else 0
