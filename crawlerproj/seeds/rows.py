"""Lines as rows of cells, and a cell as a seed."""

import csv
import re
from collections.abc import Iterable, Iterator

from crawlerproj.seeds.codepages import decode_name, has_raw_bytes
from crawlerproj.seeds.parsing import PADDING, Seed, parse_seed
from crawlerproj.seeds.text_files import MAX_LINE

#: As a separator: any run of white space.
SPACES = " "
#: How many lines a quoted cell may span. Past that its quote is a stray one, which must not swallow the list.
MAX_CELL_LINES = 100

#: The number of a row's first line, and its cells.
Row = tuple[int, list[str]]

_TRAILING_COMMENT = re.compile(r"\s(?:#|//\s).*")
# Such as #N/A, #DIV/0!, #NAME? and the #### of a narrow column, in any language.
_SPREADSHEET_ERROR = re.compile(r"#(?:N/?[ADV]\b|[¡¿]?[A-ZÀ-Þ/0]+[!?]|#{2,}[,;\t|])").match
_WRAPPED = re.compile(r"\"(.*)\"|'(.*)'|<(.*)>|“(.*)”|=\"(.*)\"").fullmatch
# Commas and semicolons are legal in a path, so only those straight after a host name are dropped.
_TRAILING_SEPARATOR = re.compile(r"([^/]*|\w+://[^/]*/?|\".*\"|'.*')[,;]").fullmatch


def is_comment(line: str) -> bool:
    line = line.lstrip(PADDING)
    return line.startswith(("#", '"# ', "// ", "; ", "```")) and not _SPREADSHEET_ERROR(line)


def is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip(PADDING + '",;\x1a\udca0')


def seed_in(cell: str, code_page: str | None = None) -> Seed:
    """Read a cell, whatever quotes, padding or comment surround its seed. Raise ValueError if it holds none."""
    if len(cell) > MAX_LINE:
        raise ValueError(f"the row is longer than {MAX_LINE:,} characters")
    if has_raw_bytes(cell):
        cell = decode_name(cell, code_page)
    if "#" in cell or "// " in cell:
        cell = _TRAILING_COMMENT.sub("", cell.strip(PADDING))
    cell = cell.strip(PADDING)
    if cell.endswith((",", ";")) and (trailing := _TRAILING_SEPARATOR(cell)):
        cell = trailing[1]
    if wrapped := _WRAPPED(cell):
        cell = wrapped[wrapped.lastindex or 0]
    return parse_seed(cell)


class RowSplitter:
    """Splits lines as CSV does, a chunk at a time. With no separator each line is one cell."""

    def __init__(self, separator: str | None) -> None:
        self._separator = separator
        self._next_number = 1
        #: Lines from a quote on that has not closed yet.
        self._held: list[str] = []

    def split(self, lines: list[str], *, last: bool = False) -> Iterable[Row]:
        """Return the rows that these lines complete, without comments."""
        lines, self._held = self._held + lines, []
        first = self._next_number
        self._next_number += len(lines)
        separator = self._separator
        text = "\n".join(lines)
        if separator == SPACES or any(sign in text for sign in ('"', "#", "// ", "; ", "`")):
            return self._split_line_by_line(lines, first, last)
        if separator is None:
            return enumerate(([line] for line in lines), first)
        return enumerate((line.split(separator) for line in lines), first)

    def _split_line_by_line(self, lines: list[str], first: int, last: bool) -> Iterator[Row]:
        separator = self._separator
        index = 0
        while index < len(lines):
            line, span = lines[index], 1
            if is_comment(line) and not (separator == ";" and line.startswith(";")):
                pass
            elif separator is None:
                yield first + index, [line]
            elif '"' not in line:
                yield first + index, line.split(None if separator == SPACES else separator)
            else:
                window = lines[index : index + MAX_CELL_LINES]
                cells, span = _split_quoted(window, separator)
                if cells is None and span == len(window) < MAX_CELL_LINES and not last:
                    self._held = window
                    self._next_number -= len(window)
                    return
                if cells is None:
                    cells, span = _split_loosely(line, separator), 1
                yield first + index, cells
            index += span


def _split_quoted(lines: list[str], separator: str) -> tuple[list[str] | None, int]:
    """Return the first row if it is valid CSV, and how many lines were read for it."""
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error as error:
        return None, reader.line_num if "end of data" in str(error) else 0


def _split_loosely(line: str, separator: str) -> list[str]:
    if line.count('"') % 2 == 0 and len(line) <= MAX_LINE:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip(' "') for cell in line.split(separator)]
