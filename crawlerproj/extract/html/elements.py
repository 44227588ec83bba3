"""What each element adds to a page's record, other than a link."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

from turbohtml import Element, Namespace

from crawlerproj.extract.css import css_urls
from crawlerproj.extract.html.srcset import srcset_urls
from crawlerproj.extract.html.tags import WITH_BACKGROUND
from crawlerproj.extract.html.tree import Tree, line_of
from crawlerproj.extract.limits import MAX_VALUE
from crawlerproj.extract.references import References, collapse

_FEED_TYPES = frozenset({"application/rss+xml", "application/atom+xml", "application/feed+json"})
# Hints name a server, a profile is an identifier, and the others take only POST. None is there to be fetched.
_NO_RESOURCE = frozenset({"preconnect", "dns-prefetch", "profile", "pingback", "webmention"})
_LAZY = ("data-src", "data-srcset", "data-lazy-src", "data-lazy-srcset", "data-original")
_SHARE_IMAGES = frozenset({"og:image", "og:image:url", "og:image:secure_url", "twitter:image", "twitter:image:src"})
_HTML, _SVG = Namespace.HTML, Namespace.SVG
_SPACES = re.compile(r"[\t\n\f\r ]+")


class Elements:
    """Takes the elements of one page in document order."""

    def __init__(self, references: References) -> None:
        self.references = references
        self.title: str | None = None
        self.lang: str | None = None
        self.canonical: str | None = None
        self.meta: dict[str, str] = {}
        self.feeds: dict[str, None] = {}
        self.scripts: dict[str, None] = {}
        self.images: dict[str, None] = {}
        self.assets: dict[str, None] = {}
        self.meta_tags: list[tuple[str, str]] = []

    def read(self, tree: Tree) -> None:
        check, decorated = self.references.check, tree.decorated
        for element in tree.caps.each(tree.elements):
            line = line_of(element) if check else 0
            # Hashing a namespace takes a call in Python.
            handlers = _HANDLERS if element.namespace is _HTML else _SVG_HANDLERS if element.namespace is _SVG else {}
            if handler := handlers.get(element.tag):
                handler(self, element, line)
            if element in decorated:
                self._decoration(element, line)

    def _decoration(self, element: Element, line: int) -> None:
        for href, label, _ in css_urls(element.attr("style") or "", self.references.budget):
            self._embed(self.assets, href, label, line)
        if element.tag in WITH_BACKGROUND:
            self._embed(self.images, element.attr("background"), f"<{element.tag} background>", line)

    def _embed(self, kind: dict[str, None], href: str | None, text: str, line: int, rel: str = "") -> None:
        if href is not None and (url := self.references.add_embed(href, text, line, rel)):
            kind[url] = None

    def _srcset(self, value: str | None, text: str, line: int) -> None:
        for href in srcset_urls(value) if value else ():
            self._embed(self.images, href, text, line)

    def _html(self, element: Element, line: int) -> None:
        if self.lang is None and (lang := element.attr("lang") or element.attr("xml:lang")):
            self.lang = collapse(lang) or None

    def _title(self, element: Element, line: int) -> None:
        if self.title is None:
            self.title = _SPACES.sub(" ", element.text.lstrip("\t\n\f ")[:MAX_VALUE]).strip(" ")

    def _style(self, element: Element, line: int) -> None:
        first = location.start_tag.end_line if (location := element.source_location) else line
        for href, label, own_line in css_urls(element.text, self.references.budget, first):
            self._embed(self.assets, href, label, own_line)

    def _meta(self, element: Element, line: int) -> None:
        if (content := element.attr("content")) is None:
            return
        content = content[:MAX_VALUE]
        if key := (element.attr("name") or "").strip().lower():
            self.meta.setdefault(key, content)
            self.meta_tags.append((key, content))
        if key := (element.attr("property") or "").strip():
            self.meta.setdefault(key, content)
        if self.references.check and (key := key or element.attr("name") or "") in _SHARE_IMAGES:
            self.references.add_embed(content, f"<meta {key}>", line)

    def _link(self, element: Element, line: int) -> None:
        get = element.attr
        rel, kind = _link_kind((get("rel") or "")[:200])
        label = _link_label(rel, get("rev")) if self.references.check else ""
        if kind and (href := get("href")) is not None:
            url = self.references.add_embed(href, label, line, rel)
            if kind == "canonical":
                self.canonical = self.canonical or url
            elif url:
                is_feed = kind == "feed" or (kind == "alternate" and _is_feed_type(get("type") or ""))
                (self.feeds if is_feed else self.assets)[url] = None
        if "preload" in rel:
            self._srcset(get("imagesrcset"), label, line)

    def _script(self, element: Element, line: int) -> None:
        self._embed(self.scripts, element.attr("src"), "<script>", line)

    def _img(self, element: Element, line: int) -> None:
        text = (self.references.check and collapse(element.attr("alt") or "")) or "<img>"
        self._embed(self.images, element.attr("src"), text, line)
        self._srcset(element.attr("srcset"), text, line)
        self._lazy(element, text, line)

    def _lazy(self, element: Element, text: str, line: int) -> None:
        """A script moves these into place. What has braces it would fill in first, and holder.js draws its own."""
        for name in _LAZY if self.references.check else ():
            if (value := element.attr(name)) and "{" not in value and "holder.js/" not in value:
                for href in srcset_urls(value) if name.endswith("set") else (value,):
                    self.references.add_embed(href, text, line)

    def _input(self, element: Element, line: int) -> None:
        if (element.attr("type") or "").lower() == "image":
            self._embed(self.images, element.attr("src"), collapse(element.attr("alt") or "") or "<input>", line)

    def _media(self, element: Element, line: int) -> None:
        name = element.tag
        self._embed(self.assets, element.attr("data" if name == "object" else "src"), f"<{name}>", line)
        self._lazy(element, f"<{name}>", line)
        if name == "video":
            self._embed(self.images, element.attr("poster"), "<video poster>", line)
        elif name == "source":
            self._srcset(element.attr("srcset"), "<source>", line)

    def _svg_reference(self, element: Element, line: int) -> None:
        kind = {"script": self.scripts, "use": self.assets}.get(element.tag, self.images)
        self._embed(kind, element.attr("href", element.attr("xlink:href")), f"<{element.tag.lower()}>", line)


@lru_cache(maxsize=256)
def _link_kind(rel: str) -> tuple[str, Literal["canonical", "feed", "alternate", "asset"] | None]:
    """Return a `<link>`'s tidied rel, and what it names."""
    rel = collapse(rel).lower()
    kinds = rel.split()
    if kinds and (_NO_RESOURCE.issuperset(kinds) or rel.startswith("schema.")):
        return rel, None
    for kind in ("canonical", "feed", "alternate"):
        if kind in kinds:
            return rel, kind
    return rel, "asset"


def _link_label(rel: str, rev: str | None) -> str:
    if rel:
        return f"<link rel={rel}>"
    return f"<link rev={rev}>" if (rev := collapse((rev or "")[:200])) else "<link>"


def _is_feed_type(media_type: str) -> bool:
    return media_type[:200].partition(";")[0].strip().lower() in _FEED_TYPES


_HANDLERS: dict[str, Callable[[Elements, Element, int], None]] = {
    "html": Elements._html,
    "img": Elements._img,
    "input": Elements._input,
    "link": Elements._link,
    "meta": Elements._meta,
    "script": Elements._script,
    "style": Elements._style,
    "title": Elements._title,
    **dict.fromkeys(("audio", "embed", "object", "source", "track", "video"), Elements._media),
}
_SVG_HANDLERS: dict[str, Callable[[Elements, Element, int], None]] = {
    "style": Elements._style,
    **dict.fromkeys(("feImage", "image", "script", "use"), Elements._svg_reference),
}
#: Of the elements that `Elements.read` reads for more than their style.
NAMES = tuple(_HANDLERS | _SVG_HANDLERS)
