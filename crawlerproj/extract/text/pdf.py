"""The text of a PDF, by PDFium."""

import re

import pypdfium2  # type: ignore[import-untyped]

from crawlerproj.errors import UrlError
from crawlerproj.extract.text.source import TextFields
from crawlerproj.extract.text.statements import byline_fields

# PDFium marks with one of these the hyphen of a word that it has joined across two lines.
_HYPHENS = re.compile("[\x02\ufffe]")


def read_pdf(body: bytes) -> TextFields:
    try:
        with pypdfium2.PdfDocument(body) as document:
            text = "\n\n".join(filter(None, map(_text_of, document)))
            author, created = map(document.get_metadata_value, ("Author", "CreationDate"))
    except pypdfium2.PdfiumError as error:
        raise UrlError("protocol", f"the PDF cannot be read: {error}") from None
    return {"text": text, **byline_fields([author], [created.removeprefix("D:")[:8]])}


def _text_of(page: pypdfium2.PdfPage) -> str:
    text = page.get_textpage().get_text_range()
    page.close()
    return "\n".join(_HYPHENS.sub("", text).strip().splitlines())
