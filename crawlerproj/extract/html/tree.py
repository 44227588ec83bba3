"""A page's tree as lexbor builds it, and what selectolax does not tell of its nodes."""

import re

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode, SelectolaxError

from crawlerproj.extract.html.source_lines import LINE, unmarked

Attributes = dict[str, str]
#: An element's name, its namespace, its attributes, and its content if that is raw text, as a title's is.
Element = tuple[str, str, Attributes, str]

# Added to the markup. It is a comment, unless an element such as `script` is still open and takes it for text.
_END = "<?end-of-page"
_RAW_TEXT = frozenset({"iframe", "noembed", "noframes", "script", "style", "textarea", "title", "xmp"})
# It saves time to rule out the commonest elements first.
_COMMON = "span,a,p,li,code,div,em,dd,dt,ul,b,h2,section,strong"
_NAMED = (
    "link,meta,img,source,use,image,feImage,input,audio,embed,object,track,video,html,base,area,frame,svg,math,template,"
    + ",".join(sorted(_RAW_TEXT))
)
# An element comes once for each of these two that it matches, so none may match both.
_WANTED = f'[style*="("],:not({_COMMON}):is({_NAMED},[background]):not([style*="("])'
_HOLD_HTML = {"svg": {"foreignObject", "desc", "title"}, "math": {"mi", "mo", "mn", "ms", "mtext"}}

_CDATA = re.compile(rb"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|(<!--.*?(?:-->|\Z))", re.DOTALL)
_SELF_CLOSED = re.compile(rb"""(<([a-zA-Z][^\s<>/]*+)(?:[^<>"'/]++|"[^"<]*+"|'[^'<]*+')*+)/>""")


class Tree:
    """The tree of UTF-8 markup, with shadow roots in place of their templates, and with no raw text left in it."""

    def __init__(self, markup: bytes) -> None:
        try:
            self._document = LexborHTMLParser(markup + _END.encode(), options=LexborDocumentOptions.WO_EVENTS)
        except SelectolaxError as error:
            # Any bytes are HTML, so only an allocation can fail.
            raise MemoryError from error
        self._namespaces: dict[int, str] = {}
        self._link_names = {"a"}
        self._other_links: set[int] = set()
        #: In document order, those that may add to a record, apart from their links.
        self.elements: list[Element] = []
        #: The element that the page ends in, if its content is raw text.
        self.unclosed: str | None = None
        self._survey()

    def namespace(self, node: LexborNode) -> str:
        return self._namespaces.get(node.mem_id, "html")

    def link_elements(self) -> tuple[list[LexborNode], set[int]]:
        """Return the elements that may be links, and the `mem_id` of each that is not HTML's `a`."""
        if len(self._link_names) == 1:
            return self._document.tags("a"), self._other_links
        return self._document.css(",".join(self._link_names)), self._other_links

    def anchors(self) -> list[str]:
        """Return each distinct `id`, and `name` of an `a`."""
        found: list[str | None] = []
        for node in self._document.css("[id],a[name]"):
            found += (node.attributes.get("name"), node.id) if node.tag == "a" else (node.id,)
        return list(dict.fromkeys(map(unmarked, filter(None, found))))

    def _survey(self) -> None:
        waiting = self._document.css(_WANTED)[::-1]
        raw: list[LexborNode] = []
        while waiting:
            node = waiting.pop()
            name = node.tag or ""
            namespace, attributes = self.namespace(node), attributes_of(node)
            text = unmarked(node.text(deep=False)).removesuffix(_END) if name in ("style", "title") else ""
            self.elements.append((name, namespace, attributes, text))
            if name in _RAW_TEXT and (namespace == "html" or name in ("script", "style")):
                raw.append(node)
            if name in ("area", "frame", "iframe") or (name == "meta" and _is_refresh(attributes)):
                self._link_names.add("meta[http-equiv=refresh i]" if name == "meta" else name)
                self._other_links.add(node.mem_id)
            if namespace != "html":
                continue
            if name in _HOLD_HTML:
                self._note_namespace(node, name)
            elif name == "template" and attributes.get("shadowrootmode", "").lower() in ("open", "closed"):
                waiting += reversed(_attach_shadow_root(node))
        if raw and raw[-1].text().endswith(_END):
            self.unclosed = raw[-1].tag
        # Raw text is no part of a link's text.
        for node in raw:
            if (content := node.first_child) and content.is_text_node:
                content.decompose()

    def _note_namespace(self, root: LexborNode, namespace: str) -> None:
        """Go down from an `svg` or a `math` to where HTML resumes."""
        waiting = [root]
        while waiting:
            node = waiting.pop()
            self._namespaces[node.mem_id] = namespace
            if node.tag == "a":
                self._other_links.add(node.mem_id)
            if node.tag == "annotation-xml" and namespace == "math":
                if (node.attributes.get("encoding") or "").lower() not in ("text/html", "application/xhtml+xml"):
                    waiting += (child for child in node.iter() if child.tag != "svg")
            elif node.tag not in _HOLD_HTML[namespace]:
                waiting += node.iter()


def _attach_shadow_root(template: LexborNode) -> list[LexborNode]:
    """Move a template's content into the tree, and return the wanted elements in it."""
    content = template.template_fragments()[0]
    nodes = content.css(_WANTED)
    for child in content.iter(include_text=True):
        template.insert_before(child, move=True)
    return nodes


def attributes_of(node: LexborNode) -> Attributes:
    attributes = node.attributes
    if LINE in attributes or None in attributes.values():
        return {name: unmarked(value or "") for name, value in attributes.items()}
    return attributes  # type: ignore[return-value]


def _is_refresh(meta: Attributes) -> bool:
    return "http-equiv" in meta and meta["http-equiv"].lower() == "refresh"


def xhtml_as_html(markup: bytes) -> bytes:
    """Spell out what only XML has: CDATA sections, and elements that close themselves."""
    markup = _CDATA.sub(lambda match: match[2] or match[1].replace(b"<", b"&lt;"), markup)
    return _SELF_CLOSED.sub(rb"\1></\2>", markup)
