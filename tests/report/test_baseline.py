import json

import pytest

from crawlerproj.errors import InputError
from crawlerproj.report.baseline import read_baseline
from tests.report.records import SITE, built, failed, page, record, report_on

RECORDS = [page("/", "/old", "/#nowhere", "/guarded"), record("/old", 404), record("/guarded", 403)]
KNOWN = [("/old", "broken"), ("/#nowhere", "missing_fragment")]


def test_only_new_faults_fail():
    with built(RECORDS, baseline=KNOWN) as report:
        assert report.exit_code == 0
    with built(RECORDS, baseline=KNOWN[:1]) as report:
        assert report.exit_code == 1
    assert [each.get("new") for each in report_on(RECORDS, baseline=KNOWN[:1])["problems"]] == [False, True, None]


def test_a_fault_is_mended_when_it_works_or_is_unlinked_and_not_when_it_is_out_of_sight():
    records = [
        page("/", "/works", "/slow", "/unfetched", "/skipped", "/vanished#part"),
        page("/works"),
        failed("/slow", "timeout"),
        record("/vanished", 404),
    ]
    baseline = [(path, "broken") for path in ("/works", "/unlinked", "/slow", "/unfetched", "/skipped")]
    report = report_on(records, baseline=[*baseline, ("/vanished#part", "missing_fragment")], ignore=["skipped"])
    assert [each["url"] for each in report["mended"]] == [f"{SITE}/unlinked", f"{SITE}/works"]
    assert (report["summary"]["mended"], report["summary"]["new"]) == (2, 1)


@pytest.mark.parametrize("hidden", [record("/a", 503), failed("/a", "timeout"), failed("/a", "too_large", 200)])
def test_a_fault_is_not_mended_because_the_page_that_links_it_could_not_be_read(hidden):
    baseline = [("/hidden", "broken", "/a"), ("/behind", "broken", "/b"), ("/works", "broken", "/a")]
    baseline += [("/unlinked", "broken", "/", "/deleted")]
    records = [page("/", "/a", "/works", "/deleted"), hidden, page("/works"), record("/deleted", 404)]
    mended = report_on(records, baseline=baseline)["mended"]
    assert [each["url"] for each in mended] == [f"{SITE}/unlinked", f"{SITE}/works"]


def test_nothing_is_mended_where_nothing_was_checked():
    assert report_on([failed("/", "refused")], baseline=KNOWN)["mended"] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_json_report_is_a_baseline_however_it_was_saved(tmp_path, encoding):
    file = tmp_path / "baseline.json"
    file.write_text(json.dumps(report_on(RECORDS), indent=2), encoding=encoding, newline="\r\n")
    assert read_baseline(file) == {(SITE + path, verdict): [f"{SITE}/"] for path, verdict in KNOWN}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read the baseline"),
        ("", "is empty"),
        ('{"problems": [', "not a JSON report"),
        ("[]", "no list of problems"),
        ('{"url": "x"}', "no list of problems"),
        ('{"problems": [{"url": "x", "verdict": "Broken"}]}', "problem 1 needs"),
    ],
)
def test_anything_else_is_refused(tmp_path, content, message):
    file = tmp_path / "baseline.json"
    if content is not None:
        file.write_text(content)
    with pytest.raises(InputError, match=message):
        read_baseline(file)
