"""The site that the project's spiders crawl."""

import gzip
import io
import json
from collections import Counter
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

from PIL import Image

from tests.support.site import Reply, cut_short, hang, page, raw, redirect, status, text

PRODUCTS_A_LIST = 5
_SCRIPTED = "<p>before</p><button onclick='document.querySelector(`p`).textContent=`after`'>Go</button>"


def echo(request):
    # Its keys are sorted, so that the reply's size is the same each time.
    seen = {"method": request.method, "path": request.path, "body": request.body.decode(), "headers": request.headers}
    return Reply(json.dumps(seen, sort_keys=True), content_type="application/json")


def xml(root, tag, urls):
    return f"<{root}>{''.join(f'<{tag}><loc>{url}</loc></{tag}>' for url in urls)}</{root}>".encode()


class ShopRoutes:
    """`lists` pages, each linked from the one before, of five products. A new one has forgotten all requests."""

    def __init__(self, site, lists=6, delay=0.0):
        self._lists, self._delay = lists, delay
        self._asked = Counter()
        products = [site.url(f"/product/{number}") for number in range(10)]
        self.fixed = {
            "": page("/list/0", "/product/missing", site.url("/list/0", "127.0.0.2")),
            "robots.txt": text(f"User-agent: *\nDisallow: /private\nSitemap: {site.url('/sitemaps.xml')}\n"),
            "sitemaps.xml": Reply(xml("sitemapindex", "sitemap", map(site.url, ["/a.xml", "/b.xml.gz"]))),
            "a.xml": Reply(xml("urlset", "url", products[:5])),
            "b.xml.gz": Reply(gzip.compress(xml("urlset", "url", products[5:])), content_type="application/gzip"),
            "feed.xml": Reply("<teas><tea>green</tea><tea>black</tea></teas>", content_type="text/xml"),
            "old-feed.xml": redirect("/feed.xml"),
            "feed.csv": Reply("name,price\ngreen,5\nblack,4\n", content_type="text/csv"),
            "broken": status(500),
            "reset": raw(b"junk\r\n\r\n"),
            "hang": hang(),
            "cut": cut_short(page(body="x" * 1000)),
            "loop": redirect("/loop"),
            "away": redirect(site.url("/echo/away", "127.0.0.2")),
            "refresh": page(head='<meta http-equiv="refresh" content="0; url=/echo/refreshed">'),
            "see-other": redirect("/echo/other", 303),
            "temporary": redirect("/echo/temporary", 307),
            "scripted": page(title="Scripted", body=_SCRIPTED),
        }

    def __call__(self, request):
        name, _, rest = urlsplit(request.path).path[1:].partition("/")
        self._asked[name] += 1
        route = getattr(self, name, None)
        return self.fixed.get(name) or (route(request, rest) if callable(route) else None)

    def echo(self, request, rest):
        return echo(request)

    private = echo

    def slow(self, request, rest):
        return replace(echo(request), delay=0.1)

    def list(self, request, number):
        if request.host == "127.0.0.2":
            return page()
        first = int(number) * PRODUCTS_A_LIST
        products = (f"/product/{each}" for each in range(first, first + PRODUCTS_A_LIST))
        return page(*products, f"/list/{min(int(number) + 1, self._lists - 1)}")

    def product(self, request, number):
        return page("/list/0", title=f"Tea {number}", delay=self._delay) if number.isdigit() else None

    def moved(self, request, rest):
        return redirect(request.path.replace("moved", "found"), 301)

    def found(self, request, rest):
        return redirect("/echo" + request.path)

    def flaky(self, request, rest):
        return status(503) if self._asked["flaky"] == 1 else page()

    def login(self, request, rest):
        if request.method == "GET":
            return page(body='<form><input name="token" value="t"></form>', headers={"Set-Cookie": "form=1"})
        user = parse_qs(request.body.decode())["user"][0]
        cookies = [("Set-Cookie", f"session={user}"), ("Set-Cookie", "form=; Max-Age=0")]
        return Reply(status=302, headers=[("Location", "/echo/inside"), *cookies])

    def photo(self, request, name):
        Image.new("RGB", (20, 20), (sum(name.encode()) % 256, 0, 0)).save(picture := io.BytesIO(), "PNG")
        return Reply(picture.getvalue(), content_type="image/png")
