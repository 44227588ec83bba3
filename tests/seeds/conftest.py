import pytest

from tests.support.kafka import KafkaCluster
from tests.support.redis_server import RedisServer


@pytest.fixture
def kafka():
    with KafkaCluster() as cluster:
        yield cluster


@pytest.fixture
def redis():
    with RedisServer() as server:
        yield server
