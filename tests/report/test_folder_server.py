import http.client
import os

import pytest

from crawlerproj.report.folders.server import serve
from crawlerproj.report.folders.site_folder import SiteFolder
from crawlerproj.report.folders.targets import folders_for
from crawlerproj.urls import normalize

AWKWARD_NAMES = ["a b.html", "100%.html", "why?.html", "c#.html", "bücher.html", "x+y,z@[1].html", "p^|{`q.html"]


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "site"
    for name in ["index.html", "guide/index.htm", "bare/a.css", "robots.txt", "data.bin", "../private.html"]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    for name in AWKWARD_NAMES:
        (root / name).write_text(name)
    (root / "inside.html").symlink_to("index.html")
    (root / "outside.html").symlink_to("../private.html")
    (root / "above").symlink_to("..")
    (root / "dangling.html").symlink_to("absent.html")
    (root / "circle.html").symlink_to("circle.html")
    os.mkfifo(root / "pipe.html")
    with serve(*folders_for([root])) as served:
        yield served


def get(folder, target):
    connection = http.client.HTTPConnection(folder.origin.removeprefix("http://"), timeout=30)
    try:
        connection.request("GET", target)
        response = connection.getresponse()
        return response.status, response.getheader("Location") or response.getheader("Content-Type"), response.read()
    finally:
        connection.close()


def test_files_and_directory_indexes_are_served_as_static_hosts_do(folder):
    assert get(folder, "/?v=1") == (200, "text/html", b"index.html")
    assert get(folder, "/guide/") == (200, "text/html", b"guide/index.htm")
    assert get(folder, "/guide?v=1") == (301, f"{folder.origin}/guide/?v=1", b"")
    assert get(folder, "/bare/a.css") == (200, "text/css", b"bare/a.css")
    assert get(folder, "/data.bin")[1] == "application/octet-stream"
    assert get(folder, "/inside.html")[2] == b"index.html"
    for absent in (
        "/bare/",
        "/index.html/",
        "/dangling.html",
        "/circle.html",
        "/%00",
        "/%ff",
        "/" + "x" * 999,
    ):
        assert get(folder, absent)[0] == 404


def test_nothing_outside_the_folder_is_read(folder, tmp_path):
    for target in ("/../private.html", "/%2e%2e/private.html", "/..%2fprivate.html", f"/{tmp_path}/private.html"):
        assert get(folder, target)[::2] == (404, b"")
    for target in ("/outside.html", "/above/private.html", "/pipe.html"):
        assert get(folder, target) == (200, "application/octet-stream", b"")
    assert "were not read: 1, such as outside.html" in folder.warnings[0]


def test_robots_txt_exists_and_forbids_nothing(folder):
    assert get(folder, "/robots.txt")[::2] == (200, b"")


def test_every_page_has_a_start_url_in_the_form_that_the_crawler_records(folder):
    assert folder.pages == {"index.html", "inside.html", "guide/index.htm", *AWKWARD_NAMES}
    assert [normalize(url) for url in folder.start_urls()] == folder.start_urls()
    for name in AWKWARD_NAMES:
        assert get(folder, folder.url_of(name).removeprefix(folder.origin))[2] == name.encode()


def test_the_server_stops_with_its_block(tmp_path):
    with serve(SiteFolder(tmp_path, [])) as served:
        assert get(served, "/")[0] == 404
    with pytest.raises(ConnectionRefusedError):
        get(served, "/")
