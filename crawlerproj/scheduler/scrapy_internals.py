"""The parts of Scrapy's engine that the scheduler needs, and that are not public. Their tests fail if they change."""

from collections.abc import Container

from scrapy.crawler import Crawler


def wake_engine(crawler: Crawler) -> None:
    """An idle engine looks for work only every five seconds."""
    if slot := crawler.engine._slot:
        slot.nextcall.schedule()


def requests_being_scraped(crawler: Crawler) -> Container[object] | None:
    """No signal tells when a request's callback has ended and its items have left the pipelines."""
    slot = crawler.engine.scraper.slot
    return None if slot is None else slot.active
