"""What the commands share."""

import argparse
import sys
from abc import abstractmethod

from scrapy.commands import ScrapyCommand

from crawlerproj.errors import FatalError


def say(message: str) -> None:
    """Tell the user something, apart from the results on stdout."""
    print(message, file=sys.stderr, flush=True)


class BaseCommand(ScrapyCommand):
    """A command that turns a FatalError into one line and an exit code."""

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        try:
            self.exitcode = self.execute(args, opts)
        except FatalError as error:
            say(f"error: {error}")
            self.exitcode = self.exit_code_for(error)

    def exit_code_for(self, error: FatalError) -> int:
        return error.exit_code

    @abstractmethod
    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        """Do the work, and return the exit code."""
