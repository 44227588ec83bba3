"""The main content of a page. That of an article is sought; that of a manual or an index is all but the layout."""

import re

from turbohtml import Document, Element

from crawlerproj.extract.text.article import find_article, trim
from crawlerproj.extract.text.blocks import Block
from crawlerproj.extract.text.boilerplate import HEADINGS, Part
from crawlerproj.extract.text.statements import Statements
from crawlerproj.extract.text.tables import has_data

_UNSEEN = "script,style,template,svg,title,iframe,noembed,noframes,audio,video,canvas,select,textarea,rp"
_HIDDEN_WORDS = (
    ':is(a,span):is([hidden],[style*="display:none"],[style*="display: none"],'
    ".sr-only,.visually-hidden,.screen-reader-text,.mw-editsection,.material-icons,.material-symbols-outlined)"
)
_LIKELY_LANDMARKS = (
    ":is(div,section,td):is(#main,#content,#main-content,#maincontent),article:only-of-type:not(article *)"
)
_MANUAL_GENERATORS = re.compile(
    "antora|asciidoc|docbook|docusaurus|docutils|doxygen|javadoc|makeinfo|mediawiki|mkdocs|rustdoc|sphinx|starlight"
    "|bookdown|pandoc|quarto|texi2|vitepress|vuepress|zensical",
    re.IGNORECASE,
)
_SIGNS_OF_A_MANUAL = 'pre,:is(h1,h2,h3) a[href^="#"]'
#: The prose that makes an article, on a page that says that it has one, and on another.
_STATED_PROSE, _UNSTATED_PROSE = 100, 800
#: With less, a hidden block is no folded section, and a widget is no content.
_FOLDED_PROSE, _WIDGET_PROSE = 20, 200
_SITE_ASIDE = "aside:not(:is(article,section) *,p~[aria-label])"
_SITE_HEADER = ":is(header,#header,.header):not(article *,section *)"
_SURE_LAYOUT = "aside,dialog,footer,header,[role],#footer,#header,#sidebar,.footer,.header,.sidebar"
_TITLED = f":is(h1+*,h2+*,:has(h1,h2)):not({_SURE_LAYOUT})"


def visible_body(document: Document) -> Element:
    for shadow_root in reversed(document.select("template[shadowrootmode]")):
        shadow_root.replace_with(*shadow_root[0] if len(shadow_root) else ())
    return (document.select_one("body") or Element("body")).remove(_UNSEEN)


def main_content(document: Document, statements: Statements, *, markdown: bool) -> Element:
    """Return an element that holds only the content. This takes the document apart."""
    body = visible_body(document)
    _unfold(body)
    headline = _headline(body, statements.title)
    if _is_manual(body, statements) or statements.is_composite:
        content = _without_layout(Block(_landmark(body), is_manual=True))
    else:
        content = _article_or_index(body, headline, statements, keeps_figures=markdown)
    if markdown and headline and _lacks(content, headline, statements.title):
        content = Element("div", children=[headline.extract(), content.extract()])
    return content.remove(_HIDDEN_WORDS)


def _unfold(body: Element) -> None:
    """Show the text that a click on a heading or a button would, and drop all other buttons."""
    for panel in body.select(":is(h2,h3,h4,h5,dt,button,label)+:is(div,dd,p,section)"):
        if not panel.select_one("input,form") and len(panel.text.strip()) > _FOLDED_PROSE + 2 * _link_size(panel):
            for name in ("hidden", "aria-hidden", "style"):
                panel.attrs.pop(name, None)
            control = next(each for each in panel.previous_siblings if isinstance(each, Element))
            if control.tag in ("button", "label") and control.matches("[aria-expanded],[for],[class*=accordion]"):
                control.tag = "p"
    for control in list(body.iter_elements(("button", "label"))):
        if not control.closest("h2,h3,h4,dt"):
            control.extract()


def _link_size(element: Element) -> int:
    return sum(len(link.text) for link in element.select("a[href]"))


def _is_manual(body: Element, statements: Statements) -> bool:
    if _MANUAL_GENERATORS.search(" ".join(statements.meta.get("generator", ()))):
        return True
    return not statements.is_article and body.select_one(_SIGNS_OF_A_MANUAL) is not None


def _article_or_index(
    body: Element, headline: Element | None, statements: Statements, *, keeps_figures: bool
) -> Element:
    page = Block(body, is_manual=False)
    article, prose = find_article(page, headline)
    is_dated = "published" in statements.byline
    least = _STATED_PROSE if statements.is_article or is_dated else _UNSTATED_PROSE
    if prose < least or _is_index(article, prose) or _is_one_of_many(article.element, headline):
        region = _landmark(body)
    elif statements.is_article or (is_dated and prose >= _UNSTATED_PROSE):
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


def _is_one_of_many(prose: Element, headline: Element | None) -> bool:
    """Tell whether it is only the longest of the posts in a thread or on a blog's front page."""
    posts = [each for each in (prose, *prose.ancestors) if isinstance(each, Element) and each.tag == "article"]
    if not posts or (headline and posts[-1] in headline.ancestors) or not isinstance(posts[-1].parent, Element):
        return False
    return len(posts[-1].parent.select(":scope>article")) > 2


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
    layout, kept = _find_layout(region)
    for block in layout:
        if _outweighs(block, kept):
            continue
        if not kept and block.element.matches(_TITLED):
            # Its name has misled, or the page would have only a heading.
            _without_layout(block)
        else:
            block.element.extract()
    return region.element


def _find_layout(region: Block) -> tuple[list[Block], int]:
    """Return the blocks that seem to be layout, and the size of the text that is left, less its headings."""
    layout, kept, has_header = [], region.own, False
    waiting = region.children[::-1]
    while waiting:
        block = waiting.pop()
        is_layout = block.part >= Part.WIDGET or (block.part is Part.EXTRA and block.element.matches(_SITE_ASIDE))
        if region.tag == "body" and block.part and block.element.matches(_SITE_HEADER):
            # A later one with no links heads a card or a section.
            is_layout, has_header = is_layout or block.linked > 0 or not has_header, True
        if is_layout and not (2 * block.size > region.size and _holds_content(block)):
            layout.append(block)
        elif block.tag == "table" and has_data(block.element):
            kept += block.size
        elif block.tag not in HEADINGS:
            kept += block.own
            waiting += reversed(block.children)
    return layout, kept


def _outweighs(block: Block, kept: int) -> bool:
    """Tell whether it is a widget by name only, with far more prose than the rest of the page."""
    prose = block.size - 3 * block.linked
    return block.part is Part.WIDGET and prose > max(2 * kept, _WIDGET_PROSE) and not block.element.select_one("input")


def _holds_content(block: Block) -> bool:
    """Tell whether most of a page is its content after all, as a `nav` is that follows the heading of an index."""
    if block.element.matches("h1~nav"):
        return True
    is_named = block.tag not in ("aside", "footer", "header", "nav")
    return is_named and (block.size - block.linked > _UNSTATED_PROSE or block.element.select_one("h1") is not None)
