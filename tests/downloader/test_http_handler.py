"""The class of a response whose header names no type. tests/net has the rest of the handler."""

from tests.support.cli import run
from tests.support.site import Reply, page

SPIDER = """
from crawlerproj.spiders.links import LinksSpider

class Mine(LinksSpider):
    def parse(self, response):
        for record in super().parse(response):
            heading = response.css("h1::text").get() if "title" in record else None
            yield record | {"found": [type(response).__name__, heading]}
"""
HTML = "<!DOCTYPE html><title>Page</title><h1>Tée</h1>"


def test_the_class_follows_the_sniffed_type(site, tmp_path):
    cases = {
        "/none": (Reply(HTML, content_type=None), ["HtmlResponse", "Tée"]),
        "/invalid": (Reply(HTML, content_type="html"), ["HtmlResponse", "Tée"]),
        "/unknown": (Reply(HTML, content_type="application/unknown"), ["HtmlResponse", "Tée"]),
        "/last-invalid": (Reply(HTML, content_type="text/html, */*"), ["HtmlResponse", "Tée"]),
        "/nosniff": (Reply(HTML, 200, {"X-Content-Type-Options": "nosniff"}, None), ["TextResponse", None]),
        "/text": (Reply('{"price": 3}', content_type=None), ["TextResponse", None]),
        "/image": (Reply(b"GIF89a\0\0", content_type=None), ["Response", None]),
        "/declared": (Reply(HTML, content_type="application/octet-stream"), ["Response", None]),
    }
    site.routes |= {"/": page(*cases)} | {path: reply for path, (reply, _) in cases.items()}
    (tmp_path / "mine.py").write_text(SPIDER)
    records = run("runspider", tmp_path / "mine.py", site.url()).by_url
    assert {path: records[site.url(path)].get("found") for path in cases} == {
        path: found for path, (_, found) in cases.items()
    }
