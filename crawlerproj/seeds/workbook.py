"""The sheets of a spreadsheet, each as the lines of a table with tabs between its cells."""

import csv
import io
import logging
from typing import IO

from crawlerproj.errors import InputError

logger = logging.getLogger(__name__)


def read_sheets(file: IO[bytes], name: str) -> dict[str, list[str]]:
    """Return the sheets that hold anything, by title. A line's number is its row's."""
    try:
        import python_calamine as calamine
    except ImportError:
        raise InputError(
            f"{name} is a spreadsheet: pip install 'crawlerproj[spreadsheets]', or save it as CSV"
        ) from None
    sheets = {}
    file.seek(0)
    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        for sheet in book.sheets_metadata:
            if sheet.visible != calamine.SheetVisibleEnum.Visible:
                logger.warning("Sheet %r of %s is hidden, and is left out", sheet.name, name)
            elif sheet.typ == calamine.SheetTypeEnum.WorkSheet:
                rows = book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                sheets[sheet.name] = [_line(list(map(_text, row))) for row in rows]
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in Rust is no Exception.
        raise InputError(f"cannot read {name} as a spreadsheet ({error}): save it as CSV") from None
    return {title: lines for title, lines in sheets.items() if any(lines)}


def _text(cell: object) -> str:
    return " ".join(str(cell).split())


def _line(cells: list[str]) -> str:
    if not any(cells):
        return ""
    line = io.StringIO()
    csv.writer(line, delimiter="\t", lineterminator="").writerow(cells)
    return line.getvalue()
