"""`scrapy status` and `scrapy reset`, on crawls that real workers left behind."""

import json

import pytest

from tests.support import cli
from tests.support.redis_server import RedisCluster, RedisServer
from tests.support.site import hang, page


@pytest.fixture(scope="module")
def server():
    with RedisServer() as server:
        yield server


def keys_of(server):
    keys = set()
    for node in getattr(server, "nodes", [server]):
        with node.client() as client:
            keys.update(client.keys())
    return keys


def error_of(result, code):
    assert (result.code, result.stdout) == (code, "")
    (line,) = result.stderr.splitlines()
    return line


@pytest.mark.parametrize("kind", [RedisServer, RedisCluster])
def test_status_shows_a_running_crawl_and_reset_stops_it_and_spares_all_else(site, kind):
    site.routes.update({"/": page("/stuck"), "/stuck": hang(), "/other": page()})
    with kind() as server:
        redis = {"settings": {"REDIS_URL": server.url, "DOWNLOAD_TIMEOUT": 170}}
        assert cli.crawl(site.url("/other"), "-a", "crawl=docs2", **redis).code == 0
        others = keys_of(server)
        worker = cli.start_crawl(site.url(), "-a", "crawl=docs*", **redis)
        cli.wait_until(lambda: any(request.path == "/stuck" for request in site.log))

        status = json.loads(cli.run("status", "--crawl", "docs*", "--json", **redis).stdout)
        expected = {"queued": 0, "in_flight": 1, "done": 1, "hosts": 1, "workers": 1, "finished": False}
        assert {name: status[name] for name in expected} == expected
        assert status["rate"] >= 0

        assert cli.run("reset", "--crawl", "docs*", **redis).code == 0
        result = worker.wait()
        assert result.code == 1
        assert "the crawl was reset" in result.stderr
        assert keys_of(server) == others

        table = cli.run("status", "--crawl", "docs2", **redis).stdout
        rows = dict(line.split(maxsplit=1) for line in table.splitlines())
        assert (rows["state"], rows["done"], rows["workers"]) == ("finished", "1", "0")
        line = error_of(cli.run("status", "--crawl", "docs*", **redis), 1)
        assert line.startswith("error: there is no crawl 'docs*'")
        assert line.endswith("has 'docs2'")


def test_reset_deletes_what_status_cannot_read(server):
    redis = {"settings": {"REDIS_URL": server.url}}
    with server.client() as client:
        client.hset("crawlerproj:{old/0}:charter", "format", 0)
        client.hset("crawlerproj:{old/0}:published", "format", 0)
        client.rpush("links:start_urls", "http://a.test/")
    assert "format 0" in error_of(cli.run("status", "--crawl", "old", **redis), 1)
    assert cli.run("reset", "--crawl", "old", **redis).code == 0
    assert keys_of(server) == {b"links:start_urls"}
    assert "there is no crawl 'old'" in error_of(cli.run("reset", "--crawl", "old", **redis), 1)


def test_a_missing_name_or_redis_is_one_line(server, refusing_port):
    assert "REDIS_URL" in error_of(cli.run("status", "--crawl", "docs"), 2)
    assert "--crawl NAME" in error_of(cli.run("reset", settings={"REDIS_URL": server.url}), 2)
    away = {"REDIS_URL": f"redis://:hunter2@127.0.0.1:{refusing_port}"}
    line = error_of(cli.run("status", "--crawl", "docs", settings=away), 1)
    assert f"cannot reach Redis at 127.0.0.1:{refusing_port}" in line
    assert "hunter2" not in line
