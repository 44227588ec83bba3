"""URLs that a site makes up without end, told by their shape alone.

A page with three such links has 3^n URLs after n steps, so each rule must bite within three or four steps, whatever
the order in which the links are taken. Each counts repeats, and none looks for one particular cycle.
"""

import re

_MAX_SEGMENTS = 40
_MAX_QUERY_DEPTH = 2
# An escape that has been escaped three more times.
_REESCAPED = re.compile(r"%252525[0-9A-Fa-f]{2}")
_SEPARATORS = re.compile(r"[&;?]")


def trap_reason(url: str, max_length: int) -> str | None:
    """Say why a normalized URL is a trap, or return None. A `max_length` of 0 is no limit."""
    if 0 < max_length < len(url):
        return f"the URL is longer than {max_length:,} characters"
    address, _, query = url.partition("?")
    return _path_reason(address.split("/")[3:]) or (_query_reason(query) if query else None)


def _path_reason(segments: list[str]) -> str | None:
    if len(segments) > _MAX_SEGMENTS:
        return f"the path has more than {_MAX_SEGMENTS} segments"
    if len(segments) - len(set(segments)) < 2:
        return None
    # Dates, tiles and hashed folders repeat their numbers freely.
    names = [segment for segment in segments if not segment.isdigit()]
    if len(names) - len(set(names)) >= 3:
        return "the path repeats its segments"
    return None


def _query_reason(query: str) -> str | None:
    if _REESCAPED.search(query):
        return "the query nests an encoded URL again and again"
    pairs = [pair for pair in _SEPARATORS.split(query) if pair]
    if len(pairs) - len(set(pairs)) >= 2:
        return "the query repeats its parameters"
    return None
