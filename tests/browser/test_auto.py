"""`render=auto` renders where that changes the record."""

from tests.browser.pages import ADD, adds, found, script, scripted
from tests.support.checking import linkcheck, verdicts
from tests.support.cli import crawl, read_records
from tests.support.site import page

SHARED = '<script defer src="/site.js"></script>'


def test_a_group_of_pages_is_sampled_and_then_rendered_only_if_that_changed_one(site, frontier):
    groups = {
        "/docs/static": page("/", head=SHARED),
        "/docs/boxed": page("/", head=SHARED, body='<div id="box"></div>'),
        "/app/page": page("/", head=SHARED),
        "/docs/inline": scripted(adds("it"), head=SHARED),
        "/docs/bare": page("/", head='<script type="application/ld+json">{}</script>'),
    }
    counts = dict.fromkeys(groups, 4) | {"/docs/static": 30}
    pages = {f"{name}{number}": reply for name, reply in groups.items() for number in range(counts[name])}
    source = f"{ADD}; if (window.box || location.pathname.startsWith('/app/')) {adds('it')}"
    site.routes = {"/": page(*pages), "/site.js": script(source), **pages}
    records = crawl(site.url(), "--render", "auto", settings=frontier).by_url
    by_group = {name: [records[site.url(path)] for path in pages if path.startswith(name)] for name in groups}
    for name in ("/docs/boxed", "/app/page", "/docs/inline"):
        assert [found(record) for record in by_group[name]] == [{"it"}] * 4
    assert 3 <= sum("rendered" in record for record in by_group["/docs/static"]) <= 8
    assert not any("rendered" in record for record in by_group["/docs/bare"])


def test_anchors_that_scripts_add_count_and_lines_are_those_of_the_source(site, tmp_path):
    adding = "<script>\nsetTimeout(() => document.body.innerHTML += '<h2 id=late><a href=/lost>x', 4000)</script>"
    site.routes = {"/": page("/gone", "#late", "#never", body=adding)}
    options = ["--render", "auto", "-o", tmp_path / "records.jsonl"]
    _, report = linkcheck(tmp_path, site.url(), *options, settings={"BROWSER_WAIT_FOR": "h2#late"})
    assert verdicts(report, site.url()) == {"gone": "broken", "lost": "broken", "#never": "missing_fragment"}
    links = read_records(tmp_path / "records.jsonl")[0]["links"]
    assert [link.get("line") for link in links] == [2, 3, 4, None]
