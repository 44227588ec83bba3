import gzip

import pytest

from crawlerproj.errors import UrlError
from crawlerproj.extract.sitemap import read_sitemap
from tests.extract.pages import ORIGIN, URL, short

LIST = f"""<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="urn:image">
<url><loc>\n {ORIGIN}/a?x=1&amp;y=2&z=3#f </loc><image:image><image:loc>{ORIGIN}/no.png</image:loc></image:image></url>
<url><loc><![CDATA[{ORIGIN}/é&]]></loc></url><url><loc>/c</loc></url><url><loc>/c</loc></url><url><loc/></url>
<url><loc>http://u:p@]</loc></url></urlset>"""


def read(body, max_size=1_000_000):
    return read_sitemap(body if isinstance(body, bytes) else body.encode(), URL, max_size)


@pytest.mark.parametrize(
    "body",
    [
        LIST,
        f"\ufeff\n\n{LIST}\nServed from the cache",
        LIST.encode("utf-16"),
        LIST.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        gzip.compress(LIST.encode()),
        gzip.compress(gzip.compress(LIST.encode())),
        gzip.compress(LIST[:50].encode()) + gzip.compress(LIST[50:].encode()) + b"\0",
    ],
    ids=range(7),
)
def test_list(body):
    sitemap = read(body)
    assert short(sitemap.pages) == ["/a?x=1&y=2&z=3", "/%C3%A9&", "/c"]
    assert (sitemap.sitemaps, sitemap.invalid) == ([], ["http://]"])


def test_index_with_a_prefix():
    sitemap = read("<s:sitemapindex xmlns:s='urn:s'><s:sitemap><s:loc>/1.xml</s:loc></s:sitemap></s:sitemapindex>")
    assert (sitemap.pages, short(sitemap.sitemaps)) == ([], ["/1.xml"])


def test_plain_text():
    sitemap = read(f"{ORIGIN}/a \r\n\r\nwords\n{ORIGIN}/b")
    assert (short(sitemap.pages), sitemap.invalid) == (["/a", "/b"], ["words"])


def test_atom_links_are_resolved_against_xml_base():
    entries = "<entry xml:base='b/'><link href='1'/></entry><entry><link href='2'/><link href=''/></entry>"
    assert short(read(f"<feed xml:base='/a/'>{entries}</feed>").pages) == ["/a/b/1", "/a/2"]


def test_fifty_megabytes_may_be_all_urls_or_references():
    assert len(read("".join(f"{ORIGIN}/{n}/{'é' * 500}\n" for n in range(20_000))).pages) == 20_000
    item = f"<item><link>/a</link><description>{'&lt;p&gt;' * 400_000}</description></item>"
    assert short(read(f"<rss><channel>{item}</channel></rss>").pages) == ["/a"]


def test_the_largest_list_that_the_protocol_allows():
    entries = "".join(f"<url><loc>{ORIGIN}/{n}</loc><priority>1</priority></url>" for n in range(50_000))
    assert len(read(f"<urlset>{entries}</urlset>").pages) == 50_000


def layered(layers):
    return gzip.compress(layered(layers - 1)) if layers else LIST.encode()


@pytest.mark.parametrize(
    ("body", "kind", "detail"),
    [
        ('<!DOCTYPE u [<!ENTITY a "b">]><urlset>&a;</urlset>', "too_complex", "declares entities"),
        ("<urlset>" + "<a>" * 200, "too_complex", "nested elements"),
        ("<urlset>" + "<url><loc>a</loc></url>" * 100_001, "too_complex", "entries"),
        ("<urlset " + "a" * 1_000_000, "too_complex", "one tag"),
        (layered(4), "too_complex", "layers of gzip"),
        (gzip.compress(gzip.compress(b" " * 1_000_001)), "too_large", "1,000,000 bytes"),
        (layered(1)[:-20], "protocol", "damaged"),
        (LIST[:-30], "protocol", "well-formed"),
        ("<?xml version='1.0' encoding='nonsense'?><urlset/>", "protocol", "well-formed"),
        ("<!DOCTYPE html><html><p>Not found", "protocol", "<html>"),
        ("Not found", "protocol", "not a sitemap"),
        ("", "protocol", "not a sitemap"),
    ],
    ids=range(12),
)
def test_refused(body, kind, detail):
    with pytest.raises(UrlError, match=detail) as refusal:
        read(body)
    assert refusal.value.kind == kind
