"""Markdown as GitHub shows it, turned into HTML in which each link stands on its line of the source."""

import codecs
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from html import escape

import turbohtml
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.gfm import gfm_plugin

from crawlerproj.extract.fragments import ID_PREFIX

_FRONT_MATTER = re.compile(
    r"\A(---|\+\+\+)[ \t]*\n(?=\s*(?:#.*\s+)*(?:\[\w|.+?(?::\s|\s?=)))(?s:.*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)"
)
#: GitHub shows these tags as text, or drops them.
_FILTERED_TAG = re.compile(
    r"<(?=/?(?:base|iframe|link|meta|noembed|noframes|plaintext|script|style|textarea|title|xmp)[\s/>])", re.IGNORECASE
)


def markdown_as_html(source: bytes) -> str:
    encoding = "utf-16" if source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    text = re.sub(r"\r\n?", "\n", source.decode(encoding, "replace"))
    text = _FRONT_MATTER.sub(lambda match: "\n" * match[0].count("\n"), text)
    lines: defaultdict[int, str] = defaultdict(str)
    for first, piece in _pieces(_parser().parse(text)):
        for number, part in enumerate(piece.split("\n"), first):
            lines[number] += part
    html = "\n".join(lines[number] for number in range(max(lines, default=0) + 1))
    # The anchors come first, since raw HTML may leave a comment open.
    return "<!DOCTYPE html>" + "".join(f'<a id="{escape(name)}"></a>' for name in _anchors(html)) + html


def _slug(heading: str) -> str:
    """Return the anchor that GitHub gives a heading."""
    kept = (
        each
        for each in heading.lower()
        if each in " -" or unicodedata.category(each).startswith(("L", "M", "Nd", "Nl", "Pc"))
    )
    return "".join(kept).replace(" ", "-")


def _anchors(html: str) -> Iterator[str]:
    document, counts = turbohtml.parse(html), Counter[str]()
    names = dict.fromkeys(
        filter(None, (each.attr("id") or each.attr("name") for each in document.select("[id],a[name]")))
    )
    slugs: set[str] = set()
    for heading in document.select("h1,h2,h3,h4,h5,h6"):
        name = first = _slug(heading.text.strip("\n"))
        while name in slugs:
            counts[first] += 1
            name = f"{first}-{counts[first]}"
        slugs.add(name)
    for name in (*names, *sorted(slugs), "readme"):
        yield from (name, name.lower(), ID_PREFIX + name)


def _pieces(blocks: list[Token]) -> Iterator[tuple[int, str]]:
    """Give the HTML that bears on links and anchors, each piece with the line on which it begins."""
    line = 0
    for block in blocks:
        line = block.map[0] if block.map else line
        if block.type == "html_block":
            yield line, _filtered(block.content)
        elif block.type in ("heading_open", "paragraph_open"):
            yield line, f"<{block.tag}>"
        elif block.type in ("heading_close", "paragraph_close"):
            yield line, f"</{block.tag}>"
        first = line
        for token in block.children or ():
            line = max(line, first + token.meta.get("line", 0))
            yield line, (piece := _inline(token))
            line += piece.count("\n")


def _inline(token: Token) -> str:
    match token.type:
        case "link_open":
            return f'<a href="{_escaped(token.attrs["href"])}">'
        case "link_close":
            return "</a>"
        case "image":
            return f'<img src="{_escaped(token.attrs["src"])}" alt="{_escaped(token.content)}">'
        case "html_inline":
            return _filtered(token.content)
    return _escaped(token.content)


def _filtered(html: str) -> str:
    return re.sub(r"(?i)(?<=\s)style(?=\s*=)", "data-style", _FILTERED_TAG.sub("&lt;", html))


def _escaped(text: object) -> str:
    return escape(str(text)).replace("\n", " ")


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).use(gfm_plugin)
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, allow_blank_lines=False, double_inline=True)
    # Links are checked as they are written, `file:` too.
    vars(parser).update(validateLink=lambda url: True, normalizeLink=lambda url: url)
    ruler = parser.inline.ruler
    for name, rule in zip(ruler.get_active_rules(), ruler.getRules(""), strict=True):
        if re.search("link|image|html", name):
            ruler.at(name, partial(_noting_line, rule))
    return parser


def _noting_line(rule: Callable[[StateInline, bool], bool], state: StateInline, silent: bool) -> bool:
    """The parser knows only the lines of blocks."""
    count, position = len(state.tokens), state.pos
    if has_matched := rule(state, silent):
        for token in state.tokens[count:]:
            if token.type in ("link_open", "image", "html_inline"):
                token.meta.setdefault("line", state.src.count("\n", 0, position))
    return has_matched
