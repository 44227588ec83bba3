"""A page that runs away, a browser that dies or is missing, and a crawl that is killed."""

import os
import signal
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from tests.benchmark.process_tree import descendants
from tests.browser.pages import adds, found, scripted
from tests.support.cli import crawl, start_crawl, wait_until
from tests.support.site import hang, page, text


def command_lines(pid):
    """Of a process's descendants, by their ids."""
    lines = {}
    for child in descendants(pid):
        with suppress(OSError):
            lines[child] = Path(f"/proc/{child}/cmdline").read_text()
    return lines


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text() != ""
    return False


def test_a_page_that_runs_away_costs_only_itself_and_keeps_its_plain_links(site):
    causes = {"/endless": "a script did not end within 6 s (BROWSER_TIMEOUT)", "/greedy": "BROWSER_MAX_MEMORY"}
    site.routes = {
        "/": page(*causes, "/waiting", "/blocks-later"),
        # It has been read by then, and its is the one tab that is left for /plain.
        "/blocks-later": scripted(
            "const request = new XMLHttpRequest(); request.open('GET', '/never', false);"
            "frames[0].setTimeout(() => request.send(), 3000)",
            "<iframe></iframe>",
        ),
        "/endless": scripted("while (true) {}"),
        "/greedy": scripted("const kept = []; while (true) kept.push(new Uint8Array(1e8).fill(1))"),
        "/waiting": scripted(f"fetch('/hang'); {adds('in-time')}"),
        "/hang": hang(),
        "/plain": page("/", body="<script>document.title = 'Rendered'</script>"),
    }
    settings = {"BROWSER_TIMEOUT": 6, "BROWSER_MAX_MEMORY": 300_000_000, "DOWNLOAD_TIMEOUT": 12, "RETRY_TIMES": 0}
    result = crawl(site.url(), "--render", "always", settings=settings)
    for path, cause in causes.items():
        record = result.by_url[site.url(path)]
        assert (record["rendered"], record["error"], record["status"]) == (False, "failed", 200)
        assert cause in record["error_detail"]
        assert [link["url"] for link in record["links"]] == [site.url("/plain")]
        assert site.url(path) in result.stderr
    waiting = result.by_url[site.url("/waiting")]
    assert (found(waiting), waiting["warning"]) == ({"in-time"}, "it was not quiet after 6 s (BROWSER_TIMEOUT)")
    assert "/waiting: it was not quiet" in result.stderr
    assert result.by_url[site.url("/plain")]["title"] == "Rendered"


def test_a_script_that_hangs_as_its_quiet_page_is_read_is_not_blamed_on_the_timeout(site):
    site.routes["/"] = scripted("Element.prototype.getHTML = () => { while (true) {} }")
    record = crawl(site.url(), "--render", "always", settings={"RETRY_TIMES": 0}).by_url[site.url()]
    assert "a script did not end within 5 s of the page's going quiet" in record["error_detail"]


@pytest.mark.parametrize("victim", ["--remote-debugging-pipe", "run-driver"], ids=["browser", "driver"])
def test_a_browser_that_dies_is_replaced_and_none_outlives_a_killed_crawl(site, victim):
    asked = {path: threading.Event() for path in ("/first", "/second")}

    def slowly(request):
        asked[request.path].set()
        return text("", delay=1) if request.path == "/first" else hang()

    site.routes = {
        "/": scripted(f"fetch('/first').then(() => {adds('late')})"),
        "/plain": scripted("fetch('/second').then(() => 0); setTimeout(() => { while (true) {} }, 100)"),
        **dict.fromkeys(asked, slowly),
    }
    with start_crawl(site.url(), "--render", "always") as process:
        assert asked["/first"].wait(60)
        first = command_lines(process.pid)
        os.kill(next(pid for pid, words in first.items() if victim in words), signal.SIGKILL)
        assert asked["/second"].wait(60)
        second = command_lines(process.pid)
        assert any("--type=renderer" in words for words in second.values())
        (record,) = process.kill().records
    assert (record["rendered"], found(record)) == (True, {"late"})
    wait_until(lambda: not any(map(is_running, first | second)), timeout=45)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"env": {"PATH": "", "PLAYWRIGHT_BROWSERS_PATH": "/nonexistent"}}, "playwright install chromium"),
        ({"settings": {"BROWSER_EXECUTABLE": "false"}}, "does not start"),
    ],
)
def test_with_no_browser_one_line_says_so_before_the_first_request(site, options, complaint):
    result = crawl(site.url(), "--render", "auto", **options)
    (line,) = result.stderr.splitlines()
    assert complaint in line
    assert (result.code, site.log) == (2, [])
