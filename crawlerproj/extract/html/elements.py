"""What each element adds to a page's record."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

from crawlerproj.extract.css import css_urls
from crawlerproj.extract.hrefs import PADDING
from crawlerproj.extract.html.entities import unescape_text
from crawlerproj.extract.html.refresh import refresh_url
from crawlerproj.extract.html.srcset import srcset_urls
from crawlerproj.extract.html.tokens import Attributes
from crawlerproj.extract.limits import MAX_VALUE
from crawlerproj.extract.references import References, collapse

_FEED_TYPES = frozenset({"application/rss+xml", "application/atom+xml", "application/feed+json"})
# Hints name a server, a profile is an identifier, and the others take only POST. None is there to be fetched.
_NO_RESOURCE = frozenset({"preconnect", "dns-prefetch", "profile", "pingback", "webmention"})
_WITH_BACKGROUND = frozenset({"body", "table", "thead", "tbody", "tfoot", "tr", "td", "th"})
_ROBOT_NAMES = ("robots", "crawlerproj")
_NOFOLLOW = re.compile(r"(?:\A|(?<![:\s])\s++|,\s*+)(?:nofollow|none)(?![^\s,])", re.IGNORECASE)
_SPACES = re.compile(r"[\t\n\f\r ]+")


def rel_of(attributes: Attributes) -> str:
    return collapse(attributes["rel"]).lower() if "rel" in attributes else ""


class Elements:
    """Takes the live elements of one page in document order."""

    def __init__(self, references: References) -> None:
        self.references = references
        self.title: str | None = None
        self.lang: str | None = None
        self.canonical: str | None = None
        self.base: str | None = None
        self.meta: dict[str, str] = {}
        self.feeds: dict[str, None] = {}
        self.scripts: dict[str, None] = {}
        self.images: dict[str, None] = {}
        self.assets: dict[str, None] = {}
        self.anchors: dict[str, None] = {}
        self.nofollow = False
        self.refreshes = False

    def add(self, name: str, namespace: str, attributes: Attributes, position: int) -> None:
        handler = HTML_HANDLERS.get(name) if namespace == "html" else _SVG_HANDLERS.get((namespace, name))
        if handler:
            handler(self, name, attributes, position)
        if "style" in attributes:
            for href, label, _ in css_urls(attributes["style"], self.references.budget):
                self._embed(self.assets, href, label, position)
        if "background" in attributes and name in _WITH_BACKGROUND:
            self._embed(self.images, attributes["background"], f"<{name} background>", position)
        if self.references.check and attributes.get("id"):
            self.anchors[attributes["id"]] = None

    def add_title(self, source: str) -> None:
        if self.title is None:
            text = unescape_text(source.lstrip("\t\n\f ")[:MAX_VALUE]).replace("\0", "\ufffd")
            self.title = _SPACES.sub(" ", text).strip(" ")

    def add_style(self, source: str, position: int) -> None:
        for href, label, offset in css_urls(source, self.references.budget):
            self._embed(self.assets, href, label, position + offset)

    def add_refresh(self, value: str, position: int) -> None:
        """Browsers obey the first refresh that they can parse."""
        href = None if self.refreshes else refresh_url(value)
        if href is not None:
            self.refreshes = True
            if href:
                self.references.add_link(href, "", "", position)

    def _embed(self, kind: dict[str, None], href: str | None, text: str, position: int, rel: str = "") -> None:
        if href is not None and (url := self.references.add_embed(href, text, position, rel)):
            kind[url] = None

    def _srcset(self, value: str | None, text: str, position: int) -> None:
        for href in srcset_urls(value) if value else ():
            self._embed(self.images, href, text, position)

    def _html(self, name: str, attributes: Attributes, position: int) -> None:
        if self.lang is None and (lang := attributes.get("lang") or attributes.get("xml:lang")):
            self.lang = collapse(lang) or None

    def _base(self, name: str, attributes: Attributes, position: int) -> None:
        if self.base is None:
            self.base = attributes.get("href")

    def _meta(self, name: str, attributes: Attributes, position: int) -> None:
        if "content" not in attributes:
            return
        content = attributes["content"][:MAX_VALUE]
        if key := attributes.get("name", "").strip().lower():
            self.meta.setdefault(key, content)
            if key in _ROBOT_NAMES and _NOFOLLOW.search(content.strip()):
                self.nofollow = True
        if key := attributes.get("property", "").strip():
            self.meta.setdefault(key, content)
        if attributes.get("http-equiv", "").lower() == "refresh":
            self.add_refresh(attributes["content"], position)

    def _link(self, name: str, attributes: Attributes, position: int) -> None:
        get = attributes.get
        rel, label, kind = _link_kind(get("rel", "")[:200], get("rev", "")[:200], get("type", "")[:200])
        if kind and "href" in attributes:
            url = self.references.add_embed(attributes["href"], label, position, rel)
            if kind == "canonical":
                self.canonical = self.canonical or url
            elif url:
                (self.feeds if kind == "feed" else self.assets)[url] = None
        if "imagesrcset" in attributes and "preload" in rel:
            self._srcset(attributes["imagesrcset"], label, position)

    def _anchor(self, name: str, attributes: Attributes, position: int) -> None:
        if self.references.check and attributes.get("name"):
            self.anchors[attributes["name"]] = None

    def _area(self, name: str, attributes: Attributes, position: int) -> None:
        if "href" in attributes:
            text = collapse(attributes.get("alt", ""))
            self.references.add_link(attributes["href"], text, rel_of(attributes), position)

    def _frame(self, name: str, attributes: Attributes, position: int) -> None:
        if attributes.get("src", "").strip(PADDING) and not (name == "iframe" and "srcdoc" in attributes):
            self.references.add_link(attributes["src"], collapse(attributes.get("title", "")), "", position)

    def _script(self, name: str, attributes: Attributes, position: int) -> None:
        self._embed(self.scripts, attributes.get("src"), "<script>", position)

    def _img(self, name: str, attributes: Attributes, position: int) -> None:
        text = collapse(attributes.get("alt", "")) or "<img>"
        self._embed(self.images, attributes.get("src"), text, position)
        self._srcset(attributes.get("srcset"), text, position)

    def _input(self, name: str, attributes: Attributes, position: int) -> None:
        if "src" in attributes and attributes.get("type", "").lower() == "image":
            self._embed(self.images, attributes["src"], collapse(attributes.get("alt", "")) or "<input>", position)

    def _media(self, name: str, attributes: Attributes, position: int) -> None:
        self._embed(self.assets, attributes.get("data" if name == "object" else "src"), f"<{name}>", position)
        if name == "video":
            self._embed(self.images, attributes.get("poster"), "<video poster>", position)
        elif name == "source":
            self._srcset(attributes.get("srcset"), "<source>", position)

    def _svg_reference(self, name: str, attributes: Attributes, position: int) -> None:
        kind = {"script": self.scripts, "use": self.assets}.get(name, self.images)
        self._embed(kind, attributes.get("href", attributes.get("xlink:href")), f"<{name}>", position)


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

HTML_HANDLERS: dict[str, _Handler] = {
    "a": Elements._anchor,
    "area": Elements._area,
    "base": Elements._base,
    "html": Elements._html,
    "input": Elements._input,
    "link": Elements._link,
    "meta": Elements._meta,
    "script": Elements._script,
    **dict.fromkeys(("frame", "iframe"), Elements._frame),
    **dict.fromkeys(("img", "image"), Elements._img),
    **dict.fromkeys(("audio", "embed", "object", "source", "track", "video"), Elements._media),
}
_SVG_HANDLERS: dict[tuple[str, str], _Handler] = {
    ("svg", name): Elements._svg_reference for name in ("feimage", "image", "script", "use")
}
