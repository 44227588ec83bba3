"""What differs between two records of one URL. They come from files, so any field may be missing or malformed."""

from collections.abc import Mapping
from typing import Any, Literal, cast

from crawlerproj.records import WarcPlace

AnyRecord = Mapping[str, Any]

_OUTCOME = ("status", "error", "redirect_to")
_CONTENT = ("title", "links", "text")
#: All that shows a change in a body that was not read to its end.
_SIGNS = ("size", "etag", "last_modified")


def change_between(old: AnyRecord, new: AnyRecord) -> Literal["new", "changed", "unchanged"]:
    if not old:
        return "new"
    return "changed" if differences(old, new) else "unchanged"


def differences(old: AnyRecord, new: AnyRecord) -> list[str]:
    """Name the fields that differ, of those that both crawls could have. `body` stands for the bytes as a whole."""
    names = [name for name in _OUTCOME if old.get(name) != new.get(name)]
    if names or new["error"] or new["status"] >= 300:
        return names
    has_digests = old.get("digest") and new.get("digest")
    signs = ("digest",) if has_digests else _SIGNS
    body = ["body"] if any(old.get(name) and new.get(name) and old[name] != new[name] for name in signs) else []
    if has_digests and not (body or old.get("rendered") or new.get("rendered")):
        return []
    return [
        name for name in _CONTENT if _is_comparable(name, old, new) and _value(old, name) != _value(new, name)
    ] + body


def urls_in(links: Any) -> list[str]:
    """Return the distinct URLs of a record's `links` or `embeds`."""
    urls = (link.get("url") for link in links if isinstance(link, dict)) if isinstance(links, list) else ()
    return list(dict.fromkeys(url for url in urls if isinstance(url, str)))


def warc_place_of(record: AnyRecord) -> WarcPlace | None:
    """Return where a record's page is archived, if a revisit record can refer to that."""
    place = record.get("warc")
    if record["status"] != 200 or not isinstance(place, dict):
        return None
    is_usable = all(isinstance(place.get(name), str) and place[name].isprintable() for name in ("digest", "date"))
    return cast("WarcPlace", place) if is_usable else None


def _is_comparable(name: str, old: AnyRecord, new: AnyRecord) -> bool:
    if name not in old or name not in new:
        return False
    if name == "links":
        # The links of a page that was only checked are not kept.
        return "checked" not in (old.get("role"), new.get("role"))
    return name != "text" or _text_form(old) == _text_form(new)


def _text_form(record: AnyRecord) -> list[str]:
    return [word for word in str(record.get("read_with")).split() if word.startswith("text=")]


def _value(record: AnyRecord, name: str) -> Any:
    return set(urls_in(record[name])) if name == "links" else record[name]
