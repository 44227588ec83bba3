"""What a check notes of a page beside its links, for the report's advice and to tell what the check could not see."""

import hashlib
import re
from urllib.parse import unquote

from crawlerproj.extract.html.tree import Tree
from crawlerproj.extract.references import References, collapse
from crawlerproj.records import Facts

#: Of text, in characters. More than "Loading…" and a title, and less than any real page.
_SHELL_TEXT = 100
_SHORT_TEXT = 600
_MOUNT_POINT = "div[id]:empty,main:empty,#root,#app,#__next,#__nuxt,app-root"
_READS_FRAGMENT = re.compile(rb"\.hash\b|location\.href\.|window\.location\.href\s*\+")
_NO_WORD = "\"'“”‘’«».,:;!?()"


def read_facts(tree: Tree, references: References, markup: bytes, soft_404_url: str | None) -> Facts:
    """This empties the page's `noscript`, and so comes last."""
    facts: Facts = {}
    if references.refresh:
        facts["refresh"], facts["keeps_fragment"] = references.refresh, bool(_READS_FRAGMENT.search(markup))
    for element in tree.caps.each(tree.select("noscript")):
        element.clear()
    if headings := tree.select("h1"):
        facts["h1"] = collapse(headings[0].text).rstrip("¶#\u200b ")
    if lacking := tree.select("img:not([alt],[role=presentation],[aria-hidden=true],[aria-label])"):
        facts["images_without_alt"] = len(lacking)
    for link in tree.caps.each(tree.select("link[hreflang][href][rel~=alternate i]")):
        if target := references.resolver.resolve(link.attr("href") or "")[1]:
            facts.setdefault("hreflang", {})[collapse(link.attr("hreflang") or "")] = target
    words = next((element.text for element in tree.select("main") or tree.select("body")), "").split()
    if text := " ".join(words):
        facts["text_hash"] = _hash(text)
    if words and soft_404_url:
        facts["wording_hash"] = _hash(" ".join(_wording(words, soft_404_url)))
    if len(text) < _SHELL_TEXT and not references.refresh and _is_shell(tree):
        facts["shell"] = True
    elif tree.select("input[type=password i]"):
        facts["login"] = "page" if len(text) < _SHORT_TEXT else "part"
    return facts


def _is_shell(tree: Tree) -> bool:
    scripts = tree.select("script:not([type*=json])")
    if not scripts or tree.select("a[href],frame,img"):
        return False
    text = "".join(body.text for body in tree.select("body")).strip()
    return not text or (len(text) < _SHELL_TEXT and bool(tree.select(_MOUNT_POINT)))


def _wording(words: list[str], url: str) -> list[str]:
    """Leave out what a "not found" page changes from one request to the next: the path, times and ids."""
    path = "/" + url.split("/", 3)[3].partition("?")[0]
    name = unquote(path).strip("/").rpartition("/")[2]
    echoes = (path, unquote(path)) if len(path) > 1 else ()
    kept = (word for word in words if not any(map(word.__contains__, echoes)) and not any(map(str.isdigit, word)))
    return [word for word in kept if len(name) < 6 or word.strip(_NO_WORD) != name]


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
