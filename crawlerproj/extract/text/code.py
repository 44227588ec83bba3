"""Code as highlighters leave it, turned back into its lines and its language."""

import re
from itertools import islice

from turbohtml import Element, Text

_LINE_NUMBERS = ".linenos,.lineno,.linenumber,.lnt,.ln,.gutter,.hljs-ln-numbers,button"
_LANGUAGE = re.compile(r"(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush:\s*|sourceCode\s)([\w+#.-]+)").search
_NO_LANGUAGE = frozenset({"default", "none", "plaintext", "text"})
#: How many wrappers above a `pre` may name its language.
_WRAPPERS = 3


def tidy_code(content: Element) -> None:
    if not content.select_one("pre,xmp"):
        return
    for table in content.select("table:is(.highlighttable,.lntable,.rouge-table,.codehilitetable),.highlight>table"):
        table.replace_with(*table.select("td:last-child pre"))
    for block in content.select("pre,xmp"):
        language = _language_of(block)
        if block.select_one("*"):
            block.remove(_LINE_NUMBERS)
            _end_lines(block)
        code = Element("code", {"class": f"language-{language}"} if language else None, [Text(block.text)])
        block.replace_with(Element("pre", children=[code]))


def _end_lines(block: Element) -> None:
    for line in block.select("div,p,tr"):
        if not (line.text.endswith("\n") or line.select_one("br,div") or _starts_line(line.next_sibling)):
            line.append(Text("\n"))
    for line_break in block.select("br"):
        line_break.replace_with(Text("\n"))


def _starts_line(node: object) -> bool:
    return type(node) is Text and node.data.startswith("\n")


def _language_of(block: Element) -> str | None:
    for element in (block.select_one("code"), block, *islice(block.ancestors, _WRAPPERS)):
        if isinstance(element, Element):
            stated = element.attr("data-language") or element.attr("data-lang")
            if found := _LANGUAGE(f"language-{stated}" if stated else element.attr("class") or ""):
                return None if found[1] in _NO_LANGUAGE else found[1]
    return None
