"""A polite, distributed web crawler and link checker."""

import sys
from typing import TYPE_CHECKING

from crawlerproj import components as components  # Forwards the import paths of earlier releases.
from crawlerproj.garbage import collect_less_often
from crawlerproj.interrupts import exit_on_interrupt

__version__ = "0.1.0"

if TYPE_CHECKING:
    from crawlerproj.api import crawl as crawl
    from crawlerproj.api import crawl_async as crawl_async
else:

    def __getattr__(name: str) -> object:
        """Import the library's functions only when they are asked for, since every command imports this."""
        if name not in ("crawl", "crawl_async"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from crawlerproj import api

        return getattr(api, name)


# Under the `scrapy` command, this is the first of our code to run. A program that imports us keeps its own Ctrl-C.
if "scrapy.cmdline" in sys.modules:
    exit_on_interrupt()
    collect_less_often(freeze=False)
