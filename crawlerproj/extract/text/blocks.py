"""A page as a tree of blocks, each with the amount of text in it.

Sizes are in bytes of UTF-8, so that a sentence weighs about the same in English and in Chinese.
"""

from collections.abc import Iterator

from turbohtml import Element, Node, Text

from crawlerproj.extract.html.tags import BLOCKS
from crawlerproj.extract.text.boilerplate import HEADINGS, Part, part_of

_BLOCKS = (BLOCKS | {"details", "dialog", "hgroup", "noscript"}) - {"br"}
#: Outside a sentence, these serve as blocks.
_LABELS = frozenset({"cite", "small", "span", "time"})


class Block:
    __slots__ = ("children", "code", "element", "linked", "own", "own_linked", "part", "score", "size", "tag", "titles")

    def __init__(self, element: Element, part: Part = Part.CONTENT, *, is_manual: bool, in_link: bool = False) -> None:
        self.element, self.tag, self.part = element, element.tag, part
        self.children: list[Block] = []
        #: All its text, how much of that is in links, and how much in `pre`.
        self.size = self.linked = self.code = 0
        #: The text that is in no block below it, and how much of that is in links.
        self.own = self.own_linked = 0
        #: Its headings that are links to other pages.
        self.titles = 0
        self.score = 0.0
        if self.tag == "pre":
            self.own = self.code = len(element.text)
        elif part >= Part.WIDGET and not element.select_one("p,br,pre,h1"):
            # Menus are most of a page's elements, and not worth a closer look.
            self.own = self.own_linked = len(element.text.strip())
        else:
            self._read(element, is_manual, in_link)
        self.size += self.own
        self.linked += self.own_linked
        if self.tag in HEADINGS and self.is_links and not element.select_one('a[href^="#"]'):
            self.titles = 1
        # The wrappers of code have names such as `code-toolbar`.
        if self.code and self.code > 0.8 * self.size:
            self.part = Part.CONTENT

    def _read(self, parent: Element, is_manual: bool, in_link: bool) -> None:
        for node in parent:
            if type(node) is Text:
                self.own += (size := len(node.data.strip().encode()))
                if in_link:
                    self.own_linked += size
            elif type(node) is Element and len(node):
                if (tag := node.tag) in _BLOCKS or "-" in tag:
                    part = part_of(node, is_manual=is_manual)
                elif is_manual or tag not in _LABELS or self.own or not (part := _part_of_label(node)):
                    self._read(node, is_manual, in_link or (tag == "a" and node.attr("href") is not None))
                    continue
                self.children.append(child := Block(node, part, is_manual=is_manual, in_link=in_link))
                self.size += child.size
                self.linked += child.linked
                self.code += child.code
                self.titles += child.titles

    @property
    def is_links(self) -> bool:
        return self.linked > 0.8 * self.size

    def walk(self) -> Iterator["Block"]:
        waiting = [self]
        while waiting:
            yield (block := waiting.pop())
            waiting += reversed(block.children)


def _part_of_label(element: Element) -> Part:
    return Part.CONTENT if is_words(element.next_sibling) else part_of(element, is_manual=False)


def is_words(node: Node | None) -> bool:
    return type(node) is Text and not node.data.isspace()
