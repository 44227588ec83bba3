"""One pass over a page's markup, with no tree.

The scanner skims: one regex match passes over everything up to the next tag of interest. It steps from tag to tag only
where the context matters, which is inside a link with rich content, a template, SVG or MathML.
"""

import re

from crawlerproj.extract.hrefs import SHORT_URL
from crawlerproj.extract.html import tokens
from crawlerproj.extract.html.elements import HTML_HANDLERS, Elements, rel_of
from crawlerproj.extract.html.entities import unescape_attribute, unescape_text
from crawlerproj.extract.html.foreign import ForeignContent, Namespace
from crawlerproj.extract.html.link_text import LinkText
from crawlerproj.extract.html.repeats import Repeats
from crawlerproj.extract.limits import MAX_REFERENCES, MAX_TAG_LENGTH, too_many
from crawlerproj.extract.references import collapse
from crawlerproj.records import Link

# An input matters only with a `src`, and the skimmer stops at that attribute anyway.
_WANTED = frozenset({*HTML_HANDLERS, *tokens.RAW_TEXT, "math", "svg", "template"}) - {"input"}
_MAY_MATTER = re.compile(r"style|background|src|id|color|face|size|encoding", re.ASCII | re.IGNORECASE)
_INLINE_TAG = re.compile(r"<[^>]*+>")


class Scanner:
    """Feeds the live elements of `text` to `elements`."""

    def __init__(self, text: str, elements: Elements, *, xml: bool, replays: bool = True) -> None:
        self._text = text
        self._elements = elements
        self._references = elements.references
        self._budget = elements.references.budget
        self._xml = xml
        self._skimmer = tokens.skimmer(_WANTED, ids=elements.references.check, cdata=xml)
        self._replay = Repeats(elements, _read_tag).replay if replays and not xml else _never
        self._foreign = ForeignContent()
        self._link: LinkText | None = None
        self._templates = 0
        #: The raw text element that the input ends inside.
        self.unclosed: str | None = None

    def run(self, *, until_base: bool = False) -> None:
        """Read to the end, or with `until_base` just past a `<base href>`."""
        text, position = self._text, 0
        while position < len(text) and not (until_base and self._elements.base is not None):
            if not (self._link or self._templates or self._foreign.open):
                position = self._skim(position)
            markup = tokens.MARKUP.search(text, position)
            if self._link and not self._templates:
                self._add_text(text[position : markup.start() if markup else None])
            position = self._step(markup) if markup else len(text)
        self._close_link()

    def _skim(self, position: int) -> int:
        """Take plain links up to the next other tag of interest. Most of a crawl's reading time is spent here."""
        references = self._references
        resolver, links, targets, check = references.resolver, references.links, references.targets, references.check
        by_directory, by_origin = resolver.by_directory.get, resolver.by_origin.get
        for match in self._skimmer.finditer(self._text, position):
            _, href, fragment, rel, text, rest, tag = match.groups()
            if href is None:
                if tag and self._replay(tag):
                    continue
                break
            if len(links) > MAX_REFERENCES:
                break
            if rest or "&" in text or "\0" in text:
                text = collapse("".join(map(unescape_text, [text, *_INLINE_TAG.split(rest or "")])))
            else:
                text = " ".join(text.split())
            if "&" in href:
                href, fragment = unescape_attribute(href + fragment), ""
                target = None
            elif href:
                target = by_directory(href) or by_origin(href) or resolver.target(href)
            else:
                target = resolver.own_target
            if target is None or len(target) > SHORT_URL:
                references.add_link(href + fragment, text, rel, match.start(1))
                continue
            link: Link = {"url": target + fragment, "text": text}
            if rel:
                link["rel"] = rel
            if check:
                link["line"] = references.line_at(match.start(1))
            links.append(link)
            targets[target] = None
        references.check_count()
        return match.end() - len(tag or "")

    def _step(self, markup: re.Match[str]) -> int:
        """Take one tag or comment, and return where to go on."""
        self._budget.spend(2)
        if markup.end(3) - markup.start(2) > MAX_TAG_LENGTH:
            raise too_many(MAX_TAG_LENGTH, "characters in one tag")
        closing, name, source, end = markup.groups()
        if name is None:
            return self._comment(markup)
        if end is None:
            return markup.end()
        name = name.lower() if name.isascii() else "unknown"
        if closing:
            self._end_tag(name)
            return markup.end()
        wanted = name in _WANTED or name in ("use", "feimage") or _MAY_MATTER.search(source)
        attributes = tokens.attributes(source, self._budget) if wanted else {}
        namespace: Namespace = "html"
        if self._foreign.open or name in ("svg", "math"):
            namespace = self._foreign.start(name, attributes, self_closing=end == "/>")
        if not self._templates:
            self._start_tag(name, namespace, attributes, markup.start())
        if end == "/>" and (self._xml or namespace != "html"):
            if name == "a":
                self._close_link()
            return markup.end()
        return self._content(name, namespace, attributes, markup.end())

    def _comment(self, markup: re.Match[str]) -> int:
        foreign = self._foreign.open and self._foreign.open[-1].namespace != "html"
        if (foreign or self._xml) and self._text.startswith("<![CDATA[", markup.start()):
            end = self._text.find("]]>", markup.start())
            return end + 3 if end >= 0 else len(self._text)
        return markup.end()

    def _start_tag(self, name: str, namespace: Namespace, attributes: tokens.Attributes, position: int) -> None:
        if self._link and not self._link.start_tag(name, attributes.get("alt", "")):
            self._close_link()
        if name == "a" and namespace != "math":
            href = attributes.get("href", attributes.get("xlink:href") if namespace == "svg" else None)
            if href is not None:
                self._link = LinkText(self._references.add_link(href, "", rel_of(attributes), position))
        if attributes:
            self._elements.add(name, namespace, attributes, position)

    def _content(self, name: str, namespace: Namespace, attributes: tokens.Attributes, start: int) -> int:
        """Take the content of an element where it is not ordinary markup."""
        if namespace == "html" and name == "template":
            # The content of a template is inert, unless it is a shadow root.
            if self._templates or attributes.get("shadowrootmode", "").lower() not in ("open", "closed"):
                self._templates += 1
            return start
        if namespace == "svg" and name == "style" and not self._templates:
            sheet = tokens.FOREIGN_TEXT.match(self._text, start)
            assert sheet is not None
            self._elements.add_style(sheet[0], start)
            return sheet.end()
        if namespace != "html" or name not in tokens.RAW_TEXT:
            return start
        end = tokens.raw_text_end(name, self._text, start, self._budget)
        if end == len(self._text) and name != "plaintext":
            self.unclosed = name
        if name == "title" and not self._templates:
            self._elements.add_title(self._text[start:end])
        elif name == "style" and not self._templates:
            self._elements.add_style(self._text[start:end], start)
        return end

    def _end_tag(self, name: str) -> None:
        namespace = self._foreign.end(name) if self._foreign.open else "html"
        if self._templates:
            self._templates -= name == "template" and namespace == "html"
        elif self._link and not self._link.end_tag(name):
            self._close_link()

    def _add_text(self, source: str) -> None:
        if self._link and not self._link.add_text(source):
            self._close_link()

    def _close_link(self) -> None:
        if self._link:
            self._link.finish()
            self._link = None


def _read_tag(tag: str, elements: Elements) -> None:
    Scanner(tag, elements, xml=False, replays=False).run()


def _never(tag: str) -> bool:
    return False
