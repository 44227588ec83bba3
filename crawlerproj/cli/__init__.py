"""The `crawlerproj` command: Scrapy's command line with this project's settings, from any folder."""

import os

from crawlerproj.interrupts import exit_on_interrupt


def main() -> None:
    exit_on_interrupt()
    from scrapy.cmdline import execute

    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "crawlerproj.settings")
    execute()
