"""A body that breaks off in transit never passes for a whole one."""

import gzip

import pytest

from tests.support.checking import linkcheck, verdicts
from tests.support.cli import crawl
from tests.support.site import Reply, cut_short, page, raw, status, text

WHOLE = page("/first", body=f'{"<p>filler</p>" * 200}<a href="/last" id="end">x</a>')
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
START = WHOLE.body[:500].encode()
CUTS = {
    "length": cut_short(WHOLE),
    "chunks": raw(HEAD + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n" % (len(START), START)),
    "gzip": raw(HEAD + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(WHOLE.body.encode(), 0)[:500]),
}
RULES = text("User-agent: *\nDisallow: /a\n" + "# filler\n" * 50 + "Disallow: /b\n")


@pytest.fixture
def site(site):
    site.routes |= {"/": page("/cut"), "/first": page(), "/last": page()}
    return site


@pytest.mark.parametrize("cut", CUTS)
def test_it_is_tried_again(site, cut):
    site.routes["/cut"] = [CUTS[cut], WHOLE]
    records = crawl(site.url()).by_url
    assert {"truncated", "warning"}.isdisjoint(records[site.url("/cut")])
    assert site.url("/last") in records


@pytest.mark.parametrize("cut", CUTS)
def test_if_that_lasts_what_arrived_is_used_and_marked(site, cut):
    site.routes["/cut"] = CUTS[cut]
    result = crawl(site.url())
    record = result.by_url[site.url("/cut")]
    assert (record["error"], record["truncated"], site.log.paths().count("/cut")) == (None, True, 3)
    assert site.url("/first") in result.by_url
    assert "1 response broke off" in result.stderr


def test_a_site_that_cuts_every_page_is_still_crawled(serve):
    paths = [f"/{number}" for number in range(8)]
    site = serve(lambda request: None if "robots" in request.path else cut_short(page(*paths, body="x" * 999)))
    records = crawl(site.url(), settings={"HOST_WAIT_MAX": 1}).records
    assert [record.get("truncated") for record in records] == [True] * 9


def test_fail_on_dataloss_makes_it_an_error(site):
    site.routes["/cut"] = CUTS["length"]
    records = crawl(site.url(), settings={"DOWNLOAD_FAIL_ON_DATALOSS": True}).by_url
    assert (records[site.url("/cut")]["error"], site.log.paths().count("/cut")) == ("protocol", 3)
    assert site.url("/first") not in records


def test_the_check_is_not_clean_and_blames_no_anchor(site, tmp_path):
    outside = site.url("/cut", "127.0.0.2")
    site.routes |= {"/": page("/cut#end", f"{outside}#end"), "/cut": CUTS["length"]}
    result, report = linkcheck(tmp_path, site.url(), settings={"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False})
    assert (result.code, verdicts(report)) == (1, {site.url("/cut"): "broken", outside: "unverified"})


@pytest.mark.parametrize(
    "robots",
    [
        cut_short(RULES),
        status(429),
        Reply(gzip.compress(RULES.body.encode(), 0)[:99], headers={"Content-Encoding": "gzip"}),
    ],
    ids=["half", "429", "half a gzip stream"],
)
def test_a_robots_txt_that_cannot_be_had_whole_closes_the_site(site, robots):
    site.routes["/robots.txt"] = robots
    (record,) = crawl(site.url(), settings={"AUTOTHROTTLE_ENABLED": False}).records
    assert (record["error"], site.log.paths()) == ("robots", ["/robots.txt"] * 3)


def test_a_robots_txt_that_is_whole_the_second_time_holds_whole(site):
    site.routes |= {"/robots.txt": [cut_short(RULES), RULES], "/": page("/b")}
    assert crawl(site.url()).by_url[site.url("/b")]["error"] == "robots"


@pytest.mark.parametrize("form", ["text", "xml", "gzip"])
def test_of_a_sitemap_that_breaks_off_the_whole_entries_are_used(site, form, tmp_path):
    urls = [site.url(f"/article-{number}") for number in range(200)]
    xml = f"<urlset>{''.join(f'<url><loc>{url}</loc></url>' for url in urls)}</urlset>".encode()
    body = {"text": "\n".join(urls).encode(), "xml": xml, "gzip": gzip.compress(xml)}[form]
    site.routes = lambda request: cut_short(Reply(body), 0.51) if request.path == "/sitemap.xml" else page("/")
    result, report = linkcheck(tmp_path, site.url(), "--sitemap", settings={"RETRY_TIMES": 0})
    assert (result.code, verdicts(report)) == (1, {site.url("/sitemap.xml"): "broken"})
    fetched = {site.url(path) for path in site.log.paths() if path.startswith("/a")}
    assert 20 < len(fetched) < 200
    assert fetched == set(urls[: len(fetched)])
