"""Records for sinks, and running a sink as a crawl does."""

import asyncio
from contextlib import asynccontextmanager

from crawlerproj.config import Config
from crawlerproj.output.elasticsearch_sink import ElasticsearchSink
from crawlerproj.output.kafka_sink import KafkaSink
from crawlerproj.records import new_record


def kafka_sink(url, params, **settings):
    return KafkaSink(Config(KAFKA_RECORDS_URL=url, KAFKA_PARAMS=params, **settings))


def elasticsearch_sink(url, **settings):
    return ElasticsearchSink(Config(ELASTICSEARCH_URL=url, **settings))


def record(number, **fields):
    return new_record(f"https://site.test/{number}", 1, None, 200) | fields


@asynccontextmanager
async def opened(sink):
    try:
        await sink.open()
        yield sink
    finally:
        await sink.close()


async def send(sink, records):
    for each in records:
        sink.add(each)
    await asyncio.wait_for(sink.flush(), 90)


def deliver(sink, records):
    """Open the sink, send the records, and close it."""

    async def run():
        async with opened(sink):
            await send(sink, records)

    asyncio.run(run())


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)
