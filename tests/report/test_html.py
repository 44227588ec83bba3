"""The HTML report, in a real browser."""

from urllib.parse import quote

import pytest

from crawlerproj.report.formats import html, html_data
from tests.report.chromium import chromium
from tests.report.records import SITE, failed, link, page, record, redirect, written

MARKUP = '</script><!--<script><img src=x onerror="document.title=1">{{data}}'
ODD_PAGE = "/docs/%C3%BCber+uns?a=1&q=2&page=3"
SMALL = [
    page("/", "/old", "/guarded", "/#intr", "/gone", "https://dead.test/", "/docs/", anchors=["intro"], depth=0),
    page("/new", link("/gone", "Release notes", 12), fetched_at="2026-01-01T09:30:00.000Z"),
    page("/docs/", "/new", ODD_PAGE, title=None),
    page(ODD_PAGE, link("/gr%C3%BCn", "Green", 7), link("/gone", "Notes", 9)),
    record("/gone", 404),
    record("/gr%C3%BCn", 410),
    record("/guarded", 403),
    redirect("/old", "/new"),
    failed("https://dead.test/", "dns_not_found", role="checked"),
]
LONE = [f"https://{number}.test/{number}" for number in range(250)]
FOLDED = [f"/v1/{number}" for number in range(400)]
#: One page with 6,956 faults, and a target on 2,100 pages that comes last in the alphabet.
LARGE = [
    page("/requirements.html", *(FOLDED * 18)[: 6956 - len(LONE)], *LONE),
    *(page(f"/p/{number}.html", "/zzz", *["/yyy"] * (number < 3)) for number in range(2100)),
    *(record(url, 404) for url in ("/zzz", "/yyy", *FOLDED, *LONE)),
]
SURVEY = [
    page("https://alive.test/", title="Alive"),
    *(page(f"https://big.test/{name}") for name in ("", "a", "b")),
    failed("https://dead.test/", "dns_not_found"),
    record("https://error.test/", 500),
    redirect("https://moved.test/", "https://alive.test/"),
    redirect("https://parked.test/", "https://dead.test/"),
]
TARGETS = "#results > details > summary > .url"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture(scope="module")
def file_of(tmp_path_factory):
    files = {}

    def write(records, **options):
        if (key := repr((records, options, html_data.PLACES))) not in files:
            files[key] = tmp_path_factory.mktemp("report") / "report.html"
            files[key].write_text(written(html.write, records, **options), encoding="utf-8")
        return files[key]

    return write


@pytest.fixture
def show(browser, file_of):
    """Open a report. Afterwards, see that it made no error and loaded nothing else."""

    def see_nothing_went_wrong():
        assert browser.heard("Runtime.exceptionThrown", "Log.entryAdded") == []
        requested = {event["request"]["url"] for event in browser.heard("Network.requestWillBeSent")}
        assert len(requested - {"data:,"}) <= 1

    def open_report(records, fragment="", width=1100, **options):
        see_nothing_went_wrong()
        browser.resize(width, 700)
        browser.open(file_of(records, **options), fragment)
        return browser

    browser.events.clear()
    yield open_report
    see_nothing_went_wrong()


def column(tab, number):
    return [row[number].removeprefix(SITE) for row in tab.rows()]


def test_the_heading_says_what_was_checked_and_when(show):
    tab = show(SMALL)
    assert tab.texts("#site, #date, h1") == [f"{SITE}/", "2026-01-01 00:00 to 09:30 UTC", "4 faults"]
    assert tab.texts(".tile strong") == ["3", "1", "1", "1"]
    assert tab.texts("#legend li")[:2] == ["OK4", "403 Forbidden1"]
    widths = tab.evaluate("[...document.querySelectorAll('.bar')].map((bar) => bar.getBoundingClientRect().width)")
    assert widths[0] == pytest.approx(4 * widths[1], abs=2)
    assert widths[0] > 50


def test_a_check_that_could_not_run_says_why_and_claims_nothing(show):
    tab = show([failed("/", "robots", depth=0)], ignore=["."])
    assert tab.texts("#site, h1, #reason") == [f"{SITE}/", "Could not check", "no HTML page could be read"]
    assert tab.texts(".tile, .empty") == ["The check was not completed, so nothing can be said of the links."]


def test_a_search_for_a_page_finds_all_its_faults(show):
    tab = show(LARGE)
    tab.type("#search", "requirements.html")
    assert tab.texts("#count") == ["650 of 652 problems, in 6,956 places on 1 page"]
    tab.click("#shortcuts a")
    assert tab.texts("#count") == ["6,956 faults on this page, counting each link"]
    tab.click("#sort-line")
    assert column(tab, 0)[:2] == ["6956", "6955"]
    tab = show(LARGE, "#q=/p/999.html")
    assert (tab.texts(TARGETS), column(tab, 0)) == ([f"{SITE}/zzz"], ["/p/999.html"])


def test_faults_on_most_pages_come_first_and_the_rest_in_folds_and_batches(show):
    tab = show(LARGE)
    assert tab.texts(TARGETS)[:3] == [f"{SITE}/zzz", f"{SITE}/yyy", f"400 URLs under {SITE}/v1/"]
    assert len(tab.texts(TARGETS)) == 100
    tab.click("#results > .more")
    assert len(tab.texts(TARGETS)) == 200
    tab.click(".fold > summary")
    assert len(tab.texts(".fold .problem")) == 100
    tab.type("#search", "/v1/387")
    assert (tab.texts(TARGETS), len(tab.rows())) == ([f"{SITE}/v1/387"], 16)


def test_what_is_left_out_is_the_least_linked_and_every_view_says_so(show, monkeypatch):
    monkeypatch.setattr(html_data, "PROBLEMS", 2)
    monkeypatch.setattr(html_data, "PLACES", 7)
    tab = show(SMALL, "#q=gone")
    assert tab.texts("#results .notice") == [
        "This file holds only 2 of its 3 places. The JSON and CSV reports have all."
    ]
    for fragment in ("#q=nowhere", "#tab=by-page", "#tab=folders", "#tab=pages", f"#page={SITE}/docs/"):
        assert "holds only 2 of 6 problems and 3 of 8 places" in show(SMALL, fragment).texts("#left-out")[0]
    assert tab.texts(".empty") == ["This file holds nothing on this page that matches."]
    assert show(SMALL, "#tab=hosts").texts("#left-out") == [""]


def test_pages_come_worst_first_and_each_fault_has_its_line_text_and_mend(show):
    tab = show(SMALL)
    tab.click("#tabs [value=by-page]")
    assert tab.texts(".page h2 a") == [f"{SITE}/", SITE + ODD_PAGE, f"{SITE}/new"]
    tab.click(".page h2 a")
    assert tab.evaluate("location.hash") == f"#page={SITE}/"
    assert tab.rows() == [
        ["4", f"{SITE}/gone", "link 4", "404 Not Found", "Correct or remove the link"],
        ["5", "https://dead.test/", "link 5", "no such host", "Correct or remove the link"],
        ["3", f"{SITE}/#intr", "link 3", "no such anchor", "did you mean #intro"],
        ["2", f"{SITE}/guarded", "link 2", "403 Forbidden", "Try it in a browser"],
        ["1", f"{SITE}/old", "link 1", "moved permanently", f"now at {SITE}/new"],
    ]
    tab.click("#next")
    assert column(tab, 2) == ["Green", "Notes"]


@pytest.mark.parametrize("name", [SITE + ODD_PAGE, quote(SITE + ODD_PAGE, safe=""), ODD_PAGE.replace("%C3%BC", "ü")])
def test_a_link_names_a_page_as_it_is_or_encoded(show, name):
    tab = show(SMALL, f"#page={name}")
    assert column(tab, 2) == ["Green", "Notes"]
    tab.type("#search", "green")
    assert column(tab, 2) == ["Green"]


def test_a_sound_page_is_told_from_an_unknown_one(show):
    tab = show(SMALL, f"#page={SITE}/docs/")
    assert tab.texts(".pill, .empty") == ["No title", "No problems were found on this page."]
    tab.evaluate("location.hash = 'tab=constructor&page=/%zz'; new Promise((go) => setTimeout(go, 20))")
    assert tab.texts("#count, .empty") == ["", "This report has no page of that name."]


def test_the_view_by_page_does_not_pass_over_faults_that_no_page_links(show):
    assert "See Problems" in show(SURVEY, "#tab=by-page").texts(".empty")[0]


def test_a_route_is_a_page_of_its_own(show):
    route = "/#/%C3%BCber%20uns?a=1&b=100%25"
    records = [
        page("/", route, rendered=True),
        page(route, link("/gone", "Notes"), rendered=True),
        record("/gone", 404),
    ]
    for name in (SITE + route, quote(route, safe=""), "/#/über uns?a=1&b=100%"):
        assert column(show(records, f"#page={name}"), 2) == ["Notes"]


def test_a_view_survives_being_sent_and_going_back(show):
    def view():
        return tab.evaluate("[search.value, kind.value, document.querySelector('#work').innerText]")

    tab = show(SMALL)
    views = [view()]
    tab.click(".tile.broken")
    views.append(view())
    for typed in ("s", "site & page=", "site"):
        tab.type("#search", typed)
        assert view()[0] == typed
    views.append(view())
    tab.choose("#kind", "410 Gone")
    last, fragment = view(), tab.evaluate("location.hash")
    assert tab.texts(TARGETS) == [f"{SITE}/gr%C3%BCn"]
    for earlier in reversed(views):
        tab.back()
        assert view() == earlier
    show(SMALL, fragment)
    assert view() == last


def test_a_report_with_a_baseline_opens_on_the_new_faults(show):
    known = [("/gone", "broken"), ("/gr%C3%BCn", "broken"), ("/#intr", "missing_fragment"), ("/was-gone", "broken")]
    tab = show(SMALL, baseline=known)
    assert tab.texts(TARGETS) == ["https://dead.test/new"]
    tab.click(".tile.moved")
    assert tab.texts(TARGETS) == [f"{SITE}/old"]
    tab.click(".tile.broken")
    tab.click("#only-new")
    assert tab.texts(TARGETS) == ["https://dead.test/new", f"{SITE}/goneknown", f"{SITE}/gr%C3%BCnknown", f"{SITE}/old"]
    tab.click("#tabs [value=mended]")
    assert tab.rows() == [[f"{SITE}/was-gone", "broken"]]
    assert column(show(SMALL, f"#page={SITE}/new", baseline=known), 1) == ["/goneknown"]
    tab = show(SMALL, "#tab=by-page&show=all", baseline=known)
    tab.click(".page:last-child h2 a")
    assert tab.texts(".steps .muted") == ["3 of 3"]
    tab.click(".back")
    assert len(tab.texts(".page")) == 3


def test_search_finds_targets_pages_and_text_and_the_causes_follow_it(show):
    tab = show(SMALL)
    tab.type("#search", "NOTES release")
    assert (tab.texts(TARGETS), tab.rows()) == ([f"{SITE}/gone"], [[f"{SITE}/new", "12", "Release notes"]])
    assert tab.texts("#kind option") == ["All causes", "404 Not Found (1)"]
    for typed in ("grün", "GRÜN", "gr%c3%bcn", "gr%C3"):
        tab.type("#search", typed)
        assert tab.texts(TARGETS) == [f"{SITE}/gr%C3%BCn"]
    tab.type("#search", "nowhere")
    assert tab.texts("#count, #results") == ["0 of 6 problems", "Nothing matches."]


def test_a_search_starts_the_list_at_its_top(show):
    tab = show(LARGE)
    tab.evaluate("scrollTo(0, 2500)")
    tab.type("#search", "test")
    gap = tab.evaluate("results.getBoundingClientRect().top - controls.getBoundingClientRect().bottom")
    assert (gap, tab.evaluate("scrollY > 0")) == (pytest.approx(0, abs=1), True)


def test_hosts_can_be_sorted_and_filtered_and_a_redirect_shows_both_ends(show):
    tab = show(SURVEY, "#tab=hosts")
    assert tab.rows()[4][:2] == ["moved.testhttps://moved.test/ → https://alive.test/", "redirect, then OK"]
    tab.click("#sort-urls")
    assert column(tab, 0)[0] == "big.test"
    tab.choose("#kind", "All that fail")
    tab.click("#sort-outcome")
    assert column(tab, 1) == ["500 Internal Server Error", "no such host", "redirect, then no such host"]
    tab.click("#sort-outcome")
    assert column(tab, 1)[0] == "redirect, then no such host"


def test_pages_and_advice_are_tables_to_sort(show):
    tab = show(SMALL, "#tab=pages")
    assert [row[2:] for row in tab.rows()[:2]] == [
        ["3", "200", "0", "0", "5", "yes"],
        ["2", "200", "1", "1", "2", "yes"],
    ]
    tab.click("#sort-links_in")
    assert column(tab, 0)[0] == "/new"
    tab.click("#tabs [value=advice]")
    assert tab.rows() == [[f"{SITE}/docs/", "No title", ""]]
    tab.click("#sort-kind")
    assert tab.texts("[aria-sort=ascending]") == ["Advice"]


def test_the_tree_has_the_pages_and_faults_of_each_folder(show):
    tab = show(SMALL, "#tab=folders")
    assert tab.texts(".folder") == [
        f"{SITE}/4 pages6 faults",
        "in this folder itself2 pages4 faults",
        "docs/2 pages2 faults",
    ]
    tab.click(".tree ul li:last-child .figure:last-child a")
    assert tab.texts(".page h2 a") == [SITE + ODD_PAGE]
    show(SMALL, "#tab=folders&q=uns").click(".tree a")
    assert column(tab, 0) == [ODD_PAGE]


def test_the_focus_stays_in_sight(show):
    tab = show(LARGE)
    tab.evaluate("document.querySelectorAll('summary')[40].focus()")
    for shift in [True] * 25 + [False] * 25:
        tab.press_tab(shift=shift)
        box = "(({ top, bottom }) => [top, bottom])(document.activeElement.getBoundingClientRect())"
        (top, bottom), covered = tab.evaluate(f"[{box}, controls.getBoundingClientRect().bottom]")
        assert covered - 1 <= top < bottom <= 701
    assert tab.evaluate("[document.activeElement.tagName, controls.getBoundingClientRect().top]") == ["SUMMARY", 0]


@pytest.mark.parametrize("width", [390, 780])
def test_every_table_can_be_read_in_a_narrow_window(show, width):
    # No cell is cut off, or squeezed until its text runs down the page.
    cramped = """[...document.querySelectorAll("td, th, .folder > *")].filter((cell) => {
        const { width, right } = cell.getBoundingClientRect();
        return right > innerWidth || (width && width < Math.min(120, 4 * cell.textContent.length));
    }).map((cell) => cell.textContent)"""
    tab = show(SMALL, "#q=gone", width=width)
    for name in ("problems", "by-page", "folders", "pages", "advice", "hosts"):
        tab.click(f"#tabs [value={name}]")
        assert tab.texts("td, .folder")
        assert (tab.evaluate(cramped), tab.evaluate("document.documentElement.scrollWidth <= innerWidth")) == ([], True)
        tab.type("#search", "test")


def test_text_from_pages_stays_text(show):
    script = "javascript:alert(1)//["
    records = [page("/", link(MARKUP, MARKUP), script, title=MARKUP), failed(script, "invalid_url")]
    tab = show([*records, failed(MARKUP, "invalid_url", error_detail=MARKUP)])
    assert tab.texts(TARGETS) == [MARKUP, script]
    for name in ("problems", "by-page", "pages", "hosts"):
        tab.click(f"#tabs [value={name}]")
        assert MARKUP in tab.texts("#results")[0]
        assert all(each.startswith(("file:", SITE)) for each in tab.evaluate("[...document.links].map(String)"))
    tab.evaluate(f"location.hash = 'page={quote(MARKUP)}'; new Promise((go) => setTimeout(go, 20))")
    assert tab.evaluate("[document.images.length, document.scripts.length]") == [0, 2]
