"""A request that failed for a rendered page, as one more thing that the page embeds."""

from collections.abc import Iterator
from typing import Any


def with_failed_requests(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Give the record, and one for each failure. These have no time, so that a URL's own record wins."""
    embeds = list(record["embeds"]) if isinstance(record.get("embeds"), list) else []
    named = {embed.get("url") for embed in embeds if isinstance(embed, dict)}
    for failure in record["failed_requests"]:
        if not (isinstance(failure, dict) and _is_whole(failure)):
            continue
        # A URL may well take one method and refuse another.
        url = failure["url"] if failure["method"] == "GET" else f"{failure['url']}#{failure['method']}"
        if url not in named:
            embeds.append({"url": url, "text": "a script's request"})
        yield failure | {"url": url, "role": "checked", "depth": record.get("depth"), "referrer": record["url"]}
    yield record | {"embeds": embeds}


def _is_whole(failure: dict[str, Any]) -> bool:
    has_texts = all(isinstance(failure.get(name), str) for name in ("url", "method", "error"))
    return has_texts and isinstance(failure.get("status", ""), int | None)
