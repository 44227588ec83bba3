"""The value of a `Refresh` header or `<meta http-equiv=refresh>`, by the HTML standard's parser."""

import re

_SPACES = r"[\t\n\f\r ]*+"
_DELAY = re.compile(
    rf"{_SPACES}[0-9.]++(?=[\t\n\f\r ;,]|\Z){_SPACES}[;,]?{_SPACES}(?:[uU][rR][lL]{_SPACES}={_SPACES})?"
)


def refresh_url(value: str) -> str | None:
    """Return the href to go to, "" where the page reloads itself, or None where browsers ignore the value."""
    delay = _DELAY.match(value)
    if delay is None:
        return None
    href = value[delay.end() :]
    return href[1:].partition(href[0])[0] if href.startswith(("'", '"')) else href
