"""Records to a Kafka topic, as JSON keyed by URL."""

from typing import Any

from crawlerproj.config import Config
from crawlerproj.output.kafka_client import Topic
from crawlerproj.output.kafka_publisher import Message, Publisher
from crawlerproj.output.sink_json import core_fields_of, encode, url_of

#: A page can link to a URL that is longer than a whole message may be.
MAX_KEY_BYTES = 8192


class KafkaSink(Publisher):
    def __init__(self, config: Config) -> None:
        topic = Topic.parse(config.KAFKA_RECORDS_URL or "", "KAFKA_RECORDS_URL")
        super().__init__(topic, config.KAFKA_PARAMS, start_timeout=config.SINK_START_TIMEOUT)

    def add(self, record: dict[str, Any]) -> None:
        self.publish(Message(url_of(record), encode(record)))

    def _smaller(self, message: Message) -> Message:
        reason = f"its {len(message.value):,} bytes are too large a message"
        value = core_fields_of(message.value, str(self._topic), reason)
        return Message(message.key and message.key[:MAX_KEY_BYTES], value) if value else super()._smaller(message)
