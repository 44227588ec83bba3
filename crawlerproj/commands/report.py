"""`report`: the link report from saved records."""

import argparse
from functools import partial
from pathlib import Path

from crawlerproj.cli.base_commands import BaseCommand
from crawlerproj.errors import InputError
from crawlerproj.garbage import collect_less_often
from crawlerproj.text import printable, say, standard_output

COULD_NOT_CHECK = 2


def add_report_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="also write the report to FILE: .json, .html, .md, .csv or .xml for JUnit (may be repeated)",
    )
    parser.add_argument("--pages", metavar="FILE.csv", type=Path, help="write one row for each page to FILE.csv")
    parser.add_argument("--advice", metavar="FILE.csv", type=Path, help="write the advice to FILE.csv")
    parser.add_argument(
        "--baseline", metavar="FILE", type=Path, help="fail only on faults that this earlier JSON report lacks"
    )
    parser.add_argument(
        "--ignore",
        metavar="REGEX",
        action="append",
        default=[],
        help="leave out the URLs that match (may be repeated)",
    )
    parser.add_argument(
        "--accept",
        metavar="STATUS",
        action="append",
        default=[],
        help="take a status such as 403, or a range such as 500-599, as fine (may be repeated)",
    )


class Command(BaseCommand):
    """Report broken links and dead hosts from saved records.

    The records may be those of one worker or many; - is standard input. The exit
    code is 0 for no faults, 1 for faults, and 2 where nothing could be checked.
    """

    usage = "[options] FILE.jsonl..."
    example = "site.jsonl --report links.html"
    requires_crawler_process = False
    error_exit_code = COULD_NOT_CHECK

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_report_options(parser)
        parser.add_argument("--hosts", metavar="FILE.csv", type=Path, help="write one row for each host to FILE.csv")
        parser.add_argument(
            "--dead-domains", action="store_true", help="print only the host names that do not exist, one a line"
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        # Scrapy imports every command on every run, so the report's code waits until here.
        from crawlerproj.report.builder import build_report
        from crawlerproj.report.display_names import Naming
        from crawlerproj.report.host_rows import dead_domains
        from crawlerproj.report.ignore_rules import load_rules
        from crawlerproj.report.writing import ReportRequest, load_records

        collect_less_often(freeze=True)
        if not args:
            raise InputError("name at least one file of records, or - for standard input")
        rules = load_rules(opts.ignore, opts.accept, opts.config)
        tables = {"hosts": opts.hosts, "pages": opts.pages, "advice": opts.advice}
        order = ReportRequest(opts.report, opts.baseline, tables, record_files=map(Path, args))
        with load_records(args, Naming()) as (store, warnings):
            build = partial(build_report, store, rules, order.baseline, warnings, with_pages=order.needs_pages)
            if not opts.dead_domains:
                return order.deliver(build())
            for warning in warnings:
                say(f"warning: {warning}")
            if not store.value("SELECT 1 FROM records"):
                raise InputError("could not check: there are no records")
            if order.outputs:
                order.write_files(build())
            exit_code = 0
            with standard_output() as out:
                for name in dead_domains(store, rules):
                    exit_code = 1
                    out.write(f"{printable(name)}\n")
            return exit_code
