"""Tables as a Markdown table can hold them: a grid of one-line cells."""

from turbohtml import Element

#: A cell that spans more has a typo, or only means "all".
_MAX_SPAN = 50


def tidy_tables(content: Element) -> None:
    for table, is_for_layout in [(table, _is_for_layout(table)) for table in content.select("table")]:
        if is_for_layout:
            for part in (table, *table.select(":scope>*,:scope>*>tr,:scope>*>tr>*")):
                part.tag = "div"
        else:
            table.strip_tags("pre")
            _fill_grid(table)


def has_data(table: Element) -> bool:
    return table.select_one("th") is not None and not _is_for_layout(table)


def _is_for_layout(table: Element) -> bool:
    if table.attr("role") == "presentation" or not table.select_one("th,td+td"):
        return True
    if table.select_one("table,h1,h2,h3,blockquote") or any("\n" in pre.text.strip() for pre in table.select("pre")):
        return True
    return not table.select_one("th") and bool(table.select_one("p~p~p") or not table.select_one("tr+tr"))


def _fill_grid(table: Element) -> None:
    """Put an empty cell in each place that is spanned or left out, or turbohtml would write the page's own HTML."""
    spanned: set[tuple[int, int]] = set()
    widths: dict[Element, int] = {}
    for number, row in enumerate(table.select("tr")):
        column = 0
        for cell in row.select("td,th"):
            while (number, column) in spanned:
                cell.insert_before(Element(cell.tag))
                column += 1
            rows, columns = _take_span(cell, "rowspan"), _take_span(cell, "colspan")
            spanned.update((number + down, column + right) for down in range(1, rows) for right in range(columns))
            for _ in range(1, columns):
                cell.insert_after(Element(cell.tag))
            column += columns
        widths[row] = column
    widest = max(widths.values(), default=0)
    for row, width in widths.items():
        row.extend([Element("td") for _ in range(width, widest)])


def _take_span(cell: Element, name: str) -> int:
    stated = (cell.attr(name) or "").strip()[:4]
    cell.attrs.pop(name, None)
    return min(max(int(stated), 1), _MAX_SPAN) if stated.isdecimal() else 1
