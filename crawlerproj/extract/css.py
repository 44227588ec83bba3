"""What a style sheet loads: `url()`, `@import` and `image-set()`, found as the CSS tokenizer finds them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from crawlerproj.extract.decoding import decode_css
from crawlerproj.extract.hrefs import HrefResolver
from crawlerproj.extract.limits import Budget
from crawlerproj.extract.references import References
from crawlerproj.records import Link

_STRING = r"""(?:"(?:[^"\\\n]++|\\.?)*+(?:"|\Z)|'(?:[^'\\\n]++|\\.?)*+(?:'|\Z))"""
# Also a string that a line break cuts short, which the tokenizer drops.
_ANY_STRING = r"""(?:"(?:[^"\\\n]++|\\.?)*+"?|'(?:[^'\\\n]++|\\.?)*+'?)"""
_COMMENT = r"/\*.*?(?:\*/|\Z)"
_GAP = rf"(?:\s++|{_COMMENT})*+"
_BARE_URL = r"""(?:[^\s"'()\\\x01-\x08\x0e-\x1f\x7f]++|\\(?:[0-9a-f]{1,6}+\s?|[^\n]))*+"""
_NEW_WORD = r"(?<![\w-])(?<![^\x00-\x7f])"
_KEYWORD = rf"@import\b|@namespace\b|{_NEW_WORD}(?:url|(?:-webkit-)?image-set)\("
_FLAGS = re.ASCII | re.IGNORECASE | re.DOTALL


@dataclass(slots=True)
class Stylesheet:
    embeds: list[Link]
    embed_targets: list[str]
    invalid: list[str]


def read_css(body: bytes, url: str, content_type: str | None) -> Stylesheet:
    """Read the style sheet at the normalized `url`. Raises UrlError where it passes a limit."""
    text, encoding = decode_css(body, content_type)
    references = References(text, HrefResolver(url, encoding), check=True)
    for href, label, position in css_urls(text, references.budget):
        references.add_embed(href, label, position)
    references.check_size()
    return Stylesheet(references.embeds, list(references.embed_targets), list(references.invalid))


def css_urls(text: str, budget: Budget) -> Iterator[tuple[str, str, int]]:
    """Yield each href with a label for how it is used, and its position."""
    if "(" not in text and "@" not in text:
        return
    outside, inside = _scanners()
    # Parentheses are counted only in image-set(), where a string at the first level is a URL.
    position = depth = 0
    while (token := (inside if depth else outside).match(text, position)) and token.lastgroup:
        budget.spend()
        kind, position = token.lastgroup, token.end()
        if kind in ("image_set", "open", "close"):
            depth += -1 if kind == "close" else 1
        elif kind == "bare":
            yield _unescape(token[kind], budget), _label(token), token.start(kind)
        elif kind in ("quoted", "imported") or (kind == "string" and depth == 1):
            string = token[kind]
            yield _unescape(string[1:].removesuffix(string[0]), budget), _label(token), token.start(kind)


def _label(token: re.Match[str]) -> str:
    return "@import" if token["rule"] else "url()"


@cache
def _scanners() -> tuple[re.Pattern[str], re.Pattern[str]]:
    reference = (
        rf"(?P<rule>@import\b{_GAP})?"
        rf"(?:url\(\s*+(?:(?P<quoted>{_STRING})\s*+\)?|(?P<bare>{_BARE_URL})\s*+(?:\)|\Z))"
        rf"|(?(rule)(?P<imported>{_STRING})|(?!)))"
        r"|(?P<image_set>(?:-webkit-)?image-set\()"
        # A namespace is a name, and a malformed url() runs to its parenthesis.
        rf"""|(?P<ignored>@namespace(?:[^;"'{{}}]++|{_ANY_STRING})*+|url\((?:[^)\\]++|\\.?)*+|@import)"""
    )
    word = rf"(?!{_KEYWORD})[@ui-][\w-]*+"
    outside = rf"""(?:[^/"'\\@ui-]++|{word}|{_COMMENT}|{_ANY_STRING}|\\.?|/+(?!\*))*+(?:{reference})?"""
    inside = (
        rf"""(?:[^/"'\\@ui()-]++|{word}|{_COMMENT}|\\.?|/+(?!\*))*+"""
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
