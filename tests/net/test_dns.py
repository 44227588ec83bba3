import asyncio
from contextlib import closing

import pytest

from crawlerproj.errors import UrlError
from crawlerproj.net.dns import DnsResolver
from tests.net.wire import Client, until
from tests.support.dns import DROP, NXDOMAIN, REFUSED, SERVFAIL, Alias, NameServer


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr("crawlerproj.net.dns.PAUSES", (0.01, 0.01))


def resolving(dns, **options):
    return closing(DnsResolver([dns.address], **options))


async def outcome(resolver, name):
    try:
        return await resolver.addresses(name)
    except UrlError as error:
        return error.kind


async def test_both_families_are_found_and_take_turns(dns):
    dns.names |= {"a.test": ["::1", "127.0.0.2", "127.0.0.3"], "www.a.test": Alias("a.test")}
    with resolving(dns) as resolver:
        assert await resolver.addresses("www.a.test") == ["127.0.0.2", "::1", "127.0.0.3"]


async def test_a_lookup_is_shared_and_cached_and_survives_a_caller_that_leaves(dns):
    dns.names["a.test"] = "127.0.0.2"
    with resolving(dns) as resolver:
        first, *others = [asyncio.create_task(resolver.addresses("a.test")) for _ in range(20)]
        await asyncio.sleep(0)
        first.cancel()
        assert await asyncio.gather(*others) == [["127.0.0.2"]] * 19
        assert await resolver.addresses("a.test") == ["127.0.0.2"]
    assert sorted(dns.queries) == [("a.test", "A"), ("a.test", "AAAA")]


async def test_the_cache_is_bounded_and_expires(dns, monkeypatch):
    dns.names, dns.ttl = lambda name: "127.0.0.2", 0
    with resolving(dns, cache_size=2) as resolver:
        for name in "abacab":
            await resolver.addresses(f"{name}.test")
        monkeypatch.setattr("crawlerproj.net.dns.monotonic", lambda: float("inf"))
        await resolver.addresses("b.test")
    assert [name[0] for name, kind in dns.queries if kind == "A"] == list("abcbb")


async def test_some_hosts_need_no_name_server(dns, tmp_path, monkeypatch):
    hosts = tmp_path / "hosts"
    hosts.write_text("# 127.0.0.9 mine.test\n127.0.0.5\tother  Mine.Test # note\n::1 mine.test\njunk mine.test\n")
    monkeypatch.setattr("crawlerproj.net.hosts_file.HOSTS_FILE", hosts)
    with resolving(dns) as resolver:
        assert await resolver.addresses("mine.test") == ["127.0.0.5", "::1"]
        assert await resolver.addresses("a.b.localhost") == ["127.0.0.1", "::1"]
        assert await resolver.addresses("[::1]") == ["::1"]
        for name in ("a..test", "x" * 64 + ".test", "abc." * 70 + "test", "."):
            assert await outcome(resolver, name) == "dns_not_found"
    assert dns.queries == []


async def test_a_name_is_dead_only_after_a_second_attempt_and_no_suffix_is_tried(dns, monkeypatch):
    monkeypatch.setenv("LOCALDOMAIN", "corp.test")
    dns.names["gone.corp.test"] = "127.0.0.2"
    with resolving(dns) as resolver:
        assert await outcome(resolver, "gone") == "dns_not_found"
    assert dns.queries.count(("gone", "A")) == 2
    assert {name for name, _ in dns.queries} == {"gone"}


@pytest.mark.parametrize(
    ("then", "expected"), [("127.0.0.2", ["127.0.0.2"]), (SERVFAIL, "dns_failed"), ([], "dns_failed")]
)
async def test_a_denial_that_is_not_repeated_does_not_count(dns, then, expected):
    dns.answer = lambda name, kind: NXDOMAIN if dns.queries.count((name, kind)) == 1 else then
    with resolving(dns) as resolver:
        assert await outcome(resolver, "a.test") == expected


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (SERVFAIL, "SERVFAIL"),
        (REFUSED, "REFUSED"),
        (DROP, "did not answer"),
        ([], "exists but has no address"),
        (Alias("gone.test"), "alias of a name that does not exist"),
    ],
)
async def test_what_is_not_a_dead_domain(dns, answer, words):
    dns.names["a.test"] = answer
    async with Client(dns, DOWNLOAD_TIMEOUT=0.4 if answer == DROP else 20) as client:
        error = await client.failure("http://a.test/")
    assert (error.kind, error.connected) == ("dns_failed", False)
    assert words in error.detail


async def test_a_failure_is_not_cached(dns):
    dns.names["a.test"] = SERVFAIL
    with resolving(dns) as resolver:
        assert await outcome(resolver, "a.test") == "dns_failed"
        dns.names["a.test"] = "127.0.0.2"
        assert await outcome(resolver, "a.test") == ["127.0.0.2"]


@pytest.mark.parametrize("for_ipv6", [DROP, SERVFAIL, NXDOMAIN])
async def test_a_server_that_mishandles_ipv6_queries_costs_nothing(dns, for_ipv6):
    dns.answer = lambda name, kind: "127.0.0.2" if kind == "A" else for_ipv6
    with resolving(dns) as resolver:
        assert await outcome(resolver, "a.test") == ["127.0.0.2"]


async def test_a_dropped_query_is_sent_again_and_ipv4_is_waited_for(dns):
    dns.answer = lambda name, kind: DROP if kind == "A" and dns.queries.count((name, "A")) < 2 else ["::1", "127.0.0.2"]
    with resolving(dns) as resolver:
        assert await outcome(resolver, "a.test") == ["127.0.0.2", "::1"]


async def test_the_next_server_is_asked_when_one_is_away(dns):
    dns.names["a.test"] = "127.0.0.2"
    with NameServer(lambda name: DROP) as away, closing(DnsResolver([away.address, dns.address])) as resolver:
        assert await outcome(resolver, "a.test") == ["127.0.0.2"]


async def test_many_names_at_once_while_channels_are_replaced(dns, monkeypatch):
    monkeypatch.setattr("crawlerproj.net.dns.LOOKUPS_PER_CHANNEL", 70)
    dns.names = {f"h{n}.test": f"127.0.1.{n}" for n in range(250) if n % 10}
    with resolving(dns) as resolver:
        found = await asyncio.gather(*(outcome(resolver, f"h{n}.test") for n in range(250)))
    assert found == [[f"127.0.1.{n}"] if n % 10 else "dns_not_found" for n in range(250)]


async def test_closing_ends_lookups_under_way(dns):
    dns.names["a.test"] = DROP
    with resolving(dns) as resolver:
        lookup = asyncio.create_task(resolver.addresses("a.test"))
        await until(lambda: dns.queries)
    await until(lookup.done)
    assert lookup.cancelled()
