"""The network layer as a crawl wires it up."""

from tests.net.framings import FLAWED, REFUSED
from tests.support.cli import crawl
from tests.support.dns import SERVFAIL
from tests.support.site import page, raw
from tests.support.tls import untrusted_context

QUICK = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": 0, "RETRY_TIMES": 0}


def test_each_kind_of_host_gets_its_own_outcome(serve, dns, authority):
    dns.names |= {"a_b.site.test": "127.0.0.1", "bad.test": "127.0.0.1", "failing.test": SERVFAIL, "empty.test": []}
    good = serve(tls=authority.server_context("*.site.test"))
    bad = serve({"/": page()}, tls=untrusted_context("bad.test"))
    start = f"https://a_b.site.test:{good.port}/"
    expected = {
        start + "flawed": None,
        start + "unusable": "protocol",
        f"https://bad.test:{bad.port}/": "tls",
        "http://gone.test/": "dns_not_found",
        "http://failing.test/": "dns_failed",
        "http://empty.test/": "dns_failed",
    }
    good.routes |= {
        "/": page(*expected),
        "/flawed": raw(FLAWED["gzip with the plain length"][0]),
        "/unusable": raw(REFUSED["lengths that disagree"][0]),
    }
    result = crawl(start, "-a", "check=true", settings=QUICK | {"DNS_SERVERS": dns.address}, env=authority.env)
    assert {url: record["error"] for url, record in result.by_url.items()} == {start: None, **expected}
    assert "Content-Length is 240" in result.by_url[start + "flawed"]["warning"]
    assert (result.code, "Traceback" in result.stderr) == (0, False)


def test_a_crawl_through_a_proxy_resolves_nothing_and_shows_no_password(serve, dns):
    proxy = serve(lambda request: page("/next"))
    settings = QUICK | {"DNS_SERVERS": dns.address, "LOG_LEVEL": "DEBUG"}
    result = crawl("http://a.test/", settings=settings, env={"http_proxy": f"http://u:s3cret@127.0.0.1:{proxy.port}"})
    assert {url: record["status"] for url, record in result.by_url.items()} == {
        "http://a.test/": 200,
        "http://a.test/next": 200,
    }
    assert dns.queries == []
    assert "s3cret" not in result.stdout + result.stderr


def test_a_wrong_network_setting_is_named_before_any_request(site):
    result = crawl(site.url(), settings={"DNS_SERVERS": "ns.test"})
    assert (result.code, list(site.log)) == (2, [])
    assert result.stderr == "error: DNS_SERVERS: 'ns.test' is not an IP address with an optional port\n"
