import pytest

from crawlerproj.policy.scope import StartFolders

STARTS = ["http://a.test/docs/v1/", "https://a.test/docs/index.html", "http://a.test/blog", "http://b.test/"]


@pytest.mark.parametrize(
    ("url", "root"),
    [
        ("http://a.test/docs/v1/api/x.html", "/docs/"),
        ("http://a.test/docs2/x.html?to=/docs/", "/docs2/"),
        ("http://a.test/blog/2026/", "/blog/2026/"),
        ("http://b.test/docs/v1/", "/"),
        ("http://b.test:8000/docs/v1/", "/docs/v1/"),
    ],
)
def test_a_start_takes_the_outermost_folder_of_its_sites_starts(url, root):
    assert StartFolders(STARTS).root_for(url) == root
