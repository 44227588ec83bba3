"""Calendars, which link the next and the previous month without end, and never repeat themselves."""

import re
import time

#: A calendar is followed this many years ahead, and back to this year. An archive's older years have an index.
YEARS_AHEAD, FIRST_YEAR = 2, 1970
#: For a calendar that counts its pages instead of naming dates.
MAX_STEPS = 500

_MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_CALENDAR = re.compile(r"[ck]alend|agenda|schedule|(?<![a-z])i?cal(?![a-z])|(?:month|week)(?!ly)", re.IGNORECASE)
# What shows that four digits are a year and no page's number: a month or a week beside them, or their name.
_YEAR = re.compile(
    rf"(?<!\d)(\d{{4}})(?:[-/._]?(?:0[1-9]|1[0-2])(?:[-/._]?[0-3]\d)?(?!\d)|[-/._]?(?:w\d|{_MONTH_NAME}\b))"
    rf"|(?:\b{_MONTH_NAME}[-/._]?|(?<!\d)(?:0[1-9]|\d\d?[-.]\d\d?|\d\d/\d\d|1[0-2](?=[-.]))[-/._]"
    r"|(?:year|(?<![a-z])(?:yr?|jahr|an[no]o|annee))\w{0,3}[-=/:])(\d{4})(?!\d)",
    re.IGNORECASE,
)
_FOUR_DIGITS = re.compile(r"(?<!\d)\d{4}(?!\d)")
_UNPADDED_MONTH = re.compile(r"(?<!\d)(\d{4})[-/._][1-9](?!\d)")
# Seconds or milliseconds from 1970. Shorter numbers are more often something else.
_TIMESTAMP = re.compile(r"(?<=[=/])(\d{10}|-\d{7,9})(?:000)?(?!\d)")
_NUMBER = re.compile(r"-?\d+")
#: In years.
_LONGEST_STEP = 10
_QUARTER_HOUR, _YEAR_SECONDS = 900, 31_556_952


def calendar_reason(url: str, referrer: str, depth: int) -> str | None:
    """Say why a link is one more step through an endless calendar, or return None."""
    target, source = url.split("/", 3)[-1], referrer.split("/", 3)[-1]
    is_named = _CALENDAR.search(target) is not None
    before, last_year = _years(source, is_named=True), time.gmtime().tm_year + YEARS_AHEAD
    # One of the two has to be plainly a date. The other may be less plain, as 12/2030 is beside 01/2031.
    years = _years(target, is_named=is_named) or _years(target, is_named=_YEAR.search(source) is not None)
    for year in years - before:
        if year > last_year and not before.isdisjoint(range(year - _LONGEST_STEP, year)):
            return f"a calendar leads on past {last_year}"
        if year < FIRST_YEAR and not before.isdisjoint(range(year, year + _LONGEST_STEP + 1)):
            return f"a calendar leads back past {FIRST_YEAR}"
    if depth > MAX_STEPS and is_named and not before and differs_in_numbers_only(url, referrer):
        return f"a calendar goes on for more than {MAX_STEPS:,} pages"
    return None


def differs_in_numbers_only(one: str, other: str) -> bool:
    return _NUMBER.sub("", one) == _NUMBER.sub("", other)


def _years(text: str, *, is_named: bool) -> set[int]:
    text = text.replace("%2F", "-")
    years = {int(match[1] or match[2]) for match in _YEAR.finditer(text)}
    years.update(map(int, (_FOUR_DIGITS if is_named else _UNPADDED_MONTH).findall(text)))
    # Midnight is on a quarter of an hour in every time zone, and few other long numbers are.
    seconds = (int(digits) for digits in _TIMESTAMP.findall(text))
    return years | {1970 + each // _YEAR_SECONDS for each in seconds if is_named or each % _QUARTER_HOUR == 0}
