"""Judges one link at a time against the records, and keeps what it finds."""

import re

import orjson

from crawlerproj.policy.false_alarms import is_added_by_cdn
from crawlerproj.policy.routes import split_route
from crawlerproj.report.cookie_gates import shared_gate
from crawlerproj.report.fragments import FragmentJudge
from crawlerproj.report.ignore_rules import IgnoreRules
from crawlerproj.report.store import Chain, Store, web_authority
from crawlerproj.report.suspicions import Suspicions
from crawlerproj.report.verdicts import Finding, judge_failure, judge_redirects
from crawlerproj.urls import WEB_SCHEMES, normalize

LONG_CHAIN = 3
#: A drive's letter is read as a scheme.
LOCAL_FILE = re.compile(r"file:|[a-z]:[/\\]")
MARK_REACHED = "INSERT INTO reached VALUES (?1, ?2) ON CONFLICT (url) DO UPDATE SET by_page = 1 WHERE ?2 > by_page"


class Judge:
    """Each method that judges returns the ids of the problems that it found, and may be called again for a URL."""

    def __init__(self, store: Store, rules: IgnoreRules) -> None:
        self._store = store
        self._db = store.db
        self._show = store.naming.show
        self._rules = rules
        self._fragments = FragmentJudge(store)
        self._suspicions = Suspicions(store)
        # Then it matters which pages have a link to them, and not only which failures do.
        self._has_sitemap = bool(store.value("SELECT 1 FROM listed"))

    def is_plainly_fine(self, target: str, fragment: str, content: int | None) -> bool:
        """Tell quickly, of a target that gave a 2xx itself, that `link` would neither find nor note anything."""
        if self._has_sitemap or self._suspicions.may_suspect(target) or not target.startswith(WEB_SCHEMES):
            return False
        is_ignored = self._rules.ignore and self.ignores(target)
        return not is_ignored and (not fragment or self._fragments.is_on(content, fragment))

    def link(self, url: str, *, by_page: bool) -> list[int]:
        """Judge a link. `by_page` says that a page other than its target holds it."""
        target, fragment = self._split(url)
        chain = self._store.chain(target)
        if LOCAL_FILE.match(target) and not self.ignores(target):
            return [
                self._store_problem(Finding(target, "broken", None, "invalid_url", "a file on its author's computer"))
            ]
        if not (chain.hops or target.startswith(WEB_SCHEMES)) or is_added_by_cdn(target):
            return []
        self.mark_reached(chain, by_page=by_page)
        if self._ignores_chain(chain):
            return []
        failed = self._judge_failure(chain)
        local = self._suspicions.local_address(target, failed)
        if failed := local if local and (failed or local.verdict == "broken") else failed:
            return [self._store_problem(failed)]
        if chain.unrecorded is not None:
            self._note_unchecked(chain.unrecorded)
            return [self._store_problem(local)] if local else []
        if len(chain.hops) > LONG_CHAIN:
            detail = f"{len(chain.hops) - 1} redirects, to {self._show(chain.hops[-1].url)}"
            self._db.execute(
                "INSERT OR IGNORE INTO advice VALUES ('long_redirect', ?, ?)", (detail, self._show(target))
            )
        if lookalike := self._suspicions.soft_404(chain):
            return [self._store_problem(lookalike)]
        findings = (local, judge_redirects(chain, self._rules.accept), self._judge_fragment(chain, fragment))
        return [self._store_problem(finding) for finding in findings if finding]

    def unlinked(self, url: str, referrer: str | None) -> list[int]:
        """Judge a URL that was fetched although no link leads to it, such as a start. Only failure matters."""
        chain = self._store.chain(url)
        self.mark_reached(chain, by_page=False)
        # A cookie gate led back to the URL that led to it, and that URL has the verdict.
        is_detour = len(chain.hops) > 1 and chain.hops[-1].url == referrer and chain.hops[-1].redirect_to is None
        if is_detour or self._ignores_chain(chain):
            return []
        if chain.unrecorded is not None:
            self._note_unchecked(chain.unrecorded)
        failed = self._judge_failure(chain)
        return [self._store_problem(failed)] if failed else []

    def mark_reached(self, chain: Chain, *, by_page: bool) -> None:
        """Note that a chain is accounted for, so that none of its hops is judged as unlinked."""
        for hop in chain.hops:
            if self._has_sitemap or hop.error or hop.redirect_to is not None:
                for url in {hop.url, self._store.naming.page_url(hop.url)}:
                    self._db.execute(MARK_REACHED, (url, by_page))

    def ignores(self, url: str) -> bool:
        return any(map(self._rules.ignores, self._store.naming.names_of(url)))

    def _split(self, url: str) -> tuple[str, str]:
        """Return the URL that a link's record would have, and its fragment."""
        # An invalid href is recorded as it was written, with whatever `#` or `@` it holds.
        if ("#" not in url and "@" not in url) or self._store.record(url):
            return url, ""
        target, _, fragment = url.partition("#")
        # Only a crawl that rendered has records of routes.
        if self._store.has_rendered and self._store.record((route := split_route(url))[0]):
            return route
        if "@" in (web_authority(target) or ""):
            target = normalize(target) or target
        return target, fragment

    def _ignores_chain(self, chain: Chain) -> bool:
        """Tell whether the user ignores any URL on the way, and count it if so."""
        if not self._rules.ignore:
            return False
        urls = [hop.url for hop in chain.hops] + ([chain.unrecorded] if chain.unrecorded is not None else [])
        if ignored := any(map(self.ignores, urls)):
            self._note_ignored(urls[0])
        return ignored

    def _note_ignored(self, url: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO unchecked VALUES (?, 'ignored')", (self._show(url),))

    def _note_unchecked(self, url: str) -> None:
        if url.startswith(WEB_SCHEMES):
            reason = "unchecked_internal" if self._store.is_on_crawled_site(url) else "unchecked_external"
            self._db.execute("INSERT OR IGNORE INTO unchecked VALUES (?, ?)", (self._show(url), reason))

    def _judge_failure(self, chain: Chain) -> Finding | None:
        if gate := shared_gate(self._store, chain):
            first, detail = chain.hops[0], f"{gate.url} was asked once, and its answer may be for another link"
            return Finding(first.url, "unverified", first.status, None, "behind a shared gate", detail)
        failed = judge_failure(chain, self._rules.accept)
        return failed and self._suspicions.explained(failed, chain)

    def _judge_fragment(self, chain: Chain, written: str) -> Finding | None:
        found = self._fragments.judge(chain, written)
        if found and self.ignores(found.url):
            self._note_ignored(found.url)
            return None
        return found

    def _store_problem(self, finding: Finding) -> int:
        show = self._show
        row = finding._asdict() | {
            "url": show(finding.url),
            "recorded_url": finding.url,
            "detail": finding.detail and show(finding.detail),
            "moved_to": finding.moved_to and show(finding.moved_to),
            "redirects": orjson.dumps([show(hop) for hop in finding.redirects]).decode(),
        }
        insert = f"INSERT INTO problems ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        # The update changes nothing, and has the id of a known problem returned.
        return int(self._store.value(f"{insert} ON CONFLICT DO UPDATE SET known = known RETURNING id", *row.values()))
