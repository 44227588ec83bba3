import math
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlerproj.policy.delays import Pace, retry_after

fuzz = settings(derandomize=True, deadline=None, max_examples=int(os.environ.get("FUZZ_EXAMPLES", 200)))
PACE = Pace(min_delay=0.25, start_delay=1, max_delay=60, concurrency=2, adaptive=True, target_concurrency=1)
NOW = "Wed, 21 Oct 2015 07:28:00 GMT"


def applied(adjustment, delay):
    return min(adjustment.high, max(adjustment.low, delay * adjustment.scale + adjustment.offset))


@pytest.mark.parametrize(
    ("status", "latency", "before", "after"),
    [(200, 3, 1, 3), (200, 1, 3, 2), (200, 0, 0.3, 0.25), (200, 100, 1, 60), (403, 0, 2, 2), (500, 5, 2, 5)],
)
def test_the_delay_follows_latency(status, latency, before, after):
    assert applied(PACE.after_response(status, latency), before) == after


@pytest.mark.parametrize(("before", "after"), [(0, 1), (4, 8), (50, 60)])
def test_overload_doubles_the_delay(before, after):
    assert applied(PACE.after_overload(), before) == after


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("120", 120),
        (" 1.5 ", 1.5),
        ("Wed, 21 Oct 2015 07:30:00 GMT", 120),
        ("Wednesday, 21-Oct-15 07:30:00 GMT", 120),
        ("Wed Oct 21 07:30:00 2015", 120),
        ("Wed, 21 Oct 2015 07:00:00 GMT", 0),
        *((junk, None) for junk in ("", "-1", "soon", "nan", "inf", "1e9", "٣")),
    ],
)
def test_retry_after(value, seconds):
    assert retry_after(value, NOW) == seconds


DATES = st.from_regex(r"\A\w{3}, \d{1,3} (Oct|Feb) \d{1,22} \d{1,3}:\d{2}:\d{2} (GMT|[+-]\d{1,22})\Z")


@fuzz
@given(st.text() | DATES | st.integers().map(str), st.none() | st.text() | DATES)
def test_any_retry_after_is_a_finite_wait_or_nothing(value, date):
    seconds = retry_after(value, date)
    assert seconds is None or 0 <= seconds < math.inf
