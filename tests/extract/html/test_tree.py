"""Pages that end too soon, or nest too deeply."""

import orjson
import pytest

from tests.extract.pages import read, short


@pytest.mark.parametrize(
    ("markup", "unclosed"),
    [
        ("<a href=a>x<plaintext>y", "plaintext"),
        ("<svg><a href=a><![CDATA[x", None),
        ("<table><tr><td><style></style></td></tr><title>abc", "title"),
        ("<table><tr><td><script>1</script></td></tr><iframe src=f /></table><a href=b>b</a>", "iframe"),
        ("<template><script>x", "script"),
        ("<script><!--<script>", "script"),
        ("<table><tr><td>x</td></tr><a href=a>moved", None),
        ("<a href=a>x<!-- open", None),
        ("<div>" * 600 + "<textarea><a href=x>x</a>", "textarea"),
    ],
    ids=range(9),
)
def test_what_the_page_ends_in_is_named_and_adds_no_text(markup, unclosed):
    page = read(markup)
    assert page.warning == (unclosed and f"<{unclosed}> is never closed, and hides the rest of the page")
    assert b"end-of" not in orjson.dumps(page)


@pytest.mark.parametrize("left_open", ["<FONT size=2>", "<div id=d>", "<b><i>", "<table><tr><td>", "<ul><li>", "<x-y>"])
def test_tags_that_every_row_leaves_open_cost_no_text(left_open):
    rows = "".join(f"{left_open}<a href={row}>item <u>{row}</u></a>\n" for row in range(1000))
    page = read(f"{rows}<template><a href=no></a></template><style>p{{x:url(u)}}</style>", check=True)
    assert [(link["text"], link["line"]) for link in page.links] == [(f"item {row}", row + 1) for row in range(1000)]
    assert (short(page.assets), page.warning) == (["u"], None)


@pytest.mark.parametrize("depth", range(505, 515))
def test_no_depth_falls_between(depth):
    assert read("<div>" * depth + "<a href=x>t</a>").links[0]["text"] == "t"


def test_nesting_that_cannot_be_undone_keeps_its_links_and_is_named():
    page = read("<object>" * 600 + "<a href=x>t</a>")
    assert short(page.targets) == ["x"]
    assert "nested over 500 deep" in page.warning


@pytest.mark.parametrize("padding", ["", "<br>" * 30_000], ids=["whole", "in pieces"])
def test_reading_a_deep_page_again_changes_nothing_else(padding):
    markup = (
        f"<meta name=d content='<div>'>é😀\r\n\r\r\n\r{padding}<div><svg><circle></div><title>The <div> tag</title>{{}}"
        "<a href='?q=<div>'>&lt;div></a>"
    )
    shallow = read(markup.format(""), check=True)
    assert read(markup.format("<div>" * 600), check=True) == shallow
    assert read(markup.format("<div>" * 600) + "</div>" * 600, check=True) == shallow
