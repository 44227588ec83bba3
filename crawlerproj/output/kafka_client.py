"""What Kafka's producers and consumers share: the address, the settings, and a thread for the calls that block."""

import asyncio
import logging
import queue
import re
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import cache
from typing import Any, NamedTuple, TypeVar

from crawlerproj.errors import FatalError, InputError
from crawlerproj.threads import fulfil

try:
    import confluent_kafka
except ImportError:
    raise InputError("Kafka needs confluent-kafka: pip install 'crawlerproj[kafka]'") from None

__all__ = ["Client", "Topic", "confluent_kafka"]

logger = logging.getLogger(__name__)
_warn_once = cache(logger.warning)
#: "producer" and "consumer", as far as this process has them. They share KAFKA_PARAMS, and each ignores the other's.
_client_types: set[str] = set()

T = TypeVar("T")
Code = confluent_kafka.KafkaError

DENIED = (Code.TOPIC_AUTHORIZATION_FAILED, Code.GROUP_AUTHORIZATION_FAILED, Code.CLUSTER_AUTHORIZATION_FAILED)
NO_TOPIC = (Code.UNKNOWN_TOPIC_OR_PART, Code._UNKNOWN_TOPIC)

#: librdkafka's second names for properties that are fixed, and for their values.
_ALIASES = {"request.required.acks": "acks", "metadata.broker.list": "bootstrap.servers"}
_SYNONYMS = {"-1": "all", "0": "false", "1": "true"}
_BROKER = r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::(?:6[0-5]\d{3}|[1-5]\d{4}|[1-9]\d{0,3}))?"
_URL = re.compile(rf"(?i:kafka)://({_BROKER}(?:,{_BROKER})*)/([\w.-]{{1,249}})/?", re.ASCII).fullmatch


class Topic(NamedTuple):
    brokers: str
    name: str

    @classmethod
    def parse(cls, url: str, given_as: str) -> "Topic":
        if "@" in url:
            raise InputError(f"{given_as} cannot hold credentials: put them in KAFKA_PARAMS")
        if not (match := _URL(url.strip())):
            raise InputError(f"{given_as} must be kafka://HOST:PORT/TOPIC, not {url!r}")
        return cls(match[1], match[2])

    def __str__(self) -> str:
        return f"kafka://{self.brokers}/{self.name}"


class _ConfigWarnings:
    """A logger for librdkafka that keeps what it says of its properties, and not a line for each attempt to connect."""

    def log(self, _level: int, _template: str, facility: str, _handle: str, text: str) -> None:
        if facility == "CONFWARN" and not any(f"is a {client_type} property" in text for client_type in _client_types):
            _warn_once("KAFKA_PARAMS: %s", text.removeprefix("[thrd:app]: ").partition(": **")[0])


class Client:
    """Makes librdkafka handles, and runs their blocking calls in order, off the event loop."""

    def __init__(self, topic: Topic, params: Mapping[str, Any], client_type: str) -> None:
        _client_types.add(client_type)
        self.topic = topic
        #: The latest error that librdkafka reported while it kept trying.
        self.last_error: confluent_kafka.KafkaError | None = None
        self._params = params
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()
        self.is_closing = False
        # Not an executor, whose thread would hold up the exit while a call waits for a broker that is gone.
        threading.Thread(target=self._work, name="kafka", daemon=True).start()

    def make(self, kind: Callable[[dict[str, Any]], T], defaults: dict[str, Any], fixed: dict[str, Any]) -> T:
        """Make a handle. KAFKA_PARAMS override `defaults`, but not `fixed`, where None stands for not set."""
        common = {"client.id": "crawlerproj", "reconnect.backoff.max.ms": 2000, "socket.keepalive.enable": True}
        is_logged = self._params.keys() & {"debug", "log_level", "logger"}
        defaults = common | defaults | ({} if is_logged else {"logger": _ConfigWarnings()})
        try:
            chosen = self._overridden(fixed | {"bootstrap.servers": self.topic.brokers}) | {"error_cb": self._on_error}
            while True:
                try:
                    return kind(defaults | chosen)
                except confluent_kafka.KafkaException as error:
                    # A default gives way to what it conflicts with, as session.timeout.ms to group.protocol=consumer.
                    reason = error.args[0].str()
                    if not (ours := [name for name in defaults.keys() - chosen if f"`{name}`" in reason]):
                        raise InputError(f"KAFKA_PARAMS: {reason}") from None
                    del defaults[ours[0]]
        except (TypeError, ValueError) as error:
            raise InputError(f"KAFKA_PARAMS: {error}") from None

    def _overridden(self, fixed: dict[str, Any]) -> dict[str, Any]:
        params = dict(self._params)
        params |= params.pop("default.topic.config", {})
        for name in [name for name in params if _ALIASES.get(name, name) in fixed]:
            given, used = str(params.pop(name)).lower(), fixed[_ALIASES.get(name, name)]
            if _SYNONYMS.get(given, given) != str(used).lower():
                instead = "without it" if used is None else f"with {used}"
                _warn_once("KAFKA_PARAMS: %s cannot be changed; going on %s", name, instead)
        return params | {name: value for name, value in fixed.items() if value is not None}

    def call(self, job: Callable[[], T]) -> "asyncio.Future[T]":
        future: Future[T] = Future()
        self._jobs.put((future, job))
        return asyncio.wrap_future(future)

    async def close(self, last_job: Callable[[], object], seconds: float) -> None:
        self.is_closing = True
        done = self.call(last_job)
        self._jobs.put(None)
        await asyncio.wait([done], timeout=seconds)

    def wait_for_broker(
        self, handle: Any, serve: Callable[[], object], timeout: float, failure: type[FatalError]
    ) -> confluent_kafka.KafkaError | None:
        """Block until a broker answers, and return its error for the topic, if any. `serve` runs the callbacks."""
        deadline, attempt_seconds = time.monotonic() + timeout, 0.5
        while not self.is_closing:
            try:
                metadata = handle.list_topics(self.topic.name, timeout=attempt_seconds)
            except confluent_kafka.KafkaException:
                serve()
            else:
                return metadata.topics[self.topic.name].error  # type: ignore[no-any-return]
            if self.last_error is not None and self.last_error.code() in (Code._AUTHENTICATION, Code._SSL):
                raise failure(f"cannot use {self.topic}: {self.reason()}")
            if time.monotonic() > deadline:
                raise failure(f"{self.topic} did not answer in {timeout:g} s: {self.reason()}")
            attempt_seconds = min(attempt_seconds * 2, 4, max(0.5, deadline - time.monotonic()))
        return None

    def reason(self) -> str:
        return "no broker answers" if self.last_error is None else " ".join(self.last_error.str().split())

    def _on_error(self, error: confluent_kafka.KafkaError) -> None:
        if callable(callback := self._params.get("error_cb")):
            callback(error)
        # "All brokers are down" follows the error that says why.
        if error.code() != Code._ALL_BROKERS_DOWN or self.last_error is None:
            self.last_error = error

    def _work(self) -> None:
        while job := self._jobs.get():
            fulfil(*job)
