"""robots.txt and a page's own nofollow, from the command line."""

import pytest

from tests.support.cli import crawl
from tests.support.site import Reply, page, redirect, status, text

RULES = "User-agent: *\nDisallow: /private\n"
FAST = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False}


@pytest.fixture
def site(site):
    site.routes |= {"/": page("/private", "/open"), "/private": page(), "/open": page()}
    return site


def test_a_disallowed_url_has_a_record_and_no_request(site):
    site.routes["/robots.txt"] = text(b"\xef\xbb\xbf" + RULES.encode())
    result = crawl(site.url())
    assert site.log.paths() == ["/robots.txt", "/", "/open"]
    assert result.by_url[site.url("/private")]["error"] == "robots"
    assert "ROBOTSTXT_OBEY" in result.stderr


def test_it_can_be_turned_off(site):
    site.routes["/robots.txt"] = text(RULES)
    crawl(site.url(), settings={"ROBOTSTXT_OBEY": False})
    assert sorted(site.log.paths()) == ["/", "/open", "/private"]


@pytest.mark.parametrize("code", [401, 403, 404])
def test_4xx_allows_whatever_the_body_says(site, code):
    site.routes["/robots.txt"] = text("User-agent: *\nDisallow: /", status=code)
    assert {record["status"] for record in crawl(site.url()).records} == {200}


def test_a_lasting_5xx_keeps_the_crawler_out(site):
    site.routes["/robots.txt"] = status(500)
    (record,) = crawl(site.url()).records
    assert (record["error"], "500" in record["error_detail"]) == ("robots", True)
    assert site.log.paths() == ["/robots.txt"] * 3


def test_redirects_are_followed_to_another_host(site):
    site.routes |= {"/robots.txt": redirect(site.url("/1", "127.0.0.2")), "/1": redirect("/2"), "/2": text(RULES)}
    assert crawl(site.url(), settings=FAST).by_url[site.url("/private")]["error"] == "robots"


def test_a_redirect_to_where_nothing_answers_keeps_the_crawler_out(site, refusing_port):
    site.routes |= {"/robots.txt": redirect(f"http://127.0.0.2:{refusing_port}/robots.txt"), "/": page()}
    [record] = crawl(site.url(), settings={"RETRY_TIMES": 0}).records
    assert (record["error"], site.log.paths()) == ("robots", ["/robots.txt"])
    assert "redirects to where it cannot be read" in record["error_detail"]


def test_a_loop_of_redirects_counts_as_no_file(site):
    site.routes["/robots.txt"] = redirect("/robots.txt")
    assert len(crawl(site.url()).records) == 3
    assert site.log.paths().count("/robots.txt") == 6


def test_only_the_first_500_kib_count(site):
    filler = "".join(f"Disallow: /*{number}*a*b*c$\n" for number in range(40_000))
    site.routes["/robots.txt"] = text(f"{RULES}{filler}Disallow: /open\n")
    crawl(site.url())
    assert site.log.pages().paths() == ["/", "/open"]


def test_every_hop_of_a_redirect_is_checked(site):
    site.routes |= {"127.0.0.2/robots.txt": text(RULES), "/": redirect(site.url("/private", "127.0.0.2"))}
    result = crawl(site.url(), settings=FAST)
    assert result.by_url[site.url("/private", "127.0.0.2")]["error"] == "robots"
    assert site.log.to("127.0.0.2").paths() == ["/robots.txt"]


def test_many_starts_on_one_site_fetch_it_once(site):
    site.routes["/robots.txt"] = text(RULES, delay=0.3)
    crawl(" ".join(site.url(f"/{n}") for n in range(20)), settings={"CONCURRENT_REQUESTS_PER_DOMAIN": 16})
    assert site.log.paths().count("/robots.txt") == 1
    assert site.log[0].ended <= site.log[1].arrived


def test_the_user_agent_is_honest_and_can_be_set(site):
    site.routes["/robots.txt"] = text("User-agent: examplebot\nDisallow: /private\n")
    crawl(site.url())
    assert {request.headers["user-agent"].split("/")[0] for request in site.log} == {"crawlerproj"}
    assert "/private" in site.log.paths()
    site.clear_log()
    crawl(site.url(), settings={"USER_AGENT": "ExampleBot/2.0"})
    assert {request.headers["user-agent"] for request in site.log} == {"ExampleBot/2.0"}
    assert "/private" not in site.log.paths()


def test_an_unreachable_host_gives_its_own_cause(refusing_port):
    result = crawl(f"http://127.0.0.1:{refusing_port}/")
    assert (result.code, result.records[0]["error"]) == (1, "refused")


def test_nofollow_is_obeyed_where_it_is_meant_for_us(site):
    def tagged(name, value):
        return Reply(page(f"/from-{name}").body, headers={"X-Robots-Tag": value})

    site.routes |= {
        "/": page("/meta", "/header", "/ours", "/theirs", "/preview"),
        "/meta": page("/from-meta", head='<meta name="robots" content="noindex, nofollow">'),
        "/header": tagged("header", "noindex, nofollow"),
        "/ours": tagged("ours", "crawlerproj: none"),
        "/theirs": tagged("theirs", "otherbot: nofollow"),
        "/preview": tagged("preview", "max-image-preview: none"),
    }
    result = crawl(site.url())
    assert {path for path in site.log.paths() if path.startswith("/from")} == {"/from-theirs", "/from-preview"}
    assert "3 on pages marked nofollow" in result.stderr
