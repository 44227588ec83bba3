import os
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from protego import Protego

from crawlerproj.errors import UrlError
from crawlerproj.policy.robots import DAY, MAX_SIZE, RobotsRules, product_token
from crawlerproj.policy.robots_index import keywords_of
from crawlerproj.urls import normalize
from tests.extract.pages import examples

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


def test_a_long_file_gives_the_verdicts_that_its_rules_give_when_parsed_whole():
    chance = random.Random(1)
    parts = ["/", "/", "abc", "a", "2F", "%2F", "%2f", "%61", "%25", "%", "%2", "中", "%E4%B8%AD", "%E4", "AD", "%FF"]
    parts += ["?", "=", "%3D", "*", "%2A", "$", ":", " ", "%20", "%0A", "+", "index.html", "/inde%78.html", "http://"]
    directives = ["Disallow: /", "Disallow: /", "Allow: /", "disallow : ", "Allow /", "Disallow:*", "Disallow: "]
    refused = 0
    for _ in range(examples(4000)):
        patterns = ["".join(chance.choices(parts, k=chance.randint(0, 4))) for _ in range(3)]
        lines = "\n".join(chance.choice(directives) + pattern for pattern in patterns)
        whole, indexed = RobotsRules(lines), RobotsRules(lines, keywords=keywords_of(lines))
        for pattern in patterns:
            text = pattern.replace("*", chance.choice(parts)).removesuffix(chance.choice(parts))
            path = normalize(f"http://site.test/{text}{chance.choice(['', *parts])}").removeprefix("http://site.test")
            assert allows(indexed, path) == allows(whole, path), (lines, path)
            refused += not allows(whole, path)
    assert refused > 1000


def test_a_long_file_is_never_parsed_whole(monkeypatch):
    sizes, parse = [], Protego.parse
    monkeypatch.setattr(Protego, "parse", lambda text: sizes.append(len(text)) or parse(text))
    many = "".join(f"Disallow: /wiki/{number}中\nDisallow: /*?id={number}$\n" for number in range(9000))
    rules = rules_of(f"User-agent: *\n{many}Allow: /wiki/7中/open\nCrawl-delay: 2")
    paths = ["/wiki/8999%E4%B8%AD", "/a?id=8999", "/wiki/7%E4%B8%AD/open", "/wiki/other"]
    assert [allows(rules, path) for path in paths] == [False, False, True, True]
    assert rules.crawl_delay == 2
    assert max(sizes) < 1000
