"""Whether a URL's fragment leads anywhere on a page."""

from collections.abc import Collection
from urllib.parse import unquote

#: GitHub puts this before each id, and a script leads the plain fragment there.
ID_PREFIX = "user-content-"


def names_anchor(fragment: str, anchors: Collection[str]) -> bool:
    """Tell whether a browser finds `fragment`, given without its `#`, on a page with these ids and anchor names."""
    # What follows `:~:` is a directive to the browser, such as text to highlight.
    fragment = fragment.partition(":~:")[0]
    if not fragment or fragment in anchors:
        return True
    decoded = unquote(fragment)
    return decoded in anchors or decoded.lower() == "top"
