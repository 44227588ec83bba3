"""librdkafka's built-in cluster: brokers on loopback that speak Kafka's wire protocol, and can be told to fail.

confluent-kafka has no binding for its controls (rdkafka_mock.h), so they are called through ctypes.
"""

import ctypes
import time
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from functools import cache
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

PARTITIONS = 4
#: Kafka's numbers for its requests.
PRODUCE, FETCH, OFFSET_COMMIT, JOIN_GROUP = 0, 1, 8, 11


@cache
def _library():
    mapped = (line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines())
    library = ctypes.CDLL(next(path for path in mapped if "librdkafka" in Path(path).name))
    library.rd_kafka_conf_new.restype = library.rd_kafka_new.restype = c_void_p
    library.rd_kafka_mock_cluster_new.restype = c_void_p
    library.rd_kafka_mock_cluster_bootstraps.restype = c_char_p
    return library


class KafkaCluster:
    """One broker, started by `with`. It keeps about 5 MB a partition."""

    def __enter__(self):
        library, reason = _library(), ctypes.create_string_buffer(512)
        config = c_void_p(library.rd_kafka_conf_new())
        library.rd_kafka_conf_set(config, b"log_level", b"0", reason, c_size_t(512))
        self._owner = c_void_p(library.rd_kafka_new(0, config, reason, c_size_t(512)))
        self._cluster = c_void_p(library.rd_kafka_mock_cluster_new(self._owner, 1))
        self.brokers = self._control("cluster_bootstraps").decode()
        self._control("group_initial_rebalance_delay_ms", 0)
        self._control("set_group_consumer_heartbeat_interval_ms", 200)
        self._config = {"bootstrap.servers": self.brokers, "log_level": 0}
        return self

    def __exit__(self, *_):
        self._control("cluster_destroy")
        _library().rd_kafka_destroy(self._owner)

    def _control(self, name, *arguments):
        return getattr(_library(), f"rd_kafka_mock_{name}")(self._cluster, *arguments)

    def topic(self, name):
        """Create a topic, and return its URL."""
        assert self._control("topic_create", name.encode(), PARTITIONS, 1) == 0
        return f"kafka://{self.brokers}/{name}"

    def stop(self):
        assert self._control("broker_set_down", 1) == 0

    def start(self):
        assert self._control("broker_set_up", 1) == 0

    def fail_next(self, request, *codes):
        """Answer the next requests of one kind with these error codes, where 0 is no error."""
        self._control("push_request_errors_array", request, c_size_t(len(codes)), (c_int * len(codes))(*codes))

    def delay_next(self, request, seconds):
        assert self._control("broker_push_request_error_rtts", 1, request, c_size_t(1), 0, seconds * 1000) == 0

    def fail_topic(self, name, code):
        self._control("topic_set_error", name.encode(), code)

    def publish(self, topic, messages):
        """Send pairs of key and value."""
        producer = Producer(self._config)
        for key, value in messages:
            producer.produce(topic, value, key)
        assert producer.flush(30) == 0

    def messages(self, topic):
        """All that a topic holds."""
        consumer = Consumer(self._config | {"group.id": "reader", "enable.auto.commit": False, "fetch.wait.max.ms": 10})
        try:
            partitions = [TopicPartition(topic, number, OFFSET_BEGINNING) for number in range(PARTITIONS)]
            count = sum(consumer.get_watermark_offsets(partition, timeout=30)[1] for partition in partitions)
            consumer.assign(partitions)
            messages, deadline = [], time.monotonic() + 30
            while len(messages) < count:
                assert time.monotonic() < deadline, f"only {len(messages)} of {count} messages came"
                messages += [message for message in consumer.consume(1000, 0.02) if not message.error()]
            return messages
        finally:
            consumer.close()

    def committed(self, topic, group):
        """How many of a topic's messages a group has committed."""
        consumer = Consumer(self._config | {"group.id": group, "enable.auto.commit": False})
        try:
            partitions = consumer.committed([TopicPartition(topic, number) for number in range(PARTITIONS)], timeout=30)
            return sum(max(0, partition.offset) for partition in partitions)
        finally:
            consumer.close()
