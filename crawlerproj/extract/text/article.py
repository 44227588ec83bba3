"""Finding an article: the block with most prose and least else, less what was put between its paragraphs."""

import re
from functools import partial
from itertools import takewhile

from turbohtml import Element

from crawlerproj.extract.text.blocks import Block
from crawlerproj.extract.text.boilerplate import HEADINGS, Part

#: The sizes of a label, of a sentence, and of the longest teaser or detail.
_LABEL, _SENTENCE, _SUMMARY = 25, 50, 600
#: What a byte of link text costs, and the most that one list of links can.
_LINK_COST, _MAX_COST = 0.5, 200
#: What is left of a score inside a block that is named as no content. Names can mislead.
_DOUBT = 0.2
#: A block with this share of its parent's score can be the article by itself.
_NEARLY_ALL = 0.7
#: The fewest paragraphs that show a pattern.
_RUN = 3
_ITEMS = frozenset({"dd", "dt", "li", "td", "th"})
#: These are parts of an article, and never hold a whole one.
_PROSE = frozenset({"blockquote", "dl", "ol", "p", "pre", "ul"})
_ENDS_SENTENCE = re.compile(r"[.!?:…。！？][\s\"'”’»)]*$").search


def find_article(body: Block, headline: Element | None) -> tuple[Block, float]:
    """Return the best block, and its score: about the size of the prose that can be trusted."""
    _score(body)
    wrappers = set(headline.ancestors) if headline else set()
    best, best_score, waiting = body, 0.0, [(body, body, 1.0)]
    while waiting:
        block, parent, trust = waiting.pop()
        if block.part and block.element not in wrappers:
            trust = _DOUBT
        if block.score * trust > best_score:
            best, best_score = parent if block.tag in _PROSE else block, block.score * trust
        waiting += [(child, block, trust) for child in block.children if child.size * trust > best_score]
    while core := _core_of(best):
        best = core
    return best, best_score


def trim(article: Block, *, keeps_figures: bool) -> None:
    """Take out of the page what is no part of the article."""
    _drop_inserts(article, keeps_figures)
    lines = [block for block in _lines_of(article) if block.size]
    for edge, is_end in ((lines, False), (lines[::-1], True)):
        candidates = (block for block in edge[: len(edge) // 2] if is_end or block.tag not in HEADINGS)
        fringe = list(takewhile(partial(_is_fringe, is_end=is_end), candidates))
        # Many short lines of one kind are a poem or a list, and no labels.
        if len(fringe) <= _RUN or len({(_kind(each), each.element.parent) for each in fringe}) > 1:
            for block in fringe:
                block.element.extract()


def _score(block: Block) -> None:
    unlinked = block.own - block.own_linked
    if block.own_linked >= unlinked:
        score = -_LINK_COST * block.own_linked
    elif block.tag in HEADINGS:
        score = 0
    else:
        score = max(unlinked - _LABEL, unlinked / 2 if block.tag in _ITEMS else 0)
    if len(block.children) >= _RUN:
        _trust_run(block.children)
    for child in block.children:
        if child.size:
            _score(child)
            if not child.part:
                score += max(child.score, -_MAX_COST)
    block.score = score
    if block.part is Part.DETAIL and _is_more_than_detail(block):
        block.part = Part.CONTENT
    # A teaser: a linked heading with a few lines about another page.
    if block.titles and block.children and not block.part and block.size < _SUMMARY:
        block.part = Part.EXTRA


def _trust_run(siblings: list[Block]) -> None:
    """Where nearly all paragraphs have a name such as `subscription-only`, the name is that of the article's own."""
    paragraphs = [each for each in siblings if each.tag == "p" and each.own > _SENTENCE]
    if sum(bool(each.part) for each in paragraphs) >= max(_RUN, _NEARLY_ALL * len(paragraphs)):
        for each in paragraphs:
            each.part = Part.CONTENT


def _is_more_than_detail(block: Block) -> bool:
    return block.score > _SUMMARY or (block.tag in HEADINGS and not block.linked)


def _core_of(block: Block) -> Block | None:
    """Return the child that holds the article, if the rest of the block only leads up to it or follows it."""
    children = [child for child in block.children if not child.part and child.score > 0]
    core = max(children, key=lambda child: child.score, default=None)
    if core is None or core.tag in _PROSE or core.score < _NEARLY_ALL * block.score or block.own > _SENTENCE:
        return None
    if core.tag == "table" and core.element.select_one("th"):
        return None
    children.remove(core)
    paragraphs = {_kind(each) for each in core.walk() if each.own > _SENTENCE} if children else set()
    for other in children:
        if _kind(other) == _kind(core) or _kind(other) in paragraphs:
            return None
        if other.code or other.element.select_one("th,ol"):
            return None
        # A bare `p` is no sign of kinship, once it is in another wrapper.
        if any(kind[1] and kind in paragraphs for kind in map(_kind, other.walk())):
            return None
    return core


def _kind(block: Block) -> tuple[str, str]:
    return block.tag, (block.element.attr("class") or "").partition(" ")[0]


def _drop_inserts(block: Block, keeps_figures: bool) -> None:
    for child in block.children:
        if (child.part and not _is_kept_figure(child, keeps_figures)) or _is_headlines(child):
            child.element.extract()
            child.size = 0
        elif child.tag != "table":
            _drop_inserts(child, keeps_figures)


def _is_kept_figure(block: Block, keeps_figures: bool) -> bool:
    if block.part > Part.FIGURE or block.titles or block.is_links:
        return False
    if block.part is Part.FIGURE:
        return keeps_figures or block.element.select_one("table,blockquote") is not None
    # A wrapper with a name such as `image`.
    return keeps_figures and block.tag != "header" and not block.score and block.element.select_one("img") is not None


def _is_headlines(block: Block) -> bool:
    """Tell whether it only advertises other articles, as `Read more:` and a link does."""
    if block.linked < 0.7 * block.size or block.linked < _LABEL or block.tag == "table":
        return False
    links = [link.text.split() for link in block.element.select('a[href]:not([href^="#"])')]
    is_sentence = block.own - block.own_linked > 1 and block.element.text.rstrip().endswith(".")
    return not is_sentence and sum(map(len, links)) >= 5 * sum(map(bool, links)) > 0


def _lines_of(block: Block) -> list[Block]:
    """Return in their order the paragraphs, lists and the like."""
    is_wrapper = block.children and block.own < _SENTENCE and block.tag not in (*_PROSE, "table", "figure")
    return [line for child in block.children if child.size for line in _lines_of(child)] if is_wrapper else [block]


def _is_fringe(block: Block, is_end: bool) -> bool:
    """Tell whether a first or last line is a label, or a note with a link that the site adds in italics."""
    element = block.element
    if block.code or block.tag in ("dl", "ol", "table", "ul", "blockquote") or element.select_one("img"):
        return False
    if block.tag in HEADINGS:
        return True
    if block.tag != "p":
        return block.size < 2 * _SENTENCE and not _ENDS_SENTENCE(element.text)
    in_italics = sum(len(each.text) for each in element.select(":scope > :is(em,i), :scope > a > :is(em,i)"))
    return is_end and block.linked > 0 and in_italics > 0.9 * len(element.text.strip())
