import csv as csv_module
import io
import re
from xml.etree import ElementTree

from markdown_it import MarkdownIt

from crawlerproj.report.formats import csv, junit, markdown, terminal
from tests.report.records import SITE, failed, link, page, record, redirect, without_check, written

MARKUP = "` <img src=x> ``[a](http://b.test) **c** \\| ]]> &amp;"
CONTROLS = "\x1b[2J\x00\x07\x9b\r\n# \u202e\uffff"
AWKWARD = MARKUP + CONTROLS
#: Awkward text in each place where a crawled page can put some.
AWKWARD_RECORDS = [
    page("/", link(AWKWARD, AWKWARD), link("/#a" + AWKWARD), "/old", title=AWKWARD, anchors=["b" + AWKWARD]),
    page("/twin", *(link(f"/{n}/x", AWKWARD) for n in range(5)), title=AWKWARD),
    *(record(f"/{n}/x", 404) for n in range(5)),
    failed(AWKWARD, "invalid_url", error_detail=AWKWARD),
    redirect("/old", "/twin", redirect_fragment=AWKWARD),
    page("https://other.test/", title=AWKWARD, feeds=[AWKWARD]),
]
RECORDS = [
    page("/", "/gone", "/guarded", "/old", "/#intr", anchors=["intro"]),
    page("/new", link("/gone", "Changes", 12)),
    record("/gone", 404),
    record("/guarded", 403),
    redirect("/old", "/new"),
]


def test_the_terminal_report_ends_with_what_matters_most():
    assert written(terminal.write, RECORDS) == (
        "Moved (1)\n"
        f"  moved permanently: {SITE}/old (on 1 page)\n"
        f"    now at {SITE}/new\n"
        f'    {SITE}/ line 3  "link 3"\n\n'
        "Unverified (1)\n"
        f"  403 Forbidden: {SITE}/guarded (on 1 page)\n"
        f'    {SITE}/ line 2  "link 2"\n\n'
        "Missing fragments (1)\n"
        f"  no such anchor: {SITE}/#intr (on 1 page)\n"
        "    did you mean #intro\n"
        f'    {SITE}/ line 4  "link 4"\n\n'
        "Broken (1)\n"
        f"  404 Not Found: {SITE}/gone (on 2 pages)\n"
        f'    {SITE}/ line 1  "link 1"\n'
        f'    {SITE}/new line 12  "Changes"\n\n'
        f"Warning: No access to 1 URL in scope, such as {SITE}/guarded.\n"
        "2 pages with 5 links; 5 URLs on 1 host.\n"
        "1 broken, 1 missing fragment, 1 unverified, 1 moved.\n"
        "2 faults.\n"
    )


def test_faults_with_one_cause_are_folded_for_people():
    def template(n):
        return "/terms", link(f"/p{n}/#main", "Skip"), f"/v1/part{n}/page{n}.html"

    records = [page(f"/p{n}/", *template(n)) for n in range(40)]
    records += [record(f"/v1/part{n}/page{n}.html", 404) for n in range(40)] + [record("/terms", 404)]
    text = written(terminal.write, records)
    assert re.findall(r"^  (\w.*: .*)", text, re.MULTILINE) == [
        "no such anchor: 40 URLs ending in #main, linked as “Skip”",
        f"404 Not Found: 40 URLs under {SITE}/v1/",
        f"404 Not Found: {SITE}/terms (on 40 pages, probably in a template)",
    ]
    assert len(text.splitlines()) < 45


def test_faults_that_share_only_the_root_are_all_shown():
    urls = [f"{directory}/{number}" for directory in ("", "/blog") for number in range(20)]
    text = written(terminal.write, [page("/", *urls), page("/blog/"), *(record(url, 404) for url in urls)])
    assert f"20 URLs in {SITE}/blog/" in text
    assert all(f"{SITE}/{number} " in text for number in range(20))


def test_the_terminal_names_the_pages_on_which_sitemap_and_links_differ():
    sitemap = record("/sitemap.xml", role="sitemap", listed=[f"{SITE}/"])
    text = written(terminal.write, [sitemap, page("/", "/a"), page("/a")])
    assert f"  The sitemap lacks the page (1)\n    - {SITE}/a\n" in text


def test_a_page_with_many_links_to_a_fault_does_not_crowd_out_the_others():
    text = written(terminal.write, [page("/a", *["/gone"] * 500), page("/z", "/gone"), record("/gone", 404)])
    assert re.findall(r"/(\w) line", text) == ["a", "a", "a", "z"]
    assert "and 497 more" in text


def test_a_survey_shows_its_hosts():
    home = page("/", title="Home", feeds=[f"{SITE}/rss"], scripts=["https://cdn.test/a.js"])
    text = written(terminal.write, without_check([home, record("https://other.test/", 404)]))
    assert text.splitlines()[:3] == [
        "Hosts",
        "  - other.test: HTTP 404",
        f'  - site.test: ok  "Home" feeds {SITE}/rss; scripts from cdn.test',
    ]


def test_known_faults_stay_out_of_the_way_and_mended_ones_are_listed():
    for write in (terminal.write, markdown.write):
        text = written(write, RECORDS, baseline=[("/gone", "broken"), ("/was-gone", "broken")])
        assert f"{SITE}/gone" not in text
        assert all(words in text for words in ("Mended (1)", "/was-gone", "1 new, 1 known, 1 mended", "1 new fault"))


def test_a_terminal_gets_no_escapes_but_our_colours(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    text, colours = re.subn(r"\x1b\[[\d;]+m", "", written(terminal.write, AWKWARD_RECORDS))
    assert colours
    assert all(line.isprintable() for line in text.split("\n"))
    assert r"\x1b[2J\x00\x07\x9b\r\n# \u202e" in text


def test_markdown_gets_no_markup_from_pages():
    rendered = MarkdownIt("commonmark").enable("table").render(written(markdown.write, AWKWARD_RECORDS))
    outside_code = re.sub(r"<code>.*?</code>", "", rendered)
    assert "img" not in outside_code
    assert "b.test" not in outside_code
    assert rendered.count("<h1>") == 1
    assert rendered.count("<td>") == 10
    assert "&lt;img src=x&gt; ``[a](http://b.test) **c**" in rendered


def test_csv_has_a_row_for_each_place_and_no_formulas():
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", 'plain, "quoted"']
    records = [page("/", *(link("/gone", text, line) for line, text in enumerate(texts, 1))), record("/gone", 404)]
    rows = list(csv_module.DictReader(io.StringIO(written(csv.write, [*records, failed("/start", "refused")]))))
    assert [row["text"] for row in rows] == ["'=1+1", "'+1", "'-1", "'@SUM(A1)", "' =1", r"\t=1", texts[-1], ""]
    assert [rows[0][key] for key in ("url", "status", "page", "line")] == [f"{SITE}/gone", "404", f"{SITE}/", "1"]
    assert rows[-1]["error"] == "refused"


def test_junit_fails_what_fails_the_run_and_its_counts_add_up():
    suite = ElementTree.fromstring(written(junit.write, RECORDS, baseline=[("/#intr", "missing_fragment")]))[0]
    assert [case.get("name") for case in suite if case.find("failure") is not None] == [f"{SITE}/gone"]
    assert f"{SITE}/new line 12 Changes" in suite.find("*/failure").text
    for total, tag in {"tests": "testcase", "failures": "failure", "skipped": "skipped", "errors": "error"}.items():
        assert int(suite.get(total)) == len(list(suite.iter(tag)))


def test_junit_is_well_formed_whatever_pages_say():
    suite = ElementTree.fromstring(written(junit.write, AWKWARD_RECORDS))[0]
    assert any(case.get("name").startswith(MARKUP) for case in suite)


def test_junit_has_an_error_where_nothing_was_checked():
    suite = ElementTree.fromstring(written(junit.write, []))[0]
    assert suite.find("*/error").get("message") == "there are no records"


def test_markdown_stays_within_a_step_summary():
    links = [link(f"https://host{number}.test/{'x' * 400}", f"{number} " + "é" * 400) for number in range(200)]
    records = [page(f"/{number}", *links) for number in range(20)] + [record(each["url"], 404) for each in links]
    text = written(markdown.write, records)
    assert 2**19 < len(text.encode()) < 2**20
    assert "The rest is left out" in text.splitlines()[-1]
