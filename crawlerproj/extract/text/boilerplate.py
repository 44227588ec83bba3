"""Which elements are no content, to judge by their tags, roles and names."""

import re
from enum import IntEnum
from functools import lru_cache

from turbohtml import Element


class Part(IntEnum):
    """In the order in which one overrules another."""

    CONTENT = 0
    #: A headline, a date or the like, unless it proves too long for that.
    DETAIL = 1
    #: A picture with its caption and credit.
    FIGURE = 2
    #: It surrounds an article. On an index page it may be the content, and in a manual a topic.
    EXTRA = 3
    #: It is the same on every page of a site, or hidden.
    LAYOUT = 4


HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_TAGS = {
    **dict.fromkeys(("header", "form", "address", "time"), Part.DETAIL),
    **dict.fromkeys(("figure", "figcaption"), Part.FIGURE),
    "aside": Part.EXTRA,
    **dict.fromkeys(("nav", "footer", "dialog", "noscript"), Part.LAYOUT),
}
_ROLES = frozenset({
    "alertdialog", "banner", "complementary", "contentinfo", "dialog", "menu", "menubar", "navigation", "search",
    "tablist", "toolbar", "tooltip",
})  # fmt: skip


def _words(anywhere: str, alone: str) -> re.Pattern[str]:
    """The second words are part of many others, and so match only by themselves."""
    return re.compile(f"{'|'.join(anywhere.split())}|^(?:{'|'.join(alone.split())})s?$")


_NAMES = {
    Part.LAYOUT: _words(
        "navbar navigation navheader footer sidebar breadcrumb masthead (?:site|global).?header topbar toolbar "
        "pagination advert adsense popup dropdown share(?!able|d|holder) sharing social$ cookie consent gdpr "
        "newsletter comments disqus related outbrain taboola subscri(?!ber) sign.?up",
        "nav menu banner pager ad dfp modal skip feedback tooltip",
    ),
    Part.EXTRA: _words(
        "comment(?!ary) recommend popular trending promo sponsor byline teaser recirc disclaimer disclosure "
        "copyright nocontent noprint pull.?quote",
        "author bio respond reply cta login",
    ),
    Part.FIGURE: _words("caption credit gallery slideshow carousel", "figure"),
    Part.DETAIL: _words(
        "timestamp readmore",
        "header headline title meta date time tag categories topic like rating aside rail more prev previous print "
        "tool action player video image img photo standfirst dek subtitle excerpt",
    ),
}
#: The words of a name, with the pairs that mean something else than their halves.
_WORDS = re.compile(r"[A-Z]?[a-z]+(?:[-_](?:up|quote|embed)\b|(?<=site|obal)[-_]header)?|[A-Z]+").findall
_BODY = re.compile(r"(?:(?:article|entry|post|story|name)[-_]*(?:body|content|text)|body[-_]*(?:text|copy))$").search
#: Names that tell of a state or a topic, as `has-sidebar` and `category-social` do.
_DESCRIPTIVE = re.compile(r"(?:tag|category|format|type|topic)-|(?:.*[-_])?(?:has|with|no|is|show)[-_]").match
_HIDING_CLASSES = frozenset({"hidden", "hide", "sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text"})
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
#: Longer ones are cut, so that the cache stays small.
_MAX_NAMES = 300


def part_of(element: Element, *, is_manual: bool) -> Part:
    tag, attr = element.tag, element.attr
    role, style, name = attr("role"), attr("style"), attr("id")
    if role == "tabpanel" or attr("itemprop") == "articleBody":
        return Part.CONTENT
    is_hidden = attr("hidden") is not None or attr("aria-hidden") == "true" or (style and _HIDING_STYLE.search(style))
    if is_hidden or role in _ROLES:
        return Part.LAYOUT
    names = attr("class") or ""
    # The id of a heading, and that of most things in a manual, names a topic.
    if name and tag not in HEADINGS and not (is_manual and (tag != "div" or "sect" in names)):
        names = f"{name} {names}"
    by_tag = _TAGS.get(tag, Part.CONTENT)
    return max(by_tag, _by_names(names[:_MAX_NAMES])) if names else by_tag


@lru_cache(maxsize=4096)
def _by_names(names: str) -> Part:
    worst = Part.CONTENT
    for name in names.split():
        part = Part.LAYOUT if name in _HIDING_CLASSES else max(map(_by_word, _WORDS(name)), default=Part.CONTENT)
        if part <= Part.DETAIL and _BODY(name.lower()):
            return Part.CONTENT
        if part > worst and not _DESCRIPTIVE(name):
            worst = part
    return worst


@lru_cache(maxsize=4096)
def _by_word(word: str) -> Part:
    word = word.lower()
    return next((part for part, pattern in _NAMES.items() if pattern.search(word)), Part.CONTENT)
