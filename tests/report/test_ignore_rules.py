import re

import pytest

from crawlerproj.errors import InputError
from crawlerproj.report.ignore_rules import load_rules

TABLE = "[tool.crawlerproj.linkcheck]\n"


def test_options_add_to_the_nearest_pyproject(tmp_path):
    (tmp_path / "pyproject.toml").write_text(f"{TABLE}ignore = 'far'")
    (tmp_path / "project/docs").mkdir(parents=True)
    content = f"{TABLE}ignore = ['/private/']\naccept = [403, '500-502']\n"
    (tmp_path / "project/pyproject.toml").write_text(content, encoding="utf-8-sig", newline="\r\n")
    rules = load_rules([r"\.pdf$"], ["401, 429"], tmp_path / "project/docs")
    assert rules.accept == {401, 403, 429, 500, 501, 502}
    assert [rules.ignores(url) for url in ("/private/a", "/a.pdf", "/far")] == [True, True, False]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{TABLE}ignroe = []", "no key 'ignroe'"),
        ("[tool.crawlerproj]\nignore = []", "no key 'ignore'"),
        ("[tool.crawlerproj]\nlinkcheck = 1", "must be a table"),
        (f"{TABLE}ignore = ['(']", "not a regular expression"),
        (f"{TABLE}ignore = [404]", "in quotes"),
        (f"{TABLE}ignore = ['']", "every URL"),
        (f"{TABLE}accept = [40]", "not a status"),
        (f"{TABLE}accept = ['599-500']", "not a status"),
        (f"{TABLE}accept = [true]", "not a status"),
        (f"{TABLE}accept = ", "not valid TOML"),
    ],
)
def test_a_mistake_in_pyproject_is_named(tmp_path, content, message):
    (tmp_path / "pyproject.toml").write_text(content)
    with pytest.raises(InputError, match=f"pyproject.toml.*{message}"):
        load_rules([], [], tmp_path)


def test_patterns_keep_their_meaning_in_the_deny_argument(tmp_path):
    rules = load_rules(["(?i)/admin", "(?x) /a b  # spaced", r"/(\d)\1$", "x$|y$"], [], tmp_path)
    deny = re.compile(rules.deny_argument(r"/(z)\1"))
    assert all(deny.search(url) for url in ("/ADMIN", "/ab", "/x", "/y", "/zz"))
    assert not any(deny.search(url) for url in ("/X", "/a b", "/12", "/z"))
    assert rules.ignores("/11")


def test_the_deny_argument_spares_a_served_folder(tmp_path):
    deny = re.compile(
        load_rules(["^http://127", "(?i)/admin"], [], tmp_path).deny_argument(None, ["http://127.0.0.1:80"])
    )
    assert all(deny.search(url) for url in ("http://127.0.0.1:8000/", "https://a.test/ADMIN"))
    assert not any(deny.search(url) for url in ("http://127.0.0.1:80/admin", "https://a.test/?http://127"))
