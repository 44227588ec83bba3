"""What the commands share."""

import argparse
import logging
import sys
from abc import abstractmethod
from pathlib import Path

from scrapy.commands import BaseRunSpiderCommand, ScrapyCommand
from scrapy.exceptions import UsageError
from scrapy.settings import BaseSettings

from crawlerproj import interrupts
from crawlerproj.config import check_settings, warnings
from crawlerproj.errors import FatalError, InputError
from crawlerproj.text import say


def refuse_unknown_options(args: list[str]) -> None:
    """Scrapy hands on the options that it does not know as if they were arguments."""
    for argument in args:
        if argument.startswith("-") and argument != "-":
            raise InputError(f"unknown option {argument}; see --help")


def _check_table(settings: BaseSettings, name: str, value: str) -> None:
    """Scrapy parses a table as it is set, and its error does not say which."""
    if isinstance(settings[name], BaseSettings):
        try:
            BaseSettings(value)
        except (TypeError, ValueError):
            raise InputError(f"setting {name} must be a JSON object") from None


class BaseCommand(ScrapyCommand):
    """A command that turns a FatalError into one line and an exit code."""

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        assert self.settings is not None
        try:
            for flag, pairs in (("-s", opts.set), ("-a", getattr(opts, "spargs", ()))):
                if bad := [pair for pair in pairs if "=" not in pair]:
                    raise UsageError(f"{flag} takes NAME=VALUE, not {bad[0].rpartition('@')[2]!r}")
            for name, _, value in (pair.partition("=") for pair in opts.set):
                _check_table(self.settings, name, value)
            super().process_options(args, opts)
            check_settings(self.settings)
            if log_file := self.settings["LOG_FILE"]:
                Path(log_file).open("a").close()
            level = self.settings["LOG_LEVEL"]
            if isinstance(level, str):
                if level.upper() not in logging.getLevelNamesMapping():
                    raise UsageError(f"the log level must be DEBUG, INFO, WARNING, ERROR or CRITICAL, not {level!r}")
                self.settings.set("LOG_LEVEL", level.upper(), self.settings.getpriority("LOG_LEVEL") or 0)
        except (UsageError, InputError, OSError) as error:
            say(f"error: {error}")
            sys.exit(2)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        assert self.settings is not None
        try:
            # In a crawl, the add-on warns and Scrapy takes over Ctrl-C.
            if not self.requires_crawler_process:
                for line in (*warnings.unknown(self.settings), *warnings.without_effect(self.settings, "cmdline")):
                    say(f"warning: {line}")
                interrupts.raise_on_interrupt()
            self.exitcode = self.execute(args, opts)
        except FatalError as error:
            say(f"error: {error}")
            self.exitcode = self.exit_code_for(error)
        except KeyboardInterrupt:
            say(interrupts.STOPPED)
            self.exitcode = interrupts.EXIT_CODE

    def exit_code_for(self, error: FatalError) -> int:
        return error.exit_code

    @abstractmethod
    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        """Do the work, and return the exit code."""


class RunSpiderCommand(BaseRunSpiderCommand):
    """Scrapy's -a, -o and -O, where a bare `-` is stdout and this project's formats are known."""

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        assert self.settings is not None
        # The feed extension takes a compressed feed's real format from the rest of its name.
        for ending in ("ndjson", "gz", "bz2", "xz"):
            self.settings["FEED_EXPORTERS_BASE"].setdefault(ending, "scrapy.exporters.JsonLinesItemExporter")
        for outputs in (opts.output, opts.overwrite_output):
            if outputs:
                outputs[:] = ["-:jsonlines" if output == "-" else output for output in outputs]
        # Scrapy would keep only the last.
        if len(starts := [pair.removeprefix("start=") for pair in opts.spargs if pair.startswith("start=")]) > 1:
            opts.spargs.append(f"start={' '.join(starts)}")
        super().process_options(args, opts)
