"""What the report says of all that it could not see, and of records that no link leads to."""

import random

import pytest

from crawlerproj.report import contents
from crawlerproj.report.formats import csv, html, json, junit, markdown, terminal
from tests.report.records import (
    SITE,
    built,
    failed,
    page,
    record,
    redirect,
    report_on,
    verdicts,
    without_check,
    written,
)


def test_links_with_no_record_are_counted_by_reason_and_are_no_faults():
    home = page("/", "/lost", "/lost#a", "/deep", "/out", "https://other.test/", beyond_depth=[f"{SITE}/deep"])
    report = report_on([home, redirect("/out", "https://site.test:8443/")])
    assert report["problems"] == []
    assert report["unchecked"] == [
        {"url": f"{SITE}/lost", "reason": "unchecked_internal"},
        {"url": f"{SITE}/deep", "reason": "beyond_depth"},
        {"url": "https://other.test/", "reason": "unchecked_external"},
        {"url": "https://site.test:8443/", "reason": "unchecked_external"},
    ]
    assert f"No record for 1 linked URL on the crawled sites, such as {SITE}/lost." in report["warnings"][0]
    assert "depth limit cut off 1 URL" in report["warnings"][1]


def test_pages_whose_links_were_not_followed_are_counted():
    checked = [page(url, role="checked") for url in ("/a", "https://other.test/")]
    report = report_on([page("/", "/a", "https://other.test/"), *checked])
    assert report["summary"]["unfollowed_pages"] == 1
    assert f"not read on 1 page of the crawled sites, such as {SITE}/a" in report["warnings"][0]


@pytest.mark.parametrize(
    ("detail", "others", "exit_code"),
    [
        ("connection refused", [], 2),
        ("it answered 407 to CONNECT", [], 2),
        ("it answered 502 to CONNECT", [], 0),
        ("connection refused", [record("https://b.test/", role="checked")], 0),
    ],
)
def test_a_failing_proxy_is_no_fault_of_the_link(detail, others, exit_code):
    detail = f"the proxy http://proxy.test:3128 failed: {detail}"
    records = [page("/", "https://a.test/"), failed("https://a.test/", "refused", error_detail=detail, role="checked")]
    assert verdicts(report_on(records + others)) == [("https://a.test/", "unverified")]
    with built(records + others) as report:
        assert report.exit_code == exit_code
        assert ["No other site answered" in warning for warning in report.warnings] == ([] if others else [True])


def test_an_invalid_link_may_have_its_only_slash_in_the_fragment():
    url = "http://host:port#/login"
    assert verdicts(report_on([page("/", url), failed(url, "invalid_url")])) == [(url, "broken")]


def test_blocked_pages_are_counted():
    outside = failed("https://other.test/", "robots", role="checked")
    report = report_on([page("/", "/a", "/b", outside["url"]), failed("/a", "robots"), record("/b", 403), outside])
    assert report["summary"]["blocked_pages"] == 2


@pytest.mark.parametrize(
    "records",
    [
        [record("/", 404, depth=0)],
        [redirect("/", "/a"), redirect("/a", "/0"), record("/0", 404)],
        [redirect("/", "/a"), redirect("/a", "/", error="redirect_loop")],
        [redirect("/", "/a"), redirect("/a", "/")],
    ],
)
def test_a_start_that_failed_is_one_problem_and_nothing_was_checked(records):
    report = report_on(records)
    assert verdicts(report) == [("/", "broken")]
    assert report["problems"][0]["referrers"] == []
    with built(records) as result:
        assert result.exit_code == 2


def test_a_start_that_redirects_well_is_no_problem():
    assert report_on([redirect("http://site.test/", "/"), page("/")])["problems"] == []


def test_a_failure_whose_page_is_in_a_missing_file_keeps_its_first_referrer():
    (problem,) = report_on([page("/"), record("/gone", 404, referrer=f"{SITE}/lost")])["problems"]
    assert problem["referrers"] == [{"page": f"{SITE}/lost", "line": None, "text": ""}]


def test_a_guessed_sitemap_is_no_broken_link_and_a_named_one_is():
    guessed = record("/sitemap.xml", 404, role="sitemap")
    named = record("/named.xml", 404, role="sitemap", referrer=f"{SITE}/robots.txt")
    report = report_on([page("/", "/"), guessed, named])
    assert verdicts(report) == [("/named.xml", "broken")]
    assert report["warnings"] == ["No sitemap that lists pages was found."]


def test_records_made_without_check_give_broken_links_and_no_missing_fragments():
    records = [page("/", "/a#x", "/gone", "/big#x"), page("/a"), record("/gone", 404), failed("/big", "too_large", 200)]
    report = report_on(without_check(records))
    assert verdicts(report) == [("/gone", "broken")]
    assert report["problems"][0]["referrers"] == [{"page": f"{SITE}/", "line": None, "text": "link 2"}]
    assert "without check=true" in report["warnings"][0]


def test_fields_of_other_types_do_no_harm():
    odd = page("/odd", title=["x"], meta=[], anchors=[1, "a"], depth="deep", role=["x"], feeds=[{}], price=3)
    odd["links"] = ["text", {"url": ["x"]}, {"url": f"{SITE}/gone", "text": 7, "line": "x"}, {}]
    report = report_on([odd, page("/", "/odd#a", embeds="none"), record("/gone", 404)])
    assert verdicts(report) == [("/gone", "broken")]


def test_a_field_that_is_null_is_as_good_as_absent():
    records = [page("/", "/a#x", "/old"), record("/a"), redirect("/old", "/gone"), record("/gone", 404)]
    nulls = dict.fromkeys(name for each in records for name in each)
    assert report_on([nulls | each for each in records]) == report_on(records)


def test_of_repeated_records_the_fullest_and_then_the_latest_counts():
    records = [
        page("/", "/a", "/b"),
        record("/a", 503),
        page("/a", fetched_at="2026-01-02T00:00:00.000Z"),
        page("/b", "/gone"),
        page("/b", role="checked", fetched_at="2026-01-02T00:00:00.000Z"),
        record("/gone", 404),
    ]
    report = report_on(records)
    assert verdicts(report) == [("/gone", "broken")]
    assert report["problems"][0]["referrers"][0]["page"] == f"{SITE}/b"
    assert report["summary"]["pages"] == 3


def random_site(chance):
    paths = [f"/d{number % 7}/p{number}" for number in range(150)]
    records = [record("/sitemap.xml", role="sitemap", listed=[SITE + path for path in paths[::2]])]
    for path in paths[:140] + paths[:20]:
        links = [chance.choice(paths) + chance.choice(["", "", "#a", "#b"]) for _ in range(3)]
        kinds = [record(path, 404), redirect(path, chance.choice(paths)), page(path, *links, anchors=["a"])]
        records += chance.choices(kinds, [1, 1, 3])
    return records


@pytest.mark.parametrize("form", [terminal, json, markdown, csv, junit, html])
def test_output_depends_neither_on_order_nor_on_repeats_nor_on_memory(form, monkeypatch):
    chance = random.Random(4)
    records = random_site(chance)
    expected = written(form.write, records)
    monkeypatch.setattr(contents, "MEMORY_BUDGET", 1000)
    assert written(form.write, chance.sample(records * 2, len(records) * 2)) == expected
    assert "/d3/p" in expected
