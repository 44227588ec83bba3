"""The `crawlerproj` command: Scrapy's command line with this project's settings, from any folder."""

import os

from scrapy.cmdline import execute


def main() -> None:
    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "crawlerproj.settings")
    execute()
