"""Redis as it is run in production: refusing writes for a while, with few rights, over TLS."""

import json
from contextlib import contextmanager

import pytest

from tests.support import cli
from tests.support.crew import Crew, hold
from tests.support.redis_server import RedisCluster, RedisServer
from tests.support.site import page
from tests.support.tls import STRICT_SCRAPY, Authority


@pytest.fixture(autouse=True)
def _two_pages(site):
    site.routes.update({"/": page("/next"), "/next": page()})


@contextmanager
def too_few_replicas(server, client, dead_port):
    client.config_set("min-replicas-to-write", 1)
    yield "NOREPLICAS"
    client.config_set("min-replicas-to-write", 0)


@contextmanager
def failing_disk(server, client, dead_port):
    (server.folder / "dump.rdb").mkdir()
    client.config_set("save", "3600 1")
    client.bgsave()
    cli.wait_until(lambda: client.info("persistence")["rdb_last_bgsave_status"] == "err")
    yield "MISCONF"
    client.config_set("save", "")


@contextmanager
def demoted(server, client, dead_port):
    client.replicaof("127.0.0.1", dead_port)
    yield "READONLY"
    client.replicaof("NO", "ONE")


@contextmanager
def stale(server, client, dead_port):
    client.config_set("replica-serve-stale-data", "no")
    client.config_set("replica-read-only", "no")
    with demoted(server, client, dead_port):
        yield "MASTERDOWN"


@contextmanager
def full_of_clients(server, client, dead_port):
    client.config_set("maxclients", 1)
    client.client_kill_filter(_type="normal", skipme=True)
    yield "is away"
    client.config_set("maxclients", 100)


@pytest.mark.parametrize(
    ("kind", "trouble"),
    [
        *((RedisServer, trouble) for trouble in (too_few_replicas, failing_disk, demoted, stale)),
        (RedisCluster, full_of_clients),
    ],
)
def test_a_redis_that_refuses_for_a_while_is_waited_for(site, tmp_path, refusing_port, kind, trouble):
    released = hold(site, site.url())
    with kind(password="hunter2") as redis:
        crew, server = Crew(redis, tmp_path), getattr(redis, "nodes", [redis])[0]
        worker = crew.start(f"start={site.url()}")
        cli.wait_until(lambda: site.log.pages() or not worker.running)
        with server.client() as client, trouble(server, client, refusing_port) as word:
            released.set()
            cli.wait_until(lambda: word in worker.stderr or not worker.running)
        result = worker.wait()
    assert (result.code, len(crew.records), result.stderr.count("is back")) == (0, 2, 1), result.stderr


def test_a_refusal_at_the_start_is_waited_for_too(site):
    with RedisServer() as server, server.client() as client:
        with too_few_replicas(server, client, None) as word:
            worker = cli.start_crawl(site.url(), settings={"REDIS_URL": server.url})
            cli.wait_until(lambda: word in worker.stderr or not worker.running)
        result = worker.wait()
    assert (result.code, len(result.records)) == (0, 2), result.stderr


@pytest.mark.parametrize("kind", [RedisServer, RedisCluster])
def test_a_user_without_dangerous_commands_can_run_every_command(site, kind):
    with kind() as redis:
        for node in getattr(redis, "nodes", [redis]):
            with node.client() as client:
                client.execute_command("ACL SETUSER crawler on >hunter2 ~crawlerproj:* +@all -@dangerous")
        settings = {"REDIS_URL": redis.url.replace("//", "//crawler:hunter2@"), "ALLOW_PRIVATE_ADDRESSES": 1}
        seed, crawl, status, reset = results = [
            cli.run(*command, settings=settings, stdin=site.url())
            for command in (
                ("seed", "-", "--crawl", "docs"),
                ("crawl", "links", "-a", "crawl=docs"),
                ("status", "--crawl", "docs", "--json"),
                ("reset", "--crawl", "docs"),
            )
        ]
    assert [result.code for result in results] == [0] * 4, [result.stderr for result in results]
    assert (len(crawl.records), json.loads(status.stdout)["done"], "Deleted" in reset.stderr) == (2, 2, True)
    assert [result.stderr.count("maxmemory-policy") for result in (seed, crawl)] == [1, 1]


def test_tls_nodes_are_known_by_their_address_their_announced_name_or_the_name_in_the_url(site, tmp_path):
    authority = Authority(tmp_path)
    each = [{"tls": (authority, name)} for name in ("localhost", "127.0.0.1", "c.test")]
    each[2]["cluster_announce_hostname"] = "c.test"
    cluster = RedisCluster(each=each)
    settings = {"REDIS_URL": f"rediss://localhost:{cluster.nodes[0].port}?ssl_ca_certs={authority.file}"}
    with cluster:
        result = cli.crawl(site.url(), settings=settings)
        assert (result.code, len(result.records)) == (0, 2), result.stderr
        with cluster.nodes[1].client() as client:
            pem = str(authority.write_certificate(tmp_path / "other.pem", "other.test"))
            client.execute_command("CONFIG SET", "tls-cert-file", pem, "tls-key-file", pem)
        result = cli.crawl(site.url(), settings=settings)
    assert (result.code, "not valid for '127.0.0.1'" in result.stderr) == (1, True), result.stderr


def test_an_authority_without_key_usage_is_trusted_and_an_unknown_one_is_not(site, tmp_path):
    authority = Authority(tmp_path, key_usage=False)
    with RedisServer(tls=(authority, "127.0.0.1")) as server:
        trusting = f"{server.url}?ssl_ca_certs={authority.file}"
        trusted, strict, unknown = (
            cli.crawl(site.url(), settings={"REDIS_URL": url}, program=STRICT_SCRAPY)
            for url in (trusting, f"{trusting}&ssl_include_verify_flags=VERIFY_X509_STRICT", server.url)
        )
    assert (trusted.code, len(trusted.records)) == (0, 2), trusted.stderr
    assert (strict.code, "key usage" in strict.stderr) == (1, True)
    assert (unknown.code, "certificate verify failed" in unknown.stderr) == (1, True)


def test_a_client_class_that_is_not_used_is_named_once(site):
    with RedisServer() as server:
        result = cli.crawl(site.url(), settings={"REDIS_URL": server.url, "REDIS_PARAMS": '{"redis_cls": "my.Redis"}'})
    assert (result.code, result.stderr.count("redis_cls")) == (0, 1)
