"""Which published site a visit's server has a copy of: as `site_url` says, or in a check as the start's page does."""

from crawlerproj.frontier.messages import Note
from crawlerproj.job.entry_state import OUTSIDE, START
from crawlerproj.policy.robots import DAY
from crawlerproj.policy.scope import folder_of
from crawlerproj.policy.site_copies import SiteCopy, copy_for, is_copy_of, published_prefix
from crawlerproj.urls import normalize, origin_of
from crawlerproj.worker.visit import Visit
from crawlerproj.worker.worker import Worker

#: Begins the name of a note, which an origin ends.
_COPY = "copy "


def copy_at(worker: Worker, visit: Visit) -> SiteCopy | None:
    spec, url = worker.spec, visit.entry.url
    if spec.site_url:
        is_own = not visit.entry.flags & OUTSIDE and spec.scope not in ("domain", "any")
        return copy_for(url, spec.site_url, is_on_a_start_site=is_own)
    if not (spec.check and (pairs := visit.notes.text(name := _COPY + origin_of(url)))):
        return None
    if visit.notes.seconds_left(name) < DAY / 2:
        worker.lease_loop.write_note(visit.notes, Note(visit.entry.host, name, pairs, DAY))
    return copy_for(url, pairs, is_on_a_start_site=True)


def note_declared_site(worker: Worker, visit: Visit, declared: str | None, targets: list[str]) -> None:
    """Take a start's canonical URL for where the site is published. Deeper pages wait for the start, and so agree."""
    spec, url = worker.spec, visit.entry.url
    if spec.site_url or not (spec.check and visit.entry.flags & START and len(spec.start) == 1):
        return
    root = origin_of(url) + folder_of(url)
    published = published_prefix(url.partition("?")[0].removeprefix(root), normalize(declared or "") or "")
    if published and published != "/" and is_copy_of(published, url, targets):
        note = Note(visit.entry.host, _COPY + origin_of(url), f"{published}={root}", DAY)
        worker.lease_loop.write_note(visit.notes, note)
        worker.summary_notes.add("copy", root, published)
