"""Every form of sitemap that sitemaps.org allows, named in robots.txt or given as a start."""

import gzip

import pytest

from tests.support.cli import crawl, run
from tests.support.site import Reply, page, redirect, text

FAST = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}
LIMIT = 50 * 1024 * 1024
FORMS = {
    "xml": '<?xml version="1.0"?><?xml-stylesheet href="s.xsl"?><!-- a -->\n<urlset><url><loc>{}</loc></url></urlset>',
    "rss": '<rss version="2.0" xmlns:atom="urn:a"><channel><link>/no</link><image><link>/no</link></image>'
    '<item><atom:link href="/no"/><link>{}</link><enclosure url="/no"/></item></channel></rss>',
    "atom03": '<feed version="0.3" xmlns="http://purl.org/atom/ns#"><link rel="alternate" href="/no"/>'
    '<entry><link rel="service.edit" href="/no"/><link rel="alternate" type="text/html" href="{}"/></entry></feed>',
    "atom10": '<feed xmlns="http://www.w3.org/2005/Atom"><entry><source><link href="/no"/></source>'
    '<link rel="enclosure" href="/no"/><link href="{}"/></entry></feed>',
    "text": "\ufeff{}\r\n",
}
TYPES = ["text/plain", "application/octet-stream", "application/rss+xml", "text/html", "application/gzip", None]


@pytest.mark.parametrize("as_start", [False, True])
def test_every_form_is_read_whatever_its_content_type(site, as_start):
    listed = {}
    for form, template in FORMS.items():
        for number, content_type in enumerate(TYPES):
            for pack in (bytes, gzip.compress):
                path = f"/{form}-{number}-{pack.__name__}"
                listed[site.url(path)] = [target := site.url(f"{path}/page")]
                site.routes[path] = Reply(pack(template.format(target).encode()), content_type=content_type)
                site.routes[f"{path}/page"] = page()
    site.routes["/"] = page()
    if not as_start:
        site.routes["/robots.txt"] = text("".join(f"Sitemap: {url}\n" for url in listed))
    records = crawl(" ".join(listed) if as_start else site.url(), "-a", "sitemap=true", settings=FAST).by_url
    assert {url: records[url].get("listed") for url in listed} == listed
    assert {records[target]["status"] for (target,) in listed.values()} == {200}


def test_a_start_that_is_no_sitemap_is_no_error(site):
    site.routes |= {
        "/notes": text(f"Notes\nSee\n{site.url('/no')}\n"),
        "/empty": text(""),
        "/data": Reply("<?xml version='1.0'?><catalog/>", content_type="application/xml"),
        "/archive": Reply(gzip.compress(bytes(range(256))), content_type="application/gzip"),
        "/damaged": Reply(b"\x1f\x8b\xff\xff", content_type="application/octet-stream"),
        "/untyped": page("/notes", content_type=None),
    }
    starts = list(map(site.url, site.routes))
    records = crawl(" ".join(starts), "-a", "sitemap=true", settings=FAST).by_url
    assert {(records[url]["error"], records[url].get("role")) for url in starts} == {(None, None)}
    assert records[site.url("/untyped")]["links"]


def test_a_link_check_reads_a_feed_as_a_sitemap(site):
    site.routes |= {"/": page(), "/sitemap.xml": Reply(FORMS["rss"].format(site.url("/gone")))}
    result = run("linkcheck", site.url(), "-a", "sitemap=true", settings=FAST)
    assert (result.code, "1 broken" in result.stdout, site.url("/gone") in result.stdout) == (1, True, True)


def test_the_size_limit_is_the_protocols_unless_the_user_sets_one(site):
    entries = "".join(f"<url><loc>http://elsewhere.test/{n}/{'x' * 900}</loc></url>" for n in range(50_000))
    full = f"<urlset>{entries}</urlset>".encode().ljust(LIMIT)
    site.routes |= {"/full": Reply(full), "/over": Reply(full + b" "), "/page": page(body=" " * 17_000_000)}
    site.routes["/robots.txt"] = text(f"Sitemap: {site.url('/over')}")
    records = crawl(f"{site.url('/full')} {site.url('/page')}", "-a", "sitemap=true", settings=FAST).by_url
    assert [records[site.url(path)]["error"] for path in ("/full", "/over", "/page")] == [None, *["too_large"] * 2]
    assert len(records[site.url("/full")]["listed"]) == 50_000
    records = crawl(site.url("/full"), "-a", "sitemap=true", settings=FAST | {"DOWNLOAD_MAXSIZE": 10**6}).by_url
    assert "DOWNLOAD_MAXSIZE" in records[site.url("/full")]["error_detail"]


def test_a_sitemap_may_redirect_to_a_feed(site):
    site.routes |= {"/": page(), "/sitemap.xml": redirect("/feed/"), "/feed/": Reply(FORMS["rss"].format("/post"))}
    assert site.url("/post") in crawl(site.url(), "-a", "sitemap=true", settings=FAST).by_url


def test_the_summary_tells_of_sitemaps_beyond_the_limit(site):
    site.routes = {"/": page(), "/robots.txt": text("".join(f"Sitemap: /{number}.xml\n" for number in range(1001)))}
    result = crawl(site.url(), "-a", "sitemap=true", settings=FAST)
    assert sum(path.endswith(".xml") for path in site.log.paths()) == 1000
    assert f"Of the sitemaps that {site.url('/robots.txt')} names, only the first 1,000 were read" in result.stderr
