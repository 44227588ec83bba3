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
    #: Its name is that of a site's own box, or else of a topic: a `menu` may list dishes, and `comments` be a thread.
    WIDGET = 4
    #: It is the same on every page of a site, or hidden.
    LAYOUT = 5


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
_NOTE_ROLES = frozenset({"doc-endnotes", "doc-footnote", "note"})
_NOTE = re.compile(r"admonition|\b(?:note|tip|warning)\b").search


def _words(anywhere: str, alone: str) -> re.Pattern[str]:
    """The second words are part of many others, and so match only by themselves."""
    return re.compile(f"{'|'.join(anywhere.split())}|^(?:{'|'.join(alone.split())})s?$")


_NAMES = {
    Part.LAYOUT: _words(
        "navbar navigation navheader footer sidebar breadcrumb masthead (?:site|global).?header topbar toolbar "
        "pagination advert adsense popup dropdown cookie consent gdpr disqus outbrain taboola",
        "nav banner pager ad dfp modal skip tooltip",
    ),
    Part.WIDGET: _words(
        "share(?!able|d|holder) sharing social$ newsletter comments related subscri(?!ber) sign.?up",
        "menu feedback",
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
#: Names that tell of a state or a topic, as `has-sidebar` and `category-social` do, or of a style: `top-[--navbar]`.
_DESCRIPTIVE = re.compile(r"(?:tag|category|format|type|topic)-|(?:.*[-_])?(?:has|with|no|is|show)[-_]|.*[\[(]").match
#: With Tailwind, `hidden md:block` is hidden only on a narrow screen.
_SHOWN_IF_WIDE = re.compile(r"\b(?:sm|md|lg|xl):(?:block|flex|grid|table)").search
_HIDING_CLASSES = frozenset({"hidden", "hide", "sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text"})
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
#: Longer ones are cut, so that the cache stays small.
_MAX_NAMES = 300


def part_of(element: Element, *, is_manual: bool) -> Part:
    tag, attr = element.tag, element.attr
    role, style, name = attr("role"), attr("style"), attr("id")
    if role == "tabpanel" or attr("itemprop") == "articleBody":
        return Part.CONTENT
    is_hidden = attr("hidden") not in (None, "until-found") or attr("aria-hidden") == "true"
    if is_hidden or role in _ROLES or (style and _HIDING_STYLE.search(style)):
        return Part.LAYOUT
    names = attr("class") or ""
    if role in _NOTE_ROLES or "footnote" in names or (tag == "aside" and _NOTE(names)):
        return Part.CONTENT
    # The id of a heading, and that of most things in a manual, names a topic.
    if name and tag not in HEADINGS and not (is_manual and (tag != "div" or "sect" in names)):
        names = f"{name} {names}"
    by_tag = _TAGS.get(tag, Part.CONTENT)
    return max(by_tag, _by_names(names[:_MAX_NAMES])) if names else by_tag


@lru_cache(maxsize=4096)
def _by_names(names: str) -> Part:
    worst = Part.CONTENT
    for name in names.split():
        is_hiding = name in _HIDING_CLASSES and not _SHOWN_IF_WIDE(names)
        part = Part.LAYOUT if is_hiding else max(map(_by_word, _WORDS(name)), default=Part.CONTENT)
        if part <= Part.DETAIL and _BODY(name.lower()):
            return Part.CONTENT
        if part > worst and not _DESCRIPTIVE(name):
            worst = part
    return worst


@lru_cache(maxsize=4096)
def _by_word(word: str) -> Part:
    word = word.lower()
    return next((part for part, pattern in _NAMES.items() if pattern.search(word)), Part.CONTENT)
