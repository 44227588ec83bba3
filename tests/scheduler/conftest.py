import pytest

from tests.support.crew import Crew
from tests.support.redis_server import RedisCluster, RedisServer


@pytest.fixture
def crew(request, tmp_path):
    """On one Redis with its append-only file on, or on a cluster of three where the test asks for that."""
    kind = RedisCluster if getattr(request, "param", None) == "cluster" else RedisServer
    with kind(aof=True) as redis:
        yield Crew(redis, tmp_path)
