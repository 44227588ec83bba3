"""URLs that a site makes up without end, told by their shape alone.

A page with three links that lengthen its URL has 3^n URLs after n steps, in every order. So the rules look for no
particular cycle, but for a stretch that is made of few different parts. They are strict at the end of a URL, where a
trap grows, and lenient before it, where real paths repeat the names of their project.
"""

import re

_MAX_SEGMENTS = 40
# Three URLs deep, as a sign-on may need, is still allowed.
_NESTED_URL = re.compile(r"%252525[0-9A-Fa-f]{2}|%25253[Ff]|(?:\?[^?&=]++=[^?&]*+){3}")
_PARAMETER_SEPARATOR = re.compile(r"[&;?]|%3[Ff]")
_JOINED_REPEAT = re.compile(r"(=[^=&;]++)\1\1")
# Stores spread files over folders named by digits or letters, and a file has no links to follow.
_MEDIA = (".avif", ".gif", ".jpeg", ".jpg", ".mp3", ".mp4", ".pdf", ".png", ".svg", ".webp", ".zip")
_LONGEST_STRETCH = 24


def trap_reason(url: str, max_length: int) -> str | None:
    """Say why a normalized URL is a trap, or return None. A `max_length` of 0 is no limit."""
    if 0 < max_length < len(url):
        return f"the URL is longer than {max_length:,} characters"
    address, _, query = url.partition("?")
    segments = address.split("/")[3:]
    if len(segments) > _MAX_SEGMENTS:
        return f"the path has more than {_MAX_SEGMENTS} segments"
    if len(segments) > 3 and _path_repeats(segments):
        return "the path repeats its segments"
    if ";" in address and _parameters_repeat(address.partition(";")[2]):
        return "the path repeats its parameters"
    if query and _NESTED_URL.search(query):
        return "the query nests a URL again and again"
    if query and _parameters_repeat(query):
        return "the query repeats its parameters"
    return None


def _path_repeats(segments: list[str]) -> bool:
    if len(segments) - len(set(segments)) < 2 or segments[-1].lower().endswith(_MEDIA):
        return False
    # Links of unequal depth mix their segments more thinly: three repeats among the last eight folders.
    names = [name for name in segments[-9:-1] if not name.isdigit()]
    if len(names) - len(set(names)) >= 3:
        return True
    if _ends_in_repeated_numbers(segments):
        return True
    return _has_dense_stretch(segments) or _ends_densely(segments) or _ends_densely(segments[:-1])


def _ends_in_repeated_numbers(segments: list[str]) -> bool:
    """Numbers repeat freely in dates and before a file's name, but not at the end of a folder's path."""
    if segments[-1] or any(len(segment) == 4 and segment.isdigit() for segment in segments):
        return False
    return any(
        len(tail) == length and all(map(str.isdigit, tail)) and len(set(tail)) <= length - 2
        for length in (4, 5)
        for tail in [segments[-1 - length : -1]]
    )


def _parameters_repeat(text: str) -> bool:
    if _JOINED_REPEAT.search(text):
        return True
    pairs = [pair for pair in _PARAMETER_SEPARATOR.split(text) if pair]
    distinct = set(pairs)
    if len(pairs) < 3 or len(pairs) == len(distinct):
        return False
    # Parallel lists, as in `field=a&op=is&field=b&op=is`, repeat pairs with good reason.
    has_list = len({pair.partition("=")[0] for pair in distinct}) < len(distinct)
    if not has_list and pairs[-1] in pairs[:-1]:
        return True
    return _has_dense_stretch(pairs) or _ends_densely(pairs)


def _has_dense_stretch(parts: list[str]) -> bool:
    """Tell whether six or more parts in a row hold each of theirs twice on average."""
    for start in range(len(parts) - 5):
        seen: set[str] = set()
        numbers = True
        for length, part in enumerate(parts[start : start + _LONGEST_STRETCH], 1):
            seen.add(part)
            # A date and time can be six numbers with three values.
            numbers = numbers and (part.isdigit() or not part)
            if length >= 6 and length >= 2 * len(seen) + numbers:
                return True
    return False


def _ends_densely(parts: list[str]) -> bool:
    """Tell whether the last four parts have two values, or the last five have three."""
    four, five = parts[-4:], parts[-5:]
    if len(four) == 4 and len(set(four)) <= 2 and sum(map(str.isdigit, four)) <= 2:
        return True
    # As in /django/django/tree/main/django, and in /users/1/posts/1/comments/1.
    if (len(parts) == 5 and parts[0] == parts[1] == parts[4]) or sum(map(str.isdigit, five)) > 2:
        return False
    return len(five) == 5 and len(set(five)) <= 3
