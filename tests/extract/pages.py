"""What the tests of the readers share."""

import os

from crawlerproj.extract.html.page import read_html

ORIGIN = "http://site.test"
URL = f"{ORIGIN}/dir/page.html"


def examples(quick):
    """How many cases a property test tries. Set FUZZ_EXAMPLES for a longer run."""
    return int(os.environ.get("FUZZ_EXAMPLES", quick))


def soup(rng, pieces, most):
    return "".join(rng.choices(pieces, k=rng.randint(0, most)))


def read(markup, content_type="text/html; charset=utf-8", url=URL, **options):
    return read_html(markup if isinstance(markup, bytes) else markup.encode(), url, content_type, **options)


def short(urls):
    """Drop the part that URLs next to the page share."""
    return [url.removeprefix(f"{ORIGIN}/dir/").removeprefix(ORIGIN) for url in urls]


def hrefs(markup, *args, **options):
    return short(link["url"] for link in read(markup, *args, **options).links)
