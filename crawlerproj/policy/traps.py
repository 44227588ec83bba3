"""URLs that a site makes up without end, told by their shape and by how they grew from the page that links them.

A page with three links that lengthen its URL has 3^n URLs after n steps, in every order. So the rules look for no
particular cycle, but for a stretch that is made of few different parts. They are strict at the end of a URL, where a
trap grows, and lenient before it, where real paths repeat the names of their project.
"""

import re
from collections.abc import Callable

from crawlerproj.policy.calendars import calendar_reason, differs_in_numbers_only

_FEW_SEGMENTS, _MAX_SEGMENTS = 3, 40
# Three URLs deep, as a sign-on may need, is still allowed.
_NESTED_URL = re.compile(r"%252525[0-9A-Fa-f]{2}|%25253[Ff]|(?:\?[^?&=]++=[^?&]*+){3}")
_PARAMETER_SEPARATOR = re.compile(r"[&;?]|%3[Ff]")
_JOINED_REPEAT = re.compile(r"(=[^=&;]++)\1\1")
# Stores spread files over folders named by digits or letters, and a file has no links to follow.
_MEDIA = (".avif", ".gif", ".jpeg", ".jpg", ".mp3", ".mp4", ".pdf", ".png", ".svg", ".webp", ".zip")
_LONGEST_STRETCH = 24
_VERSION = re.compile(r"latest|stable|main|master|trunk|v?[0-9]+\.[0-9].*")
_NUMBER = re.compile(r"[0-9]+")
# After how many links growth counts as endless: where each adds the like of the last, and where each adds anything.
_FEW_STEPS = 4
_MANY_STEPS = 16
_MAX_NUMBERED_STEPS = 10_000


def trap_reason(url: str, max_length: int, referrer: str | None = None, depth: int = 0) -> str | None:
    """Say why a normalized URL is a trap, or return None. A `max_length` of 0 is no limit.

    `referrer` is the page that links it, `depth` links from a start. With no referrer, the shape alone decides.
    """
    if 0 < max_length < len(url):
        return f"the URL is longer than {max_length:,} characters"
    # Each rule below needs a deep page, a long path or parameters. Two slashes are the scheme's.
    if depth < _FEW_STEPS and url.count("/") - 2 <= _FEW_SEGMENTS and "?" not in url and ";" not in url:
        return None
    address, _, query = url.partition("?")
    segments = address.split("/")[3:]
    if len(segments) > _MAX_SEGMENTS:
        return f"the path has more than {_MAX_SEGMENTS} segments"
    if len(segments) > _FEW_SEGMENTS and _path_repeats(segments) and _adds_repeats(_folders, url, referrer):
        return "the path repeats its segments"
    if query and _NESTED_URL.search(query):
        return "the query nests a URL again and again"
    if query or ";" in address:
        if _JOINED_REPEAT.search(url):
            return "the URL repeats a parameter's value"
        if _parameters_repeat(_parameters(url)) and _adds_repeats(_parameters, url, referrer):
            return "the URL repeats its parameters"
    return _endless_chain(url, referrer, depth) if referrer and depth >= _FEW_STEPS else None


def _endless_chain(url: str, referrer: str, depth: int) -> str | None:
    if depth > _MAX_NUMBERED_STEPS and differs_in_numbers_only(url, referrer):
        return f"numbered pages go on for more than {_MAX_NUMBERED_STEPS:,} links"
    if depth >= _MANY_STEPS and (reason := calendar_reason(url, referrer, depth)):
        return reason
    return _growth(url, referrer, depth) if len(url) > len(referrer) else None


def _segments(url: str) -> list[str]:
    return url.partition("?")[0].split("/")[3:]


def _folders(url: str) -> list[str]:
    """Return the segments after a version or branch, since those before it name a project that real paths repeat."""
    segments = _segments(url)
    start = next((index for index, segment in enumerate(segments[1:5], 2) if _VERSION.fullmatch(segment)), 0)
    return segments[start:]


def _parameters(url: str) -> list[str]:
    """Return the `name=value` pairs of the path, which follow a `;`, and of the query."""
    address, _, query = url.partition("?")
    return [pair for pair in _PARAMETER_SEPARATOR.split(f"{address.partition(';')[2]}&{query}") if pair]


def _repeats(parts: list[str]) -> int:
    return len(parts) - len(set(parts))


def _adds_repeats(parts_of: Callable[[str], list[str]], url: str, referrer: str | None) -> bool:
    """A trap gets its repeats link by link. A real URL such as /cars/all/all/all/ has them all at once."""
    if referrer is None:
        return True
    old, new = parts_of(referrer), parts_of(url)
    return len(old) < len(new) and 0 < _repeats(old) < _repeats(new)


def _growth(url: str, referrer: str, depth: int) -> str | None:
    """Say what the URL adds to its referrer, if it shows many such additions."""
    for old, new in zip(_segments(referrer), _segments(url), strict=False):
        if _is_mostly(new, _addition(old, new), _MANY_STEPS // 2):
            return "a segment of the path grows with each link"
    before, after = ([pair.partition("=") for pair in _parameters(each)] for each in (referrer, url))
    old_names, names = ([_NUMBER.sub("", name) for name, _, _ in pairs] for pairs in (before, after))
    if _FEW_STEPS - 1 <= _repeats(old_names) < _repeats(names) and set(names) == set(old_names):
        return "the URL gains a parameter of the same name with each link"
    old_values = {name: value for name, _, value in before}
    for name, _, value in after:
        if added := _addition(old_values.get(name, ""), value):
            is_long = depth >= _MANY_STEPS and len(value) >= _MANY_STEPS * len(added)
            if is_long or _is_mostly(value, added, _FEW_STEPS):
                return "a parameter's value grows with each link"
    return None


def _addition(old: str, new: str) -> str:
    """Return what `new` has after or before `old`, or "" if it did not grow from that."""
    # Page 111 may well link page 1111.
    if not old or (new.isdigit() and len(new) < _MANY_STEPS):
        return ""
    return new[len(old) :] if new.startswith(old) else new[: -len(old)] if new.endswith(old) else ""


def _is_mostly(text: str, piece: str, times: int) -> bool:
    """Tell whether `piece` comes so many times in `text`, and makes up a third of it."""
    return bool(piece) and (count := text.count(piece)) >= times and 3 * count * len(piece) >= len(text)


def _path_repeats(segments: list[str]) -> bool:
    if _repeats(segments) < 2 or segments[-1].lower().endswith(_MEDIA):
        return False
    # Links of unequal depth mix their segments more thinly: three repeats among the last eight folders.
    names = [name for name in segments[-9:-1] if not name.isdigit()]
    if _repeats(names) >= 3:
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


def _parameters_repeat(pairs: list[str]) -> bool:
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
