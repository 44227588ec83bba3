"""A page of links to thirty hosts that misbehave in every usual way."""

from tests.support.checking import linkcheck
from tests.support.dns import SERVFAIL, NameServer
from tests.support.site import endless, hang, page, raw, redirect, status, text
from tests.support.tls import Authority, untrusted_context

DELAY = 0.2
FINE = None


def cookie_gate(request):
    return page() if "seen=1" in request.headers.get("cookie", "") else redirect("/x", 302, {"Set-Cookie": "seen=1"})


def cookie_detour(request):
    return page() if "seen=1" in request.headers.get("cookie", "") else redirect("/consent")


#: Each host's routes, and the verdict and error for a link to its /x.
HOSTS = {
    "fine": ({"/x": page("/never-followed")}, FINE),
    "not-found": ({}, ("broken", "http")),
    "gone": ({"/x": status(410)}, ("broken", "http")),
    "failing": ({"/x": status(500)}, ("broken", "http")),
    "passing-503": ({"/x": [status(503), page()]}, FINE),
    "login": ({"/x": status(401)}, ("unverified", "http")),
    "no-bots": ({"/x": status(403)}, ("unverified", "http")),
    "short-wait": ({"/x": [status(429, {"Retry-After": "2"}), page()]}, FINE),
    "long-wait": ({"/x": status(429, {"Retry-After": "3600"})}, ("unverified", "throttled")),
    "head-405": ({"/x": lambda request: status(405) if request.method == "HEAD" else page()}, FINE),
    "head-404": ({"/x": lambda request: status(404) if request.method == "HEAD" else page()}, FINE),
    "picky": ({"/x": lambda request: page() if "text/html" in request.headers["accept"] else status(406)}, FINE),
    "slow": ({"/x": page(delay=1)}, FINE),
    "falls-silent": ({"/x": [status(500), hang()]}, ("unverified", "timeout")),
    "cookie-gate": ({"/x": cookie_gate}, FINE),
    "cookie-detour": ({"/x": cookie_detour, "/consent": redirect("/x", 302, {"Set-Cookie": "seen=1"})}, FINE),
    "loop": ({"/x": redirect("/y"), "/y": redirect("/x")}, ("broken", "redirect_loop")),
    "moved": ({"/x": redirect("/y", 301), "/y": page()}, ("moved", None)),
    "moved-home": ({"/x": redirect("/", 301), "/": page()}, ("moved", None)),
    "moved-and-gone": ({"/x": redirect("/y", 301)}, ("broken", "http")),
    "temporary": ({"/x": redirect("/y"), "/y": page()}, FINE),
    "disallowing": ({"/robots.txt": text("User-agent: *\nDisallow: /"), "/x": page()}, ("unverified", "robots")),
    "garbled": ({"/x": raw(b"this is not HTTP\r\n\r\n")}, ("broken", "protocol")),
    "download": ({"/x": endless(content_type="application/zip")}, FINE),
}


def test_every_verdict_is_right_and_every_host_is_spared(serve, refusing_port, tmp_path):
    authority = Authority(tmp_path)
    hosts = serve(
        {f"{name}.test{path}": route for name, (routes, _) in HOSTS.items() for path, route in routes.items()}
    )
    trusted = serve({"/x": page()}, tls=authority.server_context("secure.test"))
    untrusted = serve({"/x": page()}, tls=untrusted_context("untrusted.test"))
    expected = {hosts.url("/x", f"{name}.test"): outcome for name, (_, outcome) in HOSTS.items()} | {
        trusted.url("/x", "secure.test"): FINE,
        untrusted.url("/x", "untrusted.test"): ("broken", "tls"),
        f"http://refusing.test:{refusing_port}/x": ("broken", "refused"),
        hosts.url("/x", "no-such-name.test"): ("broken", "dns_not_found"),
        hosts.url("/x", "bad-name-server.test"): ("unverified", "dns_failed"),
    }
    anchors = hosts.url("/x", "anchors.test")
    hosts.routes["anchors.test/x"] = page(body='<h2 id="here">')
    expected |= {f"{anchors}#here": FINE, f"{anchors}#absent": ("missing_fragment", None)}
    start = serve({"/": page(*expected)})

    answers = {"no-such-name.test": None, "bad-name-server.test": SERVFAIL}
    with NameServer(lambda name: answers.get(name, "127.0.0.1")) as dns:
        settings = {"DNS_SERVERS": dns.address, "DOWNLOAD_DELAY": DELAY, "DOWNLOAD_TIMEOUT": 5, "RETRY_TIMES": 1}
        result, report = linkcheck(tmp_path, start.url(), settings=settings, env=authority.env)

    assert (result.code, report["summary"]["hosts"]) == (1, 1 + 30)
    found = {each["url"]: (each["verdict"], each["error"]) for each in report["problems"]}
    assert found == {url: outcome for url, outcome in expected.items() if outcome is not FINE}
    assert [each["url"] for each in report["problems"] if each.get("suspect")] == [hosts.url("/x", "moved-home.test")]
    assert min(hosts.log.gaps()) >= DELAY
    assert hosts.log.peak_concurrency() <= 2
    assert hosts.log.to("short-wait.test", "/x").gaps()[0] >= 2
    for name in ("fine", "anchors", "long-wait"):
        assert hosts.log.to(f"{name}.test").pages().paths() == ["/x"]
    assert hosts.log.to("disallowing.test").paths() == ["/robots.txt"]
