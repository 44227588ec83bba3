"""The HTML tokenizer, as regular expressions.

Every quantifier is possessive and every construct also ends at the end of the input, so no input is read more than a
few times. Line endings are line feeds already.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import islice

from crawlerproj.extract.html.entities import unescape_attribute
from crawlerproj.extract.limits import MAX_ATTRIBUTES, MAX_LINK_TEXT, Budget, too_many

#: Read only: pages share these.
Attributes = dict[str, str]

#: Elements whose content is text, whatever it looks like.
RAW_TEXT = frozenset({"iframe", "noembed", "noframes", "plaintext", "script", "style", "textarea", "title", "xmp"})

_FLAGS = re.ASCII | re.DOTALL
_NAME = r"[a-zA-Z][^\t\n\f />]*+"
_NAME_END = r"[\t\n\f />]"
_GAP = r"[\t\n\f /]*+"
_KEY = r"[^\t\n\f />][^\t\n\f />=]*+"
_EQUALS = r"[\t\n\f ]*+=[\t\n\f ]*+"
_VALUE = rf"""(?:{_EQUALS}(?:"[^"]*+"?|'[^']*+'?|[^\t\n\f >]*+))?+"""
_ATTRIBUTES = rf"(?:{_GAP}{_KEY}{_VALUE})*+"
_COMMENT = r"!--(?:-?>|.*?(?:--!?>|\Z))|[!?][^>]*+>?|/(?![a-zA-Z])[^>]*+>?"
_CDATA = r"!\[CDATA\[.*?(?:\]\]>|\Z)"
_CLASS = r' class="[^"]*+"'
_HARMLESS_STYLE = r'style="[^"(&@]*+"'
_REPEATABLE = r"<(?:(?:link|meta|img) [^<>]{0,300}+>|script [^<>]{0,300}+></script>)"
_INLINE = r"(?:span|code|em|strong|b|i|tt|abbr|acronym|small|su[bp]|kbd|var|samp|cite)"

#: Any markup. Groups: `/` in an end tag, the name (None in a comment), the attributes, and `>` or `/>` (None if cut).
MARKUP = re.compile(rf"<(?:(/?)({_NAME})({_ATTRIBUTES})(?:[\t\n\f /]*?(/?>)|.*)|{_COMMENT})", _FLAGS)

#: Text in SVG, up to the next tag.
FOREIGN_TEXT = re.compile(rf"(?:[^<]++|<{_CDATA})*+", _FLAGS)

_ATTRIBUTE = re.compile(rf"""({_KEY})(?:{_EQUALS}(?:"([^"]*+)"|'([^']*+)'|([^\t\n\f >]*+)))?""")
_SCRIPT_DATA = re.compile(rf"<(?:/(?i:script){_NAME_END}|!(?=--))", _FLAGS)
_SCRIPT_ESCAPED = re.compile(rf"</?(?i:script){_NAME_END}|-->", _FLAGS)
_CACHED_LENGTH = 300


@cache
def skimmer(elements: frozenset[str], *, ids: bool, cdata: bool) -> re.Pattern[str]:
    """Return a pattern that passes over all markup of no interest, and then takes a plain link if one is next.

    It stops before a start tag of `elements`, and before one with an attribute that may hold a URL or, with `ids`, an
    id. A plain link is closed, and holds text and inline markup only. Its groups are an empty one at its start, the
    href up to the fragment, the fragment, the rel, the first run of text, and the rest of its content. Failing a
    link, the last group takes what looks like a tag that pages share.
    """
    keys = "style|background|src|id" if ids else "style|background|src"
    skipped = f"{_CDATA}|{_skipped(elements, keys)}" if cdata else _skipped(elements, keys)
    return re.compile(rf"[^<]*+(?:<(?:{skipped})[^<]*+)*+(?:{_plain_link(keys)}|({_REPEATABLE})|)", _FLAGS)


def _skipped(elements: frozenset[str], keys: str) -> str:
    """What may follow `<` and be of no interest."""
    # These add nothing to the general forms below but speed.
    common = rf"/[a-z0-9]++>|span{_CLASS}>(?:[^<]*+</span>|)|p>|li>|code{_CLASS}>|div{_CLASS}>|td>|em>"
    attributes = rf"(?:{_GAP}(?:(?!(?i:{keys})[\t\n\f =]){_KEY}{_VALUE}|{_HARMLESS_STYLE}))*+"
    start_tag = rf"(?!{_any_of(elements)}{_NAME_END}){_NAME}(?:>|{_CLASS}>|{attributes}{_GAP}>)"
    empty_anchor = "" if keys.endswith("|id") else rf'|a (?:id|name)="[^"]*+"(?:{_CLASS})?+>(?=</a>)'
    return rf"{common}|{start_tag}|/{_NAME}{_ATTRIBUTES}{_GAP}>?|{_COMMENT}|<*(?![a-zA-Z/!?]){empty_anchor}"


def _plain_link(keys: str) -> str:
    others = rf'(?:[\n ]++(?:(?!(?:href|rel|name|{keys})=)[a-z-]++="[^"]*+"|{_HARMLESS_STYLE}))*+'
    # The fragment has only characters that the URL parser leaves alone, and is not the middle of `&#38;`.
    href = r"([!$-~]{0,2000}+)((?<!&)#[!#-%'-;=?-_a-~]*+|)"
    rel = r' rel="([a-z]++(?: [a-z]++){0,9}+)"'
    start_tag = rf'<a(?: |{_CLASS} |{others}[\n ]++)href="{href}"(?:>|{others}(?:{rel}{others}|)[\n ]*+>)'
    opening, closing = rf'<{_INLINE}(?: class="[^"<>]*+"|)>', rf"</{_INLINE}>"
    text = rf"[^<]{{0,{MAX_LINK_TEXT}}}+"
    rest = rf"(?:{text}(?:{opening}|{closing})){{0,50}}+{text}"
    return rf"(){start_tag}(?:{opening})*+({text})(?:</a>|(?:{closing})*+(?:</a>|({rest})</a>))"


def _any_of(names: Iterable[str]) -> str:
    """Match names in either case. Branches that start with a literal are passed over at next to no cost."""
    tails: dict[str, list[str]] = {}
    for name in sorted(names):
        tails.setdefault(name[0], []).append(name[1:])
    branches = (f"{first}(?i:{'|'.join(rest)})" for key, rest in tails.items() for first in (key, key.upper()))
    return f"(?:{'|'.join(branches)})"


def attributes(source: str, budget: Budget) -> Attributes:
    """Parse a tag's attributes. Of two with one name, the first holds."""
    parsed, count = _parse_cached(source) if len(source) <= _CACHED_LENGTH else _parse(source)
    budget.spend(count)
    return parsed


def _parse(source: str) -> tuple[Attributes, int]:
    parsed: Attributes = {}
    count = 0
    for match in islice(_ATTRIBUTE.finditer(source.replace("\0", "\ufffd")), MAX_ATTRIBUTES + 1):
        name, double, single, bare = match.groups()
        parsed.setdefault(name.lower(), unescape_attribute(double or single or bare or ""))
        count += 1
    if count > MAX_ATTRIBUTES:
        raise too_many(MAX_ATTRIBUTES, "attributes on one element")
    return parsed, count


# The pages of a site share most of their head.
_parse_cached = lru_cache(maxsize=2048)(_parse)


def raw_text_end(name: str, text: str, start: int, budget: Budget) -> int:
    """Return where the content of a raw text element ends."""
    if name == "script":
        return _script_end(text, start, budget)
    end = None if name == "plaintext" else _end_tag(name).search(text, start)
    return end.start() if end else len(text)


@cache
def _end_tag(name: str) -> re.Pattern[str]:
    return re.compile(rf"</(?i:{name}){_NAME_END}", _FLAGS)


def _script_end(text: str, position: int, budget: Budget) -> int:
    """Inside `<!--`, a script may write a script, whose end tag does not end the outer one."""
    escaped = nested = False
    while mark := (_SCRIPT_ESCAPED if escaped else _SCRIPT_DATA).search(text, position):
        if mark[0][1] == "/":
            if not nested:
                return mark.start()
            nested = False
        elif mark[0] in ("<!", "-->"):
            escaped, nested = not escaped, False
        else:
            nested = True
        budget.spend()
        position = mark.end()
    return len(text)
