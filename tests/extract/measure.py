"""python -m tests.extract.measure FOLDER…: CPU microseconds a page, for the reader and for two parsers on their own."""

import sys
import time
from pathlib import Path

import frostwork
from selectolax.lexbor import LexborHTMLParser

from crawlerproj.extract.html.page import read_html

LINKS = frostwork.Page().many("links", "a", {"href": "::attr(href)", "text": (" ::text", "all")})
READERS = {
    "read_html": lambda body, url: read_html(body, url, "text/html"),
    "read_html, check": lambda body, url: read_html(body, url, "text/html", check=True),
    "frostwork": lambda body, url: LINKS.extract(body).to_dict(),
    "lexbor": lambda body, url: [(node.attributes, node.text()) for node in LexborHTMLParser(body).css("a")],
}


def best_of_three(reader, pages, site):
    times = []
    for attempt in range(3):
        # A new host each time, so that no href is remembered from the last.
        origin = f"http://{site}-{attempt}.test/"
        start = time.process_time()
        for path, body in pages:
            reader(body, origin + path)
        times.append(time.process_time() - start)
    return min(times) / len(pages)


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        pages = [(file.relative_to(folder).as_posix(), file.read_bytes()) for file in sorted(folder.rglob("*.html"))]
        print(f"{folder}: {len(pages)} pages")
        for number, (name, reader) in enumerate(READERS.items()):
            print(f"  {name:18}{best_of_three(reader, pages, f'site{number}') * 1e6:6.0f}")
