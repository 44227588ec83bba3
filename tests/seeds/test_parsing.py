import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.seeds.parsing import Seed, parse_any_seed, parse_seed, plain_seed
from crawlerproj.urls import host_of, normalize
from tests.seeds.fuzzing import EXAMPLES, fuzz


@pytest.mark.parametrize(
    ("text", "url", "bare"),
    [
        ("example.com", "https://example.com/", True),
        ("\u00a0 Example.COM.\u200b\t", "https://example.com/", True),
        ("Bücher.Example.", "https://xn--bcher-kva.example/", True),
        ("пример.рф", "https://xn--e1afmkfd.xn--p1ai/", True),
        ("例え。テスト", "https://xn--r8jz45g.xn--zckzah/", True),
        ("straße.de", "https://xn--strae-oqa.de/", True),
        ("_dmarc.a-.example", "https://_dmarc.a-.example/", True),
        ("example.zip", "https://example.zip/", True),
        ("localhost", "https://localhost/", True),
        ("localhost:8000/docs", "https://localhost:8000/docs", True),
        ("intranet:8000", "https://intranet:8000/", True),
        ("127.0.0.1:8080", "https://127.0.0.1:8080/", True),
        ("[::1]:8080", "https://[::1]:8080/", True),
        ("2001:db8::1", "https://[2001:db8::1]/", True),
        ("//example.com/a", "https://example.com/a", True),
        ("example.com/@me?to=http://b.test", "https://example.com/@me?to=http://b.test", True),
        ("example.com:80/a", "http://example.com/a", False),
        ("HTTP://Example.com.:80/A/../b c?q#top", "http://example.com/b%20c?q", False),
        ("http://intranet", "http://intranet/", False),
    ],
)
def test_what_people_write(text, url, bare):
    assert parse_seed(text) == Seed(url, host_of(url), bare, None)


def test_credentials_are_taken_out_and_decoded():
    assert parse_seed("https://me:p%40ss@example.com/") == (
        "https://example.com/",
        "example.com",
        False,
        ("me", "p@ss"),
    )


@pytest.mark.parametrize(
    ("reason", "texts"),
    [
        ("is empty", ["", " \t"]),
        ("not an http or https URL", ["ftp://a.test/", "file:///etc/hosts", "mailto:a@b.test", "javascript:go()"]),
        ("e-mail address", ["me@example.com"]),
        ("is a number", ["42", "1.5", "0x7f.1", "10.1.2", "010.0.0.1"]),
        ("file path", ["/etc/hosts", "./site", "..", "~/list", "C:\\list.txt", "\\\\server\\share"]),
        ("file name", ["domains.txt", "index.html"]),
        ("without a dot", ["domain", "N/A", "docs/index.html"]),
        ("top-level domain", ["e.g.", "v1.2a"]),
        ("not a URL or a domain", ["a b.com", "a..com", "a.com,5", "*.a.com", "a" * 64 + ".com", "a." * 126 + "com"]),
        ("not a valid URL", ["http://", "http://a.test:99999/", "http://[::1/"]),
        ("impossible host name", ["http://a.test,5/", "http://./"]),
        ("control character", ["a.test\tb", "http://a.test/\0"]),
    ],
)
def test_what_is_refused_and_why(reason, texts):
    for text in texts:
        with pytest.raises(ValueError, match=reason):
            parse_seed(text)


@pytest.mark.parametrize(
    "text",
    [
        "ftp://me:hunter2@a.test/",
        "me:hunter2@a.test",
        "http://me:hunter2@a.test:port/",
        "http://me:a@hunter2@a b/",
        "http://me:hunter2/x@a.test/",
        "http://me@b.test:hunter2@a b/",
    ],
)
def test_a_refusal_never_shows_a_password(text):
    with pytest.raises(ValueError, match=r"\*\*\*") as raised:
        parse_seed(text)
    assert "hunter2" not in str(raised.value)


def test_the_short_cut_agrees_with_the_url_parser():
    chance = random.Random(5)
    parts = ["a", "z9", "0", "12", "0x", "-", "--", "xn--", "xn--p1ai", "com", "txt", "a" * 30, "b" * 61, *"....", "\n"]
    parts += ["XN--", "TXT", "Q", "\u212a"]
    tails = [*"///..?=&+~_ #%", "%2e", "a", "B", ":80"]
    taken = Counter()
    for _ in range(EXAMPLES * 100):
        text = "".join(chance.choices(parts, k=chance.choice([1, 2, 4, 16]))) + chance.choice(["", ".com", ".ab"])
        text = chance.choice(["", " ", "http://"]) + text + "".join(chance.choices(tails, k=chance.randrange(6)))
        if seed := plain_seed(text):
            taken[seed.bare] += 1
            assert seed == parse_any_seed(text)
    assert min(taken[True], taken[False]) > EXAMPLES


@fuzz
@given(st.lists(st.sampled_from(["http://", "a.b", "com", "::1", "80", *"./:@[]#?%\\。 "]) | st.text(max_size=2)))
def test_any_text_is_refused_or_gives_a_normal_url(parts):
    try:
        seed = parse_seed("".join(parts))
    except ValueError:
        return
    assert (normalize(seed.url), host_of(seed.url)) == (seed.url, seed.host)
    assert parse_seed(seed.url).url == seed.url
