"""Whether a link's fragment is on the page that the link leads to."""

from functools import lru_cache
from urllib.parse import unquote

from crawlerproj.extract.fragments import ID_PREFIX
from crawlerproj.policy.false_alarms import is_script_state
from crawlerproj.report.anchors import Anchors
from crawlerproj.report.store import Chain, Store, StoredRecord
from crawlerproj.report.verdicts import ERRORS, UNREAD_ERRORS, Finding, fragment_source, redirects_of, status_in_words

SCRIPT_ROUTES = ("/", "!")
#: Firewalls answer robots with 202 and a puzzle. A 206 is only part of the page.
INCOMPLETE_STATUSES = (202, 206)
MAX_STUBS = 5


class FragmentJudge:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._anchors = lru_cache(maxsize=256)(self._load_anchors)

    def judge(self, chain: Chain, written: str) -> Finding | None:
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
        for _ in range(MAX_STUBS):
            if self._has(last, fragment) or not (onward := last.fact("refresh")):
                break
            if not last.fact("keeps_fragment"):
                return found._replace(detail=f"the page refreshes to {onward}, and loses the fragment")
            chain = self._store.chain(onward.partition("#")[0])
            if chain.unrecorded is not None:
                return found._replace(verdict="unverified", cause="it refreshes to a page that was not read")
            last, found = chain.hops[-1], found._replace(detail=f"the page refreshes to {onward}")
        return self._on_page(last, fragment, found)

    def is_on(self, content: int | None, fragment: str) -> bool:
        return (anchors := self._anchors(content)) is not None and anchors.has(fragment)

    def _on_page(self, page: StoredRecord, fragment: str, found: Finding) -> Finding | None:
        if page.error in UNREAD_ERRORS and page.may_be_html and page.role and not Anchors([]).has(fragment):
            return found._replace(verdict="unverified", error=page.error, cause=ERRORS[page.error][1])
        if page.error or (anchors := self._anchors(page.content)) is None or self._has(page, fragment):
            return None
        is_route = fragment.startswith(SCRIPT_ROUTES)
        if not is_route and is_script_state(fragment) and not self._store.is_on_crawled_site(page.url):
            return None
        if page.status in INCOMPLETE_STATUSES:
            return found._replace(verdict="unverified", cause=status_in_words(page.status))
        if is_route or "=" in fragment or page.fact("shell") or page.fact("keeps_fragment"):
            return found._replace(verdict="unverified", cause="a route that scripts handle")
        return found._replace(suggestion=anchors.nearest(fragment))

    def _has(self, page: StoredRecord, fragment: str) -> bool:
        if (anchors := self._anchors(page.content)) is None:
            return False
        # GitHub's script tries the fragment in lower case too.
        is_code_host = page.role == "checked" or self._store.naming.is_markdown(page.url)
        prefixed = (ID_PREFIX + each for each in (fragment, unquote(fragment).lower()))
        return anchors.has(fragment) or (is_code_host and any(map(anchors.has, prefixed)))

    def _load_anchors(self, content: int | None) -> Anchors | None:
        names = self._store.contents.anchors(content)
        return None if names is None else Anchors(names)
