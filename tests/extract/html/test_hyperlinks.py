"""Which links a page has, where they lead and what they say."""

import pytest

from tests.extract.pages import ORIGIN, URL, hrefs, read, short


@pytest.mark.parametrize(
    ("href", "url"),
    [
        ("a\tb\nc\r\nd", "abcd"),
        ("  \x01p q ", "p%20q"),
        ("/AC%252FDC", "/AC%252FDC"),
        ("/a;", "/a;"),
        ("/?o=2&o=1", "/?o=2&o=1"),
        ("?a=1&amp;b=2&copy=3&notx&lt", "page.html?a=1&b=2&copy=3&notx%3C"),
        ("x&#38;y&#x2f;z&#47w#f", "x&y/z/w#f"),
        ("/&#0;&#xD800;&#x110000;&#128;\0", "/%EF%BF%BD%EF%BF%BD%EF%BF%BD%E2%82%AC%EF%BF%BD"),
        ("/&#" + "9" * 5000, "/%EF%BF%BD"),
        ("../../../up", "/up"),
        ("%2e%2E/up", "/up"),
        ("\\a\\b", "/a/b"),
        ("", "page.html"),
        ("#", "page.html#"),
        ("#a b`", "page.html#a%20b%60"),
        ("//bücher.example", "http://xn--bcher-kva.example/"),
        ("HTTP://A_b.test:80", "http://a_b.test/"),
        ("///other.test/p", "http://other.test/p"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        ("https://user:p@ss@other.test/@me", "https://other.test/@me"),
        ("http:relative", "relative"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_href_resolves(href, url):
    for markup in (f'<a href="{href}">x</a>', f"<A\nHREF = '{href}'>x"):
        page = read(markup)
        assert short(link["url"] for link in page.links) == [url]
        assert short(page.targets) == [url.partition("#")[0]]
        assert page.invalid == []


@pytest.mark.parametrize(
    "href",
    ["http://a.test]", "http://", "http://a b/", "//h:99999/#f", "hhttps://e.test/", "htp://e.test/", "htps://e.test/",
     "ttps://e.test/", "htpps://e.test/", "htpt://e.test/", "httpshttps://e.test/"],
)  # fmt: skip
def test_bad_href_is_reported_and_the_others_are_kept(href):
    page = read(f'<a href=a>1</a><a href="{href}">2</a><img src="{href}"><a href=b>3</a>', check=True)
    assert page.invalid == [href] == [page.links[1]["url"]] == [page.embeds[0]["url"]]
    assert short(page.targets) == ["a", "b"]
    assert page.images == []


@pytest.mark.parametrize(
    "href",
    ["mailto:a@b.test", "tel:+1", "javascript:go()", "ftp://f.test/", "ftps://f.test/", "ssh://h.test", "file:///a@b"],
)
def test_other_schemes_are_links_but_no_targets(href):
    page = read(f'<a href="{href}">x</a>')
    assert (page.links, page.targets, page.invalid) == ([{"url": href, "text": "x"}], [], [])


def test_credentials_leave_urls_that_are_not_followed():
    page = read(
        '<a href="http://u:secret@a.test]/"><a href="hhttp://u:secret@a.test/"><a href="ftp://u:secret@a.test">'
    )
    assert [link["url"] for link in page.links] == ["http://a.test]/", "hhttp://a.test/", "ftp://a.test/"]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (f"<!--{'x' * 5000}--><base href=/b/><a href=p>", ["/b/p"]),
        ('<a href="p">1</a><base href=/b/><a href="#f">2</a>', ["/b/p", "/b/#f"]),
        ("<base target=_top><base href=one/><base href=two/><a href=p>", ["one/p"]),
        ("<base href='http://]'><a href=p>", ["p"]),
        ("<base href='javascript:/'><a href=p>", ["p"]),
        ("<base href='ftp://f.test/d/'><a href=\"p\">x</a>", ["ftp://f.test/d/p"]),
        ("<template><base href=/b/></template><svg><base href=/c/></svg><a href=p>", ["p"]),
    ],
    ids=range(7),
)
def test_base(markup, expected):
    assert hrefs(markup) == expected


@pytest.mark.parametrize(
    "markup",
    [
        "<!-- <a href=no> -->", "<!-- -- > <a href=no> --!>", "<!-->", "<!--->", "<?php <a href=no> ?>",
        '<p title="><a href=no>">', "</p title='><a href=no>'>", "<p it's>", "1 << 2 <",
        "<script>'<a href=no>'</SCRIPT >", "<script><!-- <script></script><a href=no> --></script>",
        "<script><!-- </script>", "<script src=s />'<a href=no>'</script>", "<style><a href=no></style>",
        "<textarea><a href=no></textarea>", "<title><a href=no></title>", "<xmp><a href=no></xmp>",
        "<iframe><a href=no></iframe>", "<noframes><a href=no></noframes>",
        "<template><template></template><a href=no></template>", "<svg><![CDATA[><a href=no>]]></svg>",
        "<svg><title/><script/></svg>", "<math><a href=no></a></math>", "<a name=no></a>", "<article href=no>",
        "<noscript>", "<template shadowrootmode=open>",
    ],
)  # fmt: skip
def test_only_live_markup_has_links(markup):
    assert hrefs(f'{markup}<a href="yes">x</a>') == ["yes"]


def test_a_tag_cut_by_the_end_of_the_page_is_dropped():
    assert hrefs('<a href=a></a><a href="b') == hrefs("<a href=a></a><a href=b") == ["a"]


def test_xhtml_closes_its_own_tags():
    markup = '<title/><script src="s"/><![CDATA[><a href="no">]]><a href="a"/>x<a href="b">y</a>'
    assert [link["text"] for link in read(markup, "application/xhtml+xml").links] == ["", "y"]


def test_every_kind_of_link_in_document_order():
    page = read(
        """<meta content="0;url=n.html" http-equiv="Refresh"><meta http-equiv=refresh content="0;second">
        <a href=a href=b rel="NoFollow  me">A</a><map><area href=m alt=Map></map>
        <iframe src=i title=Demo></iframe><iframe src=""></iframe><iframe src=no srcdoc=x></iframe>
        <svg><a xlink:href=s><text>S</text></a></svg><a href="a#x" rel="next">again</a>"""
    )
    assert [(short([link.pop("url")])[0], link) for link in page.links] == [
        ("n.html", {"text": ""}),
        ("a", {"text": "A", "rel": "nofollow me"}),
        ("m", {"text": "Map"}),
        ("i", {"text": "Demo"}),
        ("s", {"text": "S"}),
        ("a#x", {"text": "again", "rel": "next"}),
    ]
    assert short(page.targets) == ["n.html", "a", "m", "i", "s"]
    assert hrefs("<frameset><frame src=l><frame src=r></frameset>") == ["l", "r"]


def test_refresh_header_comes_first_and_ignores_the_base():
    assert hrefs("<base href=/b/><meta http-equiv=refresh content='0;m'><a href=p>", refresh="5; url=h") == [
        "h",
        "/b/p",
    ]
    assert hrefs("", refresh="0;url=/\udcff") == ["/?"]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ('<a href="x">\n two \t words&nbsp;</a>', "two words"),
        ('<a href="x"><code><span class="pre">a</span></code> &lt;b&gt; &notit; <b>c</b></a>', "a <b> ¬it; c"),
        ('<a href="x">&am<b>p;</b></a>', "&amp;"),
        ('<a href="x"> <img src=i alt=" The  logo"> </a>', "The logo"),
        ('<a href="x"><img src=i alt=Logo>Home</a>', "Home"),
        ('<a href="x"><h3>Head</h3><p>one<br>two</p></a>after', "Head one two"),
        ('<a href="x">a<!-- b --><script>c</script><template>d</template>e</a>', "ae"),
        ('<a href="x">one<a href="y">two</a>', "one"),
        ('<table><td><a href="x">one<td>two', "one"),
        ('<div><a href="x">one</div>two', "one"),
        ('<a href="x">' + "w" * 5000 + "</a>", "w" * 1000),
    ],
    ids=range(11),
)
def test_link_text(markup, text):
    assert read(markup).links[0]["text"] == text


def test_pages_share_nothing():
    markup = '<meta name=a content=b><a href="x">x</a>'
    first = read(markup)
    first.links[0]["url"] = first.meta["a"] = "changed"
    second = read(markup)
    assert (second.links[0]["url"], second.meta) == (f"{ORIGIN}/dir/x", {"a": "b"})


def test_an_href_seen_on_another_page_is_resolved_anew_where_it_must_be():
    markup = '<a href="x">1</a><a href="?q">2</a><a href="">3</a><a href="/r">4</a><a href="http:">5</a>'
    read(markup, url=URL)
    assert hrefs(markup, url=f"{ORIGIN}/dir/b?s=/") == ["x", "b?q", "b?s=/", "/r", "b?s=/"]
    assert hrefs(markup, url="http://b.test/e/")[::3] == ["http://b.test/e/x", "http://b.test/r"]


@pytest.mark.parametrize(("content", "text"), [("Buy", "Buy"), ("<img alt=Home>", "Home")])
def test_the_style_of_a_web_component_is_no_text_of_its_link(content, text):
    component = "<x-icon><template shadowrootmode=open><style>b{color:red}</style></template></x-icon>"
    assert read(f"<a href=x>{component}{content}</a>").links[0]["text"] == text


@pytest.mark.parametrize("check", [False, True])
def test_an_unusual_link_keeps_its_place_among_many_others(check):
    usual = [({"url": f"{URL}#{n}", "text": str(n)}, f"<a href=#{n}>{n}</a>") for n in range(900)]
    unusual = [
        ({"url": f"{ORIGIN}/m", "text": "Map", "rel": "tag"}, "<area href=/m alt=Map rel=Tag><a name=x></a>"),
        ({"url": f"{ORIGIN}/b", "text": "A B"}, "<a href=/b><p>A</p>B</a><iframe></iframe>"),
        ({"url": f"{ORIGIN}/s", "text": "S"}, "<svg><a xlink:href=/s>S</a></svg><a xlink:href=/no>No</a>"),
        ({"url": f"{ORIGIN}/n", "text": "N", "rel": "next"}, "<a href=/n rel=next>N</a>"),
        ({"url": f"{ORIGIN}/r", "text": ""}, "<meta http-equiv=refresh content='9;url=/r'>"),
    ]
    for odd in unusual:
        links, lines = zip(*usual[:600], odd, *usual[600:], strict=True)
        page = read("\n".join(lines), check=check)
        assert page.links == [link | {"line": n} if check else link for n, link in enumerate(links, 1)]
