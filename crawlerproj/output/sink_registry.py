"""From settings to sinks. A sink's library is imported only when that sink is asked for."""

from typing import Any

from scrapy.settings import BaseSettings

from crawlerproj.errors import InputError
from crawlerproj.output.backoff import START_TIMEOUT
from crawlerproj.output.sink import Sink


def sinks_from_settings(settings: BaseSettings) -> list[Sink]:
    """Return the sinks that the settings name, not yet open. Raise InputError for a bad setting or a missing extra."""
    sinks: list[Sink] = []
    if url := settings.get("KAFKA_RECORDS_URL"):
        from crawlerproj.output.kafka_sink import KafkaSink

        sinks.append(KafkaSink(str(url), kafka_params(settings), start_timeout=start_timeout(settings)))
    if url := settings.get("ELASTICSEARCH_URL"):
        try:
            from crawlerproj.output.elasticsearch_sink import ElasticsearchSink
        except ModuleNotFoundError as error:
            raise InputError(
                f"ELASTICSEARCH_URL needs {error.name}: pip install 'crawlerproj[elasticsearch]'"
            ) from None

        sinks.append(
            ElasticsearchSink(
                str(url),
                api_key=settings.get("ELASTICSEARCH_API_KEY"),
                ca_certs=settings.get("ELASTICSEARCH_CA_CERTS"),
                start_timeout=start_timeout(settings),
            )
        )
    return sinks


def kafka_params(settings: BaseSettings) -> dict[str, Any]:
    try:
        return settings.getdict("KAFKA_PARAMS")
    except (TypeError, ValueError):
        raise InputError('KAFKA_PARAMS must be a JSON object, such as {"security.protocol": "SSL"}') from None


def start_timeout(settings: BaseSettings) -> float:
    try:
        seconds = settings.getfloat("SINK_START_TIMEOUT", START_TIMEOUT)
    except (TypeError, ValueError):
        seconds = 0
    if not seconds > 0:
        raise InputError(f"SINK_START_TIMEOUT must be seconds above 0, not {settings['SINK_START_TIMEOUT']!r}")
    return seconds
