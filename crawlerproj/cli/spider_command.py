"""What the commands that run a spider share: outputs, and the arguments of `links` from options and the config file."""

import argparse
import sys
from functools import partial
from typing import Any
from urllib.parse import quote

from scrapy import Spider
from scrapy.commands import BaseRunSpiderCommand
from scrapy.settings import SETTINGS_PRIORITIES

from crawlerproj.errors import InputError
from crawlerproj.job.spec import CrawlSpec
from crawlerproj.seeds.parsing import parse_seed
from crawlerproj.spiders.params import LinksParams

_FIELDS = LinksParams.model_fields
_SWITCHES = [name for name, field in _FIELDS.items() if field.annotation is bool]
_SWITCH_VALUES = ("true", "false", "yes", "no", "on", "off", "1", "0")
_METAVARS = {"start": "URL", "seeds": "FILE", "depth": "N", "allow": "REGEX", "deny": "REGEX", "crawl": "NAME"}
_METAVARS |= {"site_url": "URL", "render": "WHEN", "text": "FORM", "since": "FILE", "max_age": "AGE"}


class SpiderCommand(BaseRunSpiderCommand):
    """It follows BaseCommand among a command's bases."""

    #: The command's table in the config file.
    table_name = ""
    #: For the help: the defaults that LinksParams does not hold.
    shown_defaults: dict[str, object] = {"depth": CrawlSpec.depth}

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.epilog = f"A switch is turned off by {', '.join(f'--no-{_dashed(name)}' for name in _SWITCHES)}."
        add = partial(parser.add_argument, dest="links_options", default=[])
        for name, field in _FIELDS.items():
            default = self.shown_defaults.get(name, field.default)
            text = f"{field.description}{'' if default is None else f' [default: {default}]'.lower()}"
            form: dict[str, Any] = {"metavar": _METAVARS.get(name, name.upper())}
            if name in _SWITCHES:
                form = {"metavar": "BOOL", "nargs": "?", "const": "true"}
                add(f"--no-{_dashed(name)}", action="append_const", const=f"{name}=false", help=argparse.SUPPRESS)
            add(f"--{_dashed(name)}", action="append", type=f"{name}={{}}".format, help=text, **form)
        parser.add_argument(
            "--header",
            metavar="'NAME: VALUE'",
            action="append",
            default=[],
            help="Send this header to the origins of the starts, and nowhere else. May be repeated.",
        )

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        assert self.settings is not None
        self.table = opts.config.table(self.table_name)
        for pair in opts.links_options:
            name, _, value = pair.partition("=")
            if (
                name in _SWITCHES
                and value.lower() not in _SWITCH_VALUES
                and f"--{_dashed(name)}={value}" not in sys.argv
            ):
                args.append(value)  # It only happened to follow the switch.
                pair = f"{name}=true"
            if name != "start" and any(other.startswith(f"{name}=") and other != pair for other in opts.spargs):
                raise InputError(f"--{_dashed(name)} takes one value, and is given two")
            opts.spargs.append(pair)
        # Scrapy would keep only the last.
        if len(starts := [pair.removeprefix("start=") for pair in opts.spargs if pair.startswith("start=")]) > 1:
            opts.spargs.append(f"start={' '.join(starts)}")
        if not (opts.output or opts.overwrite_output):
            opts.output, opts.overwrite_output = self.table.get("output"), self.table.get("overwrite-output")
        for outputs in filter(None, (opts.output, opts.overwrite_output)):
            outputs[:] = ["-:jsonlines" if output == "-" else output for output in outputs]
        # The feed extension takes a compressed feed's real format from the rest of its name.
        for ending in ("ndjson", "gz", "bz2", "xz"):
            self.settings["FEED_EXPORTERS_BASE"].setdefault(ending, "scrapy.exporters.JsonLinesItemExporter")
        super().process_options(args, opts)
        if headers := [header.partition(":") for header in (*self.table.get("header", []), *opts.header)]:
            if not all(colon for _, colon, _ in headers):
                raise InputError("--header takes a name, a colon and a value, as in --header 'X-Key: 123'")
            given = {name.strip(): value for name, _, value in headers}
            self.settings.set("START_HEADERS", self.settings.getdict("START_HEADERS") | given, "cmdline")

    def with_config(self, targets: list[str], given: dict[str, str]) -> tuple[list[str], dict[str, str]]:
        """Return the targets and the arguments of `links`, with the config file's where the command line has none."""
        assert self.settings is not None
        overruled = {"start"}
        if targets or given.keys() & {"start", "seeds"}:
            overruled.add("seeds")
        else:
            targets = self.table.get("start", [])
        if self.settings.getpriority("DEPTH_LIMIT") == SETTINGS_PRIORITIES["cmdline"]:
            overruled.add("depth")
        return targets, {name: str(self.table[name]) for name in self.table.keys() & _FIELDS.keys() - overruled} | given

    def links_spider(self) -> type[Spider]:
        """Return the project's spider named `links`, or ours where it has none."""
        from crawlerproj.spiders.links import LinksSpider

        assert self.crawler_process is not None
        spiders = self.crawler_process.spider_loader
        return spiders.load("links") if "links" in spiders.list() else LinksSpider


def _dashed(name: str) -> str:
    return name.replace("_", "-")


def as_start(url: str) -> str:
    """Check a URL or domain, and escape its white space, which separates the spider's starts."""
    try:
        parse_seed(url)
    except ValueError as error:
        raise InputError(str(error)) from None
    return "".join(quote(character) if character.isspace() else character for character in url.strip())
