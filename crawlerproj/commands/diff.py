"""`diff`: what was added, removed or changed between two crawls."""

import argparse
from collections import Counter
from collections.abc import Iterator
from typing import Any

import orjson

from crawlerproj.cli.base_commands import BaseCommand
from crawlerproj.errors import InputError
from crawlerproj.text import counted, printable, printable_json, say, standard_output

#: Of links, of lines of text, and of URLs that were not reached.
SHOWN = 10
_WIDTH = 200


class Command(BaseCommand):
    """Show what was added, removed or changed between two crawls.

    A URL that the new crawl could not get to is not taken for removed. The exit
    code is 0 for no difference, 1 for some, and 2 where a file cannot be read.
    """

    usage = "[options] OLD.jsonl NEW.jsonl"
    example = "monday.jsonl tuesday.jsonl"
    requires_crawler_process = False
    error_exit_code = InputError.exit_code

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--json", action="store_true", help="print a line of JSON for each URL that differs")

    def execute(self, args: list[str], opts: argparse.Namespace) -> int:
        # Scrapy imports every command on every run, so this one's code waits until here.
        from crawlerproj.recrawl.diff import CrawlDiff
        from crawlerproj.recrawl.store import RecordsByUrl

        if len(args) != 2:
            raise InputError("name two files of records: the old one, and then the new one")
        old, new = map(RecordsByUrl, args)
        for file in (old.file, new.file):
            if not file.records:
                raise InputError(f"{file.name} has no records")
            if warning := file.warning():
                say(f"warning: {warning}")
        diff, counts = CrawlDiff(old, new), Counter[str]()
        with standard_output() as out:
            for entry in diff:
                counts[entry["change"]] += 1
                lines = [printable_json(orjson.dumps(entry)).decode()] if opts.json else map(printable, _lines(entry))
                out.writelines(f"{line}\n" for line in lines)
            if not opts.json and (counts or not diff.unreached):
                totals = ", ".join(f"{count:,} {change}" for change, count in sorted(counts.items()))
                out.write(f"\n{totals}.\n" if totals else "No differences.\n")
        if diff.unreached:
            say(f"The new crawl did not get to {counted(len(diff.unreached), 'URL')} that may still be there:")
            for line in _first(sorted(diff.unreached)):
                say(f"  {printable(line)}")
        return 1 if counts or diff.unreached else 0


def _lines(entry: dict[str, Any]) -> Iterator[str]:
    if entry["change"] != "changed":
        outcome = entry.get("status") or entry.get("error")
        yield f"{entry['change']:8} {entry['url']}{'' if outcome == 200 else f' ({outcome})'}"
        return
    yield f"changed  {entry['url']}"
    for name, what in entry.items():
        if name == "body":
            yield "  body: its bytes differ"
        elif name in ("links", "text"):
            yield f"  {name}:"
            for sign, lines in (("-", what["removed"]), ("+", what["added"])):
                yield from (f"    {sign} {line}" for line in _first(list(filter(str.strip, lines))))
        elif isinstance(what, dict):
            yield f"  {name}: {what['old'] or 'none'} -> {what['new'] or 'none'}"


def _first(lines: list[str]) -> list[str]:
    shown = [line if len(line) <= _WIDTH else f"{line[:_WIDTH]}…" for line in lines[:SHOWN]]
    return shown + [f"and {len(lines) - SHOWN:,} more"] * (len(lines) > SHOWN)
