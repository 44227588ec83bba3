"""The generated site: articles of about 25 KB, each with a menu of 40 links and 20 links of its own."""

import random
from pathlib import Path

FOLDERS = 40
SECTIONS = 20

_PAGE = (
    '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><title>Entry {number} {title}</title></head>'
    "<body><nav><ul>{menu}</ul></nav><main>{sections}</main></body></html>"
)
_MENU_ITEM = '<li class="menu-row"><a class="menu-ref" href="{href}">{label}</a></li>'
_SECTION = (
    '<section class="topic t{place}"><h2>{}</h2><div class="col"><p>{} <em>{}</em> {} <a href="{href}">{}</a></p>'
    '<p>{} <span class="k">{}</span> <b>{}</b></p><ul><li>{}</li><li>{}</li></ul></div></section>\n'
)
_WORDS_IN_SECTION = (4, 45, 3, 25, 3, 40, 3, 2, 7, 7)
_HREF_FORMS = ("{path}", "..{path}", "{path}#more", "{path}", "{origin}{path}")


class _Prose:
    """Runs of words, cut from one long random text because that is much quicker than drawing each word."""

    def __init__(self, rng: random.Random):
        lexicon = ["".join(rng.choices("abcdefghilmnorst", k=2 + index % 8)) for index in range(3000)]
        self._text = rng.choices(lexicon, k=300_000)
        self._rng = rng

    def __call__(self, words: int) -> str:
        start = int(self._rng.random() * (len(self._text) - words))
        return " ".join(self._text[start : start + words])


def write_site(folder: Path, articles: int, origin: str) -> set[str]:
    """Write the site, the same each time, and return the paths of its pages. `origin` is for its absolute links."""
    rng = random.Random(articles)
    prose = _Prose(rng)
    paths = [f"/d{number % FOLDERS}/entries-{number}.html" for number in range(articles)]
    menu = "".join(_MENU_ITEM.format(href=path, label=prose(2)) for path in paths[:FOLDERS])
    for number in range(FOLDERS):
        (folder / f"d{number}").mkdir(parents=True, exist_ok=True)

    for number, path in enumerate(paths):
        # Two links form a binary tree, so that every article is reachable. The others go anywhere.
        targets = [paths[(2 * number + child) % articles] for child in (1, 2)] + rng.choices(paths, k=SECTIONS - 2)
        sections = "".join(_section(place, target, origin, prose) for place, target in enumerate(targets))
        (folder / path[1:]).write_text(_PAGE.format(number=number, title=prose(4), menu=menu, sections=sections))
    (folder / "index.html").write_bytes((folder / paths[0][1:]).read_bytes())
    return {"/index.html", *paths}


def _section(place: int, target: str, origin: str, prose: _Prose) -> str:
    href = _HREF_FORMS[place % len(_HREF_FORMS)].format(path=target, origin=origin)
    return _SECTION.format(*map(prose, _WORDS_IN_SECTION), place=place, href=href)
