"""How records are indexed. The set of fields is closed, so nothing on a crawled page can add to it."""

from typing import Any

# Lucene refuses a whole document for one term of over 32,766 bytes.
_KEYWORD = {"type": "keyword", "ignore_above": 8191}
_TEXT = {"type": "text"}
_NUMBER = {"type": "long"}
#: Kept in `_source` and never parsed, since its names are whatever a page says they are.
_STORED_ONLY = {"type": "object", "enabled": False}
_LINKS = {"dynamic": False, "properties": {"url": _KEYWORD, "text": _TEXT, "rel": _KEYWORD}}

MAPPING: dict[str, Any] = {
    "dynamic": False,
    "properties": {
        "url": _KEYWORD,
        "status": _NUMBER,
        "error": _KEYWORD,
        "error_detail": _TEXT,
        "depth": _NUMBER,
        "referrer": _KEYWORD,
        "fetched_at": {"type": "date"},
        "content_type": _KEYWORD,
        "size": _NUMBER,
        "elapsed_ms": _NUMBER,
        "redirect_to": _KEYWORD,
        "warning": _TEXT,
        "title": _TEXT | {"fields": {"keyword": {"type": "keyword", "ignore_above": 256}}},
        "lang": _KEYWORD,
        "canonical": _KEYWORD,
        "meta": _STORED_ONLY,
        "links": _LINKS,
        "feeds": _KEYWORD,
        "scripts": _KEYWORD,
        "images": _KEYWORD,
        "assets": _KEYWORD,
        "role": _KEYWORD,
        "gps": {"type": "geo_point", "ignore_malformed": True},
        "thumbnail": _KEYWORD,
        "rendered": {"type": "boolean"},
        "text": _TEXT,
        "author": _KEYWORD,
        "published": {"type": "date", "ignore_malformed": True},
        "digest": _KEYWORD,
        "change": _KEYWORD,
        "sink_error": _TEXT,
    },
}
