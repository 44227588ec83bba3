"""python -m tests.extract.measure FOLDER…: CPU microseconds a file, for our readers and for libraries on their own."""

import sys
import time
from pathlib import Path

import frostwork
import tinycss2
import turbohtml
from selectolax.lexbor import LexborHTMLParser

from crawlerproj.extract.css import read_css
from crawlerproj.extract.html import page

LINKS = frostwork.Page().many("links", "a", {"href": "::attr(href)", "text": (" ::text", "all")})
READERS = {
    "*.html": {
        "read_html": lambda body, url: page.read_html(body, url, "text/html"),
        "read_html, check": lambda body, url: page.read_html(body, url, "text/html", check=True),
        "frostwork, links": lambda body, url: LINKS.extract(body).to_dict(),
        "lexbor, links": lambda body, url: [(a.attributes, a.text()) for a in LexborHTMLParser(body).tags("a")],
        "turbohtml, links": lambda body, url: [
            (a.attr("href"), a.text) for a in turbohtml.parse(body, encoding="utf-8").iter_elements("a")
        ],
    },
    "*.css": {
        "read_css": lambda body, url: read_css(body, url, "text/css"),
        "tinycss2, tokens": lambda body, url: tinycss2.parse_component_value_list(body.decode(errors="replace")),
    },
}


def best_of_three(reader, files, site):
    times = []
    for attempt in range(3):
        # A new host each time, so that no href is remembered from the last.
        origin = f"http://{site}-{attempt}.test/"
        start = time.process_time()
        for path, body in files:
            reader(body, origin + path)
        times.append(time.process_time() - start)
    return min(times) / len(files)


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        for pattern, readers in READERS.items():
            files = [(file.relative_to(folder).as_posix(), file.read_bytes()) for file in sorted(folder.rglob(pattern))]
            print(f"{folder}/{pattern}: {len(files)} files")
            for number, (name, reader) in enumerate(readers.items() if files else ()):
                print(f"  {name:18}{best_of_three(reader, files, f'site{number}') * 1e6:6.0f}")
