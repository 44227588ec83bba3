"""What the commands share."""

import argparse
import logging
import re
import sys
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from inspect import getdoc
from pathlib import Path
from typing import Any, NoReturn

from scrapy.commands import ScrapyCommand
from scrapy.crawler import CrawlerProcessBase
from scrapy.exceptions import UsageError
from scrapy.settings import BaseSettings, Settings

from crawlerproj import interrupts
from crawlerproj.config import check_settings, warnings
from crawlerproj.config.file import FILE_PRIORITY, ConfigFile, load_config
from crawlerproj.errors import FatalError, InputError
from crawlerproj.spiders.params import LinksParams
from crawlerproj.text import PROGRAM, did_you_mean, say


def refuse(message: object) -> NoReturn:
    say(f"error: {message}")
    sys.exit(InputError.exit_code)


def refuse_unknown_options(args: list[str], help_page: Callable[[], str]) -> None:
    """Scrapy hands on the options that it does not know as if they were arguments."""
    for option in (word.partition("=")[0] for word in args if word.startswith("-") and word != "-"):
        known = re.findall(r"--\w[\w-]*", help_page())
        refuse(f"unknown option {option}; {did_you_mean(option, known, 'see --help')}")


def read_config(path: Path | None) -> ConfigFile:
    return load_config(path, LinksParams.model_fields, partial(LinksParams.parse, strict=True))


def _check_table(settings: BaseSettings, name: str, value: Any) -> None:
    """Scrapy parses a table as it is set, and its error does not say which."""
    if isinstance(settings[name], BaseSettings):
        try:
            BaseSettings(value)
        except (AttributeError, TypeError, ValueError):
            raise InputError(f"setting {name} must be a JSON object") from None


class BaseCommand(ScrapyCommand):
    """A command that reads the config file, and turns a FatalError into one line and an exit code.

    A subclass's docstring is its help, and the first line of that is its summary.
    """

    #: What follows the command's name in its usage line, and in an example. With no example, it is on no list.
    usage, example = "[options]", ""
    #: For every error, where the codes of FatalError mean something else.
    error_exit_code: int | None = None
    settings: Settings
    crawler_process: CrawlerProcessBase

    def syntax(self) -> str:
        return self.usage

    def short_desc(self) -> str:
        return self.long_desc().partition("\n")[0].removesuffix(".")

    def long_desc(self) -> str:
        return getdoc(type(self)) or ""

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        group = parser.add_argument_group(conflict_handler="resolve")
        group.add_argument(
            "--config",
            metavar="FILE",
            type=Path,
            help="read options and settings from FILE (default: the nearest crawlerproj.toml or pyproject.toml)",
        )
        # Scrapy's help for this option names a default that the add-on replaces.
        group.add_argument("-L", "--loglevel", metavar="LEVEL", help="INFO or DEBUG adds Scrapy's own log")
        command = f"{PROGRAM} {self.__module__.rpartition('.')[2]}"
        parser.usage = f"{command} {self.usage}"
        parser.description = self.long_desc() + (f"\n\n  {command} {self.example}" if self.example else "")
        parser.formatter_class = argparse.RawDescriptionHelpFormatter
        parser.error = refuse  # type: ignore[method-assign]
        self._help_page = parser.format_help

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        refuse_unknown_options(args, self._help_page)
        try:
            opts.config = self._use_config(opts)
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
            if not isinstance(level, int):
                if str(level).upper() not in logging.getLevelNamesMapping():
                    raise UsageError(f"the log level must be DEBUG, INFO, WARNING, ERROR or CRITICAL, not {level!r}")
                self.settings.set("LOG_LEVEL", level.upper(), self.settings.getpriority("LOG_LEVEL") or 0)
        except (UsageError, InputError, OSError) as error:
            refuse(error)

    def _use_config(self, opts: argparse.Namespace) -> ConfigFile:
        config = read_config(opts.config)
        if config.path and not opts.nolog:
            say(f"Using {config.path}{f', and not {config.unused}' if config.unused else ''}.")
        for name, value in config.table("settings").items():
            _check_table(self.settings, name, value)
            self.settings.set(name, value, FILE_PRIORITY)
        return config

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        try:
            # In a crawl, the add-on warns and Scrapy takes over Ctrl-C.
            if not self.requires_crawler_process:
                for line in (*warnings.unknown(self.settings), *warnings.without_effect(self.settings, FILE_PRIORITY)):
                    say(f"warning: {line}")
                interrupts.raise_on_interrupt()
            self.exitcode = self.execute(args, opts)
        except FatalError as error:
            say(f"error: {error}")
            self.exitcode = self.error_exit_code or error.exit_code
        except KeyboardInterrupt:
            say(interrupts.STOPPED)
            self.exitcode = interrupts.EXIT_CODE

    @abstractmethod
    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        """Do the work, and return the exit code."""
