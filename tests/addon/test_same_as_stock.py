"""Each spider gives the items, and makes the requests, that it does on stock Scrapy."""

import pytest

#: How many items each gives, so that two empty runs cannot pass.
SPIDERS = {
    "pages": 30,
    "catalogue": 31,
    "sitemap": 10,
    "xml_feed": 2,
    "csv_feed": 2,
    "own_start": 4,
    "lazy_start": 40,
    "other_schemes": 2,
    "nothing": 1,
    "failures": 12,
    "redirects": 10,
    "referers": 16,
    "logins": 15,
    "priorities": 1,
    "repeats": 10,
    "fingerprinter": 2,
    "own_filter": 2,
    "no_filter": 14,
    "carrying": 4,
    "unstorable": 7,
    "own_requests": 1,
    "pipelines": 5,
    "idle": 4,
    "inline": 13,
    "counting": 7,
    "middlewares": 9,
    "closing": 3,
}


@pytest.mark.parametrize(("spider", "count"), SPIDERS.items())
def test_items_and_requests_are_the_same(project, spider, count):
    assert len(project.compare(spider, "-a", "currency=USD")) == count
