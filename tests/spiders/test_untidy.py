"""Pages as sites really serve them, and sites that would hang, swell or mislead a crawler."""

import gzip
import zlib

from tests.support.cli import crawl, run
from tests.support.dns import DROP, NameServer
from tests.support.site import Reply, drip, endless, page, raw, redirect, text

FAST = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}


def test_urls_are_sent_and_recorded_as_a_browser_sends_them(site):
    pages = {
        "/base": f'<!--{"x" * 5000}--><base href="/b/"><a href=p>p</a>',
        "/refresh": '<meta content="0;url=n.html" http-equiv="refresh">',
        "/spaces": '<a href="/sp\tli\nt">x</a>',
        "/verbatim": page("/AC%252FDC", "/a;", "/?o=1&o=2", "/?o=2&o=1"),
        "/latin9": Reply(b'<a href="/&hearts;?c=\xa4">x</a>', content_type="text/html; charset=iso-8859-15"),
        "/bom": Reply('\ufeff<a href="/ж">x</a>'.encode(), content_type="text/html; charset=windows-1251"),
        "/untyped": Reply('<html><a href="/sniffed">x</a>', content_type=None),
        "/plain": text('<html><a href="/never">x</a>'),
    }
    site.routes |= pages | {"/": page(*pages)}
    result = crawl(site.url())
    found = {"/b/p", "/n.html", "/split", "/AC%252FDC", "/a;", "/?o=1&o=2", "/?o=2&o=1"}
    found |= {"/%E2%99%A5?c=%A4", "/%D0%B6", "/sniffed"}
    assert sorted(site.log.pages().paths()) == sorted({"/", *pages, *found})
    assert result.by_url.keys() == {site.url(path) for path in site.log.pages().paths()}


def test_only_what_a_browser_would_fetch_is_checked(site):
    markup = '<link rel=preconnect href="/hint"><img srcset="a.png?t=x,y 2x">'
    links = ["http://a.test]", "hhttps://example.test/", "mailto:a@b.test", "tel:1", "file:///etc/hostname", "/good"]
    site.routes["/"] = page(*links, body=markup)
    result = crawl(site.url(), "-a", "check=true")
    assert sorted(site.log.pages().paths()) == ["/", "/a.png?t=x,y", "/good"]
    assert {url for url, record in result.by_url.items() if record["error"] == "invalid_url"} == set(links[:2])
    assert len(result.records) == 5


def test_odd_host_names_and_a_name_server_that_drops_queries(site):
    names = {"xn--bcher-kva.test": "127.0.0.1", "a_b.test": "127.0.0.1", "busy.test": DROP}
    hosts = ["bücher.test", "a_b.test", "busy.test", "dead.test"]
    site.routes |= {"127.0.0.1/": page(*(site.url("/", host) for host in hosts)), "/": page()}
    with NameServer(names) as dns:
        settings = FAST | {"DNS_SERVERS": dns.address, "DNS_TIMEOUT": 1, "RETRY_TIMES": 1}
        records = crawl(site.url(), "-a", "scope=any", settings=settings).by_url
    errors = [records[site.url("/", host)]["error"] for host in (*names, "dead.test")]
    assert errors == [None, None, "dns_failed", "dns_not_found"]


def test_gzip_with_the_uncompressed_length_is_used_and_noted(site):
    html = b'<title>Kept</title><a href="/next">x</a>' * 50
    head = (
        f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Encoding: gzip\r\nContent-Length: {len(html)}\r\n\r\n"
    )
    site.routes["/"] = raw(head.encode() + gzip.compress(html))
    record = crawl(site.url()).by_url[site.url()]
    assert (record["title"], record["error"], bool(record["warning"])) == ("Kept", None, True)
    assert "/next" in site.log.paths()


def test_one_crawl_meets_every_hazard_and_keeps_the_good_pages(serve):
    packer = zlib.compressobj(1, wbits=31)
    bomb = b"".join(packer.compress(bytes(1 << 20)) for _ in range(600)) + packer.flush()
    hazards = {
        "/endless": (endless(), "too_large"),
        "/bomb": (Reply(bomb, headers={"Content-Encoding": "gzip"}), "too_large"),
        "/drip": (drip(), "timeout"),
        "/nested": (Reply("<div>" * 200_000), "too_complex"),
        f"/long?{'x' * 5000}": (page(), "trap"),
    }
    good = [f"/good{number}" for number in range(5)]

    def routes(request):
        if request.path.startswith("/deeper/"):
            return page("a/", "b/")
        if request.path.startswith("/query"):
            return page(f"{request.path}&sort=up")
        if request.path in hazards:
            return hazards[request.path][0]
        return page(*hazards, "/deeper/", "/query?sort=up", *good) if request.path == "/" else page()

    site = serve(routes)
    result = crawl(site.url(), "-a", "depth=0", settings={"DOWNLOAD_TIMEOUT": 4, "RETRY_TIMES": 0})
    errors = {url.removeprefix(site.url("")): record["error"] for url, record in result.by_url.items()}
    assert {path: errors[path] for path in (*hazards, *good)} == dict.fromkeys(good) | {
        p: h[1] for p, h in hazards.items()
    }
    for trap in ("/deeper/", "/query"):
        assert "trap" in {error for path, error in errors.items() if path.startswith(trap)}
    assert sum(path.startswith(("/deeper/", "/query")) for path in site.log.paths()) < 100


def test_urls_that_grow_are_cut_and_real_ones_that_repeat_are_not(serve):
    real = ["/cars/all/all/all/all", "/rand/latest/rand/rand/", "/list?lang=en&page=2&lang=en"]

    def routes(request):
        if request.path.startswith("/count"):
            return page(f"{request.path}&n={len(request.path)}")
        if request.path.startswith("/session"):
            return page(f"{request.path}{zlib.crc32(request.path.encode()):08x}")
        return page("/count?n=0", "/session?id=s", *real) if request.path == "/" else page()

    site = serve(routes)
    records = crawl(site.url(), "-a", "depth=0").records
    cut = [record["url"].partition("?")[0] for record in records if record["error"] == "trap"]
    assert sorted(cut) == [site.url("/count"), site.url("/session")]
    assert set(real) <= set(site.log.paths())
    assert len(site.log) < 40


def test_a_budget_of_pages_ends_a_calendar(serve):
    site = serve(lambda request: page(f"/{int(request.path[1:]) + 1}") if request.path[1:].isdigit() else None)
    result = crawl(site.url("/2000"), "-a", "depth=0", settings={"MAX_PAGES_PER_HOST": 10})
    assert len(site.log.pages()) == 10
    assert "MAX_PAGES_PER_HOST" in result.by_url[site.url("/2010")]["error_detail"]


def test_private_addresses_are_closed_unless_a_start_is_one(site, tmp_path):
    spellings = ["127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "inside.test", "localhost"]
    seeds = tmp_path / "seeds.txt"
    seeds.write_text("\n".join(f"http://{host}:{site.port}/{number}" for number, host in enumerate(spellings)))
    with NameServer({"inside.test": "127.0.0.1"}) as dns:
        result = run("crawl", "links", "-a", f"seeds={seeds}", settings={"DNS_SERVERS": dns.address})
    assert [record["error"] for record in result.records] == ["private_address"] * len(spellings)
    assert site.log == []
    assert "ALLOW_PRIVATE_ADDRESSES" in result.stderr


def test_an_outside_page_cannot_lead_into_a_private_network(serve):
    inside = serve()
    outside = {
        "/": page(inside.url("/link"), "/hop", body=f'<img src="{inside.url("/image.jpg")}">'),
        "/hop": redirect(inside.url("/redirected")),
        "/robots.txt": text(f"Sitemap: {inside.url('/sitemap.xml')}"),
    }
    proxy = serve(lambda request: outside[request.path.removeprefix("http://outside.test")])
    arguments = ("-a", "check=true", "-a", "sitemap=true", "-a", "exif=true")
    env = {"http_proxy": proxy.url(), "no_proxy": "127.0.0.1"}
    records = crawl("http://outside.test/", *arguments, env=env, settings=FAST).by_url
    paths = ("/link", "/image.jpg", "/redirected", "/sitemap.xml")
    assert {records[inside.url(path)]["error"] for path in paths} == {"private_address"}
    assert inside.log == []


def test_a_refresh_header_is_a_link_and_goes_before_the_pages_own(site):
    def refreshing(value):
        return raw(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\nRefresh: %b\r\n\r\n%b" % (value, markup))

    markup = b'<base href="/b/"><meta http-equiv=refresh content="0;url=own">'
    values = {"/utf-8": "0; url=ж".encode(), "/latin-1": b"5;URL='\xe9'", "/junk": b"soon"}
    site.routes |= {"/": page(*values)} | {path: refreshing(value) for path, value in values.items()}
    records = crawl(site.url(), "-a", "check=true").by_url
    targets = {"/utf-8": "/%D0%B6", "/latin-1": "/%C3%A9", "/junk": "/b/own"}
    for path, target in targets.items():
        assert records[site.url(path)]["links"] == [{"url": site.url(target), "text": "", "line": 1}]
    assert sorted(site.log.pages().paths()) == sorted(["/", *targets, *targets.values()])
