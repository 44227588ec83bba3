"""The main content of a page. That of an article is sought; that of a manual or an index is all but the layout."""

import re

from turbohtml import Document, Element

from crawlerproj.extract.text.article import find_article, trim
from crawlerproj.extract.text.blocks import Block
from crawlerproj.extract.text.boilerplate import Part
from crawlerproj.extract.text.statements import Statements

_UNSEEN = "script,style,template,svg,title,iframe,noembed,noframes,audio,video,canvas,select,textarea,rp"
_HIDDEN_WORDS = (
    ':is(a,span):is([hidden],[style*="display:none"],[style*="display: none"],'
    ".sr-only,.visually-hidden,.screen-reader-text,.mw-editsection,.material-icons,.material-symbols-outlined)"
)
_LIKELY_LANDMARKS = ":is(div,section,td):is(#main,#content,#main-content,#maincontent),article"
_MANUAL_GENERATORS = re.compile(
    "antora|asciidoc|docbook|docusaurus|docutils|doxygen|javadoc|makeinfo|mediawiki|mkdocs|rustdoc|sphinx|starlight"
    "|texi2|vitepress|vuepress|zensical",
    re.IGNORECASE,
)
_SIGNS_OF_A_MANUAL = 'pre,:is(h1,h2,h3) a[href^="#"]'
#: The prose that makes an article, on a page that says that it has one, and on another.
_STATED_PROSE, _UNSTATED_PROSE = 100, 800


def visible_body(document: Document) -> Element:
    for shadow_root in reversed(document.select("template[shadowrootmode]")):
        shadow_root.replace_with(*shadow_root[0] if len(shadow_root) else ())
    return (document.select_one("body") or Element("body")).remove(_UNSEEN)


def main_content(document: Document, statements: Statements, *, markdown: bool) -> Element:
    """Return an element that holds only the content. This takes the document apart."""
    body = visible_body(document)
    for control in list(body.iter_elements(("button", "label"))):
        # A heading that folds its section is often a button.
        if not control.closest("h2,h3,h4,dt"):
            control.extract()
    headline = _headline(body, statements.title)
    if _is_manual(body, statements):
        content = _without_layout(Block(_landmark(body), is_manual=True))
    else:
        is_stated = statements.is_article or "published" in statements.byline
        content = _article_or_index(body, headline, is_stated=is_stated, keeps_figures=markdown)
    if markdown and headline and _lacks(content, headline, statements.title):
        content = Element("div", children=[headline.extract(), content.extract()])
    return content.remove(_HIDDEN_WORDS)


def _is_manual(body: Element, statements: Statements) -> bool:
    if _MANUAL_GENERATORS.search(" ".join(statements.meta.get("generator", ()))):
        return True
    return not statements.is_article and body.select_one(_SIGNS_OF_A_MANUAL) is not None


def _article_or_index(body: Element, headline: Element | None, *, is_stated: bool, keeps_figures: bool) -> Element:
    page = Block(body, is_manual=False)
    article, prose = find_article(page, headline)
    if _is_index(article, prose) or prose < (_STATED_PROSE if is_stated else _UNSTATED_PROSE):
        region = _landmark(body)
    elif is_stated:
        trim(article, keeps_figures=keeps_figures)
        return article.element
    else:
        # The prose may be only the introduction to what else stands under the headline.
        region = article.element
        while headline and region not in headline.ancestors and isinstance(region.parent, Element):
            region = region.parent
        region = _landmark(body) if region == body else region
    return _without_layout(next((block for block in page.walk() if block.element == region), page))


def _is_index(block: Block, prose: float) -> bool:
    """Tell whether the best prose is only a list of teasers, or a few lines above a list of links."""
    teasers = [child.size for child in block.children if child.titles]
    if len(teasers) > 2 and sum(teasers) > 0.7 * block.size:
        return True
    return prose < _UNSTATED_PROSE and sum(child.linked for child in block.children if not child.part) > 2 * prose


def _landmark(body: Element) -> Element:
    """Return the element that the page marks as its main part, or else the body."""
    marked = [each for each in body.select("main:not([hidden]),[role=main]") if each.text.strip()]
    if marked and all(marked[0] in each.ancestors for each in marked[1:]):
        return marked[0]
    half = len(body.text) / 2
    return next((each for each in body.select(_LIKELY_LANDMARKS) if len(each.text) > half), body)


def _headline(body: Element, title: str) -> Element | None:
    """Of several `h1`, it is the longest that the title repeats."""
    texts = {heading: " ".join(heading.text.split()) for heading in body.select("h1")}
    return max(filter(texts.get, texts), key=lambda each: (texts[each] in title, len(texts[each])), default=None)


def _lacks(content: Element, headline: Element, title: str) -> bool:
    """Tell whether the headline was left outside, and is not just the name of the site."""
    first = content.select_one("h1,h2,p")
    if content.select_one("h1") or (first and first.tag == "h2" and first.text.strip() in title):
        return False
    words = headline.text.split()
    return len(words) > 3 or (title.split()[: len(words)] == words and not headline.select_one("a"))


def _without_layout(region: Block) -> Element:
    waiting = list(region.children)
    while waiting:
        block = waiting.pop()
        is_layout = block.part is Part.LAYOUT or _is_margin(block, has_landmark=region.tag != "body")
        if is_layout and not (2 * block.size > region.size and _holds_content(block)):
            block.element.extract()
        else:
            waiting += block.children
    return region.element


def _is_margin(block: Block, *, has_landmark: bool) -> bool:
    """Tell whether it is an aside or a header of the site, and not of a text."""
    element = block.element
    if block.tag == "aside":
        return not element.matches(":is(article,section) *,p~:is(.note,[role=note],[aria-label])")
    if has_landmark or not block.part:
        return False
    return element.matches(":is(header,#header,.header):not(article *,section *)")


def _holds_content(block: Block) -> bool:
    """Tell whether most of a page is its content after all, as a `nav` is that follows the heading of an index."""
    if block.element.matches("h1~nav"):
        return True
    is_named = block.tag not in ("aside", "footer", "header", "nav")
    return is_named and (block.size - block.linked > _UNSTATED_PROSE or block.element.select_one("h1") is not None)
