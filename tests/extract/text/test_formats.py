"""Markup as Markdown and as plain text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.extract.text.reading import fields_of, markdown_of, prose

CASES = {
    '<h2>A<a href="#a">¶</a></h2><ol><li>b<ul><li>c</ul></ol>': "## A\n\n1. b\n   - c",
    "<p><b>a </b>b <i>c</i> <b><i>‘d’</i></b>.": "**a** b *c* ***‘d’***.",
    "<table><tr><th><b>a|</b>b<th>c</table>": "| **a\\|**b | c |\n| --- | --- |",
    "a<br>b<br>\n<br>c": "a  \nb\n\nc",
    # Links and images
    '<a href="../a b" title="t">a</a> <a href="#x">b</a>': (
        "[a](http://site.test/a%20b) [b](http://site.test/docs/page.html#x)"
    ),
    '<base href="/v2/"><img src="a.png" alt="A">': "![A](http://site.test/v2/a.png)",
    '<img src="data:image/gif;base64,R0" data-src="/a.png"><img src=/t width=1 height=1>': "![](http://site.test/a.png)",
    '<img srcset="/a.png 1x, /b.png 2x">': "![](http://site.test/a.png)",
    '<a href=" JavaScript:run()">a</a> <a href="http://user:secret@b.test/">b</a>': "a [b](http://b.test/)",
    '<a href="/a"><h3>A</h3><p>b</p></a>': "### [A](http://site.test/a)\n\nb",
    '<code><a href="/a">a</a></code>': "[`a`](http://site.test/a)",
    "<p>&lt;script&gt; [a](b)<p># c": "\\<script> \\[a\\](b)\n\n\\# c",
    # Code
    '<pre><code class="hljs language-c++">a\n\n  b</code></pre>': "```c++\na\n\n  b\n```",
    '<div class="highlight-sql"><div><pre><span class="linenos">1</span>a</pre></div></div>': "```sql\na\n```",
    '<pre data-lang="js"><div>a</div><div>  b<br></div><div>c</div></pre>': "```js\na\n  b\nc\n```",
    '<div class="language-py"><table class="highlighttable"><td><pre>1\n2</pre><td><pre>a\nb</pre></table></div>': (
        "```py\na\nb\n```"
    ),
    "<pre>```</pre>": "````\n```\n````",
    '<span class="katex"><math alttext="x^2"><mi>x</mi></math><span>x2</span></span>': "`x^2`",
    # Tables
    "<table><tr><th colspan=2>a<th>b<tr><td rowspan=2>c|<td>d<td><pre>e</pre><tr><td onclick=f>g</table>": (
        "| a |  | b |\n| --- | --- | --- |\n| c\\| | d | `e` |\n|  | g |  |"
    ),
    "<table><tr><td><h1>A</h1><td><table><tr><th>b<tr><td>c</table></table>": "# A\n\n| b |\n| --- |\n| c |",
}
PIECES = (
    *("<p>", "<pre>", "</pre>", "<table>", "<tr>", "<td>", "<th>", "</table>", "<h1>", "</h1>", "<main>", "<nav>"),
    *("<li>", "<math>", "</math>", "<svg>", "<code>", "</a>", "<caption>"),
    *("<a href=a>", "<a href=#>", "<td colspan=9 rowspan=0>", "<img src=a>", "<math alttext=a>", "<b class=katex>"),
    *("<table class=lntable>", "<template shadowrootmode=open>", "<div class=ad>", "<button>", "<frameset>", "<xmp>"),
    *("<article>", "</div>", "<meta property=og:type content=article>", "words ", "&lt;i>", "\n", prose("a")),
)


@pytest.mark.parametrize("markup", CASES)
def test_markdown(markup):
    assert markdown_of(markup, whole_page=True) == CASES[markup]


def test_plain_text_has_lines_and_no_markup():
    page = '<h1>A_b</h1><p>c <a href="/d"><b>d</b></a><img src=e alt=e><ul><li><p>f</ul><pre>g<br> h</pre>'
    assert fields_of(page)["text"] == "A_b\n\nc d\n\n* f\n\ng\n h"


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.booleans())
def test_any_markup_gives_markdown_without_the_page_s_html(markup, whole_page):
    tokens = MarkdownIt().enable("table").parse(markdown_of(markup, whole_page=whole_page))
    assert [token.content for token in tokens if token.type == "html_block"] == []
