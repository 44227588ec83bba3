"""An element as plain text or as Markdown. turbohtml writes both, once the markup means what it says."""

import re
from dataclasses import replace

from turbohtml import Element, Markdown, Text

from crawlerproj.extract.hrefs import HrefResolver
from crawlerproj.extract.html.srcset import srcset_urls
from crawlerproj.extract.text.blocks import is_words
from crawlerproj.extract.text.code import tidy_code
from crawlerproj.extract.text.tables import tidy_tables

_MARKDOWN = Markdown(tables=Markdown.Tables(cell_blocks="text"))
_ASTERISKS = {"b": "**", "strong": "**", "em": "*", "i": "*"}
_LINE = re.compile(r"\S(?:.*\S)?")
_PERMALINK_SIGNS = "¶#§🔗⚓\u200b\ufe0e \n\t"
_BLANK_LINES = re.compile(r"\n{4,}")
_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original")
#: A Markdown viewer might run these, or they are too long to read.
_UNLINKED = ("javascript:", "vbscript:", "data:", "blob:")


def as_plain(content: Element) -> str:
    content = _tidied(content).remove("img")
    # turbohtml would put an item's first paragraph on a line after its bullet.
    content.strip_tags("li>p:only-child")
    return _BLANK_LINES.sub("\n\n", content.to_text()).strip("\n")


def as_markdown(content: Element, resolver: HrefResolver) -> str:
    content = _tidied(content)
    for image in content.select("img"):
        if url := _absolute(_source_of(image), resolver):
            image.replace_with(Element("img", {"src": url, "alt": image.attr("alt") or ""}))
        else:
            image.replace_with(Text(image.attr("alt") or ""))
    for link in content.select("a[href]"):
        _tidy_link(link, _absolute(link.attr("href"), resolver))
    for line_break in content.select("br+br"):
        if not is_words(line_break.previous_sibling):
            line_break.replace_with(Element("p"))
    if "\xa0" in content.text:
        # turbohtml would spell many of them `&#160;`.
        for node in content.descendants:
            if type(node) is Text:
                node.data = node.data.replace("\xa0", " ")
    markdown = content.to_markdown(_MARKDOWN)
    if "<em>" in markdown or "<strong>" in markdown:
        # For one pair of asterisks that CommonMark might misread, turbohtml writes all of a page's emphasis as HTML.
        return content.to_markdown(replace(_MARKDOWN, converters=dict.fromkeys(_ASTERISKS, _emphasized)))
    return markdown


def _emphasized(element: Element, markdown: str) -> str:
    if element.closest("td,th"):
        markdown = markdown.replace("\\|", "|")  # The cell escapes it again.
    asterisks = _ASTERISKS[element.tag]
    return _LINE.sub(lambda line: asterisks + line[0] + asterisks, markdown.replace("<br>", " "))


def _tidied(content: Element) -> Element:
    # The steps below replace elements, and the content itself may be one of those.
    content = Element("div", children=[content.extract()])
    for link in content.select('a[href^="#"],a.headerlink'):
        if not (link.text.strip(_PERMALINK_SIGNS) or link.select_one("img")):
            link.extract()
    for formula in content.select("math"):
        source = formula.select_one('annotation[encoding="application/x-tex"]')
        if tex := source.text if source else formula.attr("alttext"):
            # Its wrapper shows it once more, for browsers without MathML.
            shown = formula.closest(".katex,.mwe-math-element") or formula
            shown.clear()
            shown.append(Element("code", children=[Text(tex)]))
    tidy_code(content)
    tidy_tables(content)
    return content


def _source_of(image: Element) -> str | None:
    """A script moves the real source in later. A picture of one pixel counts visits."""
    if image.attr("width") in ("0", "1") and image.attr("height") in ("0", "1"):
        return None
    sources = (*map(image.attr, (*_LAZY_SOURCES, "src")), *srcset_urls(image.attr("srcset") or ""))
    return next((source for source in sources if source and not source.startswith("data:")), None)


def _absolute(href: str | None, resolver: HrefResolver) -> str | None:
    if href is None:
        return None
    url, _target, is_valid = resolver.resolve(href)
    return url if is_valid and not url.startswith(_UNLINKED) else None


def _tidy_link(link: Element, url: str | None) -> None:
    link.attrs.clear()
    if url is None or not (link.text.strip() or link.select_one("img")):
        link.unwrap()
    elif heading := link.select_one("h1,h2,h3,h4,h5,h6"):
        # In Markdown a link cannot hold a heading, nor code a link.
        heading.wrap_children(Element("a", {"href": url}))
        link.tag = "div"
    elif isinstance(code := link.parent, Element) and code.tag == "code" and len(code) == 1:
        link.unwrap()
        code.wrap(Element("a", {"href": url}))
    else:
        link.attrs["href"] = url
