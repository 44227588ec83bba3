"""The references of one document, resolved and counted."""

import re

from crawlerproj.extract.hrefs import PADDING, HrefResolver
from crawlerproj.extract.limits import MAX_LINK_TEXT, MAX_REFERENCES, MAX_URL_CHARACTERS, Budget, too_many
from crawlerproj.records import Link

# These name nothing that could be fetched.
_INLINE = re.compile(r"#|(?:data|blob|about|javascript):", re.ASCII | re.IGNORECASE)


def collapse(text: str) -> str:
    """Return a link's text on one line."""
    # The only printable white space is the space.
    if len(text) <= MAX_LINK_TEXT and text.isprintable() and "  " not in text:
        return text.strip()
    return " ".join(text.lstrip()[: 20 * MAX_LINK_TEXT].replace("\0", "").split())[:MAX_LINK_TEXT]


class References:
    """Collects links and embedded resources. Dicts with no values serve as sets that keep their order."""

    def __init__(self, resolver: HrefResolver, *, check: bool) -> None:
        self.resolver = resolver
        self.check = check
        self.budget = Budget()
        self.links: list[Link] = []
        self.targets: dict[str, None] = {}
        self.embeds: list[Link] = []
        self.invalid: dict[str, None] = {}
        self.embed_count = 0
        #: Where the page's refresh leads.
        self.refresh: str | None = None

    def add_links(self, hrefs: list[str], texts: list[str]) -> list[Link]:
        urls = self.resolver.resolve_all(hrefs, self.targets, self.invalid)
        links: list[Link] = [{"url": url, "text": text} for url, text in zip(urls, texts, strict=True)]
        self.links += links
        self._check_count()
        return links

    def add_embed(self, href: str, text: str, line: int, rel: str = "") -> str | None:
        """Note a resource that the document loads or names, and return its URL if it has a valid one."""
        self.embed_count += 1
        self._check_count()
        href = href.strip(PADDING)
        # Most begin with one of these, and are spared the pattern.
        if not href or (href[0] not in "h/" and _INLINE.match(href)):
            return None
        url, _, valid = self.resolver.resolve(href)
        if not valid:
            self.invalid[url] = None
        if self.check:
            embed: Link = {"url": url, "text": text, "line": line}
            self.embeds.append(embed | {"rel": rel} if rel else embed)
        return url if valid else None

    def _check_count(self) -> None:
        if len(self.links) + self.embed_count > MAX_REFERENCES:
            raise too_many(MAX_REFERENCES, "links and other references")

    def check_size(self) -> None:
        """Refuse references that share their strings here, and would swell in a record."""
        if len(self.links) + len(self.embeds) > 1_000 or len(self.resolver.base) > 1_000:
            size = sum([len(link["url"]) for link in self.links])
            if size + sum([len(embed["url"]) + len(embed["text"]) for embed in self.embeds]) > MAX_URL_CHARACTERS:
                raise too_many(MAX_URL_CHARACTERS, "characters of URLs")
