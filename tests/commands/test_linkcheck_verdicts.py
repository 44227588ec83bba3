"""What would be a false alarm, what would be missed, and the checks that must not pass blind."""

import csv

import pytest

from tests.support.checking import linkcheck, verdicts, write_files
from tests.support.cli import run
from tests.support.site import Reply, page, redirect, status
from tests.support.tls import Authority, untrusted_context

QUICK = {"RETRY_TIMES": 0, "DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}
CHALLENGE = {"cf-mitigated": "challenge"}


def check_links(site, tmp_path, links, *options, body="", **more):
    site.routes["127.0.0.1/"] = page(*links, body=body)
    return linkcheck(tmp_path, site.url(), *options, settings=QUICK, **more)[1]


def test_bot_walls(site, serve, tmp_path):
    site.routes = {"/503": status(503, CHALLENGE), "/200": page(headers=CHALLENGE), "/406": status(406)}
    site.routes |= {"/plain": status(503), "/words": Reply("<title>Just a moment...</title>", status=503)}
    refusing = serve(status(400))
    picky = serve(lambda request: None if request.path == "/robots.txt" else status(405))
    walls = [site.url(path, "127.0.0.2") for path in ("/503", "/200", "/406", "/words")] + [refusing.url("/a")]
    walls += map(picky.url, ("/a", "/b", "/c"))
    broken = [site.url(path, "127.0.0.3") for path in ("/plain", "/a", "/b", "/c")]
    report = check_links(site, tmp_path, walls + broken)
    assert verdicts(report) == dict.fromkeys(walls, "unverified") | dict.fromkeys(broken, "broken")


def test_a_missing_intermediate_certificate(site, serve, tmp_path):
    authority = Authority(tmp_path)
    lacking = serve(page(), tls=authority.context_without_intermediate("127.0.0.1"))
    unknown = serve(page(), tls=untrusted_context("127.0.0.1"))
    report = check_links(site, tmp_path, [lacking.url(), unknown.url()], env=authority.env)
    assert verdicts(report) == {lacking.url(): "unverified", unknown.url(): "broken"}
    assert "leaves out its intermediate certificate" in report["problems"][1]["cause"]
    assert lacking.log + unknown.log == []


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2"], ids=["own", "other"])
def test_fragments_that_scripts_handle_or_hand_on(site, tmp_path, host):
    refresh = '<meta http-equiv="refresh" content="0; url=/new">'
    site.routes = {"/a": page(), "/new": page(body="<p id=usage>"), "/plain": page(head=refresh)}
    site.routes["/old"] = page(head=f"<script>location.replace('/new' + location.hash)</script>{refresh}")
    faults = ["/a#usage", "/old#gone", "/plain#usage"]
    fine = ["/old#usage", *(["/a#L12-L20", "/a#map=12/50.1/14.4&layers=C", "/a#issuecomment-1"] * (host > "127.0.0.1"))]
    report = check_links(site, tmp_path, [site.url(path, host) for path in faults + fine])
    assert verdicts(report, site.url("", host)) == dict.fromkeys(faults, "missing_fragment")


def test_what_a_cdn_adds_local_files_and_images_that_load_later(site, tmp_path):
    files = ["file:///C:/Users/me/report.pdf", f"file://{__file__}"]
    body = '<img data-src="/1.png" data-srcset="/2.png 2x, /3.png 3x"><img data-src="/{width}.png">'
    body += '<meta property="og:image" content="/4.png"><meta name="twitter:image" content="/5.png">'
    report = check_links(site, tmp_path, ["/cdn-cgi/l/email-protection#1a2b", *files], body=body)
    assert verdicts(report, site.url()) == dict.fromkeys([*files, *(f"{n}.png" for n in range(1, 6))], "broken")
    assert (report["warnings"], any("cdn" in path for path in site.log.paths())) == ([], False)


@pytest.mark.parametrize("options", [(), ("--no-external",)])
def test_a_folders_links_to_this_machine(site, tmp_path, options):
    site.routes = page()
    written, shown = site.url("/a", "localhost"), "http://localhost:1/"
    body = page(written, site.url(), body=f'<a href="{shown}">{shown}</a>').body
    _, report = linkcheck(tmp_path, write_files(tmp_path / "site", {"index.html": body}), *options, settings=QUICK)
    assert verdicts(report) == {written: "broken", shown: "unverified", site.url(): "unverified"}


def test_a_page_that_says_not_found_with_200(site, serve, tmp_path):
    def routes(request):
        words = "Green tea" if request.path == "/tea" else f"Sorry, {request.path} is not here. Error {id(request)}"
        return None if request.path == "/robots.txt" else page(body=words)

    other = serve(routes)
    links = [other.url("/tea"), other.url("/gone")]
    assert check_links(site, tmp_path, links)["problems"] == []
    other.clear_log()
    (problem,) = check_links(site, tmp_path, links, "--soft-404")["problems"]
    assert (problem["url"], problem["verdict"], problem["suspect"]) == (links[1], "unverified", True)
    assert len(other.log.pages()) == 3


SHELL = (
    '<title>App</title><noscript>Turn on <a href="/a">scripts</a></noscript><div id=root></div><script src=/a></script>'
)
REFRESH = '<meta http-equiv="refresh" content="0; url={}">'
LOGIN = "<form><input name=user><input type=password></form>"
COPY = '<link rel=stylesheet href="http://docs.test/tea/a.css">'


@pytest.mark.parametrize(
    ("routes", "option"),
    [
        (
            {"/": SHELL.replace('<a href="/a">scripts</a>', "scripts"), "/a": Reply(content_type="text/javascript")},
            "render",
        ),
        ({"/": redirect("/account/login?next=/", 302), "/account/login?next=/": page("/a", body=LOGIN)}, "--header"),
        ({"/": page(*(f"http://docs.test/tea/{n}/" for n in range(9)), head=COPY)}, "--site-url http://docs.test/tea/"),
        ({"/": "<a href=#main>Skip</a><div id=root><img src=/a></div><script src=/a></script>"}, "render"),
        ({"/": REFRESH.format("/app"), "/app": "<my-app>Loading…</my-app><script src=/a></script>"}, "render"),
        ({"/": REFRESH.format("/session/new"), "/session/new": page(body=LOGIN + "Terms " * 200)}, "--header"),
        (
            {"/": '<title>Tea</title><a href="http://docs.test/">Tea</a><a href="http://docs.test/a">A</a>'},
            "--site-url",
        ),
        ({"/": page(*(f"http://docs.test/{n}" for n in range(9)))}, "--site-url http://docs.test/"),
        (
            {"/": REFRESH.format("http://docs.test/en/") + '<link rel=canonical href="http://docs.test/en/">'},
            "--site-url",
        ),
    ],
    ids=["shell", "login", "copy", "splash", "stub to a shell", "stub to a login", "home link", "unchecked", "stub"],
)
def test_a_check_that_saw_next_to_nothing_does_not_pass(site, tmp_path, routes, option):
    site.routes = {"/a": page()} | routes
    result, _ = linkcheck(tmp_path, site.url(), "--no-external")
    assert (result.code, option in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize(
    "home",
    [
        "<h1>Closed for the holidays</h1><script src=/a></script>",
        page("/a", body=LOGIN + "<p>All about tea. " * 50),
        page(*(f"http://docs.test/{n}" for n in range(3))),
        "<h1>Coming soon</h1><p>We open in May.</p><div id=countdown></div><script src=/a></script>",
        redirect("/docs/auth/", 302),
    ],
    ids=["short", "with a login box", "links to one site", "with an empty element", "about logins"],
)
def test_a_small_site_that_was_read_whole_passes(site, tmp_path, home):
    site.routes = {"/": home, "/a": page(), "/docs/auth/": page("/a")}
    assert linkcheck(tmp_path, site.url(), "--no-external")[0].code == 0


def test_headers_go_only_where_they_are_meant_to(site, serve, tmp_path):
    other_port, named = serve(page()), site.url("/", "127.0.0.2")
    site.routes = {"127.0.0.2/": page(), "/": page(other_port.url(), named)}
    config = '[linkcheck]\nheader = ["X-Team: a"]\n[settings.HOST_HEADERS."127.0.0.2"]\nAuthorization = "Bearer ${KEY}"'
    options = ["--config", write_files(tmp_path, {"a.toml": config}) / "a.toml", "--header", "user-agent: s3cret"]
    assert "KEY, which is unset" in run("linkcheck", site.url(), *options).stderr
    job = {"JOBDIR": tmp_path / "job", "LOG_LEVEL": "DEBUG"}
    result, _ = linkcheck(tmp_path, site.url(), *options, env={"KEY": "s3cret"}, settings=job)

    def secrets(log):
        return {name for request in log for name, value in request.headers.items() if "s3cret" in value or value == "a"}

    assert [secrets(log) for log in (site.log.to("127.0.0.1"), site.log.to("127.0.0.2"), other_port.log)] == [
        {"user-agent", "x-team"},
        {"authorization"},
        set(),
    ]
    assert b"s3cret" not in result.stderr.encode() + b"".join(file.read_bytes() for file in tmp_path.glob("job/*"))
    assert run("linkcheck", site.url(), "--header", "X-Key").code == 2


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))


def test_the_table_of_pages_and_the_advice(site, tmp_path):
    def alternate(path):
        return f'<link rel=alternate hreflang="x{path}" href="{path}">'

    site.routes = {
        "/": page("/a", "/a#top", "/old", "/", "/c", "/d", "/e", body="<h1>Tea</h1><img src=/><img src=/ alt>"),
        "/a": page("/b", head=alternate("/b") + alternate("/c") + alternate("/gone"), title="=A"),
        "/old": redirect("/b", 302),
        "/b": page(head=alternate("/a"), body="Same words"),
        "/c": page(body="Same  words", title="C"),
        "/d": page(head='<link rel=canonical href="/e">', headers={"X-Robots-Tag": "noindex"}),
        "/e": page(head='<link rel=canonical href="/gone">'),
    }
    tables = ("--pages", tmp_path / "pages.csv", "--advice", tmp_path / "advice.csv")
    _, report = linkcheck(tmp_path, site.url(), *tables)
    pages = {each.pop("url").removeprefix(site.url("")): each for each in report["pages"]}
    figures = {
        url: [each[name] for name in ("depth", "links_in", "links_out", "indexable")] for url, each in pages.items()
    }
    assert figures == {
        "/": [0, 0, 5, True],
        "/a": [1, 1, 1, True],
        "/b": [1, 2, 0, True],
        "/c": [1, 1, 0, True],
        "/d": [1, 1, 0, False],
        "/e": [1, 1, 0, False],
    }
    assert (pages["/"]["h1"], pages["/d"]["canonical"]) == ("Tea", site.url("/e"))
    assert [row["title"] for row in rows_of(tmp_path / "pages.csv")][1] == "'=A"
    advice = {(row["kind"], row["url"].removeprefix(site.url(""))) for row in rows_of(tmp_path / "advice.csv")}
    assert {each for each in advice if not each[0].endswith(("title", "description"))} == {
        *(("duplicate_content", "/b"), ("duplicate_content", "/c"), ("missing_alt", "/")),
        *(("hreflang_fault", "/a"), ("hreflang_not_returned", "/a")),
        *(("canonical_fault", "/e"), ("canonical_not_returned", "/d")),
    }


def test_a_folder_has_depths_by_clicks_and_its_published_scheme(tmp_path):
    files = {"index.html": '<a href="a/"></a><img src="http://docs.test/a/" alt>', "a/index.html": "<a href=../b>"}
    folder = write_files(tmp_path / "site", files | {"b.html": "", "orphan.html": ""})
    _, report = linkcheck(tmp_path, folder, "--site-url", "https://docs.test/")
    depths = {each["url"]: each["depth"] for each in report["pages"]}
    assert depths == {"/index.html": 0, "/a/index.html": 1, "/b.html": 2, "/orphan.html": None}
    assert {"kind": "insecure_resource", "url": "/index.html", "detail": "http://docs.test/a/"} in report["advice"]
