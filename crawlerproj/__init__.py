"""A polite, distributed web crawler and link checker."""

import sys

from crawlerproj import components as components  # Forwards the import paths of earlier releases.
from crawlerproj.interrupts import exit_on_interrupt

__version__ = "0.1.0"

# Under the `scrapy` command, this is the first of our code to run. A program that imports us keeps its own Ctrl-C.
if "scrapy.cmdline" in sys.modules:
    exit_on_interrupt()
