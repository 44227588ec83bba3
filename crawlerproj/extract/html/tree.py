"""A page's tree as lexbor builds it, and what selectolax does not tell of its nodes."""

import re
from collections.abc import Container

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode, SelectolaxError

from crawlerproj.extract.html.source_lines import LINE, unmarked
from crawlerproj.extract.limits import MAX_ATTRIBUTES, too_many

Attributes = dict[str, str]
#: An element's name, its namespace, its attributes, and its content if that is raw text, as a title's is.
Element = tuple[str, str, Attributes, str]

# Added to the markup. It is a comment, unless an element such as `script` is still open and takes it for text.
_END = "<?end-of-page"
# To leave out the commonest elements is quicker than to name the wanted ones.
_COMMON = "span,a,p,li,code,div,em,dd,dt,ul,b,h2,section,strong"
_UNCOMMON = f':not({_COMMON}),[style*="("]:is({_COMMON})'
_RAW_TEXT = frozenset({"iframe", "noembed", "noframes", "script", "style", "textarea", "title", "xmp"})
_NOTED = _RAW_TEXT | {"area", "frame", "math", "svg", "template"}
_HOLD_HTML = {"svg": {"foreignObject", "desc", "title"}, "math": {"mi", "mo", "mn", "ms", "mtext"}}

_CDATA = re.compile(rb"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|(<!--.*?(?:-->|\Z))", re.DOTALL)
_SELF_CLOSED = re.compile(rb"""(<([a-zA-Z][^\s<>/]*+)(?:[^<>"'/]++|"[^"<]*+"|'[^'<]*+')*+)/>""")


class Tree:
    """The tree of UTF-8 markup, with shadow roots in place of their templates, and with no raw text left in it."""

    def __init__(self, markup: bytes, names: Container[str]) -> None:
        try:
            self._document = LexborHTMLParser(markup + _END.encode(), options=LexborDocumentOptions.WO_EVENTS)
        except SelectolaxError as error:
            # Any bytes are HTML, so only an allocation can fail.
            raise MemoryError from error
        self._names = names
        self._namespaces: dict[int, str] = {}
        self._other_links: set[str] = set()
        #: In document order, those with one of `names`, with raw text, or with a style or a background.
        self.elements: list[Element] = []
        #: The element that the page ends in, if its content is raw text.
        self.unclosed: str | None = None
        self._survey(self._document.css(_UNCOMMON))

    def namespace(self, node: LexborNode) -> str:
        return self._namespaces.get(node.mem_id, "html")

    def is_html_a(self, node: LexborNode) -> bool:
        return node.tag == "a" and node.mem_id not in self._namespaces

    def link_elements(self) -> tuple[list[LexborNode], bool]:
        """Return the elements that may be links, and whether any may be other than HTML's `a`."""
        if self._other_links:
            return self._document.css(",".join({"a", *self._other_links})), True
        return self._document.tags("a"), bool(self._namespaces)

    def anchors(self) -> list[str]:
        """Return each distinct `id`, and `name` of an `a`."""
        found: list[str | None] = []
        for node in self._document.css("[id],a[name]"):
            found += (node.attributes.get("name"), node.id) if node.tag == "a" else (node.id,)
        return list(dict.fromkeys(map(unmarked, filter(None, found))))

    def _survey(self, nodes: list[LexborNode]) -> None:
        for node in nodes:
            name = node.tag or ""
            if name not in self._names and name not in _NOTED:
                written = node.attributes
                if "style" not in written and "background" not in written:
                    continue
            namespace, attributes = self.namespace(node), attributes_of(node)
            is_raw = name in _RAW_TEXT and (namespace == "html" or name in ("script", "style"))
            self.elements.append((name, namespace, attributes, self._take_text(node, name) if is_raw else ""))
            if namespace != "html":
                continue
            if name in ("area", "frame", "iframe") or attributes.get("http-equiv", "").lower() == "refresh":
                self._other_links.add(name if name in _NOTED else "meta")
            if name in _HOLD_HTML:
                self._note_namespace(node, name)
            elif name == "template" and attributes.get("shadowrootmode", "").lower() in ("open", "closed"):
                self._attach_shadow_root(node)

    def _take_text(self, node: LexborNode, name: str) -> str:
        """Remove raw text, which is no part of a link's text, and return it."""
        text = ""
        for child in node.iter(include_text=True):
            if child.is_text_node:
                text += child.text_content or ""
                child.decompose()
        if text.endswith(_END):
            self.unclosed = name
        return unmarked(text.removesuffix(_END)) if name in ("style", "title") else ""

    def _note_namespace(self, root: LexborNode, namespace: str) -> None:
        """Go down from an `svg` or a `math` to where HTML resumes."""
        waiting = [root]
        while waiting:
            node = waiting.pop()
            self._namespaces[node.mem_id] = namespace
            if node.tag == "annotation-xml" and namespace == "math":
                if (node.attributes.get("encoding") or "").lower() not in ("text/html", "application/xhtml+xml"):
                    waiting += (child for child in node.iter() if child.tag != "svg")
            elif node.tag not in _HOLD_HTML[namespace]:
                waiting += node.iter()

    def _attach_shadow_root(self, template: LexborNode) -> None:
        for content in template.template_fragments()[:1]:
            nodes = content.css(_UNCOMMON)
            for child in content.iter(include_text=True):
                template.insert_before(child, move=True)
            self._survey(nodes)


def attributes_of(node: LexborNode) -> Attributes:
    attributes = node.attributes
    if len(attributes) - (LINE in attributes) > MAX_ATTRIBUTES:
        raise too_many(MAX_ATTRIBUTES, "attributes on one element")
    return {name: unmarked(value) if value and LINE in value else value or "" for name, value in attributes.items()}


def xhtml_as_html(markup: bytes) -> bytes:
    """Spell out what only XML has: CDATA sections, and elements that close themselves."""
    markup = _CDATA.sub(lambda match: match[2] or match[1].replace(b"<", b"&lt;"), markup)
    return _SELF_CLOSED.sub(rb"\1></\2>", markup)
