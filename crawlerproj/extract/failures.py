"""A fault in reading one response costs that URL, and not the crawl."""

import logging
from asyncio import CancelledError

from crawlerproj.errors import FatalError, UrlError

logger = logging.getLogger(__name__)


def as_url_error(error: BaseException, url: str) -> UrlError:
    """Return what an exception means for a URL's record, or raise it again if it is meant to stop more than that.

    Callers catch BaseException, since a panic in a library written in Rust is no Exception.
    """
    if isinstance(error, UrlError):
        return error
    if isinstance(error, KeyboardInterrupt | SystemExit | CancelledError | GeneratorExit | FatalError):
        raise error
    logger.info("Reading %s failed", url, exc_info=error)
    return UrlError("failed", f"reading it raised {error!r:.200}")
