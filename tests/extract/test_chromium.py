"""Untidy pages go to headless Chromium and to the reader, which must find the same URLs."""

import html
import json
import os
import random
import re
import shutil
import subprocess
from itertools import zip_longest

import pytest

from crawlerproj.extract.css import read_css
from crawlerproj.extract.html.page import read_html
from crawlerproj.extract.mime import sniff
from crawlerproj.urls import normalize
from tests.extract.pages import soup
from tests.support.site import Reply, Site

HTML = "text/html"
XHTML = "application/xhtml+xml"
UTF8 = "text/html; charset=utf-8"
HREFS = [
    "a\tb\nc", " p q ", "/AC%252FDC", "/a;", "?o=2&amp;o=1", "?a&copy=1&amp=&copy;&lt", "&#47x&#x80;&#0;", "\\x\\y", "",
    "#a b", "%2e%2E/x", "///other.test/p", "//bücher.example", "//a_b.test", "//0x7f.1:80", "http://a.test]", "http:x",
    "hhttps://example.org/", "mailto:a@b.test", "/♥?c=€'#€", "/%zz{}`",
]  # fmt: skip
QUERY = "".join(
    f"<a href='/é?{word}'>x</a>" for word in ["€é", "žł", "Яё", "日本表", "①髙", "中镕", "═十", "똠", "¥−", "😀"]
)
ENCODINGS = ["iso-8859-15", "latin1", "windows-1250", "koi8-u", "shift_jis", "euc-jp", "iso-2022-jp", "gbk", "gb18030",
             "big5", "euc-kr", "x-user-defined"]  # fmt: skip

#: Pages whose links are compared.
LINKED = {
    "hrefs": ("".join(f'<a href="{href}">x</a>' for href in HREFS), UTF8),
    "late-base": (f"<a href=before>x</a><!--{'x' * 5000}--><base href=/b/><base href=/c/><a href=p>x</a>", UTF8),
    "contexts": (
        "<!--><a href=1></a><!-- <a href=no> --!><p title='><a href=no>'><template><a href=no></template>"
        "<script>/*<!-- <script></script><a href=no> -->*/</script><textarea><a href=no></textarea>"
        "<svg><title/><![CDATA[><a href=no>]]><foreignObject><a href=2></a></foreignObject><style/><p><a href=3></a>"
        "<map><area href=4></map><a href=5 href=no></a><a href='cut",
        UTF8,
    ),
    "repaired": (
        "<table><tr><td><a href=2>x</a></td><a href=1>x</a></table><p><a href=3>x<p>y</a><frame src=no>"
        "<b><a href=4>x<div>y</b>z</a></div>",
        UTF8,
    ),
    "frameset": ("<frameset></frameset><a href=no>x</a>", UTF8),
    "xhtml": (
        "<html xmlns='http://www.w3.org/1999/xhtml'><head><title/><script/><style/></head><body><textarea/>"
        "<!-- <![CDATA[ --><a href='1' title='a>b'/><![CDATA[><a href='no'>]]><a href='2'>x</a></body></html>",
        XHTML,
    ),
    "bom": ("\ufeff<a href='/я?я'>x</a>", "text/html; charset=windows-1251"),
    "utf-16": ("\ufeff<a href='/я?я'>x</a>".encode("utf-16-be"), HTML),
    "python-label": ("<meta charset=koi8-r><a href='/я?я'>x</a>".encode("koi8-r"), "text/html; charset=latin-1"),
    "late-meta": (f"<head><!--{'x' * 5000}--><meta charset=koi8-r><a href='/я?я'>x</a>".encode("koi8-r"), HTML),
    "two-types": ("<a href='/я?я'>x</a>".encode("koi8-r"), "text/html; charset=koi8-r, text/html"),
    "sniffed": ("<!DOCTYPE html><a href=x>x</a>", None),
    "not-sniffed": ("<!DOCTYPE html><a href=x>x</a>", "text/plain"),
    **{name: (QUERY.encode("ascii", "xmlcharrefreplace"), f"text/html; charset={name}") for name in ENCODINGS},
}

#: Pages whose requests are compared. Each is alone in its folder.
LOADING = {
    "srcset": '<img srcset="a.png?t=x,y 2x"><img srcset=",b,c,, "><img srcset="no 1x 2x, no (a, b), d 100w">',
    "hints": "<link rel=preconnect href=no><link rel=dns-prefetch href=no><link rel=preload as=image href=a>",
    "inert": "<template><img src=no></template><!-- <img src=no> --><img src=''><input src=no><image src=a>",
    "media": "<video poster=a></video><input type=image src=b><table background=c><td>x</table>"
    "<svg><image href=d /></svg><script src='e?a&copy=1'></script>"
    "<iframe src=f></iframe><iframe src=no srcdoc=x></iframe>",
    "styles": "<style>@import/**/'a';/* url(no) */p{background:url( b\\)c ),image-set('d' 1x);content:'url(no)'}"
    "</style><p>x</p><div style='background:URL(&quot;e&quot;)'>x</div>",
    "sheet": "<link rel=stylesheet href=s.css><p>x",
}
SHEET = b'@charset "iso-8859-2";p{background:url(\xbe?\xbe)}'
REFRESHES = [
    "0;url=n",
    " 0.5 , URL = 'n' x",
    "0 n;m",
    "0; url n",
    "0;urn='n'",
    '0;"n',
    "url=no",
    "-1;url=no",
    "0url=no",
]
LOADING |= {
    f"refresh-{number}": f'<meta content="{html.escape(value)}" http-equiv=refresh>'
    for number, value in enumerate(REFRESHES)
}
_rng = random.Random(1)
LOADING |= {
    f"srcset-{number}": f'<img srcset="a{soup(_rng, ["1x", "2w", "3h", ".5x", "0", "(", ")", ",x", " ", " "], 5)}">'
    for number in range(20)
}

FRAMES = """<pre id=found></pre><script>onload = () => found.textContent = JSON.stringify(Object.fromEntries(
  [...document.querySelectorAll('iframe[name]')].map(f => [f.name, [...f.contentDocument.links].map(a => a.href)])
))</script>"""


@pytest.fixture(scope="module")
def browsed(tmp_path_factory):
    """The site, and the links that Chromium found on each page."""
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on PATH"
    routes = {f"/linked/{name}": Reply(body, content_type=kind) for name, (body, kind) in LINKED.items()}
    routes |= {f"/{name}/": Reply(body) for name, body in LOADING.items()}
    routes["/sheet/s.css"] = Reply(SHEET, content_type="text/css")
    frames = [f"<iframe name={name} src=/linked/{name}></iframe>" for name in LINKED]
    routes["/"] = Reply(FRAMES + "".join(frames) + "".join(f"<iframe src=/{name}/></iframe>" for name in LOADING))
    with Site(routes) as site:
        command = [
            chromium, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
            "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--virtual-time-budget=5000", "--dump-dom",
            f"--user-data-dir={tmp_path_factory.mktemp('chromium')}", *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ]  # fmt: skip
        dom = subprocess.run([*command, site.url()], capture_output=True, text=True, timeout=150, check=True).stdout
        yield site, json.loads(html.unescape(re.search(r'<pre id="found">(.*?)</pre>', dom)[1]))


def test_links_are_those_of_chromium(browsed):
    site, found = browsed
    ours = {}
    for name, (markup, kind) in LINKED.items():
        body = markup if isinstance(markup, bytes) else markup.encode()
        links = read_html(body, site.url(f"/linked/{name}"), kind).links if sniff(kind, body) in (HTML, XHTML) else []
        ours[name] = [link["url"] for link in links]
    assert ours.keys() == found.keys()
    assert [(name, *pair) for name in ours for pair in zip_longest(ours[name], found[name]) if pair[0] != pair[1]] == []


def test_requests_are_those_of_chromium(browsed):
    site, _ = browsed
    embeds, ours = read_css(SHEET, site.url("/sheet/s.css"), "text/css").embeds, set()
    for name, markup in LOADING.items():
        page = read_html(markup.encode(), site.url(f"/{name}/"), UTF8, check=True)
        ours |= {site.url(f"/{name}/"), *page.targets}
        embeds += page.embeds
    ours |= {normalize(embed["url"]) for embed in embeds} - {None}
    requested = {site.url(request.path) for request in site.log if request.path.split("/")[1] in LOADING}
    assert ours == requested
