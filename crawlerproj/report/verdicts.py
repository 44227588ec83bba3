"""What an outcome means for the links that lead to it."""

import re
from collections.abc import Container
from http.client import responses
from itertools import takewhile
from typing import Literal, NamedTuple

from crawlerproj.errors import NO_INTERMEDIATE
from crawlerproj.report.cookie_gates import TEMPORARY_REDIRECTS
from crawlerproj.report.store import Chain, StoredRecord

Verdict = Literal["broken", "missing_fragment", "unverified", "moved"]
#: In the order that reports list them.
VERDICTS: tuple[Verdict, ...] = ("broken", "missing_fragment", "unverified", "moved")
#: The verdicts that fail a run.
FAULTS: tuple[Verdict, ...] = ("broken", "missing_fragment")

#: Statuses that speak of the client and not of the page. 999 is what some large sites send to every robot.
INCONCLUSIVE_STATUSES = frozenset({401, 402, 403, 406, 407, 408, 421, 425, 429, 451, 511, 999})
PERMANENT_REDIRECTS = frozenset({301, 308})
REDIRECTS = PERMANENT_REDIRECTS | TEMPORARY_REDIRECTS
#: The page is there, and what it holds is not known.
UNREAD_ERRORS = ("too_large", "too_complex")
ERRORS: dict[str, tuple[Verdict, str]] = {
    "dns_not_found": ("broken", "no such host"),
    "refused": ("broken", "connection refused"),
    "tls": ("broken", "bad certificate or TLS"),
    "protocol": ("broken", "invalid response"),
    "redirect_loop": ("broken", "redirect loop"),
    "invalid_url": ("broken", "invalid URL"),
    "dns_failed": ("unverified", "name server failed"),
    "proxy": ("unverified", "the proxy failed"),
    "timeout": ("unverified", "timed out"),
    "robots": ("unverified", "disallowed by robots.txt"),
    "throttled": ("unverified", "host asks for a long wait"),
    "given_up": ("unverified", "its host stopped answering"),
    "failed": ("unverified", "could not be read"),
    "blocked": ("unverified", "its host was blocked"),
    "truncated": ("unverified", "the response breaks off"),
    "trap": ("unverified", "crawler trap"),
    "private_address": ("unverified", "private address"),
    "too_large": ("unverified", "too large to read"),
    "too_complex": ("unverified", "too complex to read"),
}
BOT_WALL = "a wall against robots"
HOME_PAGE = re.compile(r"https?://[^/]+/((index|default)\.\w+)?")


class Finding(NamedTuple):
    """What is wrong with one target."""

    url: str
    verdict: Verdict
    status: int | None
    error: str | None
    #: A few words, the same for all findings of a kind.
    cause: str
    detail: str | None = None
    #: Where the link leads, hop by hop.
    redirects: tuple[str, ...] = ()
    moved_to: str | None = None
    suspect: bool = False
    #: A fragment that the page does have.
    suggestion: str | None = None


def failure(status: int | None, error: str | None) -> tuple[Verdict, str] | None:
    """Return the verdict and the cause for a URL that failed, or None for one that is there."""
    if error is None or (error in UNREAD_ERRORS and status is not None and status < 400):
        return None
    if status is not None and (error == "http" or error in UNREAD_ERRORS):
        return "unverified" if status in INCONCLUSIVE_STATUSES else "broken", status_in_words(status)
    return ERRORS.get(error, ("unverified", error))


def status_in_words(status: int) -> str:
    return f"{status} {responses[status]}" if status in responses else f"status {status}"


def judge_failure(chain: Chain, accept: Container[int | None]) -> Finding | None:
    """Return a finding where a chain ends badly."""
    if not chain.hops:
        return None
    url, last = chain.hops[0].url, chain.hops[-1]
    error = "redirect_loop" if chain.loops else last.error
    failed = failure(last.status, error)
    if last.bot_wall and last.status not in accept:
        return Finding(url, "unverified", last.status, error, BOT_WALL, last.bot_wall, redirects_of(chain))
    if error == "tls" and NO_INTERMEDIATE in (last.error_detail or ""):
        failed = "unverified", NO_INTERMEDIATE
    if error is None and last.status in REDIRECTS and last.redirect_to is None:
        failed = "unverified", "a redirect that leads nowhere"
    if failed is None or (error in (None, "http", "throttled") and last.status in accept):
        return None
    verdict, cause = failed
    if error == "truncated" and last.role != "checked":
        verdict = "broken"  # A page of the site itself, whose other links nobody can reach.
    detail = None if error == "http" else last.error_detail
    return Finding(url, verdict, last.status, error, cause, detail, redirects_of(chain))


def judge_redirects(chain: Chain, accept: Container[int | None]) -> Finding | None:
    """Return a finding where a chain that ends well shows that the link should change."""
    *redirects, last = chain.hops
    if not redirects or redirects[0].status in accept:
        return None
    first = redirects[0]
    suspect = bool(HOME_PAGE.fullmatch(last.url)) and not HOME_PAGE.fullmatch(first.url.partition("?")[0])
    found = Finding(first.url, "moved", first.status, None, "moved permanently", redirects=redirects_of(chain))
    # Past a temporary redirect, the address to keep is the one that gave it.
    if permanent := list(takewhile(lambda hop: hop.status in PERMANENT_REDIRECTS, redirects)):
        naming_hop = fragment_source(permanent)
        fragment = f"#{naming_hop.redirect_fragment}" if naming_hop and naming_hop.redirect_fragment else ""
        found = found._replace(moved_to=f"{permanent[-1].redirect_to}{fragment}")
    elif suspect:
        found = found._replace(verdict="unverified")
    else:
        return None
    return found._replace(cause="redirects to a home page", suspect=True) if suspect else found


def fragment_source(hops: list[StoredRecord]) -> StoredRecord | None:
    """Return the last hop whose Location had a fragment, which replaces any earlier one."""
    return next((hop for hop in reversed(hops) if hop.redirect_fragment is not None), None)


def redirects_of(chain: Chain) -> tuple[str, ...]:
    return tuple(hop.redirect_to for hop in chain.hops if hop.redirect_to is not None)
