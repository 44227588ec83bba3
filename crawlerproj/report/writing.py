"""What `linkcheck` and `report` share: checks what the user asks for beforehand, and delivers it afterwards."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TextIO

from crawlerproj.errors import InputError, OutputError
from crawlerproj.report.baseline import read_baseline
from crawlerproj.report.display_names import Naming
from crawlerproj.report.formats import annotations, csv, html, json, junit, markdown, terminal
from crawlerproj.report.record_files import RecordFile
from crawlerproj.report.result import Report
from crawlerproj.report.store import Store
from crawlerproj.text import counted, printable, say, standard_output

Writer = Callable[[Report, TextIO], None]
WRITERS: dict[str, Writer] = {
    ".json": json.write,
    ".html": html.write,
    ".md": markdown.write,
    ".csv": csv.write,
    ".xml": junit.write,
}
TABLES: dict[str, Writer] = {"advice": csv.write_advice, "hosts": csv.write_hosts, "pages": csv.write_pages}


class ReportRequest:
    """The reports that the user wants. Making one raises InputError for whatever would fail after a long crawl."""

    def __init__(
        self,
        reports: Sequence[Path],
        baseline: Path | None = None,
        tables: Mapping[str, Path | None] | None = None,
        record_files: Iterable[Path] = (),
    ) -> None:
        self.baseline = read_baseline(baseline) if baseline else None
        self._baseline_path = baseline.resolve() if baseline else None
        self.outputs = [(path, _writer_for(path)) for path in reports]
        for name, table in (tables or {}).items():
            if table and table.suffix.lower() != ".csv":
                raise InputError(f"--{name} writes CSV, so {table} must end in .csv")
            self.outputs += [(table, TABLES[name])] if table else []
        #: Counting the links between pages takes time and memory.
        self.needs_pages = any(write in (json.write, html.write, csv.write_pages) for _, write in self.outputs)
        taken = {path.resolve() for path in record_files}
        for path, _ in self.outputs:
            if path.resolve() in taken:
                raise InputError(f"{path} is named twice, and a report would overwrite it")
            taken.add(path.resolve())
            _check_writable(path)

    def write_files(self, report: Report) -> None:
        for path, write in self.outputs:
            if report.incomplete and path.resolve() == self._baseline_path:
                say(f"{path} is left as it was, since it is the baseline and the check is incomplete.")
                continue
            # A report appears whole or not at all: it may be replacing the baseline.
            draft = _draft_of(path)
            try:
                with draft.open("w", encoding="utf-8", newline="") as out:
                    write(report, out)
                draft.replace(path.resolve())
            except OSError as error:
                raise OutputError(f"cannot write {path}: {error.strerror}") from None
            finally:
                draft.unlink(missing_ok=True)

    def deliver(self, report: Report) -> int:
        """Write the files, print the report, and return the exit code."""
        self.write_files(report)
        with standard_output() as out:
            if os.environ.get("GITHUB_ACTIONS") == "true":
                annotations.write(report, out)
            terminal.write(report, out)
        if report.incomplete:
            say(printable(f"error: could not check: {report.incomplete}"))
        return report.exit_code


@contextmanager
def load_records(names: Sequence[str], naming: Naming) -> Iterator[tuple[Store, list[str]]]:
    """Give a store with the records of some files, and warnings about the lines that could not be read."""
    record_files = [RecordFile(name) for name in names]
    try:
        with closing(Store(naming)) as store:
            for file in record_files:
                store.load(file)
                if file.other_items:
                    say(f"{file.name}: passed over {counted(file.other_items, 'item')} of another kind than records")
            yield store, sorted(filter(None, (file.warning() for file in record_files)))
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
            raise
        raise OutputError(f"cannot keep the report's temporary file: {error}; TMPDIR chooses its folder") from None


def _writer_for(path: Path) -> Writer:
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"cannot tell the format of the report {path}: its name must end in {', '.join(WRITERS)}")
    return WRITERS[path.suffix.lower()]


def _draft_of(path: Path) -> Path:
    return path.resolve().with_name(f".{path.name}.{os.getpid()}.part")


def _check_writable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")
    try:
        if not path.parent.exists():
            path.parent.mkdir(parents=True)
        _draft_of(path).touch()
        _draft_of(path).unlink()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
