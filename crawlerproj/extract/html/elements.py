"""What each element adds to a page's record, other than a link."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

from crawlerproj.extract.css import css_urls
from crawlerproj.extract.html.source_lines import line_of
from crawlerproj.extract.html.srcset import srcset_urls
from crawlerproj.extract.html.tree import Attributes
from crawlerproj.extract.limits import MAX_VALUE
from crawlerproj.extract.references import References, collapse

_FEED_TYPES = frozenset({"application/rss+xml", "application/atom+xml", "application/feed+json"})
# Hints name a server, a profile is an identifier, and the others take only POST. None is there to be fetched.
_NO_RESOURCE = frozenset({"preconnect", "dns-prefetch", "profile", "pingback", "webmention"})
_WITH_BACKGROUND = frozenset({"body", "table", "thead", "tbody", "tfoot", "tr", "td", "th"})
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

    def add(self, name: str, namespace: str, attributes: Attributes, text: str) -> None:
        line = line_of(attributes) if self.references.check else 0
        if handler := _HANDLERS[namespace].get(name):
            handler(self, name, attributes, line)
        elif name == "title" and namespace == "html" and self.title is None:
            self.title = _SPACES.sub(" ", text.lstrip("\t\n\f ")[:MAX_VALUE]).strip(" ")
        elif name == "style" and namespace != "math":
            for href, label, lines_before in css_urls(text, self.references.budget):
                self._embed(self.assets, href, label, line + lines_before)
        if "style" in attributes:
            for href, label, _ in css_urls(attributes["style"], self.references.budget):
                self._embed(self.assets, href, label, line)
        if "background" in attributes and name in _WITH_BACKGROUND:
            self._embed(self.images, attributes["background"], f"<{name} background>", line)

    def _embed(self, kind: dict[str, None], href: str | None, text: str, line: int, rel: str = "") -> None:
        if href is not None and (url := self.references.add_embed(href, text, line, rel)):
            kind[url] = None

    def _srcset(self, value: str | None, text: str, line: int) -> None:
        for href in srcset_urls(value) if value else ():
            self._embed(self.images, href, text, line)

    def _html(self, name: str, attributes: Attributes, line: int) -> None:
        if self.lang is None and (lang := attributes.get("lang") or attributes.get("xml:lang")):
            self.lang = collapse(lang) or None

    def _meta(self, name: str, attributes: Attributes, line: int) -> None:
        if "content" not in attributes:
            return
        content = attributes["content"][:MAX_VALUE]
        if key := attributes.get("name", "").strip().lower():
            self.meta.setdefault(key, content)
            self.meta_tags.append((key, content))
        if key := attributes.get("property", "").strip():
            self.meta.setdefault(key, content)

    def _link(self, name: str, attributes: Attributes, line: int) -> None:
        get = attributes.get
        rel, label, kind = _link_kind(get("rel", "")[:200], get("rev", "")[:200], get("type", "")[:200])
        if kind and "href" in attributes:
            url = self.references.add_embed(attributes["href"], label, line, rel)
            if kind == "canonical":
                self.canonical = self.canonical or url
            elif url:
                (self.feeds if kind == "feed" else self.assets)[url] = None
        if "imagesrcset" in attributes and "preload" in rel:
            self._srcset(attributes["imagesrcset"], label, line)

    def _script(self, name: str, attributes: Attributes, line: int) -> None:
        self._embed(self.scripts, attributes.get("src"), "<script>", line)

    def _img(self, name: str, attributes: Attributes, line: int) -> None:
        text = collapse(attributes.get("alt", "")) or "<img>"
        self._embed(self.images, attributes.get("src"), text, line)
        self._srcset(attributes.get("srcset"), text, line)

    def _input(self, name: str, attributes: Attributes, line: int) -> None:
        if "src" in attributes and attributes.get("type", "").lower() == "image":
            self._embed(self.images, attributes["src"], collapse(attributes.get("alt", "")) or "<input>", line)

    def _media(self, name: str, attributes: Attributes, line: int) -> None:
        self._embed(self.assets, attributes.get("data" if name == "object" else "src"), f"<{name}>", line)
        if name == "video":
            self._embed(self.images, attributes.get("poster"), "<video poster>", line)
        elif name == "source":
            self._srcset(attributes.get("srcset"), "<source>", line)

    def _svg_reference(self, name: str, attributes: Attributes, line: int) -> None:
        kind = {"script": self.scripts, "use": self.assets}.get(name, self.images)
        self._embed(kind, attributes.get("href", attributes.get("xlink:href")), f"<{name.lower()}>", line)


@lru_cache(maxsize=256)
def _link_kind(rel: str, rev: str, media_type: str) -> tuple[str, str, Literal["canonical", "feed", "asset"] | None]:
    """Return a `<link>`'s tidied rel, its label, and what it names."""
    rel, rev = collapse(rel).lower(), collapse(rev)
    label = f"<link rel={rel}>" if rel else f"<link rev={rev}>" if rev else "<link>"
    kinds = rel.split()
    if kinds and (_NO_RESOURCE.issuperset(kinds) or rel.startswith("schema.")):
        return rel, label, None
    if "canonical" in kinds:
        return rel, label, "canonical"
    is_feed = "feed" in kinds or ("alternate" in kinds and media_type.partition(";")[0].strip().lower() in _FEED_TYPES)
    return rel, label, "feed" if is_feed else "asset"


_Handler = Callable[[Elements, str, Attributes, int], None]

# By namespace and name. A new name also goes into the selector in tree.py.
_HANDLERS: dict[str, dict[str, _Handler]] = {
    "html": {
        "html": Elements._html,
        "img": Elements._img,
        "input": Elements._input,
        "link": Elements._link,
        "meta": Elements._meta,
        "script": Elements._script,
        **dict.fromkeys(("audio", "embed", "object", "source", "track", "video"), Elements._media),
    },
    "svg": dict.fromkeys(("feImage", "image", "script", "use"), Elements._svg_reference),
    "math": {},
}
