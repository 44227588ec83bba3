"""A list of URLs or domains, as people save them. docs/survey.md has the forms."""

import hashlib
import secrets
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from crawlerproj.errors import InputError
from crawlerproj.seeds.layout import Layout, find_layout
from crawlerproj.seeds.rows import Row, RowSplitter, is_blank, is_comment, seed_in
from crawlerproj.seeds.seed import Seed, plain_seed
from crawlerproj.seeds.source import Source

#: The layout is judged by this many rows. If they hold no seed, more are read, up to the limits below.
SAMPLE_ROWS = 200
MAX_SAMPLE_LINES = 20_000
MAX_SAMPLE_CHARACTERS = 4_000_000
#: A pipe that is silent for this many seconds is judged by what it has sent.
PATIENCE = 0.5


class SeedList:
    """Streams the seeds of a file, or of stdin for `-`, once and in constant memory.

    `column` is a header's name or a number from 1. `on_bad_row` gets the line's number and the reason.
    A list that is missing, empty or ambiguous raises InputError at once; a damaged one, when the damage is reached.
    """

    def __init__(
        self, source: str, column: str | None = None, on_bad_row: Callable[[int, str], None] | None = None
    ) -> None:
        self.bad_rows = 0
        self._on_bad_row = on_bad_row
        self._source = Source(source)
        self._chunks = self._source.chunks()
        self._head: list[str] = []
        try:
            self._layout = self._sniff((column or "").strip() or None)
        except BaseException:
            self.close()
            raise
        #: The lines at the top that were taken for a title or a header.
        self.heading_lines = self._layout.heading_lines
        #: Whether the same content gives the same `identity`. It does not through a pipe.
        self.repeatable = self._source.digest is not None
        content = f"{self._source.digest or secrets.token_hex()} {self._layout.separator} {self._layout.column}"
        #: Names the load.
        self.identity = hashlib.sha256(content.encode()).hexdigest()[:16]

    @property
    def fraction_read(self) -> float | None:
        """From 0 to 1, or None for a pipe."""
        return self._source.fraction_read

    def __iter__(self) -> Iterator[Seed]:
        return chain.from_iterable(self.batches())

    def batches(self) -> Iterator[list[Seed]]:
        """Yield the seeds a few thousand at a time, or sooner where a pipe pauses."""
        splitter = RowSplitter(self._layout.separator)
        head, self._head = self._head, []
        for lines in chain([head], self._chunks):
            if seeds := self._seeds_in(splitter.split(lines)):
                yield seeds
        if seeds := self._seeds_in(splitter.split([], last=True)):
            yield seeds

    def close(self) -> None:
        self._source.close()

    def _seeds_in(self, rows: Iterable[Row]) -> list[Seed]:
        separator, column, width, heading_lines, code_page = self._layout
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
                    self.bad_rows += 1
                    if self._on_bad_row:
                        self._on_bad_row(number, str(error) if cell.strip() else f"nothing is in column {column + 1}")
        return seeds

    def _sniff(self, column: str | None) -> Layout:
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
            if ended or len(filled) > wanted or self._source.is_silent_for(PATIENCE):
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
