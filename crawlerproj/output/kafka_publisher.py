"""Publishes messages to a Kafka topic, and knows when each has arrived."""

import time
from collections import deque
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from crawlerproj.errors import OutputError
from crawlerproj.output.backoff import Backoff
from crawlerproj.output.kafka_client import DENIED, NO_TOPIC, Client, Code, Topic, confluent_kafka

#: A flush that takes longer than this many seconds gets a warning.
SLOW_SECONDS = 2.0
_DEFAULTS = {
    "enable.idempotence": True,
    "message.timeout.ms": 0,
    "compression.type": "lz4",
    # Java's partitioner, so that a URL goes to the same partition whoever sends it.
    "partitioner": "murmur2_random",
}
#: Losing nothing depends on these.
_FIXED = {"acks": "all", "delivery.report.only.error": False, "on_delivery": None, "transactional.id": None}
_TOO_LARGE = (Code.MSG_SIZE_TOO_LARGE, Code.RECORD_LIST_TOO_LARGE)
_PERMANENT = (*DENIED, *NO_TOPIC, Code.TOPIC_EXCEPTION, Code.INVALID_RECORD, Code.POLICY_VIOLATION)


class Message(NamedTuple):
    key: bytes | None
    value: bytes
    headers: dict[str, str | bytes | None] | None = None


class Publisher:
    def __init__(self, topic: Topic, params: Mapping[str, Any], *, start_timeout: float) -> None:
        self._topic = topic
        self._client = Client(topic, params, "producer")
        self._start_timeout = start_timeout
        self._outage = Backoff(str(topic))
        self._producer: confluent_kafka.Producer | None = None
        self._added: list[Message] = []
        # The rest belongs to the client's thread while a step runs.
        self._unsent: deque[Message] = deque()
        #: Members of batches that were too large. Each is sent again alone, to find the one that is.
        self._retry_alone: deque[Message] = deque()
        self._failed: deque[tuple[Message, confluent_kafka.KafkaError]] = deque()
        self._in_flight = 0
        self._is_alone = False

    async def open(self) -> None:
        await self._client.call(self._connect)

    def publish(self, message: Message) -> None:
        self._added.append(message)

    async def flush(self) -> None:
        """Return once all that was published before the call is on the brokers, however long they are down."""
        self._unsent.extend(self._added)
        self._added.clear()
        started = time.monotonic()
        while not await self._client.call(self._step):
            if time.monotonic() - started > SLOW_SECONDS:
                self._outage.warn(self._client.reason())
        self._client.last_error = None
        self._outage.reset()

    async def close(self) -> None:
        if not self._client.is_closing:
            await self._client.close(self._disconnect, seconds=2)

    def _current_producer(self) -> confluent_kafka.Producer:
        if self._producer is None:
            self._producer = self._client.make(confluent_kafka.Producer, _DEFAULTS, _FIXED)
        return self._producer

    def _connect(self) -> None:
        producer = self._current_producer()
        serve = partial(producer.poll, 0)
        deadline = time.monotonic() + min(self._start_timeout, 5)
        # A broker that creates topics on demand denies them until it has.
        while error := self._client.wait_for_broker(producer, serve, self._start_timeout, OutputError):
            if error.code() not in _PERMANENT:
                return
            if error.code() not in NO_TOPIC or time.monotonic() > deadline:
                raise OutputError(f"cannot write to {self._topic}: {error.str()}")
            time.sleep(0.25)

    def _disconnect(self) -> None:
        if self._producer is not None:
            self._producer.purge()
            self._producer.poll(0)
            self._producer = None

    def _step(self) -> bool:
        """Work for a moment, and tell whether everything is delivered."""
        try:
            self._send()
            self._current_producer().flush(0.2)
        except confluent_kafka.KafkaException as error:
            self._replace_producer(error.args[0])
        if self._client.last_error is not None and self._client.last_error.fatal():
            self._replace_producer(self._client.last_error)
        if self._failed:
            self._requeue_failures()
        return not (self._in_flight or self._unsent or self._retry_alone)

    def _send(self) -> None:
        if self._retry_alone:
            if not self._in_flight and self._produce(self._retry_alone):
                self._is_alone = True
        elif not (self._is_alone and self._in_flight):
            self._is_alone = False
            while self._unsent and self._produce(self._unsent):
                pass

    def _produce(self, queue: deque[Message]) -> bool:
        message = queue[0]
        report = partial(self._on_delivery, message)
        try:
            self._current_producer().produce(
                self._topic.name, message.value, message.key, headers=message.headers, on_delivery=report
            )
        except BufferError:
            if self._in_flight:
                return False
            queue[0] = self._smaller(message)
        except confluent_kafka.KafkaException as error:
            if error.args[0].code() not in _TOO_LARGE:
                raise
            queue[0] = self._smaller(message)
        else:
            queue.popleft()
            self._in_flight += 1
        return True

    def _on_delivery(self, message: Message, error: confluent_kafka.KafkaError | None, _: object) -> None:
        self._in_flight -= 1
        if error is not None:
            self._failed.append((message, error))

    def _requeue_failures(self) -> None:
        while self._failed:
            message, error = self._failed[0]
            if error.code() in _PERMANENT:
                raise OutputError(f"cannot write to {self._topic}: {error.str()}")
            if error.code() in _TOO_LARGE:
                self._retry_alone.append(self._smaller(message) if self._is_alone else message)
            else:
                self._client.last_error = error
                self._unsent.append(message)
            self._failed.popleft()
        if not self._retry_alone:
            time.sleep(0.2)

    def _replace_producer(self, error: confluent_kafka.KafkaError) -> None:
        """Replace a producer that has lost its sequence. Purging reports its messages as failed, to be sent again."""
        if error.code() in _PERMANENT or "authoriz" in error.str().lower():
            raise OutputError(f"cannot write to {self._topic}: {error.str()}")
        self._client.last_error = Code(Code._FAIL, error.str())
        if self._producer is not None:
            self._producer.purge()
            while self._in_flight:
                try:
                    self._producer.poll(0.1)
                except confluent_kafka.KafkaException:
                    continue
            self._producer = None
        time.sleep(0.2)

    def _smaller(self, message: Message) -> Message:
        """Return what to send in place of a message that is too large. Only a subclass can have anything."""
        raise OutputError(f"{self._topic} refuses a message of {len(message.value):,} bytes as too large")
