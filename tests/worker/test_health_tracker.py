"""Bad pages, bad hosts and hosts that go away, told apart."""

import math
import time
from collections import Counter
from itertools import pairwise

import pytest

from tests.support.checking import linkcheck, verdicts
from tests.support.cli import crawl, start_crawl, wait_until
from tests.support.redis_server import RedisServer
from tests.support.site import cut_short, hang, page, reset, status, text

FAST = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}
TROUBLES = {"hang": hang(), "429": status(429), "503": status(503), "502": status(502), "reset": reset()}


def chain(length):
    return {f"/{number}": page(f"/{(number + 1) % length}") for number in range(length)}


def errors_of(result):
    return Counter(record["error"] for record in result.records)


def test_hosts_with_no_good_answer_are_given_up_and_named(serve, frontier, tmp_path):
    bad = {f"127.0.4.{number}": reply for number, reply in enumerate(TROUBLES.values(), 1)}
    site = serve(lambda request: None if request.path == "/robots.txt" else bad.get(request.host, home))
    links = [site.url(f"/{number}", host) for host in bad for number in range(300)]
    home = page(*links)
    settings = frontier | {"HOST_WAIT_MAX": 4, "DOWNLOAD_TIMEOUT": 1, "DOWNLOAD_DELAY": 0.2}
    result, report = linkcheck(tmp_path, site.url(), settings=settings)
    assert (result.code, verdicts(report)) == (0, dict.fromkeys(links, "unverified"))
    assert {problem["error"] for problem in report["problems"]} == {"given_up"}
    for host in bad:
        assert 2 <= len(set(site.log.to(host).pages().paths())) <= len(site.log.to(host)) <= 15
        assert f"  {site.url('', host)}: no good answer for " in result.stderr


def test_a_site_whose_pages_all_hang_behind_a_good_start_is_given_up(site, tmp_path):
    paths = [f"/{number}" for number in range(100)]
    site.routes |= {"/": page(*paths)} | dict.fromkeys(paths, hang())
    result, report = linkcheck(tmp_path, site.url(), settings={"HOST_WAIT_MAX": 3, "DOWNLOAD_TIMEOUT": 0.5})
    assert (result.code, "stopped answering" in report["incomplete"]) == (2, True)
    assert len(site.log) < 20


def test_a_long_retry_after_counts_towards_giving_up(site):
    paths = [f"/{number}" for number in range(20)]
    site.routes |= dict.fromkeys(paths, status(429, {"Retry-After": "3"}))
    result = crawl(" ".join(map(site.url, paths)), settings={"HOST_WAIT_MAX": 4, "CONCURRENT_REQUESTS_PER_DOMAIN": 1})
    assert errors_of(result) == {"given_up": 20}
    assert len(site.log.pages()) == 2
    assert site.log.pages().gaps()[0] >= 3


@pytest.mark.parametrize("retries", [0, 2])
def test_a_site_that_goes_away_is_waited_for_with_no_try_spent(site, frontier, retries):
    def last_before_the_outage(request):
        site.go_away(4)
        return page("/3", close=True)

    site.routes |= chain(8) | {"/2": [last_before_the_outage, page("/3")]}
    result = crawl(site.url("/0"), "-a", "depth=0", settings=frontier | {"RETRY_TIMES": retries})
    assert {url: record["depth"] for url, record in result.by_url.items()} == {site.url(f"/{n}"): n for n in range(8)}
    assert errors_of(result) == {None: 8}


def failing_for(seconds, routes, trouble, begins, spared=()):
    """Routes that give `trouble` for a time, from the first request for the path `begins`."""
    ends = []

    def reply(request):
        if request.path == begins and not ends:
            ends.append(time.monotonic() + seconds)
        is_down = ends and time.monotonic() < ends[0] and request.path not in spared
        return trouble if is_down else routes.get(request.path)

    return reply


@pytest.mark.parametrize("code", [500, 502, 521, 530])
def test_an_outage_behind_a_cache_that_still_has_the_home_page_loses_no_page(serve, frontier, code):
    paths = [f"/{number}" for number in range(5)]
    routes = {"/": page(*paths)} | dict.fromkeys(paths, page())
    site = serve(failing_for(6, routes, status(code), "/0", spared=("/", "/robots.txt")))
    assert errors_of(crawl(site.url(), settings=frontier | {"CONCURRENT_REQUESTS": 1})) == {None: 6}


def test_a_short_run_of_server_errors_does_not_end_a_chain(serve):
    site = serve(failing_for(2, chain(8), status(500), "/3", spared=("/robots.txt",)))
    assert errors_of(crawl(site.url("/0"), "-a", "depth=0")) == {None: 8}


@pytest.mark.parametrize(("trouble", "obey"), [("503", True), ("502", True), ("reset", True), ("503", False)])
def test_an_outage_at_the_very_first_request_gets_some_seconds(serve, trouble, obey):
    site = serve(failing_for(5, chain(3), TROUBLES[trouble], "/robots.txt" if obey else "/0"))
    assert errors_of(crawl(site.url("/0"), settings={"ROBOTSTXT_OBEY": obey, "HOST_WAIT_MAX": 14})) == {None: 3}


def test_the_summary_tells_a_failing_robots_txt_from_one_that_forbids(site):
    site.routes["/robots.txt"] = status(500)
    result = crawl(site.url(), settings={"HOST_WAIT_MAX": 1})
    assert f"their robots.txt failed; try them later:\n  {site.url('')}: robots.txt answered 500" in result.stderr


def test_a_bad_page_does_not_use_up_the_wait_of_the_next_depth(serve):
    routes = {"/": page("/ok", "/bad"), "/ok": page("/a", "/b"), "/bad": status(500), "/a": page(), "/b": page()}
    site = serve(failing_for(1.5, routes, status(502), "/a", spared=("/", "/robots.txt")))
    assert errors_of(crawl(site.url(), settings={"CONCURRENT_REQUESTS": 1})) == {None: 4, "http": 1}


def test_waits_that_rescue_nothing_shrink(site):
    site.routes |= {f"/{n}": page(f"/{n + 1}", f"/bad{n}") for n in range(6)}
    site.routes |= {f"/bad{n}": status(500) for n in range(6)}
    crawl(site.url("/0"), "-a", "depth=0", settings={"CONCURRENT_REQUESTS": 1})
    first, last = (site.log.to(path=f"/bad{n}").gaps()[-1] for n in (0, 5))
    assert first > 2 > last


@pytest.mark.parametrize("spoiled", ["/", "/ok"])
def test_a_page_that_worked_only_once_does_not_get_its_host_given_up(site, spoiled):
    site.routes |= {"/": page("/ok", "/bad"), "/ok": page("/deep"), "/deep": page(), "/bad": status(502)}
    site.routes[spoiled] = [site.routes[spoiled], status(500)]
    result = crawl(site.url(), settings={"CONCURRENT_REQUESTS": 1})
    assert errors_of(result) == {None: 3, "http": 1}
    assert len(site.log) < 20


def test_a_last_try_is_repeated_on_a_host_that_has_been_away(site):
    site.routes |= {"/": page("/away"), "/away": [lambda request: site.go_away(1.5) or hang(), page("/a")]}
    site.routes["/a"] = [*[status(502)] * 3, page()]
    assert errors_of(crawl(site.url(), settings=FAST)) == {None: 3}


def test_spare_tries_end_once_they_were_in_vain(site):
    site.routes |= {"/": page("/away"), "/away": [lambda request: site.go_away(1.5) or hang(), page("/bad", "/a")]}
    site.routes |= {"/a": page("/worse"), "/bad": status(502), "/worse": status(502)}
    assert errors_of(crawl(site.url(), settings=FAST | {"HOST_WAIT_MAX": 6})) == {None: 3, "http": 2}
    assert [len(site.log.to(path=path)) for path in ("/bad", "/worse")] == [5, 3]


def test_a_lasting_408_on_a_kept_connection_is_the_pages_own(site, tmp_path):
    site.routes |= {"/": page("/bad"), "/bad": status(408)}
    result, report = linkcheck(tmp_path, site.url(), settings={"HOST_WAIT_MAX": 4})
    assert (result.code, [(each["verdict"], each["status"]) for each in report["problems"]]) == (
        0,
        [("unverified", 408)],
    )


@pytest.mark.parametrize("trouble", [*TROUBLES, "cut"])
@pytest.mark.parametrize("shape", ["chain", "star"])
def test_a_site_that_fails_in_other_ways_for_a_time_loses_no_page(serve, trouble, shape):
    pages = chain(12) | ({"/0": page(*chain(12))} if shape == "star" else {})
    ends = []

    def routes(request):
        if request.path == "/3" and not ends:
            ends.append(time.monotonic() + 4)
        if (reply := pages.get(request.path)) is None:
            return text("User-agent: *")  # A static file, which outlives the application.
        return TROUBLES.get(trouble) or cut_short(reply) if ends and time.monotonic() < ends[0] else reply

    site = serve(routes)
    result = crawl(site.url("/0"), "-a", "depth=0", settings=FAST | {"DOWNLOAD_TIMEOUT": 0.5})
    assert errors_of(result) == {None: 12}
    assert not any("truncated" in record for record in result.records)
    assert len(site.log) < 35


def test_the_pauses_grow_and_a_site_that_stays_away_is_given_up(site, frontier):
    site.routes |= chain(5) | {"/2": lambda request: site.routes.update(dict.fromkeys(chain(5), reset())) or reset()}
    result = crawl(site.url("/0"), settings=frontier | {"HOST_WAIT_MAX": 6})
    assert errors_of(result) == {None: 2, "given_up": 1}
    pauses = [gap for gap in site.log.gaps() if gap > 0.9]
    assert 4 <= len(pauses) <= 7
    assert max(pauses) > 1.5 * pauses[0]
    assert site.log[-1].arrived - site.log.to(path="/2")[0].arrived >= 5.9
    assert "1 given_up" in result.stderr


def test_workers_share_what_they_know_of_a_host(site):
    paths = [f"/{number}" for number in range(200)]

    def last_before_the_outage(request):
        site.go_away(math.inf)

    site.routes |= {"/": page(*paths, delay=2), "/20": last_before_the_outage}
    with RedisServer() as redis:
        settings = {"REDIS_URL": redis.url, "HOST_WAIT_MAX": 3, "DOWNLOAD_DELAY": 0.01, "AUTOTHROTTLE_ENABLED": False}
        workers = [start_crawl(site.url(), "-a", "crawl=both", settings=settings) for _ in range(2)]
        results = [worker.wait() for worker in workers]
    errors = errors_of(results[0]) + errors_of(results[1])
    assert (errors.total(), errors.keys()) == (201, {None, "http", "given_up"})
    assert all(f"after HOST_WAIT_MAX:\n  {site.url('')}" in result.stderr for result in results)


@pytest.mark.parametrize("obey", [True, False])
def test_a_host_that_never_answered_ends_at_once(site, refusing_port, obey, frontier):
    site.routes["/"] = page(*(f"http://127.0.0.2:{refusing_port}/{number}" for number in range(300)))
    result = crawl(site.url(), "-a", "check=true", settings=frontier | {"ROBOTSTXT_OBEY": obey}, timeout=40)
    assert errors_of(result) == {None: 1, "refused": 300}


@pytest.mark.parametrize(("trouble", "error"), [("hang", "timeout"), ("503", "http"), ("reset", "protocol")])
def test_one_bad_page_on_a_good_host_has_its_tries_and_no_more(site, trouble, error):
    site.routes |= {"/": page("/bad", close=True), "/bad": TROUBLES[trouble], "/robots.txt": text("", close=True)}
    result = crawl(site.url(), settings={"DOWNLOAD_TIMEOUT": 0.5}, timeout=40)
    assert result.by_url[site.url("/bad")]["error"] == error
    assert (site.log.paths().count("/bad"), len(site.log)) == (3, 6)


def test_a_long_run_of_server_errors_does_not_cost_the_rest_of_the_site(site):
    broken = [f"/broken/{number}" for number in range(40)]
    site.routes |= {"/": page(*broken, "/a"), "/a": page("/b"), "/b": page()} | dict.fromkeys(broken, status(500))
    result = crawl(site.url(), settings=FAST | {"DOWNLOAD_DELAY": 0.04, "HOST_WAIT_MAX": 1})
    assert errors_of(result) == {None: 3, "http": 40}


def test_a_hanging_page_neither_slows_its_host_nor_changes_a_depth(site, frontier):
    good = [f"/{number}" for number in range(60)]
    site.routes |= {"/": page("/slow", *good), "/slow": [hang(), hang(), page("/deep")], "/deep": page()}
    site.routes |= dict.fromkeys(good, page()) | {"/59": page("/far"), "/far": page("/deep")}
    settings = {"DOWNLOAD_DELAY": 0.05, "AUTOTHROTTLE_START_DELAY": 0.05, "DOWNLOAD_TIMEOUT": 1}
    result = crawl(site.url(), settings=frontier | settings)
    assert errors_of(result) == {None: 64}
    assert result.by_url[site.url("/deep")]["depth"] == 2
    # Its tries ran beside the other pages, and none of them left a gap.
    assert site.log.to(path="/slow")[-1].arrived < site.log.to(path="/59")[0].arrived
    assert max(later.arrived - earlier.arrived for earlier, later in pairwise(site.log)) < 1
    assert site.log.paths().count("/robots.txt") == 1


def test_with_no_terminal_a_line_says_what_the_crawl_waits_for(site, frontier):
    busy, slow = "127.0.5.1", "127.0.5.2"
    site.routes |= {f"{busy}/": status(429, {"Retry-After": "100"}), f"{slow}/": hang()}
    starts = f"{site.url('/', busy)} {site.url('/', slow)}"
    with start_crawl(starts, settings=frontier | {"DOWNLOAD_TIMEOUT": 100, "PROGRESS_INTERVAL": 3}) as process:
        line = wait_until(
            lambda: next((line for line in process.stderr.splitlines() if "no whole answer" in line), None)
        )
    assert line.startswith("0 done · 2 queued · 0 errors")
    assert f"{busy} (Retry-After with status 429; next try in " in line
    assert f"{slow} (no whole answer for " in line


def test_an_outage_at_the_start_page_gets_some_seconds(site):
    ends = []

    def home(request):
        ends.append(time.monotonic() + 8)
        return status(500) if time.monotonic() < ends[0] else page("/a")

    site.routes |= {"/": home, "/a": page()}
    assert errors_of(crawl(site.url())) == {None: 2}


def test_good_pages_behind_a_run_of_bad_ones_are_found_and_deeper_ones_get_their_turn(site):
    bad, good = ([f"/{kind}/{number}" for number in range(40)] for kind in ("bad", "good"))
    site.routes |= {"/": page(*bad, *good), "/deeper": page()}
    site.routes |= dict.fromkeys(bad, hang()) | dict.fromkeys(good, page()) | {good[-1]: page("/deeper")}
    result = crawl(site.url(), settings={"HOST_WAIT_MAX": 5, "DOWNLOAD_TIMEOUT": 0.4})
    assert {result.by_url[site.url(path)]["error"] for path in (*good, "/deeper")} == {None}
    assert errors_of(result)["given_up"] > 0


def test_the_time_between_two_runs_is_not_held_against_a_host(site, tmp_path):
    settings = {"JOBDIR": tmp_path, "HOST_WAIT_MAX": 4}
    site.routes |= chain(5) | {"/2": lambda request: site.routes.update(dict.fromkeys(chain(5), reset())) or reset()}
    with start_crawl(site.url("/0"), "-a", "depth=0", settings=settings):
        wait_until(lambda: site.log.paths().count("/0") == 2)
        time.sleep(0.3)
    time.sleep(5)
    site.routes |= chain(5)
    site.routes["/2"] = lambda request: site.routes.update(chain(5)) or reset()
    assert errors_of(crawl(site.url("/0"), "-a", "depth=0", settings=settings)) == {None: 3}


def test_a_rate_limit_costs_no_page(serve):
    paths, answered = [f"/{number}" for number in range(12)], []

    def limited(request):
        if sum(moment > time.monotonic() - 2 for moment in answered) >= 3:
            return status(429)
        answered.append(time.monotonic())
        return page(*paths)

    site = serve(lambda request: None if request.path == "/robots.txt" else limited)
    assert errors_of(crawl(site.url(), settings=FAST)) == {None: 13}
