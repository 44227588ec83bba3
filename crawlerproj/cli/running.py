"""Running one crawl from a command, so that it ends in a summary or in one clear error."""

import argparse
import logging
from contextlib import ExitStack
from dataclasses import dataclass
from time import monotonic
from typing import Any

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess, Crawler, CrawlerProcessBase

from crawlerproj.errors import FatalError, InputError
from crawlerproj.garbage import collect_less_often, keep_freed_memory, stop_listing_generators
from crawlerproj.text import say
from crawlerproj.worker.summary import summary
from crawlerproj.worker.tallies import Tallies
from crawlerproj.worker.worker import Worker

logger = logging.getLogger(__name__)

#: Far more than one parent can serve. It keeps a slip of the finger from filling the machine's memory.
MAX_WORKERS = 128


@dataclass(frozen=True)
class RunResult:
    interrupted: bool
    #: False only if starts were given, the crawl ran to its end, and no server replied.
    answered: bool


def add_workers_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workers", metavar="N", type=int, help="Share the crawl among N processes. [default: 1]")


def run_crawl(
    process: CrawlerProcessBase,
    spider: type[Spider] | Crawler,
    arguments: dict[str, Any],
    workers: int | None = None,
) -> RunResult:
    """Run a spider to its end, and print the summary. Raise FatalError if it could not run or go on."""
    if not isinstance(process, AsyncCrawlerProcess):
        raise InputError("crawlerproj needs Scrapy's asyncio reactor; unset TWISTED_REACTOR and FORCE_CRAWLER_PROCESS")
    if workers is not None and not (type(workers) is int and 1 <= workers <= MAX_WORKERS):
        raise InputError(f"workers must be a whole number from 1 to {MAX_WORKERS}, not {workers!r}")
    crawler = process.create_crawler(spider)
    worker = Worker.of(crawler)
    worker.has_command = True
    began = monotonic()
    with ExitStack() as stack:
        if workers and workers > 1:
            from crawlerproj.pool.parent import ProcessPool

            stack.callback(ProcessPool(crawler, workers, process.settings, arguments).kill)
        task = process.crawl(crawler, **arguments)
        collect_less_often(freeze=True)
        keep_freed_memory()
        if process.settings.getbool("TWISTED_REACTOR_ENABLED"):
            stop_listing_generators(task.get_loop())
        process.start()
    if not (task.done() or worker.has_begun or worker.error):
        raise KeyboardInterrupt  # Scrapy took the signal, and stopped its reactor under a crawl that was still opening.
    if task.done() and not task.cancelled() and (error := task.exception()):
        if worker.has_begun or not isinstance(error, ValueError | ImportError | NameError):
            raise error
        logger.debug("The crawl could not start", exc_info=error)
        raise InputError(f"a setting is wrong, or names what is not there: {error} (-L DEBUG shows where)") from error
    if lines := summary(worker, monotonic() - began):
        _tell(crawler, lines)
    if worker.error:
        raise worker.error
    if process.bootstrap_failed:
        raise FatalError("the spider could not start")
    status = worker.last_status
    if status is None or not status.finished:
        return RunResult(interrupted=worker.interrupted or not task.done() or status is not None, answered=True)
    return RunResult(interrupted=False, answered=not worker.spec.start or Tallies.of(status).answered)


def _tell(crawler: Crawler, lines: list[str]) -> None:
    if crawler.settings.getbool("LOG_ENABLED"):
        say("\n".join(lines))
        if crawler.settings["LOG_FILE"]:
            logger.info("\n".join(lines))
