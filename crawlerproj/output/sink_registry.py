"""From settings to sinks. A sink's library is imported only when that sink is asked for."""

from scrapy.settings import BaseSettings

from crawlerproj.config.values import FOR_SINKS, config_of
from crawlerproj.errors import InputError
from crawlerproj.output.sink import Sink


def sinks_from_settings(settings: BaseSettings, *, by_url: bool = True) -> list[Sink]:
    """Return the sinks that the settings name, not yet open. Raise InputError for a bad setting or a missing extra."""
    config = config_of(settings, FOR_SINKS)
    sinks: list[Sink] = []
    if config.KAFKA_RECORDS_URL:
        from crawlerproj.output.kafka_sink import KafkaSink

        sinks.append(KafkaSink(config))
    if config.ELASTICSEARCH_URL:
        try:
            from crawlerproj.output.elasticsearch_sink import ElasticsearchSink
        except ModuleNotFoundError as error:
            raise InputError(
                f"ELASTICSEARCH_URL needs {error.name}: pip install 'crawlerproj[elasticsearch]'"
            ) from None

        sinks.append(ElasticsearchSink(config, by_url=by_url))
    # A plain spider's items are no records.
    if config.TEXT_STORE and by_url:
        from crawlerproj.output.text_store import TextStore

        sinks.append(TextStore(config.TEXT_STORE))
    return sinks
