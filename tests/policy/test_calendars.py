"""Endless calendars end, and long archives and pagination stay whole."""

from datetime import UTC, datetime, timedelta

import pytest

from crawlerproj.policy.traps import trap_reason
from tests.support.cli import crawl
from tests.support.site import page

TODAY = datetime.now(UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
FORMS = [
    *("/events/{0:%Y/%m}/", "/e/{0.year}/{0.month}", "/?month={0:%Y-%m}", "/?m={0:%Y%m}", "/day/{0:%Y-%m-%d}"),
    *("/?d={0:%Y%m%d}", "/?y={0.year}&m={0.month}", "/?month={0.month}&year={0.year}", "/whats-on/{0:%B-%Y}"),
    *(
        "/e/{0:%Y/%b}",
        "/?date={0:%m/%d/%Y}",
        "/?am={0:%d.%m.%Y}",
        "/e/{0:%m-%Y}",
        "/e/{0:%m/%Y}",
        "/e/{0.month}/{0.year}/",
        "/e?mes={0.month}&a={0.year}",
        "/plan/{0:%G-W%V}",
    ),
    *("/calendar/{0.month}/{0.year}", "/view.php?time={1}", "/view.php?time={1}000", "/?date={0:%m}%2F{0:%Y}"),
]


def steps_until_cut(paths):
    urls = [f"http://a.test{path}" for path in paths]
    return next((depth for depth in range(1, len(urls)) if trap_reason(urls[depth], 0, urls[depth - 1], depth)), None)


def dated(form, days, count):
    dates = (TODAY + timedelta(days * step) for step in range(count))
    return [form.format(date, int(date.timestamp())) for date in dates]


@pytest.mark.parametrize("form", FORMS)
def test_a_calendar_ends_in_both_directions_and_an_archive_stays_whole(form):
    assert 20 < steps_until_cut(dated(form, 31, 100)) < 50
    assert 90 * 12 < steps_until_cut(dated(form, -31, 1500)) < 102 * 12
    assert steps_until_cut(dated(form, -31, 1500)[::-1]) is None


@pytest.mark.parametrize("form", ["/events/{0:%Y/%m}/", "/?year={0.year}", "/calendar/{0.year}"])
def test_a_calendar_ends_by_its_link_to_the_next_year_too(form):
    assert steps_until_cut(dated(form, 366, 100)) < 20


@pytest.mark.parametrize(
    "parts",
    [
        ["januar", "juni", "dezember"],
        ["janvier", "juin", "d%C3%A9cembre"],
        ["enero", "junio", "diciembre"],
        ["gennaio", "giugno", "dicembre"],
        ["Q1", "Q2", "Q3", "Q4"],
        [f"week/{week}" for week in range(1, 53)],
    ],
    ids=lambda parts: parts[0],
)
def test_other_languages_quarters_and_weeks_end_too(parts):
    paths = [f"/termine/{year}/{part}" for year in range(TODAY.year, TODAY.year + 20) for part in parts]
    assert steps_until_cut(paths) < max(3 * len(parts), 16 + len(parts)) + 1


@pytest.mark.parametrize(
    "form",
    [
        "/page/{}",
        "/?page={}",
        "/blog/2020/05/page/{}/",
        "/forum/12/{}",
        "/forum/3/{}",
        "/?offset={}0",
        "/post/20{:04}",
        *("/market/{}", "/comic/{}/1", "/photo-of-the-week/{}", "/council/agenda?page={}", "/tag/weekend/page/{}"),
    ],
)
def test_long_pagination_stays_whole(form):
    paths = [form.format(number) for number in range(1, 5000)]
    assert steps_until_cut(paths) is None
    assert steps_until_cut(paths[::-1]) is None


def test_counters_without_a_date_end_too():
    assert steps_until_cut([f"/calendar?offset={number}" for number in range(2000)]) == 501
    assert steps_until_cut([f"/calendar/t{number * 7919:x}" for number in range(2000)]) == 501
    assert steps_until_cut([f"/list?page={number}" for number in range(20_000)]) == 10_001


def test_a_check_of_a_site_with_a_calendar_ends(serve):
    def calendar(request):
        year, month = divmod(int(request.path[5:9]) * 12 + int(request.path[10:]), 12)
        return page(f"/cal/{year}-{month + 1:02}")

    site = serve(lambda request: calendar if request.path.startswith("/cal/") else page(f"/cal/{TODAY:%Y-%m}"))
    records = crawl(site.url(), "-a", "depth=0", "-a", "check=true").records
    assert [record["url"] for record in records if record["error"] == "trap"] == [site.url(f"/cal/{TODAY.year + 3}-01")]
