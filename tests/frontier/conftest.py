"""The stores that the frontier's tests run on."""

import pytest

from tests.frontier.stores import RedisStore, SqliteStore
from tests.support.redis_server import RedisCluster, RedisServer


@pytest.fixture(scope="session")
def shared_server():
    with RedisServer() as server:
        yield server


@pytest.fixture(scope="session")
def shared_cluster():
    with RedisCluster() as cluster:
        yield cluster


def _redis_store(request):
    return RedisStore(request.getfixturevalue("shared_cluster" if request.param == "cluster" else "shared_server"))


@pytest.fixture(params=["sqlite", "redis", "cluster"])
def store(request, tmp_path):
    """A new crawl's place in each kind of frontier."""
    return SqliteStore(tmp_path / "frontier.sqlite") if request.param == "sqlite" else _redis_store(request)


@pytest.fixture(params=["redis", "cluster"])
def shared(request):
    """A new crawl's place in each kind of frontier that several workers can share."""
    return _redis_store(request)
