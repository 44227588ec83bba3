import pytest

from crawlerproj.policy.robots_meta import says_nofollow


@pytest.mark.parametrize(
    ("name", "content", "nofollow"),
    [
        ("robots", "noindex,NOFOLLOW", True),
        ("ROBOTS", " none ", True),
        ("ourbot", "noindex nofollow", True),
        ("robots", "max-snippet: 5 nofollow", True),
        ("robots", "noindex, follow", False),
        ("robots", "max-image-preview:none", False),
        ("robots", "max-image-preview: none", False),
        ("otherbot", "nofollow", False),
    ],
)
def test_any_meta_tag_that_is_meant_for_us_counts(name, content, nofollow):
    assert says_nofollow([("robots", "all"), ("ourbot", "all"), (name, content)], [], "OurBot") == nofollow


@pytest.mark.parametrize(
    ("header", "nofollow"),
    [
        (b"noindex, NoFollow", True),
        (b"OurBot: noindex, none", True),
        (b"otherbot: noindex, ourbot: nofollow", True),
        (b"unavailable_after: Friday, 25-Jun-30 15:00:00 GMT, nofollow", True),
        (b"max-image-preview: none", False),
        (b"otherbot: noindex, nofollow", False),
        (b"noindex, otherbot: nofollow", False),
    ],
)
def test_any_header_that_is_meant_for_us_counts(header, nofollow):
    assert says_nofollow([], [b"otherbot: all", header], "ourbot") == nofollow
