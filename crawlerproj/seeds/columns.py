"""Finds, from the first lines of a list, its separator, its heading and the column that holds the seeds."""

import re
from collections import Counter
from typing import NamedTuple

from crawlerproj.errors import InputError
from crawlerproj.seeds.codepages import code_page_of, decodings, has_raw_bytes
from crawlerproj.seeds.parsing import PADDING, Seed, shown
from crawlerproj.seeds.rows import SPACES, Row, RowSplitter, is_blank, is_comment, seed_in
from crawlerproj.urls import is_address

#: In order of preference: the later ones are likelier to be part of a cell.
SEPARATORS = ("\t", ";", "|", ",", SPACES)
#: As `column`: each line is one URL, whatever separators it holds.
WHOLE_LINE = "line"

_HEADER_WORD = re.compile(
    r"(?:\w+[ _-])?(?:domain|url|uri|host|hostname|site|website|origin|link|address|fqdn)(?:[ _-]?name)?s?:?"
).fullmatch
_MEANT_AS_SEED = re.compile(r"://|@|\w\.+[^\W\d]{2}").search
_NUMBER = re.compile(r"[\d.,]+").fullmatch


class Columns(NamedTuple):
    separator: str | None
    #: Counted from 0.
    column: int
    #: How many cells most rows have.
    width: int
    #: How many lines at the top are a title or a header.
    heading_lines: int
    code_page: str | None


class Table:
    """The first lines, as one separator splits them."""

    def __init__(self, lines: list[str], separator: str | None) -> None:
        self.separator = separator
        self.rows = [row for row in RowSplitter(separator).split(lines, last=True) if not is_blank(row[1])]
        #: For each column, the seed on each line that has one.
        self.seeds: dict[int, dict[int, Seed]] = {}
        for number, cells in self.rows:
            for column, cell in enumerate(cells[:200]):
                if seed := _seed_or_none(cell):
                    self.seeds.setdefault(column, {})[number] = seed
        self.best = max(self.seeds.values(), key=len, default={})
        self.widths = Counter(len(cells) for number, cells in self.rows if number in self.best)
        self.width = self.widths.most_common(1)[0][0] if self.widths else 0
        first = min(self.best, default=len(lines) + 1)
        #: The rows above the first seed.
        self.top = [row for row in self.rows if row[0] < first]
        self.has_header = any(self._is_header(cells) for _, cells in self.top)

    def _is_header(self, cells: list[str]) -> bool:
        if len(cells) < 2:
            return False
        if self.separator == SPACES:
            return len(cells) == self.width
        return len(cells) == self.width or any(_HEADER_WORD(_name(cell)) for cell in cells)

    def is_plausible(self) -> bool:
        return bool(self.best) and (self.has_header or self.widths[1] * 2 < len(self.best))

    def score(self) -> tuple[int, bool, int]:
        return len(self.best), self.has_header, self.widths[self.width]


def find_layout(
    lines: list[str], column: str | None, name: str, *, is_csv: bool, separator: str = ""
) -> Columns | None:
    """Return the layout, or None if these lines hold no seed. Raise InputError where it would be a guess."""
    table = Table(lines, separator) if separator else _choose_table(lines, column, name, is_csv)
    if not table.best:
        return None
    header = None
    if column is None or column == WHOLE_LINE:
        index = _find_column(table, name)
    else:
        index, header = _named_column(table, lines, column, name)
    cells = [cells[index] for _, cells in table.rows if index < len(cells)]
    return Columns(table.separator, index, table.width, header or _heading_lines(table, index), code_page_of(cells))


def _choose_table(lines: list[str], column: str | None, name: str, is_csv: bool) -> Table:
    whole = Table(lines, None)
    if column == WHOLE_LINE:
        return whole
    text = "\n".join(lines)
    tables = [Table(lines, separator) for separator in SEPARATORS if separator in text]
    table = max(filter(Table.is_plausible, tables), key=Table.score, default=None)
    if table is None or len(table.best) * 2 < len(whole.best):
        return whole
    if table.has_header or column is not None:
        return table
    # A URL may hold any of the separators, so a row can be valid both whole and split.
    spaces = " \t" if table.separator != SPACES else "\t"
    either_way = [n for n in table.best if n in whole.best and not any(s in lines[n - 1].strip() for s in spaces)]
    if len(either_way) < len(table.best) and (len(either_way) * 2 <= len(table.best) or len(table.widths) == 1):
        return table
    has_lone_header = any(_HEADER_WORD(_name(cells[0])) for _, cells in whole.top)
    if has_lone_header or len(table.widths) > 1 or all(whole.best[n] == table.best[n] for n in either_way):
        return whole
    if is_csv and table.separator != SPACES:
        return table
    raise InputError(
        f"{name} is ambiguous: the {table.separator!r} in line {either_way[0]} may end a column or be part of the URL; "
        f"add -a column=1 or -a column={WHOLE_LINE}"
    )


def _find_column(table: Table, name: str) -> int:
    columns = {index: seeds for index, seeds in sorted(table.seeds.items()) if len(seeds) * 2 >= len(table.best)}
    # Addresses beside names say where the names point.
    named = {index: seeds for index, seeds in columns.items() if not all(is_address(s.host) for s in seeds.values())}
    columns = named or columns
    first, *others = columns
    if all(columns[other] == columns[first] for other in others):
        return first
    header = next((cells for _, cells in reversed(table.top) if len(cells) > max(columns)), None)
    labels = [f"{index + 1} ({shown(header[index].strip())})" if header else str(index + 1) for index in columns]
    listed = f"{', '.join(labels[:-1][:5])} and {labels[-1]}"
    raise InputError(
        f"{name} is ambiguous: columns {listed} hold URLs or domains; choose with -a column=NAME_OR_NUMBER"
    )


def _named_column(table: Table, lines: list[str], column: str, name: str) -> tuple[int, int | None]:
    """Return the index of the column that the user named, and the line of the header that has the name."""
    first = min(table.best)
    commented = [line.lstrip(PADDING + "#") if is_comment(line) else "" for line in lines[: first - 1]]
    headers: list[Row] = [*reversed(table.top), *RowSplitter(table.separator).split(commented, last=True)]
    index, line = None, None
    if column.isascii() and column.isdigit():
        index = int(column) - 1
    else:
        for number, cells in headers:
            found = [place for place, cell in enumerate(cells) if _name(column) in _names(cell)]
            if len(found) > 1:
                raise InputError(f"{name} has {len(found)} columns named {column!r}: give a number, counted from 1")
            if found:
                index, line = found[0], number
                break
    if index is None:
        names = ", ".join(shown(cell.strip()) for cell in table.top[-1][1][:20]) if table.top else ""
        hint = f"its header has {names}" if names else "it has no header, so give a number, counted from 1"
        raise InputError(f"{name} has no column named {column!r}: {hint}")
    if not 0 <= index < max(table.widths):
        raise InputError(f"{name} has no column {column}: it has {max(table.widths)}, counted from 1")
    if index not in table.seeds:
        raise InputError(f"column {column!r} of {name} holds no URLs or domains in its first {len(lines):,} lines")
    return index, line


def _heading_lines(table: Table, column: int) -> int:
    """Tell a title and a header from bad rows that happen to come first."""
    end = 0
    for number, cells in table.top:
        if column < len(cells) and len(cells) >= table.width and _HEADER_WORD(_name(cells[column])):
            end = number
    if end:
        return end
    for number, cells in table.top:
        is_data = len(cells) == table.width > 1 and any(_NUMBER(cell.strip()) for cell in cells)
        if is_data or (column < len(cells) and _MEANT_AS_SEED(cells[column])):
            break
        end = number
    return end


def _seed_or_none(cell: str) -> Seed | None:
    try:
        return seed_in(cell)
    except ValueError:
        return None


def _name(cell: str) -> str:
    return " ".join(cell.strip(PADDING + "\"'").casefold().split())


def _names(cell: str) -> set[str]:
    return {_name(text) for text in decodings(cell).values()} if has_raw_bytes(cell) else {_name(cell)}
