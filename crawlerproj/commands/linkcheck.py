"""`linkcheck`: a crawl with `check=true`, and then the report on its records."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from scrapy import signals
from scrapy.crawler import Crawler

from crawlerproj.cli.base_commands import BaseCommand
from crawlerproj.cli.running import add_workers_option, run_crawl
from crawlerproj.cli.spider_command import SpiderCommand, as_start
from crawlerproj.commands.report import COULD_NOT_CHECK, add_report_options
from crawlerproj.config import is_set, uses_redis
from crawlerproj.errors import InputError, OutageError
from crawlerproj.policy.site_copies import as_folder
from crawlerproj.seeds.parsing import parse_seed, shown
from crawlerproj.text import say
from crawlerproj.urls import origin_of
from crawlerproj.worker.tallies import Tallies
from crawlerproj.worker.worker import Worker

if TYPE_CHECKING:
    from crawlerproj.report.folders.folder import Folder
    from crawlerproj.report.ignore_rules import IgnoreRules
    from crawlerproj.report.store import Store

#: In JOBDIR, the records of a check that is not finished yet, or that `retry` can add to.
SAVED_RECORDS = "linkcheck.jsonl"
#: Beside them, how many of their bytes have had their report.
REPORTED = "linkcheck.reported"
#: Spelled out, so that the user's FEED_EXPORT_ settings shape only the user's feeds.
OWN_FEED = {"format": "jsonlines", "fields": None, "encoding": "utf-8", "batch_item_count": 0}


class Command(BaseCommand, SpiderCommand):
    """Find the broken links of a site, a folder or a file.

    Checks every link, asset and fragment of each TARGET, which is a URL, or a
    local folder or file of HTML or Markdown. The exit code is 0 for no faults, 1
    for faults, and 2 where the check could not be made.
    """

    usage = "[options] TARGET..."
    example = "https://example.org/ --report links.html"
    table_name = "linkcheck"
    shown_defaults = {"depth": 0, "check": True}
    error_exit_code = COULD_NOT_CHECK

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_report_options(parser)
        add_workers_option(parser)
        parser.add_argument(
            "--clean-urls",
            action=argparse.BooleanOptionalAction,
            help="whether a folder's host gives a.html for /a, as most do",
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        # Scrapy imports every command on every run, so the report's code waits until here.
        from crawlerproj.report.builder import build_report
        from crawlerproj.report.display_names import Naming
        from crawlerproj.report.folders.server import serve
        from crawlerproj.report.folders.shortcuts import Shortcuts
        from crawlerproj.report.ignore_rules import load_rules
        from crawlerproj.report.writing import ReportRequest, load_records

        args, arguments = self.with_config(args, opts.spargs)
        ignore, accept = ([arguments.pop(name)] if name in arguments else [] for name in ("ignore", "accept"))
        rules = load_rules(opts.ignore + ignore, opts.accept + accept, opts.config)
        is_rendered = arguments.get("render", "never") != "never"
        urls, folders = _read_targets(args + arguments.pop("start", "").split(), is_rendered)
        self._refuse_conflicts(arguments, urls, folders)
        feeds = [Path(str(uri)) for uri in self.settings.getdict("FEEDS")]
        reports = opts.report or [Path(name) for name in self.table.get("report", [])]
        baseline = opts.baseline or self.table.get("baseline")
        tables = {name: getattr(opts, name) or self.table.get(name) for name in ("pages", "advice")}
        tables = {name: Path(file) for name, file in tables.items() if file}
        order = ReportRequest(reports, Path(baseline) if baseline else None, tables, record_files=feeds)
        self._place(folders, urls, arguments, opts.clean_urls)

        with self._own_feed() as records:
            with ExitStack() as servers:
                naming = Naming([servers.enter_context(serve(folder)) for folder in folders])
                for folder in folders:
                    folder.ignores = lambda url: any(map(rules.ignores, naming.names_of(url)))
                    _bypass_proxy(folder.origin)
                arguments = self._crawl_arguments(arguments, urls, folders, rules)
                crawler = self.crawler_process.create_crawler(self.links_spider())
                shortcuts = Shortcuts(crawler, folders)
                crawler.signals.connect(shortcuts.spider_opened, signals.spider_opened)
                workers = self.table.get("workers") if opts.workers is None else opts.workers
                try:
                    interrupted = run_crawl(self.crawler_process, crawler, arguments, workers).interrupted
                    stopped = "the crawl was interrupted" if interrupted else None
                except OutageError as error:
                    # What was checked until then, the site's own links as a rule, is still worth reading.
                    stopped = f"{error}; --no-external checks a site without asking others"
            worker = Worker.of(crawler)
            may_be_retried = worker.last_status and worker.last_status.kept
            # Records that only wait for a `retry` have had their report, and must not pass for a new check.
            has_records = records.exists() and not (worker.was_finished and _was_reported(records))
            with load_records([str(records)] if has_records else [], naming) as (store, warnings):
                incomplete = stopped or _held_elsewhere(crawler, store)
                options = {"with_pages": order.needs_pages, "is_of_a_site": arguments.get("scope") != "page"}
                report = build_report(store, rules, order.baseline, warnings, incomplete, **options)
                exit_code = order.deliver(report)
            if has_records and not stopped:
                _note_report(records, keep=bool(may_be_retried))
        return exit_code

    def _refuse_conflicts(self, arguments: dict[str, str], urls: list[str], folders: list["Folder"]) -> None:
        if not (urls or folders or "seeds" in arguments):
            raise InputError("name at least one URL or local folder or file to check")
        if arguments.get("check", "true").lower() != "true":
            raise InputError("linkcheck always crawls with check=true")
        if folders and (self.settings.get("JOBDIR") or uses_redis(self.settings)):
            raise InputError(
                "a local folder is served for one run only, so JOBDIR and REDIS_URL cannot be used with it"
            )
        if any(str(uri).startswith("stdout:") for uri in self.settings.getdict("FEEDS")):
            raise InputError("the report goes to standard output, so give the records a file: -o FILE.jsonl")

    def _place(self, folders: list["Folder"], urls: list[str], arguments: dict[str, str], clean: bool | None) -> None:
        from crawlerproj.report.folders.site_folder import SiteFolder
        from crawlerproj.report.folders.targets import place

        site_url = arguments.pop("site_url", None) if folders else None
        if site_url is not None and (urls or len({folder.path for folder in folders}) > 1):
            raise InputError("--site-url is for one target; check the others in a run of their own")
        sites = [folder for folder in folders if isinstance(folder, SiteFolder)]
        if clean is not None and not sites:
            say("warning: --clean-urls has no effect: it is for a folder of HTML")
        for folder in folders:
            place(folder, None if site_url is None else as_folder(site_url))
        for site in sites:
            site.has_clean_urls = self.table.get("clean-urls", True) if clean is None else clean

    def _crawl_arguments(
        self, given: dict[str, str], urls: list[str], folders: list["Folder"], rules: "IgnoreRules"
    ) -> dict[str, str]:
        arguments = given | {"check": "true"}
        if starts := urls + [url for folder in folders for url in folder.start_urls()]:
            arguments["start"] = " ".join(starts)
        elif "seeds" not in arguments:
            raise InputError("every page matches a pattern to ignore, so there is nothing to check")
        if folders:
            roots = {folder.origin + folder.base: folder.published for folder in folders}
            roots |= {origin_of(parse_seed(url).url) + "/": None for url in urls}
            arguments["site_url"] = " ".join(f"{published or root}={root}" for root, published in roots.items())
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


def _was_reported(records: Path) -> bool:
    note = records.with_name(REPORTED)
    return note.exists() and note.read_bytes() == b"%d" % records.stat().st_size


def _note_report(records: Path, *, keep: bool) -> None:
    if keep:
        records.with_name(REPORTED).write_bytes(b"%d" % records.stat().st_size)
    else:
        records.with_name(REPORTED).unlink(missing_ok=True)
        records.unlink()


def _bypass_proxy(origin: str) -> None:
    """No proxy can reach a folder that is served on this machine's loopback."""
    exempt = os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
    os.environ["no_proxy"] = f"{exempt},{origin.removeprefix('http://')}"


def _held_elsewhere(crawler: Crawler, store: "Store") -> str | None:
    """Say so where other workers have part of a shared crawl's records, without which a pass would prove nothing."""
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


def _read_targets(targets: list[str], is_rendered: bool) -> tuple[list[str], list["Folder"]]:
    from crawlerproj.report.folders.targets import folders_for

    urls, paths = [], []
    for target in targets:
        if "://" not in target and os.path.exists(target):  # noqa: PTH110 (Path raises for a name too long)
            paths.append(Path(target))
        elif (
            "://" not in target
            and "." not in target.rpartition("/")[0].partition("/")[0]
            and target.lower().endswith((".md", ".html", ".htm"))
        ):
            raise InputError(f"there is no file {shown(target)}; put https:// before a site")
        else:
            try:
                urls.append(as_start(target))
            except InputError:
                if "://" in target:
                    raise
                raise InputError(f"{shown(target)} is neither a folder that exists nor a URL") from None
    return urls, folders_for(paths, is_rendered=is_rendered)
