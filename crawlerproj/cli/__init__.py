"""The `crawlerproj` command: Scrapy's command line with this project's settings, from any folder."""

import sys

from crawlerproj import __version__
from crawlerproj.garbage import collect_less_often
from crawlerproj.interrupts import exit_on_interrupt


def main() -> None:
    exit_on_interrupt()
    collect_less_often(freeze=False)
    if sys.argv[1:2] == ["--version"]:
        print(f"crawlerproj {__version__}")
        return
    from crawlerproj.cli.dispatch import dispatch

    dispatch(sys.argv[1:])
