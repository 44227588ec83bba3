"""Text for people: messages, and what comes from a crawled page made safe for a terminal or a spreadsheet."""

import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import TextIO

from crawlerproj.errors import OutputError

#: The program that the user ran. Under `python -m scrapy`, its name is the folder's.
PROGRAM = "scrapy" if "scrapy" in Path(sys.argv[0]).parts[-2:] else "crawlerproj"

# Controls, which terminals obey and XML forbids; line separators; and marks that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_CONTROL_IN_JSON = re.compile(rb"\x7f|\xc2[\x80-\x9f]")
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def printable(text: str, keep: str = "") -> str:
    """Spell as its escape each character that would act instead of show, line ends too, except those in `keep`."""
    return _UNPRINTABLE.sub(lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text)


def printable_json(data: bytes) -> bytes:
    """Escape DEL and the C1 controls, which JSON lets stand. It reads the same afterwards."""
    if b"\x7f" not in data and b"\xc2" not in data:
        return data
    return _CONTROL_IN_JSON.sub(lambda match: rb"\u%04x" % match[0][-1], data)


def csv_cell(text: str, keep: str = "") -> str:
    """Return printable text, behind an apostrophe if a spreadsheet would run it."""
    text = printable(text, keep)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


class PrintableRecord(logging.LogRecord):
    """For `logging.setLogRecordFactory`: any message or traceback may quote a page."""

    def getMessage(self) -> str:  # noqa: N802
        if self.exc_info:
            # A formatter asks for the message first, and then uses this in place of its own.
            self.exc_text = printable(logging.Formatter().formatException(self.exc_info), keep="\t\n")
        return printable(super().getMessage(), keep="\t\n")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def say(message: str) -> None:
    """Tell the user something, apart from the results on stdout."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def standard_output() -> Iterator[TextIO]:
    """Give stdout, such that neither its encoding nor a reader that leaves early changes the exit code."""
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    try:
        yield sys.stdout
        sys.stdout.flush()
    except OSError as error:
        # Python would try to flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise OutputError(f"cannot write to standard output: {error.strerror}") from None


def did_you_mean(word: str, known: Iterable[str], otherwise: str) -> str:
    near = get_close_matches(word.lower(), list(known), n=1, cutoff=0.7)
    return f"did you mean {near[0]}?" if near else otherwise
