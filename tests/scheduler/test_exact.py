"""The same pages and depths as a sequential breadth-first walk, each fetched once."""

import pytest

from tests.benchmark.sites import reachable_pages
from tests.support.cli import crawl
from tests.support.graphs import Graph, depths_of, requested_urls
from tests.support.nginx import POSTGRESQL_DOCS, PYTHON_DOCS
from tests.support.site import page, redirect

FAST = {"DOWNLOAD_DELAY": 0, "AUTOTHROTTLE_ENABLED": False, "CONCURRENT_REQUESTS_PER_DOMAIN": 8}


@pytest.mark.parametrize(("seed", "limit"), [(1, 3), (2, 4), (3, 2), (4, 9)])
def test_a_random_graph_over_several_hosts(site, seed, limit):
    graph = Graph(site, seed, size=200)
    result = crawl(graph.start, "-a", "scope=any", "-a", f"depth={limit}", settings=FAST)
    assert result.code == 0, result.stderr
    assert depths_of(result.by_url.values()) == graph.depths(limit)
    assert requested_urls(site) == sorted(graph.depths(limit))


def test_each_start_keeps_to_its_own_host(site):
    graph = Graph(site, 5, size=160, hosts=2)
    starts = graph.urls[:2]
    result = crawl(" ".join(starts), settings=FAST | {"DEPTH_LIMIT": 4})
    assert depths_of(result.by_url.values()) == graph.depths(4, starts, same_host=True)


def test_without_exact_depths_all_pages_are_still_there(site):
    graph = Graph(site, 6)
    result = crawl(graph.start, "-a", "scope=any", "-a", "depth=0", settings=FAST)
    assert result.by_url.keys() == graph.depths().keys()


def test_a_slow_short_path_beats_a_fast_long_one(site):
    site.routes |= {
        "/": page("/slow", "/fast"),
        "/slow": page("/target", delay=0.5),
        "/fast": page("/between"),
        "/between": page("/target"),
        "/target": page("/last"),
        "/last": page("/beyond"),
    }
    result = crawl(site.url(), settings=FAST)
    assert result.by_url[site.url("/target")]["depth"] == 2
    assert result.by_url[site.url("/last")]["depth"] == 3
    assert "/beyond" not in site.log.paths()
    assert "1 beyond depth 3" in result.stderr


def test_a_redirect_lowers_a_url_that_the_limit_had_cut_off(site):
    site.routes |= {"/": page("/a", "/b"), "/a": page("/c"), "/b": redirect("/c", delay=0.3), "/c": page()}
    result = crawl(site.url(), "-a", "depth=1", settings=FAST)
    assert result.by_url[site.url("/c")]["depth"] == 1
    assert "beyond depth" not in result.stderr


def test_a_url_first_met_as_an_asset_is_still_followed_and_fetched_once(site):
    site.routes |= {
        "/": page("/slow", head='<link rel="next" href="/both">'),
        "/slow": page("/both", delay=0.3),
        "/both": page("/behind"),
        "/behind": page(),
    }
    result = crawl(site.url(), "-a", "check=true", settings=FAST)
    assert result.by_url[site.url("/behind")]["depth"] == 3
    assert site.log.paths().count("/both") == 1


def test_a_url_that_a_trap_links_first_is_fetched_if_an_ordinary_page_links_it_too(site):
    both = "/a/a/a/a/"
    site.routes |= {"/": page("/a/a/a/", "/slow"), "/a/a/a/": page(both, "/a/a/a/a/a/"), "/slow": page(both, delay=0.3)}
    records = crawl(site.url()).by_url
    assert (records[site.url(both)]["status"], records[site.url("/a/a/a/a/a/")]["error"]) == (404, "trap")


@pytest.mark.parametrize(("docs", "folder"), [("python_docs", PYTHON_DOCS), ("postgresql_docs", POSTGRESQL_DOCS)])
def test_real_documentation_gives_every_page_once(request, docs, folder):
    server = request.getfixturevalue(docs)
    result = crawl(server.url("/index.html"), "-a", "depth=0")
    assert result.code == 0, result.stderr
    assert sorted(server.pages()) == sorted(reachable_pages(folder))
    assert result.by_url.keys() == {server.url(hit.path) for hit in server.log} - {server.url("/robots.txt")}
    assert {record["error"] for record in result.records} <= {None, "http"}
