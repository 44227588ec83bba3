"""Finding the main content of a page."""

from turbohtml import Document, Element


def visible_body(document: Document) -> Element:
    return (document.select_one("body") or Element("body")).remove("script,style,template,svg")


def main_content(document: Document) -> Element:
    body = visible_body(document)
    return body.select_one("main,[role=main]") or body.main_content() or body
