"""What a page tells crawlers about its own links, in `<meta name="robots">` and the X-Robots-Tag header."""

import re
from collections.abc import Iterable, Iterator

# A value belongs to its directive: `max-image-preview: none` is not `none`.
_DIRECTIVE = re.compile(r"[^\s,;:]++(?:\s*+:\s*+[^\s,;]*+)?")
_CRAWLER = re.compile(r"\s*+(?!max-|unavailable_after)([\w-]++)\s*+:")


def says_nofollow(meta_tags: Iterable[tuple[str, str]], headers: Iterable[bytes], token: str) -> bool:
    """Tell whether a page forbids the crawler named `token` to follow its links.

    `meta_tags` has the name and content of each of the page's meta tags, and `headers` each value of X-Robots-Tag.
    """
    return not _directives(meta_tags, headers, token).isdisjoint(("nofollow", "none"))


def says_noindex(meta_tags: Iterable[tuple[str, str]], headers: Iterable[bytes]) -> bool:
    """Tell whether a page keeps itself out of all search engines, or of the largest."""
    return not _directives(meta_tags, headers, "googlebot").isdisjoint(("noindex", "none"))


def _directives(meta_tags: Iterable[tuple[str, str]], headers: Iterable[bytes], token: str) -> set[str]:
    token = token.lower()
    rules = [content for name, content in meta_tags if name.lower() in ("robots", token)]
    for header in headers:
        rules += _rules_for(token, header.decode("latin-1").lower())
    return {directive for rule in rules for directive in _DIRECTIVE.findall(rule.lower())}


def _rules_for(token: str, header: str) -> Iterator[str]:
    """In `noindex, otherbot: nofollow, noarchive`, a crawler's name holds up to the next name."""
    applies = True
    for rule in header.split(","):
        if crawler := _CRAWLER.match(rule):
            applies, rule = crawler[1] == token, rule[crawler.end() :]
        if applies:
            yield rule
