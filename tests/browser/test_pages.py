"""What is read of a page that scripts change, and what its scripts can reach. One crawl serves all."""

import socket

import pytest

from tests.browser.pages import TALL, adds, found, script, scripted
from tests.support.cli import crawl
from tests.support.site import Reply, Site, hang, page, redirect, status, text

ALL_OF = "Promise.all([1, 2, 3, 4, 5].map"
#: Each adds the link of its name.
FINDS = {
    "at-once": scripted(adds("at-once")),
    "timer": scripted(f"setTimeout(() => {adds('timer')}, 1500)"),
    "interval": scripted(f"let n = 0; setInterval(() => ++n == 3 && {adds('interval')}, 400)"),
    "slow-chain": scripted(f"fetch('/slow/1').then(() => fetch('/slow/2')).then(() => {adds('slow-chain')})"),
    "polling": scripted(f"{adds('polling')}; setInterval(() => fetch('/poll?' + Date.now()), 100)"),
    "module": scripted("import('/moved.js')"),
    "worker": scripted("new Worker('/worker.js').onmessage = (event) => add(event.data)"),
    "post": scripted("fetch('/echo', {method: 'POST', body: 'http://found.test/post'}).then(r => r.text()).then(add)"),
    "shadow": scripted(
        "const attach = (host) => host.attachShadow({mode: 'open'});"
        "const inner = attach(attach(box).appendChild(document.createElement('p')));"
        "add('http://found.test/shadow', inner)",
        '<div id="box"></div>',
    ),
    "observed": scripted(
        f"new IntersectionObserver(([it], o) => it.isIntersecting && ({adds('observed')}, o.disconnect()))"
        ".observe(box)",
        f'{TALL}<p id="box">Here</p>{TALL}',
    ),
    "scrolled": scripted(f"addEventListener('scroll', () => {adds('scrolled')}, {{once: true}})", TALL),
    "cookie": scripted(
        "fetch('/session').then(r => r.text()).then(add)", headers={"Set-Cookie": "at=cookie; HttpOnly"}
    ),
    "dialog": scripted(f"alert('Hello'); confirm('Sure?'); window.open('/window'); {adds('dialog')}"),
    "tidied": scripted(f"history.replaceState(null, '', '/tidied/?from=' + Date.now()); {adds('tidied')}"),
    "by-ids": scripted(f"{ALL_OF}(n => fetch('/slow/1?id=123456789' + n))).then(() => {adds('by-ids')})"),
    "by-parts": scripted(f"{ALL_OF}(() => fetch('/slow/1?shared'))).then(() => {adds('by-parts')})"),
    "goes-back": scripted(f"history.back(); {adds('goes-back')}"),
    "own-names": scripted(f"function scrollTo() {{ throw 1 }}; onscroll = () => 0; {adds('own-names')}", TALL),
    "reloads": scripted(f"{adds('reloads')}; location.reload()"),
}
STORING = scripted("add('http://found.test/seen-' + !!(localStorage.a || sessionStorage.a || document.cookie));"
                   "const store = () => localStorage.a = sessionStorage.a = document.cookie = 'a=1';"
                   "store(); frames[0].setInterval(store, 20)", "<iframe></iframe>")  # fmt: skip


@pytest.fixture(scope="module")
def crawled():
    with Site() as site, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        others = {
            "leaves": scripted("location.replace('/arrived')"),
            "leaves-waiting": scripted("fetch('/hang'); setTimeout(() => location = '/arrived', 300)"),
            "routes": scripted("add('#!/' + (location.hash ? 'b#top' : 'a')); document.title = location.hash"),
            "unlabelled": Reply("<title>Café</title>", content_type="text/html"),
            "grows": scripted(f"onscroll = () => document.body.insertAdjacentHTML('beforeend', '{TALL}')", TALL),
            "fails": scripted(
                "fetch('/missing.json'); fetch('/private/data');"
                "fetch('/plain', {method: 'PUT'}).then(() => fetch('/plain'))"
            ),
            "latin": Reply(
                b"<title>Caf\xe9</title><a href='/plain?\xe9'>x</a>", content_type="text/html;charset=latin1"
            ),
            "leaks": scripted(
                f"""
                for (const leak of [
                    () => new WebSocket('ws://127.0.0.1:{site.port}/leak'),
                    () => new EventSource('/leak'),
                    () => navigator.sendBeacon('/leak'),
                    () => navigator.serviceWorker.register('/leak'),
                    () => new SharedWorker('/leak'),
                    () => fetch('file:///etc/hostname').then(() => add('/leak')),
                    () => Object.assign(document.createElement('a'), {{href: '/leak', download: 'x'}}).click(),
                    () => Object.assign(document.createElement('a'), {{href: '/leak', target: '_blank'}}).click(),
                    () => {{
                        const servers = [{{urls: 'stun:127.0.0.1:{udp.getsockname()[1]}'}}];
                        const peer = new frames[0].RTCPeerConnection({{iceServers: servers}});
                        peer.createDataChannel('x');
                        peer.setLocalDescription();
                    }},
                ]) try {{ leak() }} catch {{}}
                setTimeout(() => 0, 1000)""",
                '<iframe></iframe><img src="/leak"><video src=/leak autoplay></video><link rel=prefetch href=/leak>',
            ),
            **{f"storing-{number}": STORING for number in range(6)},
        }
        pages = {f"/{name}": reply for name, reply in (FINDS | others).items()}
        served = {
            "/": page(*pages),
            "/robots.txt": text("User-agent: *\nDisallow: /private/"),
            "/plain": lambda request: page("/") if request.method == "GET" else status(405),
            "/arrived": page("/"),
            "/slow/1": text("", delay=0.7),
            "/slow/2": text("", delay=0.7),
            "/poll": text(""),
            "/hang": hang(),
            "/moved.js": redirect("/modules/main.js"),
            "/modules/main.js": script("import './part.js'"),
            "/modules/part.js": script(adds("module")),
            "/worker.js": script("fetch('/for-worker').then(r => r.text()).then(postMessage)"),
            "/for-worker": text("http://found.test/worker"),
            "/echo": lambda request: text(request.body),
            "/session": lambda request: text("http://found.test/cookie" * ("at=cookie" in request.headers["cookie"])),
        }
        site.routes = lambda request: (served | pages).get(request.path.partition("?")[0])
        result = crawl(site.url(), "--render", "always", settings={"BROWSER_TIMEOUT": 60})
        with pytest.raises(BlockingIOError):
            udp.recv(100)
        yield site, result, {url.removeprefix(site.url()): record for url, record in result.by_url.items()}


def test_what_scripts_add_is_read(crawled):
    _, _, records = crawled
    assert {name: found(records[name]) for name in FINDS} == {name: {name} for name in FINDS}
    assert all(records[name]["rendered"] and not records[name]["error"] for name in FINDS)


def test_only_pages_that_were_cut_short_or_refused_something_have_a_warning(crawled):
    _, _, records = crawled
    assert {name: record["warning"] for name, record in records.items() if "warning" in record} == {
        "dialog": "it tried to open a dialog; it tried to open a window",
        "grows": "it still grew at scroll 5 (BROWSER_SCROLLS)",
    }


def test_navigation_by_script_is_a_redirect(crawled):
    site, _, records = crawled
    assert {name for name, record in records.items() if "redirect_to" in record} == {"leaves", "leaves-waiting"}
    assert records["leaves"]["redirect_to"] == site.url("/arrived")
    assert records["arrived"]["depth"] == records["leaves"]["depth"]


def test_each_route_is_loaded_anew(crawled):
    _, _, records = crawled
    routes = {name: (record["title"], record["depth"]) for name, record in records.items() if "#" in name}
    assert routes == {"routes#!/a": ("#!/a", 2), "routes#!/b": ("#!/b", 3)}


def test_a_failed_request_is_in_its_pages_record(crawled):
    site, _, records = crawled
    failures = [(it["url"], it["method"], it["error"], it["status"]) for it in records["fails"]["failed_requests"]]
    assert failures == [
        (site.url("/missing.json"), "GET", "http", 404),
        (site.url("/plain"), "PUT", "http", 405),
        (site.url("/private/data"), "GET", "robots", None),
    ]


def test_the_record_tells_of_the_bytes_that_were_sent(crawled):
    site, _, records = crawled
    assert records["latin"]["title"] == records["unlabelled"]["title"] == "Café"
    assert records["latin"]["links"][0]["url"] == site.url("/plain?%E9")
    assert records["at-once"]["size"] == len(FINDS["at-once"].body)


def test_no_page_finds_what_an_earlier_one_stored(crawled):
    _, _, records = crawled
    assert [found(records[f"storing-{number}"]) for number in range(6)] == [{"seen-false"}] * 6


def test_nothing_else_leaves_the_browser_and_no_page_is_downloaded_twice(crawled):
    site, _, _ = crawled
    paths = [request.path for request in site.log if request.method == "GET" and not request.path.startswith("/poll?")]
    assert {"/leak", "/window", "/favicon.ico", "/private/data"}.isdisjoint(request.path for request in site.log)
    assert len(paths) == len(set(paths))
