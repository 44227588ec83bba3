"""A master that Sentinel names, and replaces."""

import json
import signal

import pytest
from redis import Redis
from scrapy.settings import Settings

from crawlerproj.frontier.redis.clients import client_from_settings
from tests.support import cli
from tests.support.crew import Crew, hold
from tests.support.graphs import Graph, depths_of
from tests.support.redis_server import RedisSentinels
from tests.support.site import page
from tests.support.tls import STRICT_SCRAPY, Authority

DELAY = 0.04


def crash_after_writes_that_the_replica_missed(redis, site):
    with redis.master.client() as client:
        client.execute_command("ACL SETUSER default -psync -sync")
        client.client_kill_filter(_type="replica")
    site.wait_for_requests(len(site.log) + 10)
    redis.master.kill()


def order_a_failover(redis, site):
    """The old master goes on taking writes, which are lost, until Sentinel demotes it some ten seconds later."""
    with redis.sentinels[0].client() as client:
        client.execute_command("SENTINEL FAILOVER main")


@pytest.mark.parametrize("fail_over", [crash_after_writes_that_the_replica_missed, order_a_failover])
def test_a_failover_in_mid_crawl_loses_nothing_and_keeps_the_delay(site, tmp_path, fail_over):
    graph = Graph(site, 7, size=120, hosts=2)
    depths = graph.depths()
    last = max(graph.links.keys() & depths, key=lambda url: (depths[url], url))
    begin, end = hold(site, graph.start), hold(site, last)
    with RedisSentinels() as redis:
        crew = Crew(redis, tmp_path)
        arguments = (f"start={graph.start}", "scope=any", "depth=30", "crawl=docs")
        workers = [crew.start(*arguments, DOWNLOAD_DELAY=DELAY) for _ in range(2)]
        crew.wait_for_workers("docs", 2)
        with redis.master.client() as master, redis.replica.client() as replica:
            # A replica that has missed the crawl's creation has no state to go back to.
            written = master.info("replication")["master_repl_offset"]
            cli.wait_until(lambda: replica.info("replication")["slave_repl_offset"] >= written)
        begin.set()
        site.wait_for_requests(15)
        fail_over(redis, site)
        cli.wait_until(lambda: all("failed over" in worker.stderr or not worker.running for worker in workers))
        end.set()
        results = [worker.wait() for worker in workers]
        status = cli.run("status", "--crawl", "docs", "--json", settings={"REDIS_URL": redis.replica.url})
    assert [result.code for result in results] == [0, 0], [result.stderr for result in results]
    assert any("lost its latest writes" in result.stderr for result in results)
    assert depths_of(crew.records) == depths
    assert min(site.log.gaps()) >= DELAY
    assert json.loads(status.stdout)["finished"]


def test_a_crawl_needs_one_sentinel_to_start_and_none_to_go_on(site):
    site.routes.update({"/": page("/next"), "/next": page()})
    released = hold(site, site.url())
    with RedisSentinels() as redis:
        redis.sentinels[0].process.send_signal(signal.SIGSTOP)
        worker = cli.start_crawl(site.url(), settings={"REDIS_URL": redis.url})
        cli.wait_until(lambda: site.log.pages() or not worker.running)
        for sentinel in redis.sentinels:
            sentinel.kill()
        released.set()
        result = worker.wait()
        late = cli.crawl(site.url(), settings={"REDIS_URL": redis.url})
    assert (result.code, len(result.records)) == (0, 2), result.stderr
    assert (late.code, late.stderr.count("\n"), "no Sentinel" in late.stderr) == (1, 1, True), late.stderr


def test_passwords_a_database_and_tls_in_either_form_of_the_settings(site, tmp_path):
    site.routes["/"] = page()
    authority = Authority(tmp_path, key_usage=False)
    with RedisSentinels(password="data@1", sentinel_password="watch", tls=(authority, "localhost")) as redis:
        hosts = redis.addresses.replace("127.0.0.1", "localhost")
        url = f"rediss+sentinel://:data%401@{hosts}/main/3?sentinel_password=watch&ssl_ca_certs={authority.file}"
        result = cli.crawl(site.url(), "-a", "crawl=docs", settings={"REDIS_URL": url}, program=STRICT_SCRAPY)
        assert (result.code, len(result.records)) == (0, 1), result.stderr
        params = {"service_name": "main", "password": "data@1", "db": 3, "sentinel_kwargs": {"password": "watch"}}
        settings = {
            "REDIS_SENTINELS": json.dumps([["localhost", redis.sentinels[0].port]]),
            "REDIS_SENTINEL_PARAMS": json.dumps(params),
            "REDIS_PARAMS": json.dumps({"ssl": True, "ssl_ca_certs": str(authority.file)}),
        }
        assert "finished" in cli.run("status", "--crawl", "docs", settings=settings).stdout
        with client_from_settings(Settings({"REDIS_URL": f"{url}&ssl_check_hostname=no"}), Redis) as blocking:
            assert list(blocking.info("keyspace")) == ["db3"]


def test_a_wrong_address_is_one_line_that_names_the_cause():
    with RedisSentinels(sentinel_password="hunter2") as redis:
        for url, code, cause in [
            (redis.url, 1, "sentinel_password"),
            (f"{redis.url}s?sentinel_password=hunter2", 1, "No such master"),
            (redis.sentinels[0].url, 1, "redis+sentinel://"),
            (f"redis+sentinel://:hunter2@{redis.addresses}", 2, "/SERVICE"),
        ]:
            result = cli.run("status", "--crawl", "docs", settings={"REDIS_URL": url})
            (line,) = result.stderr.splitlines()
            assert (result.code, cause in line, "hunter2" in line) == (code, True, False), line
