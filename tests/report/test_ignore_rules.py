import re

import pytest

from crawlerproj.config.file import ConfigFile
from crawlerproj.errors import InputError
from crawlerproj.report.ignore_rules import load_rules

NO_FILE = ConfigFile(None, {})


def config(**table):
    return ConfigFile("pyproject.toml", {"linkcheck": table})


def test_options_add_to_the_config_file():
    rules = load_rules([r"\.pdf$"], ["401, 429"], config(ignore=["/private/"], accept=[403, "500-502"]))
    assert rules.accept == {401, 403, 429, 500, 501, 502}
    assert [rules.ignores(url) for url in ("/private/a", "/a.pdf", "/other")] == [True, True, False]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("ignore", "(", "not a regular expression"),
        ("ignore", "", "every URL"),
        ("accept", 40, "not a status"),
        ("accept", "599-500", "not a status"),
        ("accept", True, "not a status"),
    ],
)
def test_a_mistake_in_the_config_file_is_named(key, value, message):
    with pytest.raises(InputError, match=f"pyproject.toml.*{key}.*{message}"):
        load_rules([], [], config(**{key: [value]}))


def test_patterns_keep_their_meaning_in_the_deny_argument():
    rules = load_rules(["(?i)/admin", "(?x) /a b  # spaced", r"/(\d)\1$", "x$|y$"], [], NO_FILE)
    deny = re.compile(rules.deny_argument(r"/(z)\1"))
    assert all(deny.search(url) for url in ("/ADMIN", "/ab", "/x", "/y", "/zz"))
    assert not any(deny.search(url) for url in ("/X", "/a b", "/12", "/z"))
    assert rules.ignores("/11")


def test_the_deny_argument_spares_a_served_folder():
    deny = re.compile(
        load_rules(["^http://127", "(?i)/admin"], [], NO_FILE).deny_argument(None, ["http://127.0.0.1:80"])
    )
    assert all(deny.search(url) for url in ("http://127.0.0.1:8000/", "https://a.test/ADMIN"))
    assert not any(deny.search(url) for url in ("http://127.0.0.1:80/admin", "https://a.test/?http://127"))
