"""Sites that real generators build for a URL with a path give every planted fault, and no other."""

import pytest

from tests.support.checking import linkcheck
from tests.support.generators import GENERATORS, PLANTED, SITE_URL, build, score

IN_CI = ("MkDocs Material", "Sphinx")


@pytest.mark.parametrize(
    "name", [name if name in IN_CI else pytest.param(name, marks=pytest.mark.generators) for name in GENERATORS]
)
def test_with_and_without_the_option(name, tmp_path):
    folder = build(name, tmp_path / "source")
    for options in ((), ("--site-url", SITE_URL)):
        result, report = linkcheck(tmp_path, folder, "--no-external", *options)
        faults = [each["url"] for each in report["problems"] if each["verdict"] in ("broken", "missing_fragment")]
        assert (result.code, score(faults), len(faults)) == (1, ([], []), len(PLANTED)), result.stdout
        assert (result.stdout.count(f"is published at {SITE_URL}"), report["warnings"]) == (not options, [])
