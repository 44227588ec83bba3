"""What a page states of itself: its kind, its author and its date. What it states for machines comes first."""

import html
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from itertools import chain
from typing import Any

from turbohtml import Document, Element
from turbohtml.extract import DateExtraction, dates

from crawlerproj.extract.text.source import TextFields

_META_AUTHORS = ("author", "article:author", "citation_author", "dc.creator", "dcterms.creator", "parsely-author")
_META_DATES = (
    *("article:published_time", "datepublished", "citation_publication_date", "citation_date", "dcterms.issued"),
    *("dc.date.issued", "dc.date", "dcterms.date", "date", "pubdate", "publishdate", "publish-date"),
)
_SHOWN_AUTHORS = ("[itemprop~=author]", "a[rel~=author]", ".author-name,.p-author,.author,.byline")
_SHOWN_DATES = ("[itemprop~=datePublished],time[pubdate],.published,.dt-published", "time")
#: A name or a date in one of these belongs to something else than the page.
_ELSEWHERE = "aside,nav,body>footer,pre,#comments,.comments,.comment"
_ITEMS_OF_OTHERS = re.compile("Comment|Image|Video|Audio|WebSite|Organization")
_SEVERAL_PARTS = re.compile("forumposting|jobposting|liveblog|qapage").search
#: An article may also state these, of its subject.
_THINGS = re.compile(r"collectionpage|event\b|faqpage|\bproduct|recipe").search
_THREADS = '[itemtype$="/DiscussionForumPosting"],[itemtype$="/QAPage"]'
_BY = re.compile(r"^(?:(?:written|posted) )?by:? |^author: ", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(\d{4})[-/]?(\d\d)[-/]?(\d\d)(?!\d)").match
_ANY_DATE = DateExtraction(original=True, max_date=date(2100, 1, 1))
_MAX_NAME, _MAX_SHOWN = 200, 20


class Statements:
    def __init__(self, document: Document) -> None:
        self._document = document
        self.title = " ".join(title.text.split()) if (title := document.select_one("title")) else ""
        self.meta: dict[str, list[str]] = {}
        for element in document.select("meta[content]"):
            if name := element.attr("name") or element.attr("property"):
                self.meta.setdefault(name.lower(), []).append(element.attr("content") or "")
        items = [item for top in _objects(document.json_ld()) for item in (top, *_objects(top.get("@graph")))]
        self._names = {str(item["@id"]): item["name"] for item in items if "@id" in item and "name" in item}
        self._items = [item for item in items if not _ITEMS_OF_OTHERS.search(str(item.get("@type")))]
        self._types = " ".join(str(item.get("@type")) for item in self._items).lower()
        self._og_type = " ".join(self.meta.get("og:type", ())).lower()
        self._is_post = "article:published_time" in self.meta or bool(re.search("article|posting", self._types))
        self.byline = self._read_byline()

    @property
    def is_article(self) -> bool:
        return self._is_post or "article" in self._og_type

    @property
    def is_composite(self) -> bool:
        """Tell whether it is a thread, a product or the like, of which the longest prose is only one part."""
        if _SEVERAL_PARTS(self._types) or self._document.select_one(_THREADS):
            return True
        # To WordPress every page is an `article`, but only a post has a time of publication.
        is_page = "article:modified_time" in self.meta and "webpage" in self._types
        return not self._is_post and (is_page or bool(_THINGS(f"{self._og_type} {self._types}")))

    def _read_byline(self) -> TextFields:
        authors = chain(
            ("; ".join(self._authors_of(item)) for item in self._items),
            ("; ".join(dict.fromkeys(self.meta.get(name, ()))) for name in _META_AUTHORS),
            (
                _value(element.select_one("[itemprop~=name],.fn,a") or element)
                for element in self._shown(_SHOWN_AUTHORS)
            ),
        )
        published = chain(
            (str(item.get("datePublished", "")) for item in self._items),
            (value for name in _META_DATES for value in self.meta.get(name, ())),
            (element.attr("datetime") or _value(element) for element in self._shown(_SHOWN_DATES)),
        )
        return byline_fields(authors, published)

    def _authors_of(self, item: dict[str, Any]) -> Iterator[str]:
        for author in _listed(item.get("author")):
            named = author.get("name") or self._names.get(str(author.get("@id"))) if type(author) is dict else author
            yield from (html.unescape(name) for name in _listed(named) if name and isinstance(name, str))

    def _shown(self, selectors: Iterable[str]) -> Iterator[Element]:
        for selector in selectors:
            found = list(filter(_is_of_the_page, self._document.select(selector)[:_MAX_SHOWN]))
            # A page may have two, as for publication and update. More belong to the entries of a list.
            if len({element.html for element in found if not element.select_one(selector)}) <= 2:
                yield from found


def _is_of_the_page(element: Element) -> bool:
    entry = element.closest("article") or element.closest("li")
    is_teaser = entry and not entry.select_one("h1") and entry.select_one("h2 a,h3 a,a h2,a h3")
    return not (is_teaser or element.closest(_ELSEWHERE))


def byline_fields(authors: Iterable[str], published: Iterable[str]) -> TextFields:
    """Return the first of `authors` that can be a name, and the first of `published` that is a date."""
    fields = TextFields()
    for author in authors:
        name = _BY.sub("", " ".join(author.split()))
        if 0 < len(name) <= _MAX_NAME and "://" not in name:
            # JSON can spell half of a surrogate pair, which no output could encode.
            fields["author"] = name.encode(errors="replace").decode()
            break
    if day := next(filter(None, map(_date_in, published)), None):
        fields["published"] = day
    return fields


def _date_in(text: str) -> str | None:
    text = text.strip()[:_MAX_NAME]
    if (numbers := _YEAR_FIRST(text)) and numbers[1] > "1000":
        with suppress(ValueError):
            return date(*map(int, numbers.groups())).isoformat()
    # Nothing tells whether 03/04 is in March or in April.
    found = text and "/" not in text and dates(f"<time>{html.escape(text)}</time>", _ANY_DATE)
    return found.date if found else None


def _value(element: Element) -> str:
    return element.attr("content") or element.text


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for each in _listed(value) for item in _listed(each) if isinstance(item, dict)]
