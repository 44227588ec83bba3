"""Tags that the pages of a folder share, such as their scripts and style sheets. Each is read once and replayed."""

from collections.abc import Callable
from typing import NamedTuple

from crawlerproj.extract.hrefs import SHORT_URL, HrefResolver
from crawlerproj.extract.html.elements import Elements
from crawlerproj.extract.html.tokens import MARKUP
from crawlerproj.extract.limits import MAX_STEPS
from crawlerproj.extract.references import References

_REMEMBERED = 5_000
#: Stands for the page's own name, to show up the URLs that depend on more than its folder.
_ANY_PAGE = "any-page-5f0c2e"


class Effect(NamedTuple):
    #: The name of one of a page's sets of URLs, and a URL to add.
    urls: tuple[tuple[str, str], ...]
    meta: tuple[tuple[str, str], ...]
    #: What it counts towards the limits, which must not depend on what was read before.
    embeds: int
    steps: int


#: By folder, encoding and tag. None: seen once. False: it cannot be replayed.
_effects: dict[tuple[str, str, str], Effect | bool | None] = {}


class Repeats:
    def __init__(self, elements: Elements, read: Callable[[str, Elements], None]) -> None:
        """`read` takes markup the slow way."""
        self._elements = elements
        self._read = read
        resolver = elements.references.resolver
        self._folder, self._encoding = resolver.directory, resolver.encoding
        self._is_on = not elements.references.check and 0 < len(self._folder) <= SHORT_URL

    def replay(self, tag: str) -> bool:
        """Add what a tag adds to the page, if that is known."""
        if not self._is_on:
            return False
        key = (self._folder, self._encoding, tag)
        effect = _effects.get(key) or self._learn(key)
        if not isinstance(effect, Effect):
            return False
        elements = self._elements
        for kind, url in effect.urls:
            getattr(elements, kind)[url] = None
        for name, content in effect.meta:
            elements.meta.setdefault(name, content)
        elements.references.embed_count += effect.embeds
        elements.references.budget.spend(effect.steps)
        return True

    def _learn(self, key: tuple[str, str, str]) -> Effect | bool | None:
        if key not in _effects:
            if len(_effects) >= _REMEMBERED:
                _effects.clear()
            _effects[key] = None
        elif _effects[key] is None:
            _effects[key] = self._effect_of(key[2]) or False
        return _effects[key]

    def _effect_of(self, tag: str) -> Effect | None:
        markup = MARKUP.match(tag)
        if markup is None or markup[4] is None or tag[markup.end() :] not in ("", "</script>"):
            return None
        references = References(tag, HrefResolver(self._folder + _ANY_PAGE, self._encoding), check=False)
        trial = Elements(references)
        self._read(tag, trial)
        kinds = ("feeds", "scripts", "images", "assets")
        urls = tuple((kind, url) for kind in kinds for url in getattr(trial, kind))
        does_more = trial.canonical or trial.nofollow or trial.refreshes or references.invalid
        if does_more or any(_ANY_PAGE in url for _, url in urls):
            return None
        return Effect(urls, tuple(trial.meta.items()), references.embed_count, MAX_STEPS - references.budget.left)
