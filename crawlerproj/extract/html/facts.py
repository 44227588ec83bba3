"""What a check notes of a page beside its links, for the report's advice and to tell what the check could not see."""

import re
from urllib.parse import unquote

from turbohtml import Element
from xxhash import xxh3_64_hexdigest

from crawlerproj.extract.html.tree import Tree
from crawlerproj.extract.references import References, collapse
from crawlerproj.records import Facts

#: Of text, in characters. More than "Loading…" and a title, and less than any real page.
_SHELL_TEXT = 100
_STUB_TEXT = 300
_SHELL_LINKS = 3
_MOUNT_POINT = "#root,#app,#main,#__next,#__nuxt,#___gatsby,#svelte,#q-app,app-root"
_WAITING = re.compile(r"(?i)\bloading\b|\bjavascript\b|\bplease wait\b")
_HANDS_ON = re.compile(rb"location(?:\.href)?\s*=[^=]|location\.(?:replace|assign)\(")
_READS_FRAGMENT = re.compile(rb"\.hash\b|location\.href\.|window\.location\.href\s*\+")
_NO_WORD = "\"'“”‘’«».,:;!?()"


def read_facts(tree: Tree, references: References, markup: bytes, soft_404_url: str | None) -> Facts:
    """This empties the page's `noscript`, and so comes last."""
    facts: Facts = {}
    if references.refresh:
        facts["refresh"] = references.refresh
        facts["keeps_fragment"] = bool(_READS_FRAGMENT.search(markup) or tree.select("script[src]"))
    for element in tree.caps.each(tree.select("noscript")):
        element.clear()
    if headings := tree.select("h1"):
        facts["h1"] = _heading(headings[0])
    if lacking := tree.select("img:not([alt],[role=presentation],[aria-hidden=true],[aria-label])"):
        facts["images_without_alt"] = len(lacking)
    for link in tree.caps.each(tree.select("link[hreflang][href][rel~=alternate i]")):
        if target := references.resolver.resolve(link.attr("href") or "")[1]:
            facts.setdefault("hreflang", {})[collapse(link.attr("hreflang") or "")] = target
    text = next((element.text for element in tree.select("main") or tree.select("body")), "")
    # Splitting all of a page into words would take as long as parsing it.
    if letters := text.encode(errors="replace").translate(None, b"\t\n\f\r "):
        facts["text_hash"] = xxh3_64_hexdigest(letters)
    if soft_404_url and (words := text.split()):
        facts["wording_hash"] = xxh3_64_hexdigest(" ".join(_wording(words, soft_404_url)).encode(errors="replace"))
    # Only a short text needs its exact length, and a character has four bytes at most.
    is_long = len(letters) > 4 * _STUB_TEXT
    return facts | _kind_of_page(tree, references, markup, len(text if is_long else " ".join(text.split())))


def _kind_of_page(tree: Tree, references: References, markup: bytes, text_length: int) -> Facts:
    if tree.select("input[type=password i]"):
        return {"login": "page" if text_length < _SHELL_TEXT else "part"}
    if text_length >= _STUB_TEXT or references.refresh:
        return {}
    if _HANDS_ON.search(markup) and _READS_FRAGMENT.search(markup):
        return {"keeps_fragment": True}
    return {"shell": True} if len(references.links) <= _SHELL_LINKS and _is_shell(tree) else {}


def _heading(element: Element) -> str:
    """Leave out the mark that generators add as a link to it."""
    text, marks = collapse(element.text), [each.text for each in element.select("a[href^='#']") if len(each.text) < 2]
    return text.removesuffix(marks[-1]).rstrip() if marks else text


def _is_shell(tree: Tree) -> bool:
    if not tree.select("script:not([type*=json])") or tree.select("frame"):
        return False
    text = "".join(body.text for body in tree.select("body")).strip()
    if len(text) >= _SHELL_TEXT:
        return False
    has_mount_point = any(not each.text.strip() for each in tree.select(_MOUNT_POINT))
    return has_mount_point or bool(_WAITING.search(text)) or not (text or tree.select("a[href],img,svg,video,iframe"))


def _wording(words: list[str], url: str) -> list[str]:
    """Leave out what a "not found" page changes from one request to the next: the path, times and ids."""
    path = "/" + url.split("/", 3)[3].partition("?")[0]
    name = unquote(path).strip("/").rpartition("/")[2]
    echoes = (path, unquote(path)) if len(path) > 1 else ()
    kept = (word for word in words if not any(map(word.__contains__, echoes)) and not any(map(str.isdigit, word)))
    return [word for word in kept if len(name) < 6 or word.strip(_NO_WORD) != name]
