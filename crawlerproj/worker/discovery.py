"""From the URLs that a page names to frontier entries: scope, patterns, depth, and what is only checked."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import filterfalse

from crawlerproj.frontier.messages import CUT, LAST, Entry
from crawlerproj.job.entry_state import CHECK, IMAGE, INVALID, NO_HOST, NOFOLLOW, OUTSIDE, SITEMAP, START, EntryState
from crawlerproj.job.spec import LATE, CrawlSpec
from crawlerproj.policy.false_alarms import DECOY
from crawlerproj.policy.routes import split_route
from crawlerproj.policy.scope import scope_test
from crawlerproj.policy.traps import trap_reason
from crawlerproj.urls import authority_of, host_of, origin_of
from crawlerproj.worker.lease_loop import LeaseLoop
from crawlerproj.worker.visit import Visit

#: How many URLs are remembered, to spare the frontier the links that every page repeats.
MEMORY = 150_000
_UNKNOWN = CUT + 1
# Such a file has no links to follow, and may have been checked already.
_FILE_NAME = re.compile(r"\.(?:avif|css|gif|ico|jpe?g|js|mp[34]|pdf|png|svg|webp|woff2?|zip)(?:\?|$)", re.I).search
_SITEMAP_NAME = re.compile(r"^[^?]*(?:sitemap|\b(?:feeds?|rss|atom)\b|\.(?:xml|gz|txt)(?:\?|$))", re.IGNORECASE).search


class Discovery:
    def __init__(self, spec: CrawlSpec, lease_loop: LeaseLoop, *, avoids_traps: bool) -> None:
        self._spec = spec
        self._avoids_traps = avoids_traps
        self._lease_loop = lease_loop
        self._allow = re.compile(spec.allow).search if spec.allow else None
        self._deny = re.compile(spec.deny).search if spec.deny else None
        self._start_sites = {authority_of(url) for url in spec.start}
        #: The lowest level at which each URL was offered to the frontier.
        self._offered: dict[str, int] = {}
        self._passed_over: set[int] = set()
        #: The `request_seen` of a user's own dupefilter.
        self.is_unwanted: Callable[[Entry], bool] | None = None
        #: The URLs that were not taken up, by reason.
        self.left_out: Counter[str] = Counter()
        #: Told of each, with its reason.
        self.on_left_out: Callable[[str, str], None] | None = None

    def forget(self) -> None:
        self._offered.clear()

    def is_repeat(self, entry: Entry) -> bool:
        return self._offered.get(entry.key or entry.url, _UNKNOWN) <= entry.level

    def has_offered(self, url: str) -> bool:
        return url in self._offered

    def offer(self, entry: Entry, *, is_filtered: bool = False) -> None:
        if self.is_unwanted and not (is_filtered or entry.flags & INVALID) and self.is_unwanted(entry):
            self.pass_over(entry.url, "dupefilter")
            return
        if len(self._offered) >= MEMORY:
            self._offered.clear()
        if not entry.force:
            self._offered[entry.key or entry.url] = entry.level
        self._lease_loop.batch.entries.append(entry)

    def follow(self, visit: Visit, targets: list[str], *, nofollow: bool) -> None:
        """Take up the links of a page."""
        page = visit.entry
        level = self._level_below(page)
        offered = self._offered
        fresh = [url for url in targets if offered.get(url, _UNKNOWN) > level]
        if not fresh:
            return
        in_scope = scope_test(self._spec.scope, page.url, visit.state.root)
        extra = EntryState(root=visit.state.root).pack() if visit.state.root else ""
        if not self._spec.check and (outside := list(filterfalse(in_scope, fresh))):
            # On the open web these are most of a page's links.
            self._pass_over_all(outside, "scope")
            fresh = list(filter(in_scope, fresh))
        for url in fresh:
            reason = self._reason_against(url, in_scope) or ("nofollow" if nofollow else None)
            if reason is None:
                # What is a trap from here may be none from another page, which can still claim it before its turn.
                is_trap = self._avoids_traps and level != CUT and trap_reason(url, 0, page.url, page.depth + 1)
                self.offer(Entry(url, host_of(url), LAST if is_trap else level, page.depth + 1, 0, page.url, extra))
            elif self._spec.check:
                self._check(url, NOFOLLOW if nofollow else 0, page, in_scope, extra)
            else:
                self.pass_over(url, reason)

    def with_routes(self, visit: Visit, targets: list[str], links: Iterable[str]) -> list[str]:
        """Return a page's targets, where each link in scope to a route leads there and not to the app's first page."""
        in_scope, known = scope_test(self._spec.scope, visit.entry.url, visit.state.root), set(targets)
        pages = ((split_route(url)[0], target) for url in links if (target := url.partition("#")[0]) in known)
        return list(dict.fromkeys(page if in_scope(page) else target for page, target in pages))

    def may_load(self, visit: Visit, url: str) -> bool:
        """Tell whether the crawl's arguments let a rendered page make a request."""
        in_scope = scope_test(self._spec.scope, visit.entry.url, visit.state.root)
        return not self._is_denied(url) and self._entry_to_check(url, 0, visit.entry, 0, in_scope) is not None

    def beyond_depth(self, visit: Visit, targets: list[str]) -> list[str]:
        """Return the links of a page that only the depth limit keeps from being fetched."""
        if self._spec.level_at(visit.entry.depth + 1) != CUT:
            return []
        in_scope = scope_test(self._spec.scope, visit.entry.url, visit.state.root)
        return [url for url in targets if self._reason_against(url, in_scope) is None]

    def check(self, visit: Visit, targets: Iterable[str], flags: int = 0) -> None:
        """Take up what a page embeds, to be fetched and not followed."""
        in_scope = scope_test(self._spec.scope, visit.entry.url, visit.state.root)
        for url in targets:
            if self._offered.get(url, _UNKNOWN) > LAST:
                self._check(url, flags | NOFOLLOW, visit.entry, in_scope)

    def invalid(self, visit: Visit, texts: Iterable[str]) -> None:
        """Take up links that are no URLs, so that each ends in a record."""
        page = visit.entry
        level = LAST if self._spec.check else self._level_below(page)
        if self._spec.scope == "page" and not self._spec.check:
            return
        for text in texts:
            if self._offered.get(text, _UNKNOWN) > level and not self._is_denied(text):
                self.offer(Entry(text, NO_HOST, level, page.depth + 1, INVALID | CHECK, page.url))

    def listed(self, visit: Visit, pages: Iterable[str]) -> None:
        """Take up the pages of a sitemap, as further starts within the scope of the start that led to it."""
        state = visit.state
        in_scope = scope_test("host" if self._spec.scope == "page" else self._spec.scope, state.start, state.root)
        extra = EntryState(root=state.root).pack()
        for url in pages:
            if reason := self._reason_against(url, in_scope):
                self.pass_over(url, reason)
            else:
                self.offer(Entry(url, host_of(url), 0, 0, 0, visit.entry.url, extra))

    def sitemaps(self, urls: Iterable[str], referrer: str | None, state: EntryState) -> None:
        for url in urls:
            if not (self._is_denied(url) or self._is_barred(url, state.start)):
                self.offer(Entry(url, host_of(url), 0, 0, SITEMAP, referrer, state.pack()))

    def decoy(self, page: Entry) -> None:
        """Ask a page's origin for a page that cannot exist."""
        if (url := origin_of(page.url) + DECOY) not in self._offered:
            self.offer(Entry(url, page.host, LAST, page.depth + 1, page.flags & OUTSIDE | CHECK | NOFOLLOW))

    def _is_barred(self, sitemap: str, start: str) -> bool:
        """Tell whether `external=false` keeps the crawl from a sitemap."""
        is_own = authority_of(sitemap) in self._start_sites or scope_test(
            self._spec.scope if self._spec.scope in ("domain", "any") else "host", start, ""
        )(sitemap)
        if is_barred := not (self._spec.external or is_own):
            self.pass_over(sitemap, "external")
        return is_barred

    def redirected(self, visit: Visit, url: str) -> Entry | None:
        """Return the entry for where a visit redirects, less its state, or None if that is not to be fetched."""
        source = visit.entry
        if self._is_denied(url):
            self.pass_over(url, "deny")
            return None
        hop = Entry(url, host_of(url), source.level, source.depth, source.flags, source.url)
        if source.flags & START:
            visit.state.root = self._spec.start_folders.root_for(url) if self._spec.scope == "path" else ""
            return hop._replace(flags=START)
        if source.flags & SITEMAP and not _SITEMAP_NAME(url.split("/", 3)[3]):
            # Many sites send every unknown URL to a page, which must not be used up as a sitemap.
            return None
        if source.flags & SITEMAP and self._is_barred(url, visit.state.start or source.url):
            return None
        if source.flags & SITEMAP or visit.state.request:
            return hop._replace(flags=source.flags | self._outside(visit, url))
        in_scope = scope_test(self._spec.scope, source.url, visit.state.root)
        if not source.flags & CHECK:
            reason = self._reason_against(url, in_scope)
            if reason is None:
                return hop
            if not self._spec.check:
                self.pass_over(url, reason)
                return None
        elif self._comes_into_scope(visit, url) and (level := self._spec.level_at(source.depth, late=True)) != CUT:
            return hop._replace(level=level, flags=0)
        return self._entry_to_check(url, source.flags & (IMAGE | OUTSIDE | NOFOLLOW), source, source.depth, in_scope)

    def requested(self, parent: Visit | None, url: str) -> Entry:
        """Return the entry, less its state, for a request that a spider made itself."""
        if parent is None:
            return Entry(url, host_of(url), 0, 0, START)
        depth = parent.entry.depth + 1
        flags = parent.entry.flags & OUTSIDE | self._outside(parent, url)
        return Entry(url, host_of(url), self._level_below(parent.entry), depth, flags, parent.entry.url)

    def _level_below(self, page: Entry) -> int:
        return self._spec.level_at(page.depth + 1, late=LATE <= page.level < LAST)

    def _comes_into_scope(self, visit: Visit, url: str) -> bool:
        """Tell whether a link that was only to be checked, for lying outside the scope, redirects into it."""
        first = visit.state.chain[0]
        page = first.record["referrer"] if first.flags & CHECK else first.record["url"]
        if page is None or visit.entry.flags & NOFOLLOW or _FILE_NAME(url):
            return False
        in_scope = scope_test(self._spec.scope, page, visit.state.root)
        return (
            self._reason_against(url, in_scope) is None and self._reason_against(visit.entry.url, in_scope) is not None
        )

    def _outside(self, visit: Visit, url: str) -> int:
        return 0 if scope_test(self._spec.scope, visit.entry.url, visit.state.root)(url) else OUTSIDE

    def _reason_against(self, url: str, in_scope: Callable[[str], bool]) -> str | None:
        if not in_scope(url):
            return "scope"
        if self._deny and self._deny(url):
            return "deny"
        return "allow" if self._allow and not self._allow(url) else None

    def _is_denied(self, url: str) -> bool:
        return self._deny is not None and self._deny(url) is not None

    def _check(self, url: str, flags: int, page: Entry, in_scope: Callable[[str], bool], extra: str = "") -> None:
        if self._offered.get(url, _UNKNOWN) <= LAST:
            return
        if self._is_denied(url):
            self.pass_over(url, "deny")
        elif entry := self._entry_to_check(url, flags, page, page.depth + 1, in_scope):
            self.offer(entry._replace(extra=extra) if extra else entry)

    def _entry_to_check(
        self, url: str, flags: int, source: Entry, depth: int, in_scope: Callable[[str], bool]
    ) -> Entry | None:
        site = authority_of(url)
        if site in self._start_sites:
            flags &= ~OUTSIDE
        elif site != authority_of(source.url) and not in_scope(url):
            if not self._spec.external:
                self.pass_over(url, "external")
                return None
            flags |= OUTSIDE
        return Entry(url, host_of(url), LAST, depth, flags | CHECK, source.url)

    def pass_over(self, url: str, reason: str) -> None:
        self._pass_over_all([url], reason)

    def _pass_over_all(self, urls: list[str], reason: str) -> None:
        known = self._passed_over
        if new := [url for url in urls if hash(url) not in known]:
            if len(known) >= MEMORY:
                known.clear()
            known.update(map(hash, new))
            self.left_out[reason] += len(new)
            if self.on_left_out:
                for url in new:
                    self.on_left_out(url, reason)
