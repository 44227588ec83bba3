"""Judges one link at a time against the records, and keeps what it finds."""

from functools import lru_cache

import orjson

from crawlerproj.report.anchors import Anchors
from crawlerproj.report.cookie_gates import shared_gate
from crawlerproj.report.ignore_rules import IgnoreRules
from crawlerproj.report.store import Chain, Store, web_authority
from crawlerproj.report.verdicts import (
    ERRORS,
    UNREAD_ERRORS,
    Finding,
    fragment_source,
    judge_failure,
    judge_redirects,
    redirects_of,
    status_in_words,
)
from crawlerproj.urls import WEB_SCHEMES, normalize

LONG_CHAIN = 3
#: GitHub and its like put this before the ids in a rendered file, and a script leads the plain fragment there.
CODE_HOST_PREFIX = "user-content-"
SCRIPT_ROUTES = ("/", "!")
#: Firewalls answer robots with 202 and a puzzle. A 206 is only part of the page.
INCOMPLETE_STATUSES = (202, 206)
MARK_REACHED = "INSERT INTO reached VALUES (?1, ?2) ON CONFLICT (url) DO UPDATE SET by_page = 1 WHERE ?2 > by_page"


class Judge:
    """Each method that judges returns the ids of the problems that it found, and may be called again for a URL."""

    def __init__(self, store: Store, rules: IgnoreRules) -> None:
        self._store = store
        self._db = store.db
        self._show = store.naming.show
        self._rules = rules
        self._anchors = lru_cache(maxsize=256)(self._load_anchors)
        # Then it matters which pages have a link to them, and not only which failures do.
        self._has_sitemap = bool(store.value("SELECT 1 FROM listed"))

    def link(self, url: str, *, by_page: bool) -> list[int]:
        """Judge a link. `by_page` says that a page other than its target holds it."""
        target, fragment = self._split(url)
        chain = self._store.chain(target)
        if not chain.hops and not target.startswith(WEB_SCHEMES):
            return []
        self.mark_reached(chain, by_page=by_page)
        if self._ignores_chain(chain):
            return []
        if failed := self._judge_failure(chain):
            return [self._store_problem(failed)]
        if chain.unrecorded is not None:
            self._note_unchecked(chain.unrecorded)
            return []
        if len(chain.hops) > LONG_CHAIN:
            detail = f"{len(chain.hops) - 1} redirects, to {self._show(chain.hops[-1].url)}"
            self._db.execute(
                "INSERT OR IGNORE INTO advice VALUES ('long_redirect', ?, ?)", (detail, self._show(target))
            )
        findings = (judge_redirects(chain, self._rules.accept), self._judge_fragment(chain, fragment))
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
                self._db.execute(MARK_REACHED, (hop.url, by_page))

    def ignores(self, url: str) -> bool:
        return self._rules.ignores(self._show(url))

    def _split(self, url: str) -> tuple[str, str]:
        """Return the URL that a link's record would have, and its fragment."""
        # An invalid href is recorded as it was written, with whatever `#` or `@` it holds.
        if ("#" not in url and "@" not in url) or self._store.record(url):
            return url, ""
        target, _, fragment = url.partition("#")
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
        return judge_failure(chain, self._rules.accept)

    def _judge_fragment(self, chain: Chain, written: str) -> Finding | None:
        first, last = chain.hops[0], chain.hops[-1]
        fragment, detail = written, None
        # Where a link names no fragment, one that another site's redirect adds is not checked.
        if (source := fragment_source(chain.hops)) and (written or source.role == "page"):
            fragment = source.redirect_fragment or ""
            detail = f"a redirect leads to #{fragment}"
        if not fragment:
            return None
        url = f"{first.url}#{written or fragment}"
        found = Finding(url, "missing_fragment", last.status, None, "no such anchor", detail, redirects_of(chain))
        if last.error in UNREAD_ERRORS and last.may_be_html and last.role and not Anchors([]).has(fragment):
            found = found._replace(verdict="unverified", error=last.error, cause=ERRORS[last.error][1])
        elif (
            last.error
            or (anchors := self._anchors(last.content)) is None
            or anchors.has(fragment)
            or (last.role == "checked" and anchors.has(CODE_HOST_PREFIX + fragment))
        ):
            return None
        elif last.status in INCOMPLETE_STATUSES:
            found = found._replace(verdict="unverified", cause=status_in_words(last.status))
        elif fragment.startswith(SCRIPT_ROUTES):
            found = found._replace(verdict="unverified", cause="a route that scripts handle")
        else:
            found = found._replace(suggestion=anchors.nearest(fragment))
        if self.ignores(url):
            self._note_ignored(url)
            return None
        return found

    def _load_anchors(self, content: int | None) -> Anchors | None:
        names = self._store.anchors(content)
        return None if names is None else Anchors(names)

    def _store_problem(self, finding: Finding) -> int:
        show = self._show
        url = show(finding.url)
        problem: int | None = self._store.value(
            "SELECT id FROM problems WHERE verdict = ? AND url = ?", finding.verdict, url
        )
        if problem is None:
            row = finding._asdict() | {
                "url": url,
                "recorded_url": finding.url,
                "detail": finding.detail and show(finding.detail),
                "moved_to": finding.moved_to and show(finding.moved_to),
                "redirects": orjson.dumps([show(hop) for hop in finding.redirects]).decode(),
            }
            insert = f"INSERT INTO problems ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
            problem = self._db.execute(insert, tuple(row.values())).lastrowid
        assert problem is not None
        return problem
