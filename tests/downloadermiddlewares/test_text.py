"""`-a text=` from the command line."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.extract.text.reading import pdf
from tests.support.cli import crawl, start_crawl, wait_until
from tests.support.processes import children, has_ended
from tests.support.site import Reply, Site, page, redirect, status, text

REPORT = pdf("First line", "Second line", pages=2, info="/Author (A B) /CreationDate (D:20240305120000Z)")
SLOW = Reply(pdf(*["Words"] * 5000, pages=5000), content_type="application/pdf")
CUT_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/pdf\r\nContent-Length: 99\r\n\r\n"
FILES = {
    "/latin.html": (Reply(b"<nav>Menu</nav><h1>Caf\xe9</h1>", content_type="text/html; charset=latin1"), "# Café"),
    "/notes.txt": (text("<b>*é*\r\n  <meta charset=koi8-r>\n"), "<b>*é*\r\n  <meta charset=koi8-r>\n"),
    "/large.txt": (text("Words " * 500_000), "Words " * 500_000),
    "/deep.html": (Reply("<div>" * 600 + "Words"), "Words"),
    "/read": (Reply("# Título\n\n[a](b)", content_type="text/markdown"), "# Título\n\n[a](b)"),
    "/read.md": (Reply("# A", content_type="application/octet-stream"), "# A"),
    "/a.pdf": (Reply(REPORT, content_type="application/pdf"), "First line\nSecond line\n\nFirst line\nSecond line"),
    "/download?id=..%2F": (Reply(pdf("One"), content_type="application/octet-stream"), "One"),
    "/damaged.pdf": (Reply(REPORT[:40], content_type="application/pdf"), None),
    "/cut.pdf": (Reply(CUT_HEAD + REPORT[:40], raw=True, close=True), None),
    "/a.bin": (Reply("Words", content_type="application/octet-stream"), None),
    "/a.css": (Reply("a {}", content_type="text/css"), None),
    "/gone": (status(404), None),
    "/moved": (redirect("/read"), None),
}


@pytest.fixture(scope="module", params=["false", "true"], ids=["crawl", "check"])
def crawled(request, tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    with Site({"/": page(*FILES), **{path: reply for path, (reply, _) in FILES.items()}}) as site:
        result = crawl(site.url(), "-a", "text=markdown", "-a", f"check={request.param}", "-s", f"TEXT_STORE={store}")
        assert result.code == 0, result.stderr
        return SimpleNamespace(
            result=result, store=store, records={path: result.by_url[site.url(path)] for path in FILES}
        )


def test_each_kind_of_response_has_its_text(crawled):
    assert {path: each.get("text") for path, each in crawled.records.items()} == {
        path: expected for path, (_, expected) in FILES.items()
    }
    assert (crawled.records["/a.pdf"]["author"], crawled.records["/a.pdf"]["published"]) == ("A B", "2024-03-05")


def test_a_damaged_pdf_is_named_in_its_record_and_in_the_summary(crawled):
    assert crawled.records["/damaged.pdf"]["warning"].startswith("no text: the PDF cannot be read")
    assert "/damaged.pdf: the PDF cannot be read" in crawled.result.stderr


def test_a_download_s_warning_stands_beside_that_of_the_text(crawled):
    assert crawled.records["/cut.pdf"]["warning"].startswith("Content-Length is 99, but 40 bytes came; no text: ")


def test_the_store_has_a_file_for_each_text(crawled):
    stored = sorted(file.read_bytes().decode() for file in crawled.store.rglob("*") if file.is_file())
    assert stored == sorted(record["text"] for record in crawled.result.records if "text" in record)


def test_a_page_that_is_not_downloaded_again_still_gets_its_file(site, tmp_path):
    site.routes = {"/": [page(body="<p>Words", headers={"ETag": '"1"'}), status(304)]}
    crawl(site.url(), "-a", "text=plain", "-o", tmp_path / "old.jsonl")
    crawl(site.url(), "-a", "text=plain", "-a", f"since={tmp_path}/old.jsonl", "-s", f"TEXT_STORE={tmp_path}/store")
    assert site.log[-1].status == 304
    assert [file.read_text() for file in tmp_path.glob("store/*/index.md")] == ["Words"]


def test_a_slow_page_holds_up_neither_its_host_nor_its_lease(site, frontier):
    quick = [f"/{number}" for number in range(5)]
    site.routes = {"/": page("/slow", *quick), "/slow": SLOW, **dict.fromkeys(quick, "<p>Words")}
    limits = {"TEXT_TIMEOUT": 3, "FRONTIER_LEASE_SECONDS": 2, "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    result = crawl(site.url(), "-a", "text=plain", settings=frontier | limits)
    *others, slow = result.records
    assert slow["warning"] == "no text: extracting it took more than 3 s (TEXT_TIMEOUT)"
    assert (slow["url"], slow["error"], "text" in slow) == (site.url("/slow"), None, False)
    assert [record["text"] for record in others[1:]] == ["Words"] * 5
    assert sorted(request.path for request in site.log) == ["/", *quick, "/robots.txt", "/slow"]


def busy_helper(process) -> int | None:
    for child in children(process.pid):
        with suppress(OSError):
            if "pdfium" in Path(f"/proc/{child}/maps").read_text():
                return child
    return None


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["kill", "Ctrl-C"])
def test_no_helper_outlives_the_crawl(site, stop):
    site.routes = {"/": SLOW}
    with start_crawl(site.url(), "-a", "text=plain", settings={"TEXT_TIMEOUT": 60}) as process:
        helper = wait_until(lambda: busy_helper(process))
        process.send_signal(stop)
        assert process.wait(20).records == []
    wait_until(lambda: has_ended(helper), 5)


def test_a_helper_that_dies_costs_one_page_its_text(site):
    site.routes = {"/": SLOW}
    with start_crawl(site.url(), "-a", "text=plain") as process:
        os.kill(wait_until(lambda: busy_helper(process)), signal.SIGKILL)
        [record] = process.wait().records
    assert record["warning"] == "no text: the process that extracts text ended (Killed)"


def test_a_file_that_cannot_be_written_stops_the_crawl_and_a_resume_writes_it(site, tmp_path):
    site.routes = {"/": "<p>Words"}
    (file := tmp_path / f"store/127.0.0.1@{site.port}@http/index.md").mkdir(parents=True)
    settings = {"TEXT_STORE": tmp_path / "store", "JOBDIR": tmp_path / "job"}
    result = crawl(site.url(), "-a", "text=plain", settings=settings)
    assert result.code == 1
    assert f"cannot write {file}: Is a directory" in result.stderr
    file.rmdir()
    assert crawl(site.url(), "-a", "text=plain", settings=settings).code == 0
    assert file.read_text() == "Words"


def test_without_the_extra_one_line_says_what_to_install(site):
    hidden = "import sys; sys.modules['pypdfium2'] = None; from crawlerproj.cli import main; main()"
    result = crawl(site.url(), "-a", "text=plain", program=(sys.executable, "-c", hidden))
    assert (result.code, len(result.stderr.splitlines()), len(site.log)) == (2, 1, 0)
    assert "pip install 'crawlerproj[text]'" in result.stderr


def test_without_text_its_settings_are_warned_of_and_its_code_is_not_loaded(site):
    site.routes = {"/": "<p>Words"}
    result = crawl(site.url(), "-s", "TEXT_TIMEOUT=1", env={"PYTHONPROFILEIMPORTTIME": 1})
    assert "setting TEXT_TIMEOUT has no effect" in result.stderr
    assert "crawlerproj.extract.text" not in result.stderr
    assert "text" not in result.records[0]
