"""Calendars, which link the next and the previous month without end, and never repeat themselves."""

import re
import time

#: A calendar is followed this many years ahead and back. An archive's older years have an index.
YEARS_AHEAD, YEARS_BACK = 2, 100
#: For a calendar whose URLs hold no date.
MAX_STEPS = 500

_MONTH_NAME = (
    r"(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
_FIRST_AND_LAST = [{"1", last} for last in ("12", "52", "53")]
# December and January in most languages that use Latin letters, and the quarters.
_YEARS_END = re.compile(
    r"(?i)(?<![a-z])(?:d(?:e|i|%C3%A9)[csz]\w{0,2}mb|(?:de[sz]|dic)(?![a-z])|grud|prosin|joulu|aral|q4(?!\d))"
).search
_YEARS_START = re.compile(
    r"(?i)(?<![a-z])(?:[ij]an(?:[eu]|v|(?![a-z]))|ene(?:ro)?\b|gen(?:naio|er)?\b|stycz|leden|tammi|ocak|q1(?!\d))"
).search
_CALENDAR = re.compile(r"[ck]alend|(?<![a-z])(?:i?cal|agenda)(?![a-z])|(?:month|week)\w*=", re.IGNORECASE)
_PAGINATED = re.compile(r"page[=/]", re.IGNORECASE)
# What shows that four digits are a year and no page's number: a month or a week beside them, or their name.
_YEAR = re.compile(
    rf"(?<!\d)(\d{{4}})(?:[-/._]?(?:0[1-9]|1[0-2])(?:[-/._]?[0-3]\d)?(?!\d)|[-/._]?(?:w\d|{_MONTH_NAME}))"
    rf"|(?:{_MONTH_NAME}[-/._]?|(?<!\d)(?:0[1-9]|\d\d?[-.]\d\d?|\d\d/\d\d|1[0-2](?=[-.]))[-/._]"
    r"|(?:year|(?<![a-z])(?:yr?|jahr|an[no]?o|annee))\w{0,3}[-=/:])(\d{4})(?!\d)",
    re.IGNORECASE,
)
# Seconds or milliseconds from 1970. Shorter numbers are more often something else.
_TIMESTAMP = re.compile(r"(?<=[=/])(-?\d{9,10})(?:000)?(?!\d)")
_NUMBER = re.compile(r"\d+")
#: In years.
_LONGEST_STEP = 10
_QUARTER_HOUR, _YEAR_SECONDS = 900, 31_556_952


def calendar_reason(url: str, referrer: str, depth: int) -> str | None:
    """Say why a link is one more step through an endless calendar, or return None."""
    target, source = (each.split("/", 3)[-1].replace("%2F", "-") for each in (url, referrer))
    is_named = _CALENDAR.search(target) is not None and not _PAGINATED.search(target)
    before, this_year = _years(source, is_date=True), time.gmtime().tm_year
    years = _years(target, is_date=is_named or _turns_the_year(source, target))
    first, last = this_year - YEARS_BACK, this_year + YEARS_AHEAD
    for year in years - before:
        if year > last and not before.isdisjoint(range(year - _LONGEST_STEP, year)):
            return f"a calendar leads on past {last}"
        if year < first and not before.isdisjoint(range(year, year + _LONGEST_STEP + 1)):
            return f"a calendar leads back past {first}"
    if depth > MAX_STEPS and is_named and _CALENDAR.search(source) and before.isdisjoint(range(first - 50, last + 1)):
        return f"a calendar goes on for more than {MAX_STEPS:,} pages"
    return None


def differs_in_numbers_only(one: str, other: str) -> bool:
    return _NUMBER.sub("", one) == _NUMBER.sub("", other)


def _turns_the_year(source: str, target: str) -> bool:
    """Tell whether a link goes from a year's last month, week or quarter to the first, or back."""
    pairs = zip(_NUMBER.findall(source), _NUMBER.findall(target), strict=False)
    if any({old.lstrip("0"), new.lstrip("0")} in _FIRST_AND_LAST for old, new in pairs):
        return True
    return any(_YEARS_END(one) and _YEARS_START(other) for one, other in ((source, target), (target, source)))


def _years(text: str, *, is_date: bool) -> set[int]:
    """Return the years that a URL names. In what is known to be a date, any four digits are one."""
    years = {int(match[1] or match[2]) for match in _YEAR.finditer(text)}
    years.update(int(number) for number in _NUMBER.findall(text) if is_date and len(number) == 4)
    # Midnight is on a quarter of an hour in every time zone, and few other long numbers are.
    seconds = (int(digits) for digits in _TIMESTAMP.findall(text))
    return years | {1970 + each // _YEAR_SECONDS for each in seconds if is_date or each % _QUARTER_HOUR == 0}
