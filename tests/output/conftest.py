import pytest

from tests.support.kafka import KafkaCluster


@pytest.fixture
def kafka():
    with KafkaCluster() as cluster:
        yield cluster
