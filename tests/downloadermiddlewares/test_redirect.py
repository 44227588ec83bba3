"""Redirects, cookies and retries: a record for each hop, and each URL fetched once."""

import pytest

from tests.support.cli import crawl
from tests.support.dns import NameServer
from tests.support.site import page, raw, redirect, status

FAST = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}


def outcomes(site, result):
    return {url.removeprefix(site.url("")): (r["status"], r["error"]) for url, r in result.by_url.items()}


def gate(otherwise):
    return lambda request: page() if "pass=1" in request.headers.get("cookie", "") else otherwise


def test_each_hop_has_a_record_at_the_same_depth(site):
    site.routes |= {"/": page("/a"), "/a": redirect("/b", 301), "/b": redirect("/c#part"), "/c": page()}
    records = crawl(site.url(), "-a", "depth=1").by_url
    assert [records[site.url(path)].get("redirect_to") for path in ["/a", "/b", "/c"]] == [
        site.url("/b"),
        site.url("/c"),
        None,
    ]
    assert {records[site.url(path)]["depth"] for path in ["/a", "/b", "/c"]} == {1}


def test_a_503_and_then_a_redirect_to_a_seen_url(site):
    site.routes |= {"/": page("/a"), "/a": [status(503), redirect("/")]}
    assert outcomes(site, crawl(site.url())) == {"/": (200, None), "/a": (302, None)}
    assert site.log.pages().paths() == ["/", "/a", "/a"]


def test_a_cookie_gate_on_one_url_has_one_record(site):
    site.routes["/"] = gate(redirect("/", headers={"Set-Cookie": "pass=1"}))
    assert outcomes(site, crawl(site.url())) == {"/": (200, None)}


def test_a_cookie_gate_by_way_of_a_second_url(site):
    site.routes |= {"/": gate(redirect("/set")), "/set": redirect("/", headers={"Set-Cookie": "pass=1"})}
    result = crawl(site.url())
    assert outcomes(site, result) == {"/": (200, None), "/set": (302, None)}
    assert "2 URLs" in result.stderr


@pytest.mark.parametrize("linked", [("/p", "/q"), ("/q", "/p"), ("/p", "/q", "/set"), ("/set", "/p", "/q")])
def test_pages_that_share_one_cookie_gate_all_get_through(site, linked):
    site.routes |= dict.fromkeys(("/p", "/q"), gate(redirect("/set")))
    site.routes |= {"/": page(*linked), "/set": redirect("/p", headers={"Set-Cookie": "pass=1"}, delay=0.2)}
    result = crawl(site.url(), settings={"CONCURRENT_REQUESTS_PER_DOMAIN": 4})
    assert outcomes(site, result) == dict.fromkeys(("/", "/p", "/q"), (200, None)) | {"/set": (302, None)}
    assert site.log.paths().count("/set") == 1


def test_a_gate_that_remembers_the_way_back_in_a_cookie(site):
    def consent(request):
        back = request.headers["cookie"].partition("back=")[2].partition(";")[0]
        return redirect(back, headers={"Set-Cookie": "pass=1"}, delay=0.2)

    paths = ("/a", "/b", "/c")
    site.routes |= {path: gate(redirect("/consent", headers={"Set-Cookie": f"back={path}"})) for path in paths}
    site.routes |= {"/": page(*paths, headers={"Set-Cookie": "other=1"}), "/consent": consent}
    expected = dict.fromkeys(("/", *paths), (200, None)) | {"/consent": (302, None)}
    assert outcomes(site, crawl(site.url())) == expected


def test_the_hop_that_closes_a_loop_says_so(site):
    site.routes |= {"/": page("/a", "/self"), "/a": redirect("/b"), "/b": redirect("/a"), "/self": redirect("/self")}
    assert outcomes(site, crawl(site.url())) == {
        "/": (200, None),
        "/a": (302, None),
        "/b": (302, "redirect_loop"),
        "/self": (302, "redirect_loop"),
    }
    assert len(site.log.pages()) == 4


def test_a_loop_that_keeps_setting_cookies_ends(site):
    site.routes["/"] = redirect("/", headers={"Set-Cookie": "again=1"})
    assert outcomes(site, crawl(site.url())) == {"/": (302, "redirect_loop")}
    assert len(site.log.pages()) == 3


def test_an_endless_chain_ends_at_its_limit(serve):
    site = serve(lambda request: None if request.path == "/robots.txt" else redirect(f"/{int(request.path[1:]) + 1}"))
    records = crawl(site.url("/0"), settings={"REDIRECT_MAX_TIMES": 5}).by_url
    assert [records[site.url(f"/{n}")]["error"] for n in range(6)] == [None] * 5 + ["redirect_loop"]
    assert len(records) == 6


def test_odd_locations_are_read_as_a_browser_reads_them(site):
    elsewhere = site.url("/p", "127.0.0.2")
    site.routes |= {
        "/": page("/slashes", "/bytes", "/file", "/mail", "/tab", "/none"),
        "/mail": redirect("mailto:a@b.test"),
        "/tab": redirect("/spl\tit"),
        "/slashes": redirect("/" + elsewhere.removeprefix("http:")),
        "/bytes": raw(b"HTTP/1.1 302 Found\r\nLocation: /caf\xc3\xa9 \xe9\r\nContent-Length: 0\r\n\r\n"),
        "/file": redirect("file:///etc/hostname"),
        "/none": status(302),
    }
    records = crawl(site.url()).by_url
    assert records[site.url("/slashes")]["redirect_to"] == elsewhere
    assert "/caf%C3%A9%20%E9" in site.log.paths()
    assert records[site.url("/file")]["error"] == "invalid_url"
    assert (records[site.url("/mail")]["redirect_to"], records[site.url("/mail")]["error"]) == ("mailto:a@b.test", None)
    assert "/split" in site.log.paths()
    assert "redirect_to" not in records[site.url("/none")]
    assert site.log.hosts() == {"127.0.0.1"}


def test_cookies_stay_with_their_host_or_domain(site):
    cookies = [("Set-Cookie", "own=1"), ("Set-Cookie", "wide=1; Domain=site.test")]
    hop = redirect(site.url("/next", "www.site.test"))
    hop.headers = [*hop.headers.items(), *cookies]
    site.routes |= {"/": hop, "/next": page(site.url("/far", "other.test"), site.url("/back", "site.test"))}
    with NameServer(lambda name: "127.0.0.1") as dns:
        crawl(site.url("/", "site.test"), "-a", "scope=any", settings=FAST | {"DNS_SERVERS": dns.address})
    sent = {r.path: sorted(filter(None, r.headers.get("cookie", "").split("; "))) for r in site.log.pages()}
    assert sent == {"/": [], "/next": ["wide=1"], "/far": [], "/back": ["own=1", "wide=1"]}


def test_a_deleted_cookie_is_sent_no_more(site):
    site.routes |= {
        "/": page("/out", headers={"Set-Cookie": "a=1"}),
        "/out": page("/end", headers={"Set-Cookie": "a=; Max-Age=0"}),
    }
    crawl(site.url())
    assert [request.headers.get("cookie") for request in site.log.pages()] == [None, "a=1", None]


def test_retries_are_bounded(site):
    site.routes |= {"/": page("/error", "/passing", "/gone"), "/error": status(500), "/passing": [raw(b""), page()]}
    assert outcomes(site, crawl(site.url())) == {
        "/": (200, None),
        "/error": (500, "http"),
        "/passing": (200, None),
        "/gone": (404, "http"),
    }
    assert [site.log.paths().count(path) for path in ("/error", "/passing", "/gone")] == [3, 2, 1]


def test_a_bare_domain_falls_back_to_http_with_one_record(site):
    site.routes["/"] = page()
    assert outcomes(site, crawl(f"127.0.0.1:{site.port}")) == {"/": (200, None)}


def test_a_bare_domain_that_answers_on_neither_has_one_record(refusing_port):
    (record,) = crawl(f"127.0.0.1:{refusing_port}").records
    assert record["error"] == "refused"
