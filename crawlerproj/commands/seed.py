"""`seed`: a list of URLs or domains into a shared crawl, or onto a Kafka topic."""

import argparse
import asyncio
import gc
import logging
from contextlib import AsyncExitStack
from functools import partial
from itertools import chain

from scrapy.settings import BaseSettings

from crawlerproj.cli.base_commands import BaseCommand
from crawlerproj.config import config_of, is_set, uses_redis
from crawlerproj.errors import FatalError, InputError
from crawlerproj.spiders.params import LinksParams
from crawlerproj.text import PROGRAM


class Command(BaseCommand):
    """Load a list of URLs or domains into a shared crawl.

    FILE is plain text, CSV or TSV, also in gzip or zip; - is standard input.
    Loading again adds nothing twice, and workers can start meanwhile. Whoever
    comes first, this command or a worker, fixes the crawl's arguments.
    """

    usage = "[options] FILE --crawl NAME"
    example = "top.csv --crawl big -s REDIS_URL=redis://localhost"
    requires_crawler_process = False

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--crawl", metavar="NAME", help="the shared crawl's name")
        parser.add_argument(
            "-a",
            dest="spargs",
            metavar="NAME=VALUE",
            action="append",
            default=[],
            help="an argument of the links spider, such as scope=page or column=2 (may be repeated)",
        )
        parser.add_argument(
            "--to",
            metavar="kafka://HOST:PORT/TOPIC",
            help="publish each URL that was not published before to this topic, instead of queuing it",
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        if len(args) != 1:
            raise InputError(f"name one list, or - for standard input: {PROGRAM} seed FILE --crawl NAME")
        params = LinksParams.parse(dict(pair.split("=", 1) for pair in opts.spargs))
        name = opts.crawl or params.crawl
        if not name or params.crawl not in (None, name):
            raise InputError("name one crawl with --crawl NAME")
        if params.seeds is not None:
            raise InputError("-a seeds is for workers; here the list is the FILE")
        if not uses_redis(self.settings):
            raise InputError(f"a shared crawl needs -s REDIS_URL=…; without Redis, use `{PROGRAM} crawl --seeds FILE`")
        logging.basicConfig(format="warning: %(message)s", level=logging.WARNING)
        if is_set(self.settings, "DUPEFILTER_CLASS"):
            logging.warning("setting DUPEFILTER_CLASS has no effect on a load: seeds are told apart by their URLs")
        # Millions of short-lived tuples, none in a cycle, would have the collector run all the time.
        gc.set_threshold(100_000)
        try:
            asyncio.run(_seed(args[0], name, opts.to, params, self.settings))
        except KeyboardInterrupt:
            raise FatalError("interrupted; run the same command again to load the rest") from None
        return 0


async def _seed(source: str, name: str, to: str | None, params: LinksParams, settings: BaseSettings) -> None:
    # Scrapy imports every command on every run, so these wait until here.
    from crawlerproj.frontier.redis.frontier import RedisFrontier
    from crawlerproj.job.joining import join
    from crawlerproj.seeds.bulk import load, publish
    from crawlerproj.seeds.load_progress import LoadProgress
    from crawlerproj.seeds.seed_list import SeedList
    from crawlerproj.threads import in_daemon_thread
    from crawlerproj.worker.seed_loading import load_name

    progress, offer = LoadProgress(source), params.offer(settings)
    frontier = RedisFrontier(settings, name, loader=True)
    async with AsyncExitStack() as stack:
        publisher = None
        if to is not None:
            from crawlerproj.output.kafka_client import Topic
            from crawlerproj.output.kafka_publisher import Publisher

            topic = Topic.parse(to, "--to")
            config = config_of(settings)
            publisher = Publisher(topic, config.KAFKA_PARAMS, start_timeout=config.SINK_START_TIMEOUT)
            stack.push_async_callback(publisher.close)
        seeds = await in_daemon_thread(partial(SeedList, source, params.column, progress.bad_row))
        batches = chain(filter(None, [params.start_seeds()]), seeds.batches())
        stack.push_async_callback(frontier.leave)
        stack.callback(asyncio.create_task(progress.show(seeds)).cancel)
        if publisher is None:
            joined = await join(frontier, offer, settings)
            assert joined is not None
            second = RedisFrontier(BaseSettings({**settings, "SCHEDULER_FLUSH_ON_START": False}), name, loader=True)
            stack.push_async_callback(second.leave)
            handles = [frontier, second] if await second.join(None) else [frontier]
            await load(batches, handles, joined.spec, partial(load_name, source), progress.counts)
        else:
            await publisher.open()
            # With no arguments to fix, the crawl is left for the first worker to define.
            if offer.given:
                await join(frontier, offer, settings)
            await publish(batches, frontier, publisher, progress.counts)
    progress.summarize(seeds, f"Loaded into {name}" if to is None else f"Published to {topic}")
    seeds.close()
