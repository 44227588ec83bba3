"""A page's title, meta, resources and anchors."""

import pytest

from crawlerproj.extract.fragments import names_anchor
from tests.extract.pages import read, short

RESOURCES = """<link rel=stylesheet href=s.css><link rel="shortcut icon" href=i.ico><link rev=made href=me@site.test>
<link rel=preconnect href=//cdn.test><link rel="dns-prefetch preconnect" href=//cdn.test><link rel=pingback href=rpc>
<link rel=canonical href=c><link rel=alternate type="application/atom+xml" href=atom><link rel=alternate href=de>
<link rel=preload as=image imagesrcset="pre.png 2x"><script src=j.js></script><script src=j.js></script>
<style>@import "imp.css"; p { background: url(bg.png#f), url(data:image/png,x) }</style>
<img src=a.png alt="An  A" srcset="a.png?t=x,y 2x,b.png"><img src=""><img src=" DATA:image/png,x"><image src=old.png>
<picture><source srcset="p.webp 1x"></picture><video src=v.mp4 poster=po.png><track src=t.vtt></video>
<object data=o.pdf></object><input type=IMAGE src=go.png><input src=no.png><table background=t.png></table>
<p STYLE="background:url(&quot;in.png&quot;)"><svg><use href="#local"/><use href="sp.svg#i"/><image href=sv.png /></svg>
"""


@pytest.mark.parametrize("check", [False, True])
def test_resources_by_kind(check):
    page = read(RESOURCES, check=check)
    assert short([page.canonical, *page.feeds, *page.scripts]) == ["c", "atom", "j.js"]
    assert " ".join(short(page.images)) == "pre.png a.png a.png?t=x,y b.png old.png p.webp po.png go.png t.png sv.png"
    assert " ".join(short(page.assets)) == (
        "s.css i.ico me@site.test de imp.css bg.png#f v.mp4 t.vtt o.pdf in.png sp.svg#i"
    )
    assert page.links == page.targets == page.invalid == []
    assert bool(page.embeds) == check


def test_embeds_say_where_and_what_they_are():
    page = read(RESOURCES, check=True)
    embeds = {short([embed.pop("url")])[0]: embed for embed in page.embeds}
    assert embeds["s.css"] == {"text": "<link rel=stylesheet>", "line": 1, "rel": "stylesheet"}
    assert embeds["me@site.test"] == {"text": "<link rev=made>", "line": 1}
    assert embeds["imp.css"] == {"text": "@import", "line": 5}
    assert embeds["b.png"] == {"text": "An A", "line": 6}
    listed = [page.canonical, *page.feeds, *page.scripts, *page.images, *page.assets]
    assert sorted(embeds) == sorted(short(listed))


def test_title_lang_and_meta():
    page = read(
        """<html LANG=de-AT><svg><title>Icon</title></svg><title> A &amp;\n<b>B</b> </title><title>Second</title>
        <meta name=Description content="One &lt; two"><meta name=description content=later>
        <meta property=og:title content=OG><meta name=empty>"""
    )
    assert (page.title, page.lang) == ("A & <b>B</b>", "de-AT")
    assert page.meta == {"description": "One < two", "og:title": "OG"}


def test_an_empty_page():
    page = read("")
    assert (page.title, page.lang, page.canonical, page.warning, page.links) == (None, None, None, None, [])


def test_repeated_meta_tags_are_all_kept_for_robots():
    page = read("<meta name=robots content=all><meta name=ROBOTS content=nofollow><meta property=robots content=no>")
    assert page.meta_tags == [("robots", "all"), ("robots", "nofollow")]


def test_an_element_that_swallows_the_page_is_a_warning():
    page = read("<title>Cut")
    assert (page.title, page.warning) == ("Cut", "<title> is never closed, and hides the rest of the page")
    assert read("<title>A</title><textarea></textarea><!-- cut").warning is None
    assert read("<script src=s /><a href=x>").warning == "<script> is never closed, and hides the rest of the page"


def test_a_style_attribute_can_name_an_image_but_import_nothing():
    page = read("""<img style="@import 'no.css'"><p style="background: url(yes.png)"><p background=no.png>""")
    assert (short(page.assets), page.images) == (["yes.png"], [])


def test_anchors():
    markup = """<h1 ID=a:b><a name="x"></a><a href="h" id="l"><span id="in">t</span></a><a href="h" name="n">t</a>
        <p name=no data-id=no id=""><template id=t><p id=no></template><svg><g id="&eacute;"/></svg><p id=x>"""
    assert read(markup, check=True).anchors == ["a:b", "x", "l", "in", "n", "t", "é"]
    assert read(markup).anchors == []


@pytest.mark.parametrize(
    "fragment", ["", "x", "a%3Ab", "top", "TOP", "%74op", "%C3%A9", "5%25", ":~:text=a", "x:~:text=a"]
)
def test_fragments_that_lead_somewhere(fragment):
    assert names_anchor(fragment, {"x", "a:b", "é", "5%25"})


@pytest.mark.parametrize("fragment", ["X", "%_sec", "%FF", "%", "y:~:text=a", "a+b"])
def test_fragments_that_are_missing(fragment):
    assert not names_anchor(fragment, {"x", "a b"})
