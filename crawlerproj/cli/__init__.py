"""The `crawlerproj` command: Scrapy's command line with this project's settings, from any folder."""

import sys

from crawlerproj import __version__
from crawlerproj.interrupts import exit_on_interrupt


def main() -> None:
    exit_on_interrupt()
    if sys.argv[1:2] == ["--version"]:
        print(f"crawlerproj {__version__}")
        return
    from crawlerproj.cli.dispatch import dispatch

    dispatch(sys.argv[1:])
