"""What is followed, and what is only checked."""

import gzip

import pytest

from tests.support.cli import crawl
from tests.support.dns import NameServer
from tests.support.site import Reply, page, redirect, text

FAST = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}
EVERYTHING = ["a.site.test/docs/", "a.site.test/docs/in", "a.site.test/out", "b.site.test/", "notsite.test/"]


def fetched(site):
    return sorted(request.host + request.path for request in site.log.pages())


@pytest.fixture
def run(site):
    links = ["in", "/out", site.url("/", "b.site.test"), site.url("/", "notsite.test")]
    site.routes["/docs/"] = page(*links)
    with NameServer(lambda name: "127.0.0.1") as dns:

        def run(*arguments, start=("/docs/", "a.site.test")):
            options = [word for argument in arguments for word in ("-a", argument)]
            return crawl(site.url(*start), *options, settings=FAST | {"DNS_SERVERS": dns.address})

        yield run


@pytest.mark.parametrize(("scope", "count"), [("page", 1), ("path", 2), ("host", 3), ("domain", 4), ("any", 5)])
def test_each_scope_takes_in_more(site, run, scope, count):
    result = run(f"scope={scope}")
    assert fetched(site) == EVERYTHING[:count]
    assert (f"{5 - count} outside the scope" in result.stderr) == (count < 5)


def test_the_scope_moves_with_a_start_that_redirects(site, run):
    site.routes["old.test/"] = redirect(site.url("/docs/", "a.site.test"))
    run("scope=path", start=("/", "old.test"))
    assert fetched(site) == [*EVERYTHING[:2], "old.test/"]


def test_allow_and_deny(site, run):
    run("scope=any", "allow=site.test:\\d+/(docs|out)", "deny=/in$")
    assert fetched(site) == ["a.site.test/docs/", "a.site.test/out"]


def test_check_fetches_what_leaves_the_scope_without_following_it(site, run):
    site.routes["b.site.test/"] = page("/further", body='<img src="/picture.png">')
    result = run("check=true")
    assert fetched(site) == EVERYTHING
    assert result.by_url[site.url("/", "b.site.test")]["role"] == "checked"


def test_external_false_leaves_other_hosts_alone(site, run):
    run("check=true", "external=false", "scope=path")
    assert site.log.hosts() == {"a.site.test"}
    assert fetched(site) == EVERYTHING[:3]


def test_a_record_holds_what_the_page_says(site):
    head = (
        '<meta name="description" content="About"><link rel="canonical" href="/c"><script src="s.js"></script>'
        '<link rel="alternate" type="application/atom+xml" href="/feed"><link rel="stylesheet" href="/s.css">'
    )
    site.routes["/"] = page(title="Home", head=head, body='<a href="/a#x" rel="next">On</a><img src="i.png">')
    (record,) = crawl(site.url(), "-a", "scope=page").records
    expected = {
        "url": site.url(),
        "status": 200,
        "error": None,
        "depth": 0,
        "referrer": None,
        "size": len(site.routes["/"].body),
        "title": "Home",
        "canonical": site.url("/c"),
        "meta": {"description": "About"},
        "links": [{"url": site.url("/a#x"), "text": "On", "rel": "next"}],
        "feeds": [site.url("/feed")],
        "scripts": [site.url("/s.js")],
        "images": [site.url("/i.png")],
    }
    assert {name: record[name] for name in expected} == expected
    assert site.url("/s.css") in record["assets"]


def sitemap(kind, *urls):
    item = "url" if kind == "urlset" else "sitemap"
    return f"<{kind}>{''.join(f'<{item}><loc>{url}</loc></{item}>' for url in urls)}</{kind}>".encode()


def test_sitemaps_add_starts_through_indexes_loops_and_gzip(site):
    pages = sitemap("urlset", site.url("/orphan"), site.url("/", "127.0.0.2"))
    site.routes |= {
        "/robots.txt": text(f"Sitemap: {site.url('/index.xml')}"),
        "/index.xml": text(sitemap("sitemapindex", site.url("/index.xml"), site.url("/map.xml.gz"))),
        "/map.xml.gz": Reply(gzip.compress(gzip.compress(pages)), content_type="application/gzip"),
        "/": page(),
        "/orphan": page(),
    }
    assert crawl(site.url(), "-a", "sitemap=true").by_url[site.url("/orphan")]["depth"] == 0
    assert sorted(site.log.paths()) == sorted(site.routes)


def test_sitemaps_that_nest_without_end_are_cut(serve):
    def routes(request):
        name = request.path
        return text(sitemap("sitemapindex", site.url(f"{name}x"))) if name.startswith("/sitemap") else page()

    site = serve(routes)
    records = crawl(site.url(), "-a", "sitemap=true").by_url
    assert records[site.url("/sitemap.xmlxxxx")]["error"] == "too_complex"
    assert len(records) == 6


def test_a_missing_sitemap_that_redirects_to_a_page_costs_no_page(site):
    site.routes |= {"/": page("/home", delay=0.2), "/home": page("/x"), "/x": page(), "/sitemap.xml": redirect("/home")}
    assert crawl(site.url(), "-a", "sitemap=true").by_url[site.url("/x")]["depth"] == 2


def test_a_start_can_be_a_sitemap(site):
    site.routes["/sitemap.xml"] = Reply(sitemap("urlset", site.url("/listed")), content_type="text/xml")
    assert site.url("/listed") in crawl(site.url("/sitemap.xml"), "-a", "sitemap=true").by_url


def test_starts_can_be_given_one_by_one(site):
    assert len(crawl(site.url("/a"), "-a", f"start={site.url('/b')}").by_url) == 2


def test_a_check_follows_what_redirects_back_into_the_scope(site, frontier):
    def by_way_of_www(path, delay=0.0):
        site.routes[f"127.0.0.2{path}"] = redirect(site.url(path), 301, delay=delay)
        return site.url(path, "127.0.0.2")

    unfollowed = page(by_way_of_www("/unread"), head='<meta name="robots" content="nofollow">')
    site.routes |= {
        "/": page(by_way_of_www("/only", delay=0.3), by_way_of_www("/also"), "/a"),
        "/a": page("/also", "/nofollow"),
        "/also": page(),
        "/only": page("/behind"),
        "/behind": page("/gone"),
        "/nofollow": unfollowed,
        "/unread": page("/never"),
    }
    settings = frontier | {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}
    records = crawl(site.url(), "-a", "check=true", "-a", "depth=0", settings=settings).by_url
    pages = {
        url.removeprefix(site.url("")): record["depth"] for url, record in records.items() if record["role"] == "page"
    }
    assert pages == {"/": 0, "/a": 1, "/also": 2, "/nofollow": 2, "/only": 1, "/behind": 2, "/gone": 3}


def test_the_summary_names_a_start_that_redirects_to_another_site(site, frontier):
    site.routes |= {"127.0.0.1/": redirect(site.url("/parked", "127.0.0.2")), "/parked": page(), "/own": redirect("/")}
    settings = frontier | {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}
    assert (
        f"  {site.url()} redirects to {site.url('/parked', '127.0.0.2')}" in crawl(site.url(), settings=settings).stderr
    )
    site.routes["127.0.0.1/"] = page()
    assert "redirects to" not in crawl(site.url("/own"), settings=settings).stderr
