"""A JOBDIR that something has damaged gives one line, and no traceback."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.cli import crawl, start_crawl
from tests.support.site import hang, page, text

DAMAGE = [
    *(f"UPDATE facts SET value = '{{\"cut' WHERE name = '{name}'" for name in ("terms", "counts")),
    *(
        f"UPDATE facts SET value = '{value}' WHERE name = 'terms'"
        for value in ("[1]", '{"arguments": {}, "barrier": ""}')
    ),
    "UPDATE facts SET value = '{\"serial\": \"x\"}' WHERE name = 'counts'",
    "REPLACE INTO facts VALUES ('settings', '{\"other\": 1}')",
    "UPDATE entries SET extra = '{\"attempts\":'",
    "UPDATE notes SET value = '{\"lines\":'",
    "UPDATE hosts SET awaited = 'junk'",
    "DROP TABLE seen; DROP TABLE entries",
]


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_state_is_named(site, tmp_path, damage):
    site.routes |= {"/robots.txt": text("User-agent: *\nDisallow: /x"), "/": page("/next"), "/next": [hang(), page()]}
    with start_crawl(site.url(), settings={"JOBDIR": tmp_path}):
        site.wait_for_requests(3)
    with closing(sqlite3.connect(tmp_path / "frontier.sqlite")) as db:
        db.executescript(damage)
    result = crawl(site.url(), settings={"JOBDIR": tmp_path})
    assert (result.code, "Traceback" in result.stderr) == (1, False), result.stderr
    assert any(words in result.stderr.splitlines()[-1] for words in ("is damaged", "frontier.sqlite"))
