"""The author and the date."""

import json

import pytest

from tests.extract.text.reading import fields_of


def json_ld(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


GRAPH = [{"@type": "Article", "author": [{"@id": "#a"}, {"name": "B &amp; C"}]}, {"@id": "#a", "name": "A"}]
CASES = [
    ('<meta name="Author" content=" A  B "><meta name="date" content="1987-01-02">', "A B", "1987-01-02"),
    ('<meta property="article:published_time" content="2024-03-05T23:30:00-08:00">', None, "2024-03-05"),
    ('<meta property="article:author" content="https://site.test/a"><a rel="author" href="/a">A</a>', "A", None),
    (json_ld({"author": "A", "datePublished": "March 5, 2024", "dateModified": "2025-01-01"}), "A", "2024-03-05"),
    (json_ld({"@graph": GRAPH}), "A; B & C", None),
    (json_ld([None, {"author": [7, {"name": {}}], "datePublished": [], "@graph": 1, "@type": {}}]), None, None),
    (json_ld({"author": "\ud800"}), "?", None),
    ('<p class="byline">By A B</p><time datetime="2024-03-05">Tuesday</time>', "A B", "2024-03-05"),
    ('<p itemprop="author"><b itemprop="name">A</b>, editor</p><time>5. März 2024</time>', "A", "2024-03-05"),
    ("<p>On 5 March 2024, A wrote to B.<footer>© 2024-01-01</footer>", None, None),
    ("<time>03/04/2024</time><time>2024-13-45</time><time>10:30</time>", None, None),
    ('<article><h2><a href="/a">A</a></h2><p class="author">B</p><time>2024-03-05</time></article>', None, None),
    ('<div id="comments"><p class="author">B</p><time>2024-03-05</time></div>', None, None),
]


@pytest.mark.parametrize(("markup", "author", "published"), CASES)
def test_only_what_the_page_states_of_itself(markup, author, published):
    fields = fields_of(markup)
    assert (fields.get("author"), fields.get("published")) == (author, published)
