"""Making short-lived objects cheaper, of which a crawl has many.

At its defaults the collector alone takes a tenth of start-up and up to a sixth of a crawl.
"""

import gc
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop


def collect_less_often(*, freeze: bool) -> None:
    """A page makes thousands of small objects that die with it.

    `freeze` is for a process of our own, in which what was imported never dies. Another's gets a milder change.
    """
    threshold = 50_000 if freeze else 10_000
    if freeze:
        gc.freeze()
    if 0 < gc.get_threshold()[0] < threshold:
        gc.set_threshold(threshold, 5, 10)


def keep_freed_memory() -> None:
    """Spare the page faults of memory that glibc gives back after one batch of pages, and takes again for the next.

    It keeps twice the size of the largest block that was freed: see M_MMAP_THRESHOLD in mallopt(3).
    """
    bytes(8 * 2**20)


def stop_listing_generators(loop: "AbstractEventLoop") -> None:
    """Only for a loop that Twisted's reactor runs, which never calls the `shutdown_asyncgens` that needs the list.

    Scrapy makes a dozen async generators for each response. One that is dropped unfinished is still closed.
    """
    # The loop sets its hooks as it starts.
    loop.call_soon(lambda: sys.set_asyncgen_hooks(firstiter=None))
