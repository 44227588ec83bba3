"""What looks like a fault to a program, and works in a browser."""

import re
from collections.abc import Mapping

#: Ends the URL that `soft_404` asks each origin for.
DECOY = "/crawlerproj-no-such-page-404"
#: Headers by which a firewall says that it has answered in the site's place.
_WALLS = (b"Cf-Mitigated", b"X-Amzn-Waf-Action", b"X-Vercel-Mitigated", b"X-Sucuri-Block", b"X-Dd-B")
#: Statuses that walls use, and that are otherwise faults. So much of their pages is read, to tell which it is.
WALL_STATUSES, WALL_BYTES = (400, 405, 409, 412, 418, 503), 32 * 1024
_CHALLENGE = re.compile(
    rb"captcha|just a moment|checking your browser|access denied|automated access|are you a (?:human|robot)"
    rb"|verify(?:ing)? (?:that )?you are (?:a )?human|challenge-platform/h|_incapsula_|ddos-guard",
    re.IGNORECASE,
)
#: Cloudflare adds these to the pages that it serves, and a script turns them back into what they stand for.
_ADDED_BY_CDN = re.compile(r"https?://[^/]+/cdn-cgi/(?!image/)")
#: A state such as `map=12/50.1`; then what code hosts have for lines, changes and comments.
_SCRIPT_STATE = re.compile(
    r".*[=&,;@?/].*"
    r"|readme|(?:[LRln]|cl-)\d+(?:C\d+)?(?:-[LR]?\d+(?:C\d+)?)?|(?:.+-|file-.+)L\d+(?:-L\d+)?|lines?-\d+(?::\d+)?"
    r"|diff-\w{20,}(?:-[LR]\d+)?|(?:(?:issue|discussion|commit)comment-|pullrequestreview-|discussion_r|event-|note_)\d+"
)


def bot_wall(status: int, headers: Mapping[bytes, object], body: bytes) -> str | None:
    if status in WALL_STATUSES and _CHALLENGE.search(body):
        return "its page is a challenge, or says that robots are kept out"
    return next((f"it has the header {name.decode().lower()}" for name in _WALLS if name in headers), None)


def is_added_by_cdn(url: str) -> bool:
    return "/cdn-cgi/" in url and bool(_ADDED_BY_CDN.match(url))


def is_script_state(fragment: str) -> bool:
    """Tell whether a fragment is no anchor's name, but something that a page's scripts read."""
    return bool(_SCRIPT_STATE.fullmatch(fragment[:1000]))
