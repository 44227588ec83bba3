"""Each link and resource has the line where its tag starts."""

import pytest

from tests.extract.pages import read


@pytest.mark.parametrize(
    ("markup", "lines"),
    [
        ("<a href=x></a>\n<a href=x></a>\n\n<A HREF=x></a>\n<a/href=x>", [1, 2, 4, 5]),
        ("<!-- <a href=x> -->\n<script>'<a href=x>'</script>\n<p title='<a href=x>'>\n<a href=x>", [4]),
        ("&#10;<a href='&#120;&#10;'></a>\n<a\ntitle='>'\nhref=x></a><img\nsrc=x>", [1, 2, 4]),
        ("<style type=text/css\nmedia='(width > 1px)'\n>\np{x:url(u)}\n@import 'v'</style>", [4, 5]),
        ("<svg>\n<style>\np{x:url(u)}</style>\n<use href=u />\n<a xlink:href=x></a></svg>", [5, 3, 4]),
        ("<table><tr><td>\n<a href=cell></a></td>\n<a href=moved></a></table>", [3, 2]),
        ("\n<p><a href=x>one\n<p>two</a>\n<a href=x>", [2, 2, 4]),
        ("<div><template shadowrootmode=open>\n<a href=x></a><img src=i></template></div>\n<a href=x>", [2, 3, 2]),
        ("<template><a href=x></a></template>\n<noscript>\n<img src=i><a href=x></a></noscript>", [3, 3]),
        ("\n<b title='>' style='x:url(u)'>\n<x-y style=x:url&#40;u)>\n<table background=b>", [2, 3, 4]),
        ("\n<meta http-equiv=refresh content='0;n'>\n<iframe src=f></iframe>\n<area href=a>", [2, 3, 4]),
        ("<br>\n" * 30_000 + "<a href=x></a><style\n>p{x:url(u)}</style>", [30_001, 30_002]),
    ],
    ids=["repeated", "look-alikes", "entities", "style", "svg", "table", "copied", "shadow root", "noscript",
         "attributes", "other links", "page that is fed in pieces"],
)  # fmt: skip
def test_lines(markup, lines):
    page = read(markup, check=True)
    assert [each["line"] for each in page.links + page.embeds] == lines


def test_lines_count_every_kind_of_line_ending():
    page = read('<a href="a">1</a>\r\n<!--\n-->\r<a\nhref=b><img\nsrc=i></a><style>\n\np{x:url(u)}</style>', check=True)
    assert [each["line"] for each in page.links + page.embeds] == [1, 4, 5, 8]
    assert "line" not in read('<a href="a">1</a>').links[0]
