"""An HTML response as the fields of its record."""

from dataclasses import dataclass

from turbohtml import Element, Namespace

from crawlerproj.extract.decoding import decode_html
from crawlerproj.extract.hrefs import HrefResolver
from crawlerproj.extract.html.elements import NAMES, Elements
from crawlerproj.extract.html.facts import read_facts
from crawlerproj.extract.html.hyperlinks import add_refresh_header, read_links
from crawlerproj.extract.html.tree import Tree, xhtml_as_html
from crawlerproj.extract.mime import essence
from crawlerproj.extract.references import References
from crawlerproj.records import Facts, Link

_NAMES = ("base", *NAMES)
_UNDECODABLE = "the page declares an encoding that browsers refuse to decode"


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
    #: The name and content of each named `<meta>`, also where a name repeats.
    meta_tags: list[tuple[str, str]]
    warning: str | None

    # Empty without `check`
    anchors: list[str]
    embeds: list[Link]
    facts: Facts
    #: The URL that its links are relative to.
    base: str


def read_html(
    body: bytes,
    url: str,
    content_type: str | None,
    *,
    check: bool = False,
    refresh: str | None = None,
    soft_404: bool = False,
) -> Page:
    """Read the page at the normalized `url`, which may have a route. `refresh` is its Refresh header.

    With `check`, links have their lines, and anchors and embeds are listed. Raises UrlError where a limit is passed.
    """
    url = url.partition("#")[0]
    xml = essence(content_type) == "application/xhtml+xml"
    markup, encoding = decode_html(body, url, content_type, xml=xml)
    tree = Tree(xhtml_as_html(markup) if xml else markup, _NAMES, lines=check)
    resolver = HrefResolver(_base_url(tree.elements, url, encoding), encoding)
    # The header comes before the page, so neither the page's base nor its encoding applies.
    references = References(HrefResolver(url) if refresh else resolver, check=check)
    refreshed = refresh is not None and add_refresh_header(refresh.encode(errors="replace").decode(), references)
    references.resolver = resolver
    elements = Elements(references)
    elements.read(tree)
    # This comes after the elements, since it empties their scripts and style sheets.
    read_links(tree, references, refreshed=refreshed)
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
        meta_tags=elements.meta_tags,
        warning=_UNDECODABLE if encoding == "replacement" else tree.warning,
        anchors=tree.anchors() if check else [],
        embeds=references.embeds,
        facts=read_facts(tree, references, markup, url if soft_404 else None) if check else {},
        base=resolver.base,
    )


def _base_url(elements: list[Element], url: str, encoding: str) -> str:
    """The first `<base href>` holds for the whole page."""
    for element in elements:
        if element.tag == "base" and element.namespace is Namespace.HTML and (href := element.attr("href")) is not None:
            base, _target, valid = HrefResolver(url, encoding).resolve(href)
            return base.partition("#")[0] if valid and not base.startswith(("data:", "javascript:")) else url
    return url
