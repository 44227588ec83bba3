"""`linkcheck`: a crawl with `check=true`, and then the report on its records."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from scrapy.settings import Settings

from crawlerproj.cli.base_commands import BaseCommand
from crawlerproj.cli.running import run_crawl
from crawlerproj.cli.spider_command import SpiderCommand, as_start
from crawlerproj.commands.report import COULD_NOT_CHECK, add_report_options
from crawlerproj.config import is_set, uses_redis
from crawlerproj.errors import FatalError, InputError, OutageError
from crawlerproj.seeds.parsing import shown

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from crawlerproj.report.folder_server import Folder
    from crawlerproj.report.ignore_rules import IgnoreRules
    from crawlerproj.report.store import Store

#: In JOBDIR, the records of a check that is not finished yet.
SAVED_RECORDS = "linkcheck.jsonl"
#: Spelled out, so that the user's FEED_EXPORT_ settings shape only the user's feeds.
OWN_FEED = {"format": "jsonlines", "fields": None, "encoding": "utf-8", "batch_item_count": 0}


class Command(BaseCommand, SpiderCommand):
    """Find the broken links of a site or a local folder.

    Checks every link, asset and fragment of each TARGET, which is a URL or a
    local folder of HTML. The exit code is 0 for no faults, 1 for faults, and 2
    where the check could not be made.
    """

    usage = "[options] TARGET..."
    example = "https://example.org/ --report links.html"
    table_name = "linkcheck"
    shown_defaults = {"depth": 0, "check": True}
    settings: Settings

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_report_options(parser)

    def exit_code_for(self, error: FatalError) -> int:
        return COULD_NOT_CHECK

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        # Scrapy imports every command on every run, so the report's code waits until here.
        from crawlerproj.report.builder import build_report
        from crawlerproj.report.display_names import Naming
        from crawlerproj.report.folder_server import serve
        from crawlerproj.report.ignore_rules import load_rules
        from crawlerproj.report.writing import ReportRequest, load_records

        args, arguments = self.with_config(args, opts.spargs)
        ignore, accept = ([arguments.pop(name)] if name in arguments else [] for name in ("ignore", "accept"))
        rules = load_rules(opts.ignore + ignore, opts.accept + accept, opts.config)
        urls, folders = _read_targets(args + arguments.pop("start", "").split())
        self._refuse_conflicts(arguments, urls, folders)
        feeds = [Path(str(uri)) for uri in self.settings.getdict("FEEDS")]
        reports = opts.report or [Path(name) for name in self.table.get("report", [])]
        baseline = opts.baseline or self.table.get("baseline")
        order = ReportRequest(reports, Path(baseline) if baseline else None, record_files=feeds)

        with self._own_feed() as records:
            with ExitStack() as servers:
                naming = Naming([servers.enter_context(serve(folder)) for folder in folders])
                for folder in folders:
                    folder.ignores = lambda url: rules.ignores(naming.show(url))
                    _bypass_proxy(folder.origin)
                arguments = self._crawl_arguments(arguments, urls, folders, rules)
                assert self.crawler_process is not None
                crawler = self.crawler_process.create_crawler(self.links_spider())
                try:
                    interrupted = run_crawl(self.crawler_process, crawler, arguments).interrupted
                    stopped = "the crawl was interrupted" if interrupted else None
                except OutageError as error:
                    # What was checked until then, the site's own links as a rule, is still worth reading.
                    stopped = f"{error}; --no-external checks a site without asking others"
            with load_records([str(records)] if records.exists() else [], naming) as (store, warnings):
                incomplete = stopped or _held_elsewhere(crawler, store)
                report = build_report(store, rules, order.baseline, warnings + _warnings(folders), incomplete)
                exit_code = order.deliver(report)
            if not stopped:
                records.unlink(missing_ok=True)
        return exit_code

    def _refuse_conflicts(self, arguments: dict[str, str], urls: list[str], folders: list["Folder"]) -> None:
        if not (urls or folders or "seeds" in arguments):
            raise InputError("name at least one URL or local folder to check")
        if arguments.get("check", "true").lower() != "true":
            raise InputError("linkcheck always crawls with check=true")
        if folders and (self.settings.get("JOBDIR") or uses_redis(self.settings)):
            raise InputError(
                "a local folder is served for one run only, so JOBDIR and REDIS_URL cannot be used with it"
            )
        if any(str(uri).startswith("stdout:") for uri in self.settings.getdict("FEEDS")):
            raise InputError("the report goes to standard output, so give the records a file: -o FILE.jsonl")

    def _crawl_arguments(
        self, given: dict[str, str], urls: list[str], folders: list["Folder"], rules: "IgnoreRules"
    ) -> dict[str, str]:
        arguments = given | {"check": "true"}
        if starts := urls + [url for folder in folders for url in folder.start_urls()]:
            arguments["start"] = " ".join(starts)
        elif "seeds" not in arguments:
            raise InputError("every page matches a pattern to ignore, so there is nothing to check")
        if not is_set(self.settings, "DEPTH_LIMIT"):
            arguments.setdefault("depth", "0")
        if deny := rules.deny_argument(given.get("deny"), [folder.origin for folder in folders]):
            arguments["deny"] = deny
        return arguments

    @contextmanager
    def _own_feed(self) -> Iterator[Path]:
        """Add a feed for the report to read. The user's may be in any format, and may hold earlier crawls."""
        with tempfile.TemporaryDirectory(prefix="linkcheck-") as scratch:
            records = Path(self.settings.get("JOBDIR") or scratch, SAVED_RECORDS).absolute()
            feeds = self.settings.getdict("FEEDS") | {str(records): OWN_FEED}
            self.settings.set("FEEDS", feeds, priority="cmdline")
            yield records


def _bypass_proxy(origin: str) -> None:
    """No proxy can reach a folder that is served on this machine's loopback."""
    exempt = os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
    os.environ["no_proxy"] = f"{exempt},{origin.removeprefix('http://')}"


def _held_elsewhere(crawler: "Crawler", store: "Store") -> str | None:
    """Say so where other workers have part of a shared crawl's records, without which a pass would prove nothing."""
    from crawlerproj.worker.tallies import Tallies
    from crawlerproj.worker.worker import Worker

    status = Worker.of(crawler).last_status
    if status is None or not uses_redis(crawler.settings):
        return None
    own, total = store.value("SELECT count(*) FROM records"), Tallies.of(status).total
    if own >= total:
        return None
    return (
        f"this worker has {own:,} of the shared crawl's {total:,} records; "
        "keep each worker's with -o, and give them all to the report command"
    )


def _warnings(folders: list["Folder"]) -> list[str]:
    return [
        f"HTML files that are symbolic links out of {folder.path} were not read: "
        f"{len(folder.pages_elsewhere):,}, such as {min(folder.pages_elsewhere)}."
        for folder in folders
        if folder.pages_elsewhere
    ]


def _read_targets(targets: list[str]) -> tuple[list[str], list["Folder"]]:
    from crawlerproj.report.folder_server import Folder

    urls, folders = [], {}
    for target in targets:
        if "://" not in target and os.path.exists(target):  # noqa: PTH110 (Path raises for a name too long)
            if not Path(target).is_dir():
                raise InputError(f"{target} is a file; name the folder that is the site's root, or a URL")
            folder = folders[Path(target).resolve()] = Folder(Path(target))
            if not folder.pages:
                elsewhere = ", only symbolic links to some outside it" if folder.pages_elsewhere else ""
                raise InputError(f"the folder {target} has no HTML files{elsewhere}")
            continue
        try:
            urls.append(as_start(target))
        except InputError:
            if "://" in target:
                raise
            raise InputError(f"{shown(target)} is neither a folder that exists nor a URL") from None
    return urls, list(folders.values())
