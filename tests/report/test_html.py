"""The HTML report, in a real browser."""

import pytest

from crawlerproj.report.formats import html
from tests.report.chromium import chromium
from tests.report.records import SITE, failed, link, page, record, redirect, written

MARKUP = '</script><!--<script><img src=x onerror="document.title=1">{{data}}'
RECORDS = [
    page("/", "/gone", "/guarded", "/old", "/#intr", "https://dead.test/", anchors=["intro"]),
    page("/new", link("/gone", "Release notes", 12)),
    record("/gone", 404),
    record("/guarded", 403),
    redirect("/old", "/new"),
    failed("https://dead.test/", "dns_not_found", role="checked"),
]
TARGETS = "#results > details > summary > .url"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture
def show(browser, tmp_path):
    """Open a report. Afterwards, see that it made no error and loaded nothing else."""
    file = tmp_path / "report.html"

    def open_report(records, **options):
        file.write_text(written(html.write, records, **options), encoding="utf-8")
        browser.open(file)
        return browser

    yield open_report
    assert browser.heard("Runtime.exceptionThrown", "Log.entryAdded") == []
    requested = {event["request"]["url"] for event in browser.heard("Network.requestWillBeSent")}
    assert requested - {"data:,"} == {file.as_uri()}


def test_totals_and_the_chart(show):
    tab = show(RECORDS)
    assert tab.texts("h1") == ["3 faults"]
    assert tab.texts(".tile strong") == ["2", "1", "1", "1"]
    assert tab.texts(".outcome")[:2] == ["OK2", "403 Forbidden1"]
    widths = tab.evaluate("[...document.querySelectorAll('.bar')].map((bar) => bar.getBoundingClientRect().width)")
    assert widths[0] == pytest.approx(2 * widths[1], abs=1)
    assert widths[0] > 50


def test_search_finds_targets_pages_and_link_text(show):
    tab = show(RECORDS)
    tab.type("#search", "NOTES release")
    assert tab.texts(TARGETS) == [f"{SITE}/gone"]
    assert tab.texts("#results td")[:3] == [f"{SITE}/new", "12", "Release notes"]
    tab.type("#search", "site.test/new")
    assert tab.texts(TARGETS) == [f"{SITE}/gone", f"{SITE}/old"]
    tab.type("#search", "nowhere")
    assert tab.texts("#count, #results") == ["0 of 5", "Nothing matches."]


def test_filters_combine(show):
    tab = show(RECORDS, baseline=[("/gone", "broken"), ("/was-gone", "broken")])
    tab.click(".tile.broken")
    tab.click(".tile.moved")
    assert tab.texts(TARGETS) == ["https://dead.test/new", f"{SITE}/goneknown", f"{SITE}/old"]
    tab.choose("#kind", "404 Not Found")
    assert tab.texts(TARGETS) == [f"{SITE}/goneknown"]
    tab.click("#only-new")
    assert tab.texts(TARGETS) == ["https://dead.test/new"]
    tab.click("#tabs [value=mended]")
    assert tab.texts("#results td") == ["broken", f"{SITE}/was-gone"]
    tab.click("#tabs [value=hosts]")
    tab.choose("#kind", "dns_not_found")
    assert tab.texts("#results td:nth-child(2)") == ["dead.test"]


def test_many_findings_are_folded_drawn_in_batches_and_all_searched(show):
    urls = [f"/v1/{number}" for number in range(1000)] + [f"https://{n}.test/{n}" for n in range(250)]
    tab = show([page("/", *urls), *(record(url, 404) for url in urls)])
    assert tab.texts(TARGETS)[0] == f"1,000 URLs under {SITE}/v1/"
    assert len(tab.texts(TARGETS)) == 100
    tab.click("#results > .more")
    assert len(tab.texts(TARGETS)) == 200
    tab.click(".fold > summary")
    assert len(tab.texts(".fold .problem")) == 100
    tab.type("#search", "/v1/987")
    assert tab.texts(TARGETS) == [f"{SITE}/v1/987"]


def test_the_page_says_what_it_leaves_out(show, monkeypatch):
    monkeypatch.setattr(html, "PROBLEMS_PER_VERDICT", 1)
    assert show(RECORDS).texts("#count") == ["4 of 4. The JSON report lists 1 more."]


def test_text_from_pages_stays_text(show):
    script = "javascript:alert(1)//["
    records = [page("/", link(MARKUP, MARKUP), script, title=MARKUP), failed(script, "invalid_url")]
    tab = show([*records, failed(MARKUP, "invalid_url", error_detail=MARKUP)])
    assert tab.texts(TARGETS) == [MARKUP, script]
    assert tab.evaluate("[...document.links].map((link) => link.href)") == [f"{SITE}/"] * 2
    tab.click("#tabs [value=hosts]")
    assert MARKUP in tab.texts("#results td")
    assert tab.evaluate("[document.images.length, document.scripts.length]") == [0, 2]
