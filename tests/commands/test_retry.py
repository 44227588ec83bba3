"""`retry` on a finished crawl of `links`. tests/addon/test_failures.py has it for other spiders."""

import json

from tests.support import cli
from tests.support.site import page, redirect, reset, status

FLAKY, GONE, CLOSED = "127.0.0.2", "127.0.0.3", "127.0.0.4"


def test_failures_are_fetched_again_with_their_links_and_the_later_record_counts(site, operator, tmp_path):
    many = [f"/{number}" for number in range(12)]
    good = dict.fromkeys(["/fine", "/deeper", *many], page()) | {
        f"{FLAKY}/": page("/fine", "/moved", "/missing"),
        f"{FLAKY}/moved": redirect("/broken"),
        f"{FLAKY}/broken": page("/deeper"),
        f"{GONE}/": page(*many),
        f"{CLOSED}/": page("/fine"),
    }
    gone = {f"{GONE}{path}": reset() for path in many} | {f"{GONE}/": [page(*many), reset()]}
    site.routes = good | gone | {f"{FLAKY}/broken": status(500), f"{CLOSED}/robots.txt": status(500)}
    records, starts = tmp_path / "records.jsonl", " ".join(site.url("/", host) for host in (FLAKY, GONE, CLOSED))
    settings = operator.settings | {"HOST_WAIT_MAX": 1, "RETRY_TIMES": 1, "MAX_PAGES_PER_HOST": 13}

    def crawl():
        site.clear_log()
        result = cli.crawl(starts, "--check", *operator.arguments, "-o", records, settings=settings)
        assert result.code == 0, result.stderr
        return result.stderr

    summary = crawl()
    assert ("given up" in summary, "robots.txt failed" in summary, ": 14 failed requests." in summary) == (True,) * 3
    site.routes = good
    assert "Queued 1 request again" in operator("retry", "--host", FLAKY, "--error", "http").stderr
    assert "Queued 13 requests again" in operator("retry").stderr

    summary = crawl()
    assert summary.splitlines()[1:] == ["Errors: 1 http"]
    assert "21 URLs on 3 hosts" in summary
    assert site.log.to(FLAKY).paths() == ["/broken", "/deeper"]
    assert sorted(site.log.to(GONE).paths()) == sorted(many)
    assert site.log.to(CLOSED).paths() == ["/robots.txt", "/", "/fine"]
    latest = {record["url"]: record for record in cli.read_records(records)}
    assert [latest[site.url(path, FLAKY)]["depth"] for path in ("/broken", "/deeper")] == [1, 2]

    assert cli.run("report", records, "--report", tmp_path / "report.json").code == 1
    report = (tmp_path / "report.json").read_text()
    assert json.loads(report)["summary"]["broken"] == 1
    assert ("/missing" in report, "given_up" in report) == (True, False)
