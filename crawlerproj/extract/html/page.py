"""An HTML response as the fields of its record."""

from dataclasses import dataclass

from crawlerproj.extract.decoding import decode_html
from crawlerproj.extract.hrefs import HrefResolver
from crawlerproj.extract.html.elements import Elements
from crawlerproj.extract.html.scanner import Scanner
from crawlerproj.extract.limits import check_markup
from crawlerproj.extract.mime import essence
from crawlerproj.extract.references import References
from crawlerproj.records import Link


@dataclass(slots=True)
class Page:
    """What a page holds. Nothing in it is shared with another page, so a caller may change it."""

    title: str | None
    lang: str | None
    canonical: str | None
    meta: dict[str, str]
    links: list[Link]
    feeds: list[str]
    scripts: list[str]
    images: list[str]
    assets: list[str]
    #: The distinct http(s) URLs of `links`, normalized: what a crawl follows.
    targets: list[str]
    #: The distinct hrefs that are no URL or have a mistyped scheme, as they stand in `links` and `embeds`.
    invalid: list[str]
    nofollow: bool
    warning: str | None

    # Empty without `check`
    anchors: list[str]
    embeds: list[Link]
    embed_targets: list[str]


def read_html(
    body: bytes, url: str, content_type: str | None, *, check: bool = False, refresh: str | None = None
) -> Page:
    """Read the page at the normalized `url`. `refresh` is its Refresh header.

    With `check`, links have their lines, and anchors and embeds are listed. Raises UrlError where a limit is passed.
    """
    xml = essence(content_type) == "application/xhtml+xml"
    text, encoding = decode_html(body, url, content_type, xml=xml)
    check_markup(text)

    def start(base: str) -> tuple[Elements, Scanner]:
        resolver = HrefResolver(base, encoding)
        references = References(text, resolver, check=check)
        elements = Elements(references)
        if refresh:
            # The header comes before the page, so neither the page's base nor its encoding applies.
            references.resolver = HrefResolver(url)
            elements.add_refresh(refresh.encode(errors="replace").decode(), 0)
            references.resolver = resolver
        return elements, Scanner(text, elements, xml=xml)

    elements, scanner = start(url)
    scanner.run(until_base=True)
    if elements.base is not None:
        # A base also holds for the links before it.
        elements, scanner = start(_base_url(elements.base, url, encoding))
        scanner.run()
    return _page(elements, _warning(encoding, scanner.unclosed))


def _base_url(href: str, url: str, encoding: str) -> str:
    base, _, valid = HrefResolver(url, encoding).resolve(href)
    return base.partition("#")[0] if valid and not base.startswith(("data:", "javascript:")) else url


def _warning(encoding: str, unclosed: str | None) -> str | None:
    if encoding == "replacement":
        return "the page declares an encoding that browsers refuse to decode"
    return f"<{unclosed}> is never closed, and hides the rest of the page" if unclosed else None


def _page(elements: Elements, warning: str | None) -> Page:
    references = elements.references
    references.check_size()
    return Page(
        title=elements.title,
        lang=elements.lang,
        canonical=elements.canonical,
        meta=elements.meta,
        links=references.links,
        feeds=list(elements.feeds),
        scripts=list(elements.scripts),
        images=list(elements.images),
        assets=list(elements.assets),
        targets=list(references.targets),
        invalid=list(references.invalid),
        nofollow=elements.nofollow,
        warning=warning,
        anchors=list(elements.anchors),
        embeds=references.embeds,
        embed_targets=list(references.embed_targets),
    )
