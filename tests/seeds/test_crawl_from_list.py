from tests.support import cli
from tests.support.dns import SERVFAIL, NameServer


def test_an_untidy_list_is_surveyed_and_its_dead_domains_are_named(plain_site, tmp_path):
    port = plain_site.port
    names = {"a.test": "127.0.0.1", "xn--bcher-kva.test": "127.0.0.1", "flaky.test": SERVFAIL}
    rows = ["Meine Liste;", "Rang;Domäne", f"1;A.test:{port}", f"2; bücher.test.:{port}", "3;kaputt"]
    rows += ["4;dead.test", "5;flaky.test", f"6;a.test:{port}"]
    listing, output = tmp_path / "list.csv", tmp_path / "records.jsonl"
    listing.write_bytes("\r\n".join(rows).encode("cp1252"))
    with NameServer(names) as dns:
        settings = {"DNS_SERVERS": dns.address, "ALLOW_PRIVATE_ADDRESSES": 1, "RETRY_TIMES": 0}
        settings |= {"AUTOTHROTTLE_ENABLED": 0, "DOWNLOAD_DELAY": 0}
        arguments = ("-a", f"seeds={listing}", "-a", "column=domäne", "-a", "scope=page", "-o", output)
        result = cli.run("crawl", "links", *arguments, settings=settings)
    assert result.code == 0, result.stderr
    assert sorted((each["url"], each["error"], each.get("title")) for each in cli.read_records(output)) == [
        (f"http://a.test:{port}/", None, "Home"),
        (f"http://xn--bcher-kva.test:{port}/", None, "Home"),
        ("https://dead.test/", "dns_not_found", None),
        ("https://flaky.test/", "dns_failed", None),
    ]
    assert "line 5: 'kaputt'" in result.stderr
    assert cli.run("report", output, "--dead-domains").stdout == "dead.test\n"


def test_an_ambiguous_list_stops_the_crawl_with_one_line():
    result = cli.run("crawl", "links", "-a", "seeds=-", stdin="from,to\na.test,b.test\n")
    assert (result.code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "-a column=" in result.stderr
