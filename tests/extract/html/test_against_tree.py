"""The reader finds what is in the tree that another parser, lexbor, builds of a page."""

import random

import ada_url
import orjson
import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.extract.pages import ORIGIN, URL, examples, read, soup
from tests.support.nginx import POSTGRESQL_DOCS, PYTHON_DOCS

TOKENS = [
    "<a href=", "<a ", '<a href="', "<A HREF='", "<img src=", "<p ", "<span ", '<span class="', "<b>", "</b>", "</a>",
    "</span>", "</p ", " id=", ' id="', " name=", ' style="', " title=", " href=", '">', "<!--", "-->", "--!>", "<!",
    "<?", "</", "<script>", "</script>", "<script ", "</script", "<style>", "</style>", "<title>", "</title>",
    "<textarea>", "</textarea>", "<xmp>", "</xmp>", "<noscript>", "</noscript>", "<![CDATA[", "]]>", "&amp;", "&lt",
    "&#65", "&not", '<a href="w">w</a>', '<a href="v#f">', *"<>>>>\"\"''=/-  \n\f\rxyzé\0",
]  # fmt: skip
CONTAINERS = [
    "div", "span", "template", "svg", "svg", "math", "foreignObject", "desc", "title", "style", "script", "g", "mi",
    "noscript", "textarea", "iframe", "section",
]  # fmt: skip
LEAVES = ['<a href="{}">t</a>', "<a href={} id=i{}>t</a>", "<path id=p{} />", "<!-- <a href={}> -->"]


def resolved(nodes, attribute, base):
    for node in nodes:
        try:
            yield ada_url.join_url(base, node.attributes[attribute] or "")
        except ValueError:
            yield (node.attributes[attribute] or "").strip(" \n\f")


def anchors(tree):
    ids = {node.attributes["id"] for node in tree.css("[id]")}
    return (ids | {node.attributes["name"] for node in tree.css("a[name]")}) - {None, ""}


@pytest.mark.parametrize("folder", [PYTHON_DOCS, POSTGRESQL_DOCS], ids=["python", "postgresql"])
def test_documentation_site(folder):
    files = sorted(folder.rglob("*.html"), key=lambda file: -file.stat().st_size)
    assert len(files) > 500
    # The largest page, and a sample of the rest.
    for file in files[:: max(len(files) // examples(25), 1)]:
        body, url = file.read_bytes(), f"{ORIGIN}/{file.relative_to(folder)}"
        tree, page, plain = LexborHTMLParser(body), read(body, url=url, check=True), read(body, url=url)
        nodes = tree.css("a[href]")
        assert [link["url"] for link in page.links] == list(resolved(nodes, "href", url)), file
        for link, node in zip(page.links, nodes, strict=True):
            image = node.css_first("img[alt]")
            assert link["text"] == (" ".join(node.text().split()) or (image.attributes["alt"] if image else "")), file
        assert plain.links == [{key: link[key] for key in link if key != "line"} for link in page.links]
        assert set(page.anchors) == anchors(tree)
        assert set(plain.images) == set(resolved(tree.css("img[src]"), "src", url))
        assert set(plain.scripts) == set(resolved(tree.css("script[src]"), "src", url))
        assert plain.title.split() == tree.css_first("title").text().split()
        assert plain.invalid == []


def assert_same_links(markup, nodes_of):
    tree = LexborHTMLParser(markup)
    expected = list(resolved(nodes_of(tree), "href", URL))
    plain, checked = read(markup), read(markup, check=True)
    assert [link["url"] for link in plain.links] == [link["url"] for link in checked.links] == expected, markup
    assert [link["text"] for link in plain.links] == [link["text"] for link in checked.links], markup
    assert (plain.title, plain.images, plain.warning) == (checked.title, checked.images, checked.warning), markup
    assert set(checked.anchors) == anchors(tree), markup
    orjson.dumps(checked)


def test_soup_of_tokens():
    rng = random.Random(1)
    for _ in range(examples(4000)):
        assert_same_links(soup(rng, TOKENS, 25), lambda tree: tree.css("a[href]"))


def nest(rng, depth, parents=()):
    if depth == 0 or rng.random() < 0.3:
        number = rng.randrange(10**6)
        # MathML's own `a` is no link, and the tree's API does not tell namespaces.
        return rng.choice(LEAVES[2:] if "math" in parents else LEAVES).format(number, number)
    name = rng.choice([name for name in CONTAINERS if name not in parents])
    if name in ("div", "span") and ("svg" in parents or "math" in parents):
        name = "g"
    return f"<{name}>{''.join(nest(rng, depth - 1, (*parents, name)) for _ in range(rng.randint(0, 3)))}</{name}>"


def test_nested_contexts():
    rng = random.Random(2)
    for _ in range(examples(2000)):
        assert_same_links(nest(rng, 4) + nest(rng, 2), lambda tree: tree.css("a[href]"))
