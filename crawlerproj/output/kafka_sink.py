"""Records to a Kafka topic, as JSON keyed by URL."""

from collections.abc import Mapping
from typing import Any

from crawlerproj.output.backoff import START_TIMEOUT
from crawlerproj.output.documents import encode, stand_in, url_of
from crawlerproj.output.kafka_client import Topic
from crawlerproj.output.kafka_publisher import Message, Publisher

#: A page can link to a URL that is longer than a whole message may be.
MAX_KEY_BYTES = 8192


class KafkaSink:
    def __init__(self, url: str, params: Mapping[str, Any], *, start_timeout: float = START_TIMEOUT) -> None:
        self._topic = Topic.parse(url, "KAFKA_RECORDS_URL")
        self._publisher = Publisher(self._topic, params, shrink=self._shrink, start_timeout=start_timeout)

    async def open(self) -> None:
        await self._publisher.open()

    def add(self, record: dict[str, Any]) -> None:
        self._publisher.add(Message(url_of(record), encode(record)))

    async def flush(self) -> None:
        await self._publisher.flush()

    async def close(self) -> None:
        await self._publisher.close()

    def _shrink(self, message: Message) -> Message | None:
        value = stand_in(message.value, str(self._topic), f"its {len(message.value):,} bytes are too large a message")
        return Message(message.key and message.key[:MAX_KEY_BYTES], value) if value else None
