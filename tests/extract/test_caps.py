"""Markup on which the parser would run for minutes, fill gigabytes or crash, each in a process of its own."""

import subprocess
import sys

import pytest

from crawlerproj.errors import UrlError
from crawlerproj.extract import caps
from tests.extract.pages import read
from tests.support.cli import ROOT

PROGRAM = """
import sys
from crawlerproj.errors import UrlError
from tests.extract.pages import hrefs
markup = sys.stdin.read()
for _ in range(int(sys.argv[1])):
    try:
        print(hrefs(markup, check=True))
    except UrlError as error:
        print(error.kind, error.detail)
print(hrefs("<a href=next>"))
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""
MEMORY, TIME = "500,000,000 bytes of memory", "5 seconds of processor time"
URLS = "16,000,000 characters of URLs"


def read_apart(markup, times=1, max_kb=700_000):
    command = [sys.executable, "-c", PROGRAM, str(times)]
    run = subprocess.run(command, input=markup, cwd=ROOT, capture_output=True, text=True, check=True)
    *outcomes, following, peak_kb = run.stdout.splitlines()
    assert following == "['next']"
    assert int(peak_kb) < max_kb
    return outcomes


@pytest.mark.parametrize(
    ("markup", "times", "limit"),
    [
        ("<p>" + "".join(f"<b a={n}>" for n in range(20)) + "<p>x" * 500_000, 2, MEMORY),
        ("<b>" + "<div></x>" * 100_000 + "</b>" * 100_000, 1, TIME),
        (f"<p><b style='({'x' * 8_000_000}'>" + "<p>x" * 20_000, 1, TIME),
        (f"<p><a href='#{'x' * 400_000}'>" + "<p>x" * 990, 1, URLS),
        (f"<p><a href='/{'x' * 4_000_000}'>" + "<p>x" * 990, 1, URLS),
    ],
    ids=[
        "formatting copied to each paragraph",
        "formatting around deep nesting",
        "a long attribute that is copied",
        "a long fragment that is copied",
        "a long path that is copied",
    ],
)
def test_a_costly_page_is_refused_and_the_next_is_read(markup, times, limit):
    assert read_apart(markup, times) == [f"too_complex more than {limit}"] * times


def test_a_batch_of_links_keeps_within_the_cap_on_memory():
    # With one such character, each of them takes four bytes.
    markup = f"<p><a href='/😀{'x' * 15_990_000}'>" + "<p>x" * 3
    assert read_apart(markup, max_kb=600_000) == [f"too_complex more than {URLS}"]


@pytest.mark.parametrize(
    "markup",
    [
        "<br>" * 30_000 + "<div><template shadowRootMode=open>" * 2000,
        "<select>" + "<selectedContent></selectedContent>" * 70_000 + "<option selected>" + "<br>" * 700_000,
    ],
    ids=["nested shadow roots", "copies of an option"],
)
def test_what_the_caps_could_not_stop_is_avoided(markup):
    assert read_apart(markup + "<a href=End>") == ["['End']"]


def test_memory_counts_from_the_first_measurement_that_works(monkeypatch):
    sizes = [None, 900_000_000, None, 1_400_000_000, 1_400_000_001]
    monkeypatch.setattr(caps, "_INTERVAL", -1)
    monkeypatch.setattr(caps, "resident_bytes", iter(sizes).__next__)
    pieces = caps.Caps().pieces(b"abcde", 1)
    assert [next(pieces) for _ in range(4)] == [b"a", b"b", b"c", b"d"]
    with pytest.raises(UrlError, match=MEMORY):
        next(pieces)


@pytest.mark.parametrize("shadow_root", ["", "<div><template shadowrootmode=open><a href=S>S</a></template></div>"])
def test_a_page_that_is_fed_in_pieces_reads_as_any_other(shadow_root):
    markup = (
        f"<title>Ü</title><a href=Ä>{'é€' * 400}</a>\r\n{shadow_root}<template><a href=no></a></template>"
        f"<img src='data:{'x' * 5_000_000}'><svg><a href=s>&euro;</a></svg>{{}}<script>open"
    )
    assert read(markup.format("<br>" * 30_000), check=True) == read(markup.format(""), check=True)
