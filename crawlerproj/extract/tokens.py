"""The HTML tokenizer, as regular expressions.

Every quantifier is possessive and every construct also ends at the end of the input, so no input is read more than a
few times. Line endings are line feeds already.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import islice

from crawlerproj.extract.entities import unescape_attribute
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

#: Any markup. Groups: `/` in an end tag, the name (None in a comment), the attributes, and `>` or `/>` (None if cut).
MARKUP = re.compile(rf"<(?:(/?)({_NAME})({_ATTRIBUTES})(?:[\t\n\f /]*?(/?>)|.*)|{_COMMENT})", _FLAGS)

_ATTRIBUTE = re.compile(rf"""({_KEY})(?:{_EQUALS}(?:"([^"]*+)"|'([^']*+)'|([^\t\n\f >]*+)))?""")
_SCRIPT_DATA = re.compile(rf"<(?:/(?i:script){_NAME_END}|!(?=--))", _FLAGS)
_SCRIPT_ESCAPED = re.compile(rf"</?(?i:script){_NAME_END}|-->", _FLAGS)
_CACHED_LENGTH = 300


@cache
def skimmer(elements: frozenset[str], *, ids: bool) -> re.Pattern[str]:
    """Return a pattern that passes over all markup of no interest, and then takes a plain link if one is next.

    It stops before a start tag of `elements`, and before one with a style, a background or, with `ids`, an id.
    A plain link is closed, and holds text and inline markup only. Its groups are an empty one at its start, the href up
    to the fragment, the fragment, the rel, the first run of text, and the rest of its content.
    """
    keys = "style|background|id" if ids else "style|background"
    # The commonest tags come first and spelled out, which takes the regex engine half the steps.
    skipped = (
        r'/(?:span>|[a-z][a-z0-9]*+>)|span class="[^"]*+">|p>|li>|code class="[^"]*+">'
        rf'|(?!{_any_of(elements)}{_NAME_END}){_NAME}(?:>| class="[^"]*+">'
        rf"|(?:{_GAP}(?!(?i:{keys})[\t\n\f =]){_KEY}{_VALUE})*+{_GAP}>)"
        rf"|/{_NAME}{_ATTRIBUTES}{_GAP}>?|{_COMMENT}|<*(?![a-zA-Z/!?])"
    )
    if not ids:
        skipped += r'|a (?:id|name)="[^"]*+"(?: class="[^"]*+")?+>(?=</a>)'
    others = rf'(?: class="[^"]*+"|[\n ]++(?!(?:href|rel|{keys}{"|name" if ids else ""})=)[a-z-]++="[^"]*+")*+'
    inline = r"(?:span|code|em|strong|b|i|tt|abbr|acronym|small|su[bp]|kbd|var|samp|cite)"
    opening = rf'<{inline}(?: class="[^"<>]*+")?+>'
    text = rf"[^<]{{0,{MAX_LINK_TEXT}}}+"
    link = (
        rf'()<a{others}[\n ]++href="([!$-~]{{0,2000}}+)((?<!&)#[!#-%\'-;=?-_a-~]*+|)"{others}'
        rf'(?: rel="([a-z]++(?: [a-z]++){{0,9}}+)"{others})?>'
        rf"(?:{opening})*+({text})(?:</a>|(?:</{inline}>)*+(?:</a>|((?:{text}(?:{opening}|</{inline}>)){{0,50}}+{text})</a>))"
    )
    return re.compile(rf"[^<]*+(?:<(?:{skipped})[^<]*+)*+(?:{link}|)", _FLAGS)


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
