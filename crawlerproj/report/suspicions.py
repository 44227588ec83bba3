"""Verdicts that a link's own record does not give: they come from its host's other answers, or from its address."""

from functools import lru_cache

from crawlerproj.policy.false_alarms import DECOY
from crawlerproj.policy.site_copies import is_on_this_machine
from crawlerproj.report.store import WEB_ORIGIN, Chain, Store
from crawlerproj.report.verdicts import BOT_WALL, HOME_PAGE, Finding, redirects_of
from crawlerproj.urls import authority_of, host_of, origin_of

#: A host that refuses so many URLs alike, and serves none, refuses the crawler.
MANY_REFUSALS = 2
LOCAL_ADDRESS = "an address on its author's computer"
#: A manual may well tell its readers to open such an address, and then it shows it.
EXCUSE_SHOWN_ADDRESSES = """
    UPDATE OR IGNORE problems SET verdict = 'unverified' WHERE cause = ? AND NOT EXISTS (
        SELECT 1 FROM referrers WHERE problem = id AND NOT instr(lower(text), detail)
    )
"""


class Suspicions:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._naming = store.naming
        self._refuses_all = lru_cache(maxsize=1024)(self._has_one_answer)
        self._decoy_of = lru_cache(maxsize=1024)(lambda origin: store.chain(origin + DECOY).hops[-1:])
        self._has_decoys = store.has_record(f"url GLOB '*{DECOY}'")

    def may_suspect(self, url: str) -> bool:
        """Tell whether `local_address` or `soft_404` may have something against a URL that works."""
        return self._has_decoys or bool(self._naming.folders and not self._naming.folder_of(url))

    def explained(self, failed: Finding, chain: Chain) -> Finding:
        last = chain.hops[-1]
        if base := self._naming.path_left_by(last.url):
            cause = "lacks the site's path" if last.status == 404 else "outside the site's path"
            return failed._replace(cause=cause, detail=f"the site is published under {base}")
        is_refusal = failed.error == "http" and 400 <= (failed.status or 0) < 500 and failed.status not in (404, 410)
        is_doubtful = is_refusal and failed.verdict == "broken" and WEB_ORIGIN.match(last.url)
        if is_doubtful and self._refuses_all(origin_of(last.url)):
            return failed._replace(verdict="unverified", cause=BOT_WALL, detail="all of its URLs get the same answer")
        return failed

    def local_address(self, url: str, failed: Finding | None) -> Finding | None:
        """Judge a folder's link to this machine, which no visitor of the published site can follow."""
        naming = self._naming
        if not (naming.folders and is_on_this_machine(url)) or naming.folder_of(url):
            return None
        # A server at this address may be a stand-in for another site, so what it answers counts.
        is_number = host_of(url) == "127.0.0.1"
        if self._store.is_on_crawled_site(url) or (is_number and failed and failed.status):
            return None
        is_fault = (failed or not is_number) and not all(folder.is_markdown for folder in naming.folders)
        shown = authority_of(url) if authority_of(url) != host_of(url) else origin_of(url)
        return Finding(url, "broken" if is_fault else "unverified", None, None, LOCAL_ADDRESS, shown)

    def soft_404(self, chain: Chain) -> Finding | None:
        first, last = chain.hops[0], chain.hops[-1]
        if (
            not (self._has_decoys and WEB_ORIGIN.match(last.url))
            or HOME_PAGE.fullmatch(first.url)
            or last.fact("shell")
        ):
            return None
        for decoy in self._decoy_of(origin_of(last.url)):
            # A link that names the "not found" page itself means it.
            if (
                first.url != decoy.url
                and (wording := last.fact("wording_hash"))
                and wording == decoy.fact("wording_hash")
            ):
                cause = "the same page as for a URL that does not exist"
                return Finding(
                    first.url, "unverified", last.status, None, cause, None, redirects_of(chain), suspect=True
                )
        return None

    def _has_one_answer(self, origin: str) -> bool:
        query = "SELECT count(*), count(DISTINCT coalesce(status, 0)) FROM records WHERE url >= ? AND url < ?"
        urls, answers = self._store.db.execute(query, (f"{origin}/", f"{origin}0")).fetchone()
        return bool(urls >= MANY_REFUSALS and answers == 1)


def excuse_shown_addresses(store: Store) -> None:
    store.db.execute(EXCUSE_SHOWN_ADDRESSES, (LOCAL_ADDRESS,))
    store.db.execute("UPDATE problems SET detail = NULL WHERE cause = ?", (LOCAL_ADDRESS,))
