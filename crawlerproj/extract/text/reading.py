"""From a response's bytes to the fields `text`, `author` and `published`."""

from crawlerproj.extract.caps import Caps
from crawlerproj.extract.decoding import decode_html, decode_text
from crawlerproj.extract.hrefs import HrefResolver
from crawlerproj.extract.html.parsing import parse
from crawlerproj.extract.html.tree import xhtml_as_html
from crawlerproj.extract.mime import essence
from crawlerproj.extract.text.content import main_content, visible_body
from crawlerproj.extract.text.formats import as_markdown, as_plain
from crawlerproj.extract.text.source import TextFields, TextSource
from crawlerproj.extract.text.statements import Statements
from crawlerproj.urls import normalize


def read_text(source: TextSource) -> TextFields:
    """Raise UrlError where the body is damaged or passes a limit."""
    if source.format == "text":
        return {"text": decode_text(source.body, source.url, source.content_type)}
    if source.format == "pdf":
        from crawlerproj.extract.text.pdf import read_pdf

        return read_pdf(source.body)
    return _read_page(source)


def _read_page(source: TextSource) -> TextFields:
    xml = essence(source.content_type) == "application/xhtml+xml"
    markup, encoding = decode_html(source.body, source.url, source.content_type, xml=xml)
    document = parse(xhtml_as_html(markup) if xml else markup, Caps(), lines=False)
    statements = Statements(document)
    content = (
        visible_body(document) if source.whole_page else main_content(document, statements, markdown=source.markdown)
    )
    if not source.markdown:
        return {"text": as_plain(content), **statements.byline}
    resolver = HrefResolver(normalize(document.base_url(source.url)) or source.url, encoding)
    return {"text": as_markdown(content, resolver), **statements.byline}
