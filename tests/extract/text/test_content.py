"""What counts as a page's main content. Each word in capitals is boilerplate."""

import re

import pytest

from tests.extract.text.reading import fields_of, markdown_of, prose
from tests.support.nginx import POSTGRESQL_DOCS, PYTHON_DOCS

ARTICLE = '<meta property="og:type" content="article"><title>The headline of the day | SITE</title>'
MENU = '<ul><li><a href="/">HOME</a><li><a href="/about">ABOUT</a></ul>'
LINKS = '<ul><li><a href="/a">keep1</a><li><a href="/b">keep2</a><li><a href="/c">keep3</a></ul>'
TEASERS = "".join(f'<article><h2><a href="/{n}">keep{n}</a></h2>{prose(f"keep{n + 3}")}</article>' for n in (1, 2, 3))
ESSAY = prose("keep1", "keep2", "keep3", "keep4")
OTHERS = '<li><a href="/other">ANOTHER story that you may also like</a>' * 2


def in_landmarks(content):
    return (
        f'<header><a href="/">SITE</a><nav>{MENU}</nav></header><div class="cookie-banner">{prose("COOKIES")}</div>'
        f"<main>{content}<aside><h3>POPULAR</h3>{MENU}</aside></main><footer>{prose('FOOTER')}</footer>"
    )


def in_named_divs(content):
    return (
        f'<div id="header"><h2>SITE</h2>{MENU}</div><div class="wrap has-sidebar"><div id="sidebar">{MENU}</div>'
        f'<div>{content}</div></div><div id="footer">{prose("FOOTER")}</div><div role="dialog">SUBSCRIBE</div>'
    )


PAGES = {
    "article": f"{ARTICLE}<h1>The headline of the day</h1>{prose('keep1', 'keep2')}<h2>keep3</h2>{prose('keep4')}",
    "short article": f"{ARTICLE}<h1>The headline of the day</h1>{prose('keep1')}",
    "unmarked article": f"<h1>Title</h1>{prose('keep1', 'keep2', 'keep3', 'keep4')}",
    "article in divs": f"{ARTICLE}<div>{prose('keep1', 'keep2', tag='div')}</div>",
    "article in parts": ARTICLE + f'<div class="text">{prose("keep1")}</div><div class="ad">ADVERT</div>'
    f'<div class="text">{prose("keep2", "keep3", "keep4", "keep5")}</div>',
    "article with inserts": f"{ARTICLE}<article>{prose('keep1')}<ul>{OTHERS}</ul><div class='share-bar'>SHARE</div>"
    f"{prose('keep2')}<p hidden>HIDDEN</p><div class='author-bio'>{prose('AUTHOR')}</div></article>",
    "article with more comments": f"{ARTICLE}<article>{prose('keep1', 'keep2')}</article>"
    f"<section id='comments'>{prose('FIRST', 'SECOND', 'THIRD', 'FOURTH')}</section>",
    "misnamed wrapper": f"{ARTICLE}<div class='sidebar-layout'><h1>Title</h1>{prose('keep1', 'keep2')}</div>",
    "misnamed paragraphs": ARTICLE + prose("keep1", "keep2", "keep3").replace("<p>", "<p class=subscription-only>"),
    "article with code, lists and a table": f"{ARTICLE}<article><h1>Title</h1>{prose('keep4', 'keep5')}{LINKS}"
    "<div class='code-toolbar'><pre>keep6</pre></div><table><tr><th>keep7<td>keep8</table>"
    "<p><a href='/report'>keep9</a></p><h2>keep10</h2><p>keep11</p></article>",
    "article in Chinese": f"{ARTICLE}<article>"
    + f"<p>keep1 {'市议会昨天开会讨论了新的预算。' * 3}</p>" * 2
    + "</article>",
    "manual": f"<h1>Title</h1>{LINKS}<section id='cookies'><h2 id='menus'>keep4</h2><pre>keep5</pre>"
    "<aside class='footnote'>keep6</aside></section><h2 id='main'>keep7</h2><p class='comment'>keep8</p>"
    "<div role='tabpanel' hidden>keep9</div>",
    "index": f"<h1>Title</h1>{LINKS}",
    "index with an introduction": f"<h1>Title</h1>{prose('keep4')}{LINKS}",
    "index with an essay": f"<h1>Title</h1><div>{prose('keep4', 'keep5', 'keep6', 'keep7')}</div>{LINKS * 9}",
    "index with dates": f"<h1>Title</h1><div>{prose('keep4')}</div><ul>"
    + "".join(f"<li><time>2024-01-0{n}</time> <a href=/{n}>keep{n} is a post with a long title</a>" for n in (1, 2, 3)),
    "marked index": f"{ARTICLE}<h1>Title</h1>{prose('keep1')}<ul>{'<li><a href=/a>keep2 is a long title too</a>' * 30}",
    "article in a table": f"{ARTICLE}<table>" + f"<tr><td>keep1 {'words ' * 20}<td>keep2<td>keep3" * 3 + "</table>",
    "index of teasers": f"<h1>Title</h1>{TEASERS}",
    "index that claims to be an article": f"{ARTICLE}<h1>Title</h1>{TEASERS}",
    "index in a nav": f"<h1>Title</h1><nav>{LINKS * 80}</nav>",
    "one line": "<p>keep1</p>",
    "article with notes": f"{ARTICLE}<article>{prose('keep1')}<aside class=note>keep2.</aside>{prose('keep3')}"
    "<footer class=footnotes><p>keep4</footer></article>",
    "article with steps": f"{ARTICLE}<div class=text>{ESSAY}</div><div><ol><li>keep5<li>keep6</ol></div>",
    "poem": f"{ARTICLE}<div>{''.join(f'<div>keep{n} is a line</div>' for n in range(2, 12))}{prose('keep1')}</div>",
    "posts of which one is long": f"<article><time>2024-01-02</time>{ESSAY}</article>"
    "<article><h2><a href=/a>keep5</a></h2><p>keep6</article><article><p>keep7</article>",
    "question with a long answer": f"{ARTICLE}<div itemtype='https://schema.org/QAPage'><p>keep5<div>{ESSAY}</div>",
    "product": f"<meta property=og:type content=product><time>2024-01-02</time><p>keep5<div>{ESSAY}</div>",
    "WordPress page": f"{ARTICLE}<meta property=article:modified_time content=2024-01-02><p>keep5<div>{ESSAY}</div>"
    '<script type=application/ld+json>{"@type": "WebPage"}</script>',
    "event": f"<h1>Title</h1><time>2024-01-02</time><ul><li>keep1</ul><div>{prose('keep2')}</div>",
    "folded answers": "<button aria-expanded=false>keep1</button><div hidden>keep2 is the first answer to it.</div>"
    "<h3>keep3</h3><p style='display: none'>keep4 is the second answer to it.<p hidden=until-found>keep5</p>"
    f"<button aria-expanded=false>MENU</button><div hidden>{MENU}</div>",
    "dishes": f"<h1>Title</h1><p>keep1<div class=menu><div class=menu-item>{prose('keep2')}</div></div>",
    "guest book": f"<h1>Title</h1><p>keep1<div id=comments>{prose('keep2')}</div>",
    "cookie policy": f"<div class=cookie-policy><h2>keep1</h2>{prose('keep2')}</div>",
    "site map": f"<h1>Title</h1><div class=menu>{LINKS}</div>",
    "Tailwind": "<p>keep1<div class='hidden md:block'>keep2</div><div class='pt-[var(--navbar)]'>keep3</div>",
    "shares": "<table><tr class=header><th>keep1<th>keep2<tr class=footer><td>keep3<td class=share>keep4</table>",
    "cards": "<div><div class=header>keep1</div><p>keep2</div>",
}


@pytest.mark.parametrize("markdown", [False, True], ids=["plain", "markdown"])
@pytest.mark.parametrize("layout", [in_landmarks, in_named_divs])
@pytest.mark.parametrize("name", PAGES)
def test_the_content_is_kept_and_the_rest_is_not(name, layout, markdown):
    text = fields_of(layout(PAGES[name]), markdown=markdown)["text"]
    assert set(re.findall(r"keep\d+", text)) == set(re.findall(r"keep\d+", PAGES[name]))
    assert re.findall("[A-Z]{4,}", text) == []


def test_the_whole_page_has_its_menus_but_no_scripts():
    text = fields_of(in_landmarks("<p>keep1<script>SCRIPT</script>"), whole_page=True)["text"]
    assert set(re.findall("[A-Z]{4,}", text)) == {"SITE", "HOME", "ABOUT", "COOKIES", "POPULAR", "FOOTER"}


def test_markdown_has_an_article_s_headline_and_figures():
    figure = '<figure><img src="a.png" alt="A"><figcaption>Caption</figcaption></figure>'
    page = f"{ARTICLE}<header><h1>The headline of the day</h1></header><div>{prose('a')}{figure}{prose('b')}</div>"
    assert markdown_of(page).startswith("# The headline of the day\n\na was")
    assert "![A](http://site.test/docs/a.png)\n\nCaption" in markdown_of(page)
    assert "Caption" not in fields_of(page)["text"]


def test_a_shadow_root_is_content_and_a_template_is_not():
    page = "<div><template shadowrootmode=open><p>shown</p></template></div><template>inert</template>"
    assert markdown_of(page) == "shown"


def test_the_json_page_of_the_python_docs():
    source = (PYTHON_DOCS / "library/json.html").read_text()
    text = markdown_of(source)
    for heading in ("## Basic Usage", "## Encoders and Decoders", "### Character Encodings"):
        assert f"\n{heading}\n" in text
    assert "```python3\n>>> import json\n>>> json.dumps(['foo', {'bar': ('baz', None, 1.0, 2)}])\n" in text
    assert text.count("```") == 2 * source.count("<pre>")
    assert "| JSON | Python |\n| --- | --- |\n| object | dict |\n" in text
    assert "| Python | JSON |\n| --- | --- |\n| dict | object |\n" in text
    assert "[`marshal`](http://site.test/docs/marshal.html#module-marshal)" in text
    assert re.findall(r"\]\((?!https?://)", text) == []
    assert re.findall("Previous topic|Table of Contents|Report a Bug|Navigation|Copyright|¶", text) == []


def test_a_page_of_the_postgresql_docs():
    text = markdown_of((POSTGRESQL_DOCS / "sql-comment.html").read_text())
    assert text.startswith("## COMMENT\n")
    assert text.endswith("There is no `COMMENT` command in the SQL standard.")
