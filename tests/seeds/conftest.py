import pytest

from tests.support.kafka import KafkaCluster
from tests.support.redis_server import RedisServer


@pytest.fixture
def kafka():
    with KafkaCluster() as cluster:
        yield cluster


@pytest.fixture
def plain_site(nginx, tmp_path):
    """A home page over http. Unlike a `Site`, it turns TLS away at once, so a bare domain need not time out first."""
    root = tmp_path / "site"
    root.mkdir()
    (root / "index.html").write_text('<title>Home</title><a href="/deeper">Deeper</a>')
    return nginx(root)


@pytest.fixture
def redis():
    with RedisServer() as server:
        yield server
