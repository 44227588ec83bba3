"""Two documentation sites, as Debian packages them."""

import re

from tests.support.checking import linkcheck, verdicts
from tests.support.nginx import PYTHON_DOCS


def test_the_python_documentation_has_three_faults(python_docs, tmp_path):
    root = python_docs.url("")
    result, report = linkcheck(tmp_path, python_docs.url(), "-a", "external=false")
    assert result.code == 1
    assert verdicts(report, root) == {
        "/whatsnew/changelog.html": "broken",
        "/glossary.html#index-19": "missing_fragment",
        "/glossary.html#index-20": "missing_fragment",
    }
    referrers = report["problems"][0]["referrers"]
    first_on_each_page = {each["page"]: each for each in reversed(referrers)}
    assert len(first_on_each_page) == 17
    for page, referrer in first_on_each_page.items():
        assert f"{page} line {referrer['line']} " in result.stdout
        path = page.removeprefix(f"{root}/") or "index.html"
        lines = (PYTHON_DOCS / path).read_text(encoding="utf-8").split("\n")
        assert re.search(r'href="[./\w]*changelog\.html', lines[referrer["line"] - 1])
    assert report["warnings"] == []
    assert len(python_docs.pages()) == len(set(python_docs.pages())) == report["summary"]["pages"]


def test_the_postgresql_documentation_has_one_in_its_template(postgresql_docs, tmp_path):
    result, report = linkcheck(tmp_path, postgresql_docs.url(), "-a", "external=false")
    assert verdicts(report, postgresql_docs.url("")) == {"/pgsql-docs@lists.postgresql.org": "broken"}
    assert len(report["problems"][0]["referrers"]) == report["summary"]["pages"] > 1000
    assert "probably in a template" in result.stdout
    assert len(result.stdout.splitlines()) < 25
