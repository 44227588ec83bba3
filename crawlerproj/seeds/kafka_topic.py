"""Seeds from a Kafka topic, through a consumer that commits only when told to."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from functools import partial
from time import monotonic
from typing import Any

from crawlerproj.errors import FatalError, InputError
from crawlerproj.output.backoff import Backoff
from crawlerproj.output.kafka_client import DENIED, NO_TOPIC, Client, Code, Topic, confluent_kafka
from crawlerproj.seeds.kafka_messages import BARE_HEADER, seed_from
from crawlerproj.seeds.parsing import Seed
from crawlerproj.text import counted

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.3
POLL_MESSAGES = 1000
QUERY_SECONDS = 10
_DEFAULTS = {
    "auto.offset.reset": "earliest",
    "session.timeout.ms": 10_000,
    "heartbeat.interval.ms": 1000,
    # How soon a topic that is created later is found.
    "topic.metadata.refresh.interval.ms": 5000,
    "queued.max.messages.kbytes": 4096,
    "fetch.queue.backoff.ms": 50,
}
#: An offset is committed only once its URL is safe, and the end of a partition is an offset to commit too.
_FIXED = {"enable.auto.commit": False, "auto.commit.interval.ms": None, "enable.partition.eof": True}


class KafkaSeeds:
    """One member of a consumer group. `on_bad_row` gets a message's offset, and a reason that names its partition."""

    def __init__(
        self,
        url: str,
        group: str,
        params: Mapping[str, Any],
        on_bad_row: Callable[[int, str], None],
        *,
        start_timeout: float,
    ) -> None:
        self._topic = Topic.parse(url, "seeds")
        self._on_bad_row = on_bad_row
        self._start_timeout = start_timeout
        self._outage, self._backlog = Backoff(str(self._topic)), Backoff(str(self._topic))
        # confluent-kafka would abort the process.
        if params.get("group.id", group) in ("", None):
            raise InputError("KAFKA_PARAMS: group.id cannot be empty")
        self._client = Client(self._topic, params, "consumer")
        self._consumer = self._client.make(confluent_kafka.Consumer, _DEFAULTS | {"group.id": group}, _FIXED)
        self._is_subscribed = self._is_down = False
        #: Until when an assignment is waited for. With group.protocol=consumer, a member that gets none is not told.
        self._joining_until = monotonic() + start_timeout
        self._partitions: set[int] = set()
        #: It outlives a poll that times out or is cancelled, whose messages a later commit would otherwise skip.
        self._fetch: asyncio.Future[list[confluent_kafka.Message]] | None = None
        #: For each partition, the offset after the last message that `poll` has returned and `commit` has not saved.
        self._uncommitted: dict[int, int] = {}

    @property
    def assigned(self) -> bool:
        """Whether an empty poll means an empty topic. It does not while the group forms or the brokers are down."""
        return self._is_subscribed and monotonic() > self._joining_until and not self._is_down

    async def is_drained(self) -> bool:
        """Tell whether the group has read the whole topic. Raise FatalError if there is no such topic."""
        read = dict(self._uncommitted)
        try:
            unread = await self._client.call(lambda: self._count_unread(read))
        except confluent_kafka.KafkaException as error:
            if error.args[0].code() in (*DENIED, *NO_TOPIC, Code.TOPIC_EXCEPTION):
                raise FatalError(f"cannot read {self._topic}: {error.args[0].str()}") from None
            self._outage.warn(error.args[0].str())
            return False
        if unread:
            self._backlog.warn(f"its group has left {counted(unread, 'message')} unread")
        return not unread

    async def poll(self) -> list[Seed]:
        """Return the seeds that arrive within a moment. Raise FatalError if the topic can never be read."""
        if self._fetch is None:
            self._fetch = self._client.call(self._consume)
        await asyncio.wait([self._fetch], timeout=POLL_SECONDS)
        if not self._fetch.done():
            return []
        fetch, self._fetch = self._fetch, None
        messages = fetch.result()
        if self._client.last_error is not None:
            self._outage.warn(self._client.reason())
            self._client.last_error = None
        elif self._partitions and not self._is_down:
            self._outage.reset()
        if 0 < self._joining_until < monotonic():
            self._joining_until = 0
            logger.warning(
                "This worker has no partition of %s: the topic is missing, others have them all, or the brokers do "
                "not know the group.protocol",
                self._topic,
            )
        return [seed for message in messages if (seed := self._read(message))]

    async def commit(self) -> None:
        """Save the offsets of all that `poll` has returned. If that fails, the messages may only come again."""
        offsets = dict(self._uncommitted)
        if not offsets:
            return
        if await self._client.call(lambda: self._commit(offsets)):
            self._uncommitted = dict(self._uncommitted.items() - offsets.items())

    async def close(self) -> None:
        """Leave the group, and commit nothing."""
        if not self._client.is_closing:
            if self._fetch is not None:
                self._fetch.cancel()
            await self._client.close(self._consumer.close, seconds=3)

    def _read(self, message: confluent_kafka.Message) -> Seed | None:
        partition, offset = message.partition() or 0, message.offset() or 0
        if error := message.error():
            if error.code() == Code._PARTITION_EOF:
                # It lies beyond the last message where that was part of a transaction, or the group began at the end.
                self._uncommitted[partition] = offset
            elif error.code() in (*DENIED, Code._AUTO_OFFSET_RESET) or error.fatal():
                raise FatalError(f"cannot read {self._topic}: {error.str()}")
            else:
                self._outage.warn(error.str())
            return None
        self._uncommitted[partition] = offset + 1
        try:
            return seed_from(message.key(), message.value(), bare=BARE_HEADER in dict(message.headers() or ()))
        except ValueError as error:
            self._on_bad_row(offset, f"in partition {partition}, {error}")
            return None

    # The methods below run on the client's thread.

    def _consume(self) -> list[confluent_kafka.Message]:
        try:
            if not self._is_subscribed:
                serve = partial(self._consumer.poll, 0)
                if error := self._client.wait_for_broker(self._consumer, serve, self._start_timeout, FatalError):
                    self._outage.warn(error.str())
                self._consumer.subscribe([self._topic.name], on_assign=self._on_assign, on_revoke=self._on_revoke)
                self._is_subscribed = True
            messages = self._consumer.consume(POLL_MESSAGES, timeout=POLL_SECONDS / 2)
        except confluent_kafka.KafkaException as failure:
            raise FatalError(f"cannot read {self._topic}: {failure.args[0].str()}") from None
        # librdkafka reports that brokers have gone, but not that they are back.
        if self._is_down or self._client.last_error is not None:
            self._is_down = True  # Also while the answer is awaited.
            self._is_down = not (any(not message.error() for message in messages) or self._broker_answers())
        return messages

    def _broker_answers(self) -> bool:
        try:
            self._consumer.list_topics(self._topic.name, timeout=1)
        except confluent_kafka.KafkaException:
            return False
        return True

    def _count_unread(self, read: dict[int, int]) -> int:
        topic = self._consumer.list_topics(self._topic.name, timeout=QUERY_SECONDS).topics[self._topic.name]
        if topic.error:
            raise confluent_kafka.KafkaException(topic.error)

        def offsets(query: Callable[..., Any], which: int) -> dict[int, int]:
            asked = [confluent_kafka.TopicPartition(self._topic.name, number, which) for number in topic.partitions]
            answers = query(asked, timeout=QUERY_SECONDS)
            if errors := [each.error for each in answers if each.error]:
                raise confluent_kafka.KafkaException(errors[0])
            return {each.partition: each.offset for each in answers}

        ends = offsets(self._consumer.offsets_for_times, confluent_kafka.OFFSET_END)
        committed = offsets(self._consumer.committed, confluent_kafka.OFFSET_INVALID)
        return sum(max(0, end - max(committed[number], read.get(number, 0))) for number, end in ends.items())

    def _commit(self, offsets: dict[int, int]) -> bool:
        # A partition that has gone to another member is that member's to commit.
        owned = [
            confluent_kafka.TopicPartition(self._topic.name, partition, offset)
            for partition, offset in offsets.items()
            if partition in self._partitions
        ]
        if not owned:
            return True
        try:
            errors = [result.error for result in self._consumer.commit(offsets=owned, asynchronous=False)]
        except confluent_kafka.KafkaException as error:
            errors = [error.args[0]]
        for failure in filter(None, errors):
            if failure.code() in DENIED:
                raise FatalError(f"cannot commit offsets of {self._topic}: {failure.str()}")
            logger.info("Offsets of %s are not saved yet: %s", self._topic, failure.str())
        return not any(errors)

    def _on_assign(self, _: object, partitions: list[confluent_kafka.TopicPartition]) -> None:
        self._partitions |= {each.partition for each in partitions}
        self._joining_until = 0

    def _on_revoke(self, _: object, partitions: list[confluent_kafka.TopicPartition]) -> None:
        self._partitions -= {each.partition for each in partitions}
        if not self._partitions:
            self._joining_until = monotonic() + self._start_timeout
