"""The parts of Scrapy's engine that the scheduler needs, and that are not public. Their tests fail if they change."""

from collections.abc import Container
from traceback import walk_stack

from scrapy.crawler import Crawler


def wake_engine(crawler: Crawler) -> None:
    """An idle engine looks for work only every five seconds. One whose scraper has yet to open would fail."""
    if (slot := crawler.engine._slot) and crawler.engine.scraper.slot:
        slot.nextcall.schedule()


def requests_being_scraped(crawler: Crawler) -> Container[object] | None:
    """No signal tells when a request's callback has ended and its items have left the pipelines."""
    slot = crawler.engine.scraper.slot
    return None if slot is None else slot.active


def is_scraper_full(crawler: Crawler) -> bool:
    """The engine's own `needs_backout` also asks the downloader."""
    engine = crawler.engine
    return (
        not engine._slot or bool(engine._slot.closing) or not engine.scraper.slot or engine.scraper.slot.needs_backout()
    )


def spider_arguments(crawler: Crawler) -> dict[object, object]:
    """Return what `crawl` was called with, which Scrapy does not keep. Only an add-on can ask."""
    for frame, _ in walk_stack(None):
        if frame.f_code.co_name in ("crawl", "crawl_async") and frame.f_locals.get("self") is crawler:
            return dict(enumerate(frame.f_locals["args"])) | frame.f_locals["kwargs"]  # type: ignore[no-any-return]
    return {}
