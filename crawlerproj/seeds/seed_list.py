"""A list of URLs or domains, as people save them. docs/survey.md has the forms."""

import hashlib
import logging
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from typing import NamedTuple

from crawlerproj.errors import InputError
from crawlerproj.seeds.columns import Columns, find_layout
from crawlerproj.seeds.parsing import Seed, plain_seed
from crawlerproj.seeds.rows import Row, RowSplitter, is_blank, is_comment, seed_in
from crawlerproj.seeds.text_files import TextFile

logger = logging.getLogger(__name__)

#: The layout is judged by this many rows. If they hold no seed, more are read, up to the limits below.
SAMPLE_ROWS = 200
MAX_SAMPLE_LINES = 20_000
MAX_SAMPLE_CHARACTERS = 4_000_000
#: A pipe that is silent for this many seconds is judged by what it has sent.
PIPE_WAIT_SECONDS = 0.5
#: How many of a sheet's rows make a batch.
BATCH_ROWS = 2000


class _Part(NamedTuple):
    """A whole text file, or one sheet of a spreadsheet."""

    layout: Columns
    chunks: Iterable[list[str]]
    #: Added to the reason for a bad row.
    place: str = ""


class SeedList:
    """Streams the seeds of a file, or of stdin for `-`, once and in constant memory.

    `column` is a header's name or a number from 1. `on_bad_row` gets the line's number and the reason.
    A list that is missing, empty or ambiguous raises InputError at once; a damaged one, when the damage is reached.
    """

    def __init__(self, source: str, column: str | None, on_bad_row: Callable[[int, str], None]) -> None:
        self._on_bad_row = on_bad_row
        self._head: list[str] = []
        column = (column or "").strip() or None
        with ExitStack() as stack:
            self._source = TextFile(source, stack)
            self._chunks = self._source.chunks()
            if self._source.sheets:
                self._parts = self._sniff_sheets(self._source.sheets, column)
            else:
                self._parts = [_Part(self._sniff(column), chain([self._head], self._chunks))]
            self._opened = stack.pop_all()
        layout = self._parts[0].layout
        #: The lines at the top that were taken for a title or a header.
        self.heading_lines = layout.heading_lines
        content = f"{self._source.digest or secrets.token_hex()} {layout.separator} {layout.column}"
        #: Names the load. The same content gives the same name, except through a pipe.
        self.identity = hashlib.sha256(content.encode()).hexdigest()[:16]

    @property
    def fraction_read(self) -> float | None:
        """From 0 to 1, or None for a pipe."""
        return self._source.fraction_read

    def batches(self) -> Iterator[list[Seed]]:
        """Yield the seeds a few thousand at a time, or sooner where a pipe pauses."""
        for part in self._parts:
            splitter = RowSplitter(part.layout.separator)
            for lines in part.chunks:
                if seeds := self._seeds_in(splitter.split(lines), part):
                    yield seeds
            if seeds := self._seeds_in(splitter.split([], last=True), part):
                yield seeds

    def close(self) -> None:
        self._opened.close()

    def _seeds_in(self, rows: Iterable[Row], part: _Part) -> list[Seed]:
        separator, column, width, heading_lines, code_page = part.layout
        is_last = column == width - 1
        seeds = []
        for number, cells in rows:
            if number <= heading_lines:
                continue
            cell = cells[column] if column < len(cells) else ""
            try:
                if is_last and len(cells) > width and "/" in cell.replace("//", "", 1) and not is_blank(cells[width:]):
                    raise ValueError(f"the {separator!r} may end a column or be part of the URL: put the URL in quotes")
                seeds.append(plain_seed(cell) or seed_in(cell, code_page))
            except ValueError as error:
                if not is_blank(cells):
                    reason = str(error) if cell.strip() else f"nothing is in column {column + 1}"
                    self._on_bad_row(number, reason + part.place)
        return seeds

    def _sniff_sheets(self, sheets: dict[str, list[str]], column: str | None) -> list[_Part]:
        """Take every sheet that has seeds, and name those that have none."""
        parts, reasons = [], []
        for title, lines in sheets.items():
            name = f"sheet {title!r} of {self._source.name}"
            samples = (lines[:size] for size in (SAMPLE_ROWS, MAX_SAMPLE_LINES))
            layouts = (find_layout(sample, column, name, is_csv=True, separator="\t") for sample in samples)
            try:
                layout = next(filter(None, layouts), None)
            except InputError as error:
                # To name a column is also to choose the sheets that have it.
                if column is None:
                    raise
                reasons.append(str(error))
                continue
            if layout is None:
                reasons.append(f"{name} holds no URLs or domains")
            else:
                chunks = [lines[start : start + BATCH_ROWS] for start in range(0, len(lines), BATCH_ROWS)]
                parts.append(_Part(layout, chunks, f" (sheet {title!r})"))
        if not parts:
            raise InputError(reasons[0])
        for reason in reasons:
            logger.warning("A sheet is left out: %s", reason)
        return parts

    def _sniff(self, column: str | None) -> Columns:
        name = self._source.name
        is_csv = self._source.inner_name.endswith((".csv", ".tsv"))
        #: The index of each line that is neither blank nor a comment.
        filled: list[int] = []
        wanted, characters, ended = SAMPLE_ROWS, 0, False
        while not ended:
            lines = next(self._chunks, None)
            filled += [i for i, line in enumerate(lines or (), len(self._head)) if line and not is_comment(line)]
            self._head += lines or ()
            characters += sum(map(len, lines or ()))
            is_full = len(filled) > MAX_SAMPLE_LINES or characters + len(self._head) > MAX_SAMPLE_CHARACTERS
            ended = lines is None or is_full
            if ended or len(filled) > wanted or self._source.is_silent_for(PIPE_WAIT_SECONDS):
                sample = self._head[: filled[wanted]] if len(filled) > wanted and not ended else self._head
                if layout := find_layout(sample, column, name, is_csv=is_csv):
                    return layout
                wanted *= 4 if len(filled) > wanted else 1
        filled = [index for index in filled if not is_blank([self._head[index]])]
        if not filled:
            raise InputError(f"{name} is empty" + (", apart from comments" if any(map(is_comment, self._head)) else ""))
        where = f" in its first {len(self._head):,} lines" if is_full else ""
        raise InputError(f"{name} holds no URLs or domains{where}{_reason(filled[-1] + 1, self._head[filled[-1]])}")


def _reason(number: int, line: str) -> str:
    try:
        seed_in(line.replace("\t", " "))
    except ValueError as error:
        return f" (line {number}: {error})"
    return ""
