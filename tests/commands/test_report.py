"""`scrapy report` from the real command line."""

import csv
import json
import os
from pathlib import Path

import pytest

from crawlerproj.commands.report import Command
from tests.report.records import failed, page, record, redirect, save, verdicts, without_check
from tests.report.usage import refusal
from tests.support.cli import run

SURVEY = without_check(
    [
        redirect("https://a.test/", "https://www.a.test/", depth=0),
        page("https://www.a.test/", title="A", feeds=["https://a.test/rss"], scripts=["https://cdn.test/1.js"] * 2),
        failed("https://z-dead.test/", "dns_not_found"),
        failed("https://dead.test/", "dns_not_found"),
        failed("http://dead.test:8080/x", "dns_not_found"),
        redirect("https://forwarder.test/", "https://dead.test/"),
        failed("https://unsure.test/", "dns_failed"),
        failed("https://flaky.test/", "refused"),
        failed("https://flaky.test/later", "dns_not_found"),
        record("https://missing.test/", 404),
    ]
)


def test_the_files_of_several_workers_make_one_report_in_every_format_and_then_a_baseline(tmp_path):
    first = save(tmp_path / "1.jsonl", [page("/", "/a#x", "/gone")])
    second = save(tmp_path / "2.jsonl", [page("/a", anchors=["x"]), record("/gone", 404)])
    reports = [tmp_path / "new" / f"report.{suffix}" for suffix in ("json", "html", "md", "csv", "xml")]
    result = run("report", first, "-", *(f"--report={path}" for path in reports), stdin=second.read_text() + '{"ur')
    assert result.code == 1, result.stderr
    assert all("/gone" in text for text in (result.stdout, *(path.read_text() for path in reports)))
    assert "The last line of standard input is cut short" in result.stdout
    assert sorted((tmp_path / "new").iterdir()) == sorted(reports)

    result = run("report", first, second, "--baseline", reports[0], "--report", reports[0])
    assert (result.code, result.stdout.splitlines()[-1]) == (0, "No new faults.")
    assert verdicts(json.loads(reports[0].read_text())) == [("/gone", "broken")]


def test_a_check_of_nothing_is_exit_2_and_leaves_the_baseline_alone(tmp_path):
    baseline = tmp_path / "baseline.json"
    baseline.write_text('{"problems": []}')
    result = run("report", save(tmp_path / "empty.jsonl", []), "--baseline", baseline, "--report", baseline)
    assert result.code == 2
    assert "could not check: there are no records" in result.stderr
    assert baseline.read_text() == '{"problems": []}'


def test_a_survey_gives_its_dead_domains_and_a_row_for_each_host(tmp_path):
    result = run("report", save(tmp_path / "survey.jsonl", SURVEY), "--dead-domains", "--hosts", tmp_path / "hosts.csv")
    assert (result.code, result.stdout) == (1, "dead.test\nz-dead.test\n")
    rows = list(csv.DictReader((tmp_path / "hosts.csv").read_text().splitlines()))
    assert {row["host"]: row["outcome"] for row in rows} == {
        "a.test": "ok",
        "www.a.test": "ok",
        "dead.test": "dns_not_found",
        "z-dead.test": "dns_not_found",
        "forwarder.test": "dead_redirect",
        "unsure.test": "dns_failed",
        "flaky.test": "refused",
        "missing.test": "http",
    }
    assert [rows[0][key] for key in ("title", "feeds", "script_hosts")] == ["A", "https://a.test/rss", "cdn.test"]


def test_a_reader_that_leaves_early_changes_nothing(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    result = run("report", save(tmp_path / "survey.jsonl", SURVEY), stdout=writer)
    os.close(writer)
    assert (result.code, result.stderr) == (1, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name at least one file"),
        (["{tmp}/absent.jsonl"], "absent.jsonl: No such file"),
        (["{tmp}/r.json", "--report", "{tmp}/r.json"], "would overwrite it"),
    ],
)
def test_bad_usage_is_named(tmp_path, arguments, message):
    assert message in refusal(Command, [argument.format(tmp=tmp_path) for argument in arguments])


def test_bad_usage_is_one_line_and_exit_2():
    result = run("report", "records.jsonl", "--basline", "x")
    assert (result.code, result.stdout) == (2, "")
    assert result.stderr == ("error: unknown option --basline; did you mean --baseline?\n")


@pytest.mark.parametrize("command", ["report", "diff"])
def test_output_that_cannot_be_written_is_not_taken_for_a_finding(tmp_path, command):
    records = save(tmp_path / "records.jsonl", SURVEY)
    with Path("/dev/full").open("w") as full:
        result = run(command, records, records, stdout=full)
    assert (result.code, "cannot write to standard output" in result.stderr) == (2, True)
