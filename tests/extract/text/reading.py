"""Pages and PDFs for the tests of text."""

from crawlerproj.extract.text.reading import read_text
from crawlerproj.extract.text.source import TextSource

URL = "http://site.test/docs/page.html"


def fields_of(markup: str, **options) -> dict:
    return read_text(TextSource(markup.encode(), URL, "text/html; charset=utf-8", **options))


def markdown_of(markup: str, **options) -> str:
    return fields_of(markup, markdown=True, **options)["text"]


def prose(*words: str, tag: str = "p") -> str:
    """A paragraph for each word, long enough to pass for part of an article."""
    sentence = " was the subject of a long meeting, at which the council heard many views and decided nothing. "
    return "".join(f"<{tag}>{(word + sentence) * 3}</{tag}>" for word in words)


def pdf(*lines: str, pages: int = 1, info: str = "") -> bytes:
    """A PDF whose pages all show these lines."""
    stream = "BT /F 12 Tf 14 TL 50 750 Td " + "".join(f"({line}) ' " for line in lines) + "ET"
    font = "<</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>> >> >>"
    kids = " ".join(f"{5 + number} 0 R" for number in range(pages))
    objects = [
        "<</Type /Catalog /Pages 2 0 R>>",
        f"<</Type /Pages /Count {pages} /Kids [{kids}] /MediaBox [0 0 600 800] /Resources {font}>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        f"<<{info}>>",
        *["<</Type /Page /Parent 2 0 R /Contents 3 0 R>>"] * pages,
    ]
    # It has no table of offsets, which readers rebuild.
    numbered = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{numbered}trailer\n<</Root 1 0 R /Info 4 0 R>>\n%%EOF\n".encode()
