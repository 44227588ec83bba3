"""Line numbers, which lexbor's tree lacks. Start tags carry theirs through the parser in an added attribute.

So a line stays with its element wherever the parser moves or copies that. Text that only looks like a tag, as in a
title or an attribute's value, gets the attribute too, and `unmarked` takes it out again.
"""

import re
from collections.abc import Mapping
from itertools import accumulate, repeat

LINE = "_cp-line"

_MARK = re.compile(rf" {LINE}=[0-9]+ ")
# The line of a style element is where its content starts. A mark must not split the end of a comment.
_STYLE = rb"""style(?=[\s/>])(?:[^<>"'/]++|/(?!>)|"[^"<]*+"|'[^'<]*+')*+(?<![-!=])(?=/?>)"""
_WITH_URL = rb"a|area|audio|embed|feimage|i?frame|image|img|input|link|meta|object|script|source|style|track|use|video"
_WITH_BACKGROUND = rb"body|table|tbody|t[dhr]|tfoot|thead"
# Any other tag is marked only if its style may have a url(). The parser bounds the `<font>` tags that are left open
# only where they are equal.
_NO_URL = rb"""(?:[^<>"'(&]++|(?<==)"[^<"(&]*+"|(?<==)'[^<'(&]*+')*+>"""
_NAME_END = rb"(?=\s++(?!=)|/[^\s<>]*=)"
# The commonest tags come first, and add nothing to the rest but speed.
_TAG_START = re.compile(
    rb"""(<(?:a(?= [a-z])|(?!/|(?!style)[a-z]++(?:>| class="[^<"]*+">))(?i:%s|(?:%s|%s|[a-z][^\s<>/"'=]*+(?!%s))%s)))"""
    % (_STYLE, _WITH_URL, _WITH_BACKGROUND, _NO_URL, _NAME_END)
)


def marked(markup: bytes) -> bytes:
    """Give each start tag that may hold a URL its line."""
    if b"\r" in markup:
        markup = markup.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    pieces = _TAG_START.split(markup)
    lines = list(accumulate(map(bytes.count, pieces, repeat(b"\n")), initial=1))
    form = f"%b {LINE}=%d ".encode()
    pieces[1::2] = map(form.__mod__, zip(pieces[1::2], lines[2::2], strict=True))
    return b"".join(pieces)


def line_of(attributes: Mapping[str, str | None]) -> int:
    """Return the line of an element's start tag, or 1 if it has no mark."""
    line = attributes.get(LINE)
    return int(line[:9]) if line and line.isdecimal() else 1


def unmarked(text: str) -> str:
    return _MARK.sub("", text) if LINE in text else text
