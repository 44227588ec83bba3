"""An element as plain text or as Markdown."""

from turbohtml import Element

from crawlerproj.extract.hrefs import HrefResolver


def as_plain(content: Element) -> str:
    return content.to_text()


def as_markdown(content: Element, resolver: HrefResolver) -> str:
    content.rewrite_links(lambda href: resolver.resolve(href)[0])
    return content.to_markdown()
