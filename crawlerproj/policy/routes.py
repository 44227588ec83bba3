"""Routes in the fragment, such as `#/guide` and `#!/guide`. With `render`, each is a page of its own."""

import re

_PREFIXES = ("/", "!/")
_INDEX = re.compile(r"(?:/index)?(?:\.html?)?/?$")


def split_route(url: str) -> tuple[str, str]:
    """Return the page that a URL names, with its route if it has one, and the anchor on that page."""
    document, _, fragment = url.partition("#")
    if not fragment.startswith(_PREFIXES):
        return document, fragment
    route, _, anchor = fragment.partition("#")
    # An app shows its first route by itself.
    return document if route in _PREFIXES else f"{document}#{route}", anchor


def is_elsewhere(url: str, shown: str) -> bool:
    """Tell whether a script that changed a page's URL in place went to another page, and did not only tidy that."""

    def paths(each: str) -> list[str]:
        return [_INDEX.sub("", part.partition("?")[0]) for part in split_route(each)[0].split("#")]

    return paths(url) != paths(shown)
