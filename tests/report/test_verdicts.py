import pytest

from tests.report.records import SITE, failed, link, page, record, redirect, report_on, verdicts

BROKEN = ["dns_not_found", "refused", "tls", "protocol", "redirect_loop", "invalid_url"]
UNVERIFIED = ["dns_failed", "timeout", "robots", "throttled", "trap", "private_address", "too_large", "a_new_kind"]


@pytest.mark.parametrize(
    ("status", "error", "verdict"),
    [(status, "http", "broken") for status in (400, 404, 410, 500, 503)]
    + [(status, "http", "unverified") for status in (401, 403, 408, 429, 999)]
    + [(None, error, "broken") for error in BROKEN]
    + [(None, error, "unverified") for error in UNVERIFIED]
    + [(503, "throttled", "unverified"), (404, "too_large", "broken")],
)
def test_a_failure_has_its_verdict_also_at_the_end_of_redirects(status, error, verdict):
    report = report_on([page("/", "/x#part", "/old"), redirect("/old", "/x"), failed("/x", error, status)])
    assert verdicts(report) == [("/old", verdict), ("/x", verdict)]
    assert {(each["status"], each["error"]) for each in report["problems"]} == {(status, error)}
    assert report["summary"][verdict] == 2


def test_one_finding_names_every_place_that_links_it():
    style = record("/s.css", role="checked", embeds=[link("/gone", line=9)])
    records = [page("/", "/gone", "/a", "/gone#x"), page("/a", embeds=[link("/gone", "Logo", 4)]), style]
    (problem,) = report_on([*records, record("/gone", 404)])["problems"]
    assert problem["referrers"] == [
        {"page": f"{SITE}/", "line": 1, "text": "link 1"},
        {"page": f"{SITE}/", "line": 3, "text": "link 3"},
        {"page": f"{SITE}/a", "line": 4, "text": "Logo"},
        {"page": f"{SITE}/s.css", "line": 9, "text": ""},
    ]


def test_an_invalid_href_is_found_as_written_and_other_schemes_are_left_alone():
    hrefs = ["http://a.test]#x", "hhttps://example.test/", "http://["]
    records = [page("/", *hrefs, "mailto:a@site.test", "tel:1"), *(failed(href, "invalid_url") for href in hrefs)]
    report = report_on(records)
    assert verdicts(report) == sorted((href, "broken") for href in hrefs)
    assert report["unchecked"] == []


def test_credentials_in_a_link_do_not_hide_its_record():
    report = report_on([page("/", "https://me:secret@site.test/gone"), record("/gone", 404)])
    assert verdicts(report) == [("/gone", "broken")]
    assert len(report["problems"][0]["referrers"]) == 1


def test_a_loop_is_found_without_a_mark_on_its_closing_hop():
    report = report_on([page("/", "/a", "/b"), redirect("/a", "/b"), redirect("/b", "/a")])
    assert [(each["verdict"], each["error"]) for each in report["problems"]] == [("broken", "redirect_loop")] * 2


@pytest.mark.parametrize(
    ("statuses", "moved_to"),
    [((301, 308), "/c"), ((301, 302), "/b"), ((302, 301), None), ((307, 303), None)],
)
def test_a_link_moves_as_far_as_its_redirects_are_permanent(statuses, moved_to):
    records = [page("/", "/a"), redirect("/a", "/b", statuses[0]), redirect("/b", "/c", statuses[1]), page("/c")]
    found = [(each["verdict"], each["moved_to"], each["suspect"]) for each in report_on(records)["problems"]]
    assert found == ([("moved", SITE + moved_to, False)] if moved_to else [])


@pytest.mark.parametrize(
    ("source", "status", "expected"),
    [
        ("/guide/old", 301, [("moved", True)]),
        ("/guide/old", 302, [("unverified", True)]),
        ("/index.html", 301, [("moved", False)]),
        ("http://site.test/", 301, [("moved", False)]),
        ("http://site.test/", 302, []),
    ],
)
def test_a_deep_link_that_lands_on_a_home_page_is_suspect(source, status, expected):
    report = report_on([page("/", source), redirect(source, "/", status)])
    assert [(each["verdict"], each["suspect"]) for each in report["problems"]] == expected


def test_fragments_are_judged_as_a_browser_would():
    fine = ["#intro", "#a%3Ab", "#top", "#", "#:~:text=x"]
    links = [f"/a{fragment}" for fragment in [*fine, "#Intro", "#instalation", "#%_sec"]]
    report = report_on([page("/", *links), page("/a", anchors=["intro", "a:b", "installation"])])
    assert {each["url"].removeprefix(f"{SITE}/a"): each.get("suggestion") for each in report["problems"]} == {
        "#Intro": "intro",
        "#instalation": "installation",
        "#%_sec": None,
    }
    assert report["summary"]["missing_fragment"] == 3


def test_fragments_that_scripts_resolve_are_no_faults():
    readme = page("https://code.test/", anchors=["user-content-usage"], role="checked")
    report = report_on([page("/", "/#/inbox", "/#!", "https://code.test/#usage", "https://code.test/#other"), readme])
    assert verdicts(report) == [
        ("/#!", "unverified"),
        ("/#/inbox", "unverified"),
        ("https://code.test/#other", "missing_fragment"),
    ]


def test_a_near_match_is_found_among_thousands_whichever_end_is_wrong():
    anchors = [f"{letter}-section-{number}" for letter in "abcxyz" for number in range(500)] + ["module-argparse"]
    report = report_on([page("/", "/#nodule-argparse", "/#module-argpars", anchors=anchors)])
    assert [each["suggestion"] for each in report["problems"]] == ["module-argparse"] * 2


def test_a_fragment_is_not_missing_where_anchors_are_unknown():
    records = [
        page("/", "/a.pdf#page=2", "/big.zip#x", "/big", "/big#top", "/big#part"),
        record("/a.pdf", content_type="application/pdf"),
        failed("/big.zip", "too_large", 200, content_type="application/zip"),
        failed("/big", "too_large", 200, content_type="text/html"),
    ]
    report = report_on(records)
    assert verdicts(report) == [("/big#part", "unverified")]
    assert report["summary"]["unread_pages"] == 1


def test_a_fragment_passes_through_redirects_unless_one_replaces_it():
    records = [
        page("/", "/kept#there", "/kept#absent", "/replaced#absent", "/spoiled#there", "https://other.test/in"),
        redirect("/kept", "/new", 302),
        redirect("/replaced", "/new", 301, redirect_fragment="there"),
        redirect("/spoiled", "/new", 302, redirect_fragment="absent"),
        redirect("https://other.test/in", "/new", 302, redirect_fragment="_=_", role="checked"),
        page("/new", anchors=["there"]),
    ]
    report = report_on(records)
    assert verdicts(report) == [
        ("/kept#absent", "missing_fragment"),
        ("/replaced", "moved"),
        ("/spoiled#there", "missing_fragment"),
    ]
    assert report["problems"][-1]["moved_to"] == f"{SITE}/new#there"


def test_accepted_statuses_are_fine():
    records = [page("/", "/a#x", "/b", "/c"), record("/a", 403), record("/b", 404), redirect("/c", "/")]
    assert verdicts(report_on(records, accept=[403, 301])) == [("/b", "broken")]


def test_ignored_urls_are_counted_and_not_judged():
    records = [
        page("/", "/skip/gone", "/skip/never-fetched", "/via", "/#L12", "/gone#L3"),
        record("/skip/gone", 404),
        redirect("/via", "/skip/never-fetched"),
        record("/gone", 404),
    ]
    report = report_on(records, ignore=["/skip/", r"#L\d+$"])
    assert verdicts(report) == [("/gone", "broken")]
    assert (report["summary"]["ignored"], report["summary"]["unchecked_internal"]) == (4, 0)


def test_a_redirect_with_no_location_and_an_anchor_behind_a_puzzle_are_unverified():
    records = [page("/", "/a", "/puzzle", "/puzzle#x"), record("/a", 301), page("/puzzle", status=202)]
    assert verdicts(report_on(records)) == [("/a", "unverified"), ("/puzzle#x", "unverified")]


def test_the_answer_that_a_gate_gave_one_link_is_no_verdict_on_another():
    gate = redirect("/gate", "/gone", 302, referrer=f"{SITE}/gone")
    records = [page("/", "/gone", "/b"), record("/gone", 404), redirect("/b", "/gate", 302), gate]
    assert verdicts(report_on(records)) == [("/b", "unverified"), ("/gone", "broken")]
    assert verdicts(report_on([page("/", "/gone"), record("/gone", 404), gate])) == [("/gone", "broken")]


@pytest.mark.parametrize(("mark", "verdict"), [(None, "unverified"), ("redirect_loop", "broken")])
def test_links_that_share_a_gate_make_a_loop_only_if_the_crawl_walked_it(mark, verdict):
    records = [page("/", "/a", "/b"), redirect("/a", "/gate", 302), redirect("/b", "/gate", 302)]
    records.append(redirect("/gate", "/b", 302, error=mark, referrer=f"{SITE}/a"))
    assert verdicts(report_on(records)) == [("/a", verdict), ("/b", verdict)]
