"""Whatever a response holds, and whatever reading it raises, its URL gets a record and the crawl goes on."""

import gzip
import sys

import pytest

from tests.images.pictures import SYDNEY_TAGS, small
from tests.support.cli import crawl
from tests.support.site import Reply, page, text

FAST = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False, "CONCURRENT_REQUESTS_PER_DOMAIN": 16}
PAGE = (
    '<?xml version="1.0"?><!DOCTYPE html><title>é&amp;</title><a href="/first">1</a><!-- c --><META charset="utf-8">'
    "<meta http-equiv=refresh content='0;url=/'><base href=/><style>a{b:url(/first)}</style><script><!--</script>"
    '<svg><![CDATA[x]]></svg><img srcset="/first 2x"><a href=/first>&#x41;</a>'
).encode()
SHEET = '@charset "utf-8";@import "/first";/* é */a{b:url(/fir\\73 t);c:image-set("/first" 1x)}'.encode()
SITEMAP = '<?xml version="1.0"?><urlset><url><loc><![CDATA[/first]]></loc><x>é&amp;</x></url></urlset>'.encode()


def prefixes(site, name, body, content_type):
    routes = {f"/{name}{size}": Reply(body[:size], content_type=content_type) for size in range(len(body) + 1)}
    site.routes |= routes
    return list(map(site.url, routes))


def test_every_prefix_of_a_page_a_style_sheet_and_a_sitemap_is_read(site):
    pages, sheets = prefixes(site, "page", PAGE, "text/html"), prefixes(site, "sheet", SHEET, "text/css")
    plain, packed = prefixes(site, "map", SITEMAP, "text/xml"), prefixes(site, "gz", gzip.compress(SITEMAP), None)
    site.routes |= {"/": page(*pages, *sheets), "/first": page()}
    site.routes["/robots.txt"] = text("".join(f"Sitemap: {url}\n" for url in plain + packed))
    result = crawl(site.url(), "-a", "check=true", "-a", "sitemap=true", settings=FAST, timeout=60)
    records = result.by_url
    assert (result.code, "panicked" in result.stderr) == (0, False)
    assert {records[url]["error"] for url in pages + sheets} == {None}
    for urls in (plain, packed):
        assert [records[url]["error"] for url in urls] == ["protocol"] * (len(urls) - 1) + [None]
    cut = records[pages[PAGE.index(b"<META") + 5]]
    assert (cut["title"], [link["url"] for link in cut["links"]]) == ("é&", [site.url("/first")])


#: The command line, with each reader made to raise.
RAISING = """
from crawlerproj.extract import css, sitemap
from crawlerproj.extract.html import page as html
from crawlerproj.images import position as exif, thumbnail
class Panic({base}): pass
def break_on(module, name, is_bad):
    original = getattr(module, name)
    def broken(*arguments, **options):
        if is_bad(*arguments):
            raise Panic("oh\\x1b")
        return original(*arguments, **options)
    setattr(module, name, broken)
for module, name in ((html, "read_html"), (css, "read_css"), (sitemap, "read_sitemap"), (thumbnail, "store_thumbnail")):
    break_on(module, name, lambda body, url, *_: "bad" in url)
break_on(exif, "find_position", lambda pieces, *_: pieces[0].startswith(b"GIF"))
from scrapy.cmdline import execute
execute()
"""


@pytest.mark.parametrize("base", ["BaseException", "RecursionError"])
def test_a_reader_that_raises_costs_one_url(site, tmp_path, base):
    bad = {
        "/bad.html": page(),
        "/bad.css": Reply("a{}", content_type="text/css"),
        "/bad.xml": Reply(SITEMAP),
        "/bad.gif": Reply(b"GIF89a" + bytes(20), content_type="image/gif"),
        "/bad.jpg": Reply(small("JPEG", SYDNEY_TAGS), content_type="image/jpeg"),
    }
    site.routes |= bad | {"/robots.txt": text(f"Sitemap: {site.url('/bad.xml')}"), "/a": page("/b"), "/b": page()}
    site.routes["/"] = page("/bad.html", "/bad.css", "/a", body="<img src=bad.gif><img src=bad.jpg>")
    arguments = ("-a", "check=true", "-a", "sitemap=true", "-a", "exif=true")
    program = (sys.executable, "-c", RAISING.format(base=base))
    result = crawl(site.url(), *arguments, settings=FAST | {"IMAGES_STORE": tmp_path}, program=program, timeout=30)
    assert (result.code, "Errors: 5 failed" in result.stderr) == (0, True)
    assert result.by_url[site.url("/b")]["error"] is None
    outcomes = {
        (each["status"], each["error"], each["error_detail"]) for each in result.records if "bad" in each["url"]
    }
    assert outcomes == {(200, "failed", r"reading it raised Panic('oh\x1b')")}
