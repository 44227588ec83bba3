"""What a style sheet loads: `url()`, `@import` and `image-set()`, found as the CSS tokenizer finds them."""

import re
from collections.abc import Iterator
from functools import cache
from heapq import heapreplace

from crawlerproj.extract.decoding import decode_css
from crawlerproj.extract.hrefs import HrefResolver
from crawlerproj.extract.limits import Budget
from crawlerproj.extract.references import References
from crawlerproj.extract.searching import lower_case

_STRING = r"""(?:"(?:[^"\\\n]++|\\.?)*+(?:"|\Z)|'(?:[^'\\\n]++|\\.?)*+(?:'|\Z))"""
# Also a string that a line break cuts short, which the tokenizer drops.
_ANY_STRING = r"""(?:"(?:[^"\\\n]++|\\.?)*+"?|'(?:[^'\\\n]++|\\.?)*+'?)"""
_COMMENT = r"/\*.*?(?:\*/|\Z)"
_GAP = rf"(?:\s++|{_COMMENT})*+"
_BARE_URL = r"""(?:[^\x01-\x20"'()\\\x7f]++|\\(?:[0-9a-f]{1,6}+\s?|[^\n]))*+"""
# The scanners stop only at `(` and `@`, and look back for a function's name.
_AFTER = r"(?<={0})(?<![\w@-]{0})(?<![^\x00-\x7f]{0})"
_URL = _AFTER.format("url")
_IMAGE_SET = f"(?:{_AFTER.format('image-set')}|{_AFTER.format('-webkit-image-set')})"
_FLAGS = re.ASCII | re.IGNORECASE | re.DOTALL


def read_css(body: bytes, url: str, content_type: str | None) -> References:
    """Read the style sheet at the normalized `url`. Raises UrlError where it passes a limit."""
    text, encoding = decode_css(body, content_type)
    references = References(HrefResolver(url, encoding), check=True)
    for href, label, line in css_urls(text, references.budget, 1):
        references.add_embed(href, label, line)
    references.check_size()
    return references


def css_urls(text: str, budget: Budget, first_line: int = 0) -> Iterator[tuple[str, str, int]]:
    """Yield each href with a label for how it is used, and its line. Without a `first_line`, no lines are counted."""
    if "(" not in text and "@" not in text:
        return
    outside, inside = _scanners()
    stops, line = _Stops(text), first_line
    # Parentheses are counted only in image-set(), where a string at the first level is a URL.
    position = depth = counted = 0
    while depth or (position := stops.first_from(position)) >= 0:
        token = (inside if depth else outside).match(text, position)
        assert token is not None
        kind, position = token.lastgroup, token.end()
        if kind is None:
            if depth:
                return
            continue
        budget.spend()
        if kind in ("image_set", "open", "close"):
            depth += -1 if kind == "close" else 1
        elif kind in ("bare", "quoted", "imported") or (kind == "string" and depth == 1):
            href = token[kind] if kind == "bare" else token[kind][1:].removesuffix(token[kind][0])
            if first_line:
                line += text.count("\n", counted, token.start(kind))
                counted = token.start(kind)
            yield _unescape(href, budget), "@import" if token["rule"] else "url()", line


class _Stops:
    """Where a reference may begin, or a string, comment or escape that would hide one.

    Searching for these is many times as fast as a pattern that reads all that lies between them.
    """

    def __init__(self, text: str) -> None:
        # One byte for each character, so that positions in both agree.
        self._lower = lower_case(text.encode("ascii", "replace"))
        self._end = len(text)
        #: A heap of where each kind of reference comes next, what it begins with, and how far into that its stop is.
        self._references = [(-1, b"@import", 0), (-1, b"@namespace", 0), (-1, b"set(", 3), (-1, b"url(", 3)]

    def first_from(self, position: int) -> int:
        """Return -1 if no reference follows."""
        references = self._references
        while (reference := references[0][0]) < position:
            _, beginning, offset = references[0]
            index = self._lower.find(beginning, max(0, position - offset))
            heapreplace(references, (self._end if index < 0 else index + offset, beginning, offset))
        if reference == self._end:
            return -1
        hiding = self._lower.find_first_of(b"\"'/\\", position, reference)
        return reference if hiding < 0 else hiding


@cache
def _scanners() -> tuple[re.Pattern[str], re.Pattern[str]]:
    reference = (
        rf"(?P<rule>@import\b{_GAP}(?:url(?=\())?)?"
        rf"(?:{_URL}\(\s*+(?:(?P<quoted>{_STRING})\s*+\)?|(?P<bare>{_BARE_URL})\s*+(?:\)|\Z))"
        rf"|(?(rule)(?P<imported>{_STRING})|(?!)))"
        rf"|(?P<image_set>{_IMAGE_SET}\()"
        # A namespace is a name, and a malformed url() runs to its parenthesis.
        rf"""|(?P<ignored>@namespace(?:[^;"'{{}}]++|{_ANY_STRING})*+|{_URL}\((?:[^)\\]++|\\.?)*+|@import)"""
    )
    skipped = rf"{_COMMENT}|\\.?|/+(?!\*)|@(?!import\b|namespace\b)"
    # Where stops are close together, the pattern goes on by itself. It ends some way into the first long plain run.
    plain = r"""[^/"'\\@(]"""
    passed = rf"{_ANY_STRING}|{skipped}|(?!{_URL}|{_IMAGE_SET})\(|{plain}{{1,24}}+(?!{plain})"
    outside = rf"(?:{passed})*+(?:{reference}|{plain}{{1,24}}+)?"
    inside = (
        rf"""(?:[^/"'\\@()]++|{skipped})*+"""
        rf"(?:{reference}|(?P<string>{_STRING})|(?P<cut>{_ANY_STRING})|(?P<open>\()|(?P<close>\)))?"
    )
    return re.compile(outside, _FLAGS), re.compile(inside, _FLAGS)


def _unescape(value: str, budget: Budget) -> str:
    if "\\" in value:
        budget.spend(value.count("\\"))
        value = re.sub(r"\\(?:([0-9a-fA-F]{1,6})[\t\n\f ]?|\n|(.)|\Z)", _escaped, value)
    return value.replace("\0", "\ufffd")


def _escaped(escape: re.Match[str]) -> str:
    if escape[1] is None:
        return escape[2] or ""
    number = int(escape[1], 16)
    return chr(number) if 0 < number <= 0x10FFFF and not 0xD800 <= number <= 0xDFFF else "\ufffd"
