"""For `render=auto`: which pages are alike, and whether rendering has changed one."""

import re

from xxhash import xxh3_64_hexdigest

from crawlerproj.extract.caps import Caps
from crawlerproj.extract.decoding import decode_html
from crawlerproj.extract.html.page import Page, read_html
from crawlerproj.extract.html.parsing import parse
from crawlerproj.urls import normalize, origin_of

_SCRIPTS = "script:is(:not([type]),[type=''],[type=module i],[type*=script i])"
_MAY_BE_FILLED = ":is(div,main,section,article,aside,nav,header,footer,ul,ol,tbody):empty"
# What differs from page to page in one template's script is mostly its data.
_DATA = re.compile(r""""[^"\n]*+"|'[^'\n]*+'|\d+""")
_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"\w+")


def group_of(body: bytes, url: str, content_type: str | None) -> str | None:
    """Name the pages in this one's top folder that have its scripts and its empty boxes. None: it has no script."""
    markup = decode_html(body, url, content_type)[0]
    if b"<script" not in (lowered := markup.lower()) and b"onload" not in lowered:
        return None
    document = parse(markup, Caps(), lines=False)
    traits = {
        (normalize(source, url) or source).partition("?")[0]
        if (source := script.attr("src"))
        else _DATA.sub("", script.text)
        for script in document.select(_SCRIPTS)
    }
    traits |= {_DATA.sub("", element.attr("onload") or "") for element in document.select("[onload]")}
    if not traits:
        return None
    for box in document.select(_MAY_BE_FILLED):
        traits.add(_NUMBER.sub("", f"<{box.tag} {box.attr('id')} {box.attr('class')}"))
    folder, slash, _ = url.partition("?")[0].removeprefix(origin_of(url) + "/").partition("/")
    place = origin_of(url) + (_NUMBER.sub("", folder) if slash else "")
    return xxh3_64_hexdigest("\0".join([place, *sorted(traits)]).encode())


def essence_of(body: bytes, url: str, content_type: str | None, *, check: bool, text: bool) -> object:
    """Return what a crawl would keep of a page. Scripts that add only a button or a counter leave that as it is."""
    page: Page = read_html(body, url, content_type, check=check)
    words: set[str] = set()
    if text:
        document = parse(decode_html(body, url, content_type)[0], Caps(), lines=False)
        words.update(_WORD.findall(" ".join(document.remove("script,style,noscript").strings)))
    links = {link["url"] for link in page.links} - {page.base, page.base + "#"}
    return page.title, page.canonical, links, set(page.anchors), words
