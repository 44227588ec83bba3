import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlerproj.errors import UrlError
from crawlerproj.policy.robots import DAY, MAX_SIZE, RobotsRules, product_token

URL = "http://site.test/robots.txt"


def rules_of(text, status=200):
    body = text if isinstance(text, bytes) else text.encode()
    return RobotsRules.unpack(RobotsRules.from_response(URL, status, body, "crawlerproj").pack())


def allows(rules, path):
    try:
        rules.check(f"http://site.test{path}")
    except UrlError:
        return False
    return True


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ("User-agent: *\nDisallow: /a", False),
        ("User-agent: *\rDisallow: /a", False),
        ("User-agent: *\nDisallow: /a".encode("utf-16"), False),
        ("User-agent: crawl\nDisallow: /a", True),
        ("User-agent: CrawlerProj/1.0\nDisallow: /a", False),
        ("User-agent: *\nDisallow: /\nUser-agent: crawlerproj\nDisallow:", True),
        ("User-agent: *\nDisallow: /\n\nUser-agent: crawlerproj", True),
        ("User-agent: crawlerproj\nSitemap: /s\n\nUser-agent: other\nDisallow: /a", False),
        ("User-agent: crawlerproj\nAllow: /b\nUser-agent: other\nDisallow: /a", True),
        ("User-agent: *\nDisallow: /b\nUser-agent: x\nAllow: /\nUser-agent: *\nDisallow: /a", False),
        ("User-agent: *\nDisallow: /\nAllow: /a$", True),
        ("User-agent: *\nDisallow: /%61 # escaped", False),
        ("Disallow: /a", True),
    ],
)
def test_the_group_that_applies(text, allowed):
    assert allows(rules_of(text), "/a") == allowed


def test_a_rule_that_the_size_limit_cuts_in_half_is_dropped():
    start = "User-agent: *\nDisallow: /first\n"
    rules = rules_of(f"{start}{'#' * (MAX_SIZE - len(start) - 12)}\nDisallow: /second\n")
    assert (allows(rules, "/first"), allows(rules, "/second")) == (False, True)


def test_rules_last_a_day_and_failures_less():
    assert rules_of("").lifetime == DAY > rules_of("", 503).lifetime


@pytest.mark.parametrize(
    ("agent", "token"),
    [("Bot/1.0 (+notes)", "bot"), ("Mozilla/5.0 (compatible; My-Bot/2)", "my-bot"), ("", "*")],
)
def test_the_product_token(agent, token):
    assert product_token(agent) == token


FIELDS = st.sampled_from(["User-agent: *", "Disallow: ", "Allow: /", "Crawl-delay: ", "Sitemap: ", ""])


@settings(derandomize=True, deadline=None, max_examples=int(os.environ.get("FUZZ_EXAMPLES", 200)))
@given(st.lists(st.tuples(FIELDS, st.text() | st.text("/[]*$%:9e-."))))
def test_any_file_gives_rules(lines):
    rules = rules_of("User-agent: *\n" + "\n".join(field + value for field, value in lines))
    assert allows(rules, "/robots.txt")
    assert allows(rules, "//[a]?%zz") in (True, False)
    assert rules.crawl_delay >= 0
