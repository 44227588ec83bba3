"""What looks like a fault to a program, and works in a browser."""

import re
from collections.abc import Mapping

#: Ends the URL that `soft_404` asks each origin for.
DECOY = "/crawlerproj-no-such-page-404"
#: Headers by which a firewall says that it has answered in the site's place.
_WALLS = (b"Cf-Mitigated", b"X-Amzn-Waf-Action", b"X-Vercel-Mitigated", b"X-Sucuri-Block", b"X-Dd-B")
#: Cloudflare adds these to the pages that it serves, and a script turns them back into what they stand for.
_ADDED_BY_CDN = re.compile(r"https?://[^/]+/cdn-cgi/(?!image/)")
_SCRIPT_STATE = re.compile(
    r".*[=&,;@?/].*"  # #map=12/50.1/14.4
    r"|[LRn]\d+(?:C\d+)?(?:-[LR]?\d+(?:C\d+)?)?|(?:.+-|file-.+)L\d+(?:-L\d+)?|lines?-\d+(?::\d+)?"  # lines of code
    r"|diff-\w{20,}(?:-[LR]\d+)?|(?:(?:issue|discussion|commit)comment-|pullrequestreview-|discussion_r|event-|note_)\d+"
)


def bot_wall(headers: Mapping[bytes, object]) -> str | None:
    return next((f"it has the header {name.decode().lower()}" for name in _WALLS if name in headers), None)


def is_added_by_cdn(url: str) -> bool:
    return "/cdn-cgi/" in url and bool(_ADDED_BY_CDN.match(url))


def is_script_state(fragment: str) -> bool:
    """Tell whether a fragment is no anchor's name, but something that a page's scripts read."""
    return bool(_SCRIPT_STATE.fullmatch(fragment[:1000]))
