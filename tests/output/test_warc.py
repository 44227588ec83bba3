"""WARC_STORE and `assets`, from the command line."""

import gzip
import random
import resource
from types import SimpleNamespace

import brotli
import pytest

from tests.support.cli import crawl, read_records, run, start_crawl, wait_until
from tests.support.crew import hold
from tests.support.site import Reply, Site, cut_short, drip, endless, page, raw, redirect, status, text
from tests.support.warc import answers_by_url, read_archive

FAST = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}
HTML = page(title="Coded").body.encode()
GZIPPED, BROTLI = gzip.compress(HTML), brotli.compress(HTML)
LARGE = random.Random(1).randbytes(1_500_000)
SECRETS = ("pa55word", "dXNlcjpwYTU1d29yZA", "t0ken", "se55ion")
LINKED = {
    "/gzip": Reply(GZIPPED, headers={"Content-Encoding": "gzip"}),
    "/chunked": Reply([BROTLI[:9], BROTLI[9:]], headers={"Content-Encoding": "br"}),
    "/large": Reply(LARGE, content_type="application/octet-stream"),
    "/moved": redirect("/gone", body="see there"),
    "/flaky": [status(500, body="oops"), page()],
    "/untidy": raw(b"http/1.1 200\nx-NAME: caf\xe9\n folded\nno header\nContent-Type: text/plain\n\nto the end"),
    "/cut": cut_short(text("0123456789")),
    "/slow": drip(),
    "/endless": endless(),
}


@pytest.fixture(scope="module")
def archived(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warc")
    with Site() as site:
        font_sheet = site.url("/fonts.css", "127.0.0.2")
        head = '<link rel=stylesheet href=/a.css><link rel=license href="/unneeded"><script src=/a.js></script>'
        site.routes = LINKED | {
            "/": page(*LINKED, head=head, body="<img src=/a.png>", headers={"Set-Cookie": "id=se55ion"}),
            "/robots.txt": text("User-agent: *\nDisallow: /private"),
            "/a.css": Reply(f"@import '{font_sheet}';", content_type="text/css"),
            "/fonts.css": Reply("@font-face { src: url(a.woff2) }", content_type="text/css"),
            "/a.woff2": Reply(LARGE, content_type="font/woff2"),
            "/a.png": Reply(LARGE, content_type="image/png"),
            "/a.js": Reply("run()", content_type="text/javascript"),
        }
        settings = FAST | {"WARC_STORE": folder, "WARC_MAX_SIZE": 1_000_000, "DOWNLOAD_MAXSIZE": 2_000_000}
        settings |= {"DOWNLOAD_TIMEOUT": 2, "RETRY_TIMES": 1, "HOST_WAIT_MAX": 5}
        start = site.url().replace("://", "://user:pa55word@")
        result = crawl(start, "--assets", "--exif", "--header", "X-Key: t0ken", settings=settings)
        assert result.code == 0, result.stderr
        records = read_archive(folder)
        answers = answers_by_url(records)
        yield SimpleNamespace(
            site=site, folder=folder, result=result, records=records, at=lambda *place: answers[site.url(*place)]
        )


def test_every_request_is_archived_with_its_response(archived):
    asked = [archived.site.url(request.path, request.host) for request in archived.site.log]
    assert sorted(it.url for it in archived.records if it.kind == "response") == sorted(asked)
    assert {"/robots.txt", "/moved", "/gone"} <= set(archived.site.log.paths())
    assert (archived.at("/moved").http["Location"], archived.at("/moved").body) == ("/gone", b"see there")


@pytest.mark.parametrize(
    ("path", "body", "coding"),
    [("/gzip", GZIPPED, "gzip"), ("/chunked", BROTLI, "br"), ("/large", LARGE, None), ("/untidy", b"to the end", None)],
    ids=lambda value: str(value)[:8],
)
def test_a_body_is_kept_in_its_coding_under_headers_that_agree(archived, path, body, coding):
    record = archived.at(path)
    assert (record.body, record.http["Content-Encoding"], record.warc["WARC-Truncated"]) == (body, coding, None)
    assert (record.http["Content-Length"], record.http["Transfer-Encoding"]) == (str(len(body)), None)


def test_an_untidy_head_is_made_readable_and_keeps_its_bytes(archived):
    http = archived.at("/untidy").http
    assert (http.get_statuscode(), http.headers[0]) == ("200", ("x-NAME", "café folded"))


@pytest.mark.parametrize(("path", "reason"), [("/cut", "disconnect"), ("/slow", "time"), ("/endless", "length")])
def test_a_cut_body_says_why(archived, path, reason):
    record = archived.at(path)
    assert (record.warc["WARC-Truncated"], record.http["Content-Length"]) == (reason, str(len(record.body)))
    assert record.body


def test_credentials_are_left_out(archived):
    sent = str(archived.site.log.to(path="/gzip")[0].headers)
    assert all(secret in sent for secret in SECRETS[1:])
    for path in archived.folder.iterdir():
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert not [secret for secret in SECRETS if secret.encode() in data]


def test_each_record_names_its_place_in_files_that_roll_over(archived):
    places = {(it.file, it.offset): it.url for it in archived.records if it.kind == "response"}
    for url, record in archived.result.by_url.items():
        assert places[record["warc"]["file"], record["warc"]["offset"]] == url
    assert len({file for file, _ in places}) >= 3


def test_assets_are_fetched_whole_through_style_sheets_and_other_hosts(archived):
    assert archived.at("/a.png").body == archived.at("/a.woff2", "127.0.0.2").body == LARGE
    assert archived.at("/a.js").body == b"run()"
    assert "/unneeded" not in archived.site.log.paths()


def test_a_resume_mends_the_files_of_the_dead_and_not_of_the_living(serve, tmp_path):
    paths = [f"/{number}" for number in range(30)]
    site, other = (serve({"/": page(*paths)} | {path: page(title=path) for path in paths}) for _ in "12")
    folder, file = tmp_path / "warc", tmp_path / "records.jsonl"
    settings = FAST | {"WARC_STORE": folder}
    kept = settings | {"JOBDIR": tmp_path / "job", "FRONTIER_LEASE_SECONDS": 1}
    held = [hold(each, each.url("/20")) for each in (site, other)]
    living = start_crawl(other.url(), settings=settings)
    wait_until(lambda: living.stdout.count("\n") == 30)
    (in_use,) = folder.glob("*.warc.gz")
    killed = start_crawl(site.url(), "-o", file, settings=kept)
    site.wait_for_requests(32)
    killed.kill()
    (torn,) = set(folder.glob("*.warc.gz")) - {in_use}
    with torn.open("ab") as out:
        out.write(GZIPPED[:40])

    held[0].set()
    assert crawl(site.url(), "-o", file, settings=kept).code == 0
    assert len(list(folder.glob("*.open"))) == 1
    held[1].set()
    records = [*read_records(file), *living.wait().records]
    places = {(it.file, it.offset): it for it in read_archive(folder)}
    assert len({record["url"] for record in records}) == 62
    for record in records:
        assert f"<title>{record['title']}<".encode() in places[record["warc"]["file"], record["warc"]["offset"]].body


def test_a_full_disk_stops_the_crawl_and_leaves_whole_files(site, tmp_path):
    site.routes = {"/": page("/large"), "/large": Reply(LARGE[:900_000], content_type="image/png")}

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    result = crawl(site.url(), settings=FAST | {"WARC_STORE": tmp_path}, preexec_fn=limit)
    assert (result.code, list(result.by_url)) == (1, [site.url()])
    assert "error: cannot write the archive in" in result.stderr
    assert site.url() in answers_by_url(read_archive(tmp_path))


def test_a_folder_that_cannot_be_written_is_refused_at_once(site, tmp_path):
    (tmp_path / "file").touch()
    result = crawl(site.url(), settings={"WARC_STORE": tmp_path / "file"})
    assert (result.code, len(site.log)) == (2, 0)
    assert "(WARC_STORE)" in result.stderr


def test_a_plain_spider_is_archived_without_its_form(site, tmp_path):
    site.routes = {"/gzip": LINKED["/gzip"], "/chunked": LINKED["/chunked"]}
    (tmp_path / "plain.py").write_text(
        "import scrapy\n"
        "class Plain(scrapy.Spider):\n"
        "    name = 'plain'\n"
        "    async def start(self):\n"
        f"        yield scrapy.Request({site.url('/chunked')!r})\n"
        f"        yield scrapy.Request({site.url('/gzip')!r}, method='POST', body='pa55word')\n"
        "    def parse(self, response): pass\n"
    )
    result = run("runspider", tmp_path / "plain.py", settings={"WARC_STORE": tmp_path / "warc"})
    assert (result.code, "WARC_STORE" in result.stderr) == (0, False), result.stderr
    records = read_archive(tmp_path / "warc")
    answers = answers_by_url(records)
    assert (answers[site.url("/gzip")].body, answers[site.url("/chunked")].body) == (GZIPPED, BROTLI)
    assert {(it.http.protocol, it.body) for it in records if it.kind == "request"} == {("GET", b""), ("POST", b"")}
