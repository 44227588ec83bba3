from tests.report.records import SITE, absolute, page, record, redirect, report_on, verdicts


def advice(report):
    return [(each["kind"], each["url"].removeprefix(SITE)) for each in report["advice"]]


def test_the_sitemap_is_compared_with_the_links():
    sitemap = f"{SITE}/sitemap.xml"
    listed = ["/", "/linked", "/orphan", "/gone", "/dir/", "/renamed"]
    records = [
        record("/sitemap.xml", role="sitemap", listed=[absolute(path) for path in listed]),
        page("/linked", "/linked", referrer=sitemap),
        page("/", "/linked", "/unlisted", "/hidden", "/linked?print", "/dir/index.html", "/new"),
        page("/orphan", "/orphan", "/orphan#top", referrer=sitemap),
        record("/gone", 404, referrer=sitemap),
        page("/unlisted"),
        page("/hidden", meta={"robots": "noindex"}),
        page("/linked?print", canonical=f"{SITE}/linked"),
        page("/dir/", referrer=sitemap),
        page("/dir/index.html"),
        redirect("/renamed", "/new"),
        page("/new"),
    ]
    report = report_on(records)
    assert advice(report) == [("only_in_sitemap", "/orphan"), ("not_in_sitemap", "/unlisted")]
    assert verdicts(report) == [("/gone", "broken"), ("/renamed", "moved")]
    assert report["problems"][0]["referrers"] == [{"page": sitemap, "line": None, "text": ""}]


def test_titles_and_descriptions_that_are_missing_or_shared_within_a_host():
    records = [
        page("/", title="Home"),
        page("/index.html", title="Home"),
        page("/a", title="Same", meta={"description": "Words"}),
        page("/b", title="Same", meta={}),
        page("/c", title=" ", meta={"description": "Words"}),
        page("https://second.test/", title="Home"),
        page("https://outside.test/", title=None, role="checked"),
    ]
    assert advice(report_on(records)) == [
        ("missing_title", "/c"),
        ("duplicate_title", "/a"),
        ("duplicate_title", "/b"),
        ("missing_description", "/b"),
        ("duplicate_description", "/a"),
        ("duplicate_description", "/c"),
    ]


def test_a_link_to_a_rendered_route_counts_for_the_route():
    sitemap = record("/sitemap.xml", role="sitemap", listed=[absolute("/#/guide")])
    links = {"/": ["/#/guide#install", "/#/old", "/#/unread"], "/#/guide": ["/#/", "/#/guide"], "/#/new": []}
    pages = [page(url, *links[url], anchors=["install"], referrer=sitemap["url"], rendered=True) for url in links]
    report = report_on([sitemap, *pages, redirect("/#/old", "/#/new", 302)])
    assert [(each["links_in"], each["links_out"]) for each in report["pages"]] == [(1, 2), (1, 1), (1, 0)]
    assert all(each["indexable"] for each in report["pages"])
    assert ("only_in_sitemap", "/#/guide") not in advice(report)


def test_three_redirects_are_a_long_chain():
    hops = [redirect(f"/{number}", f"/{number + 1}", 302) for number in range(3)]
    assert advice(report_on([page("/", "/0", "/1"), *hops, page("/3")])) == [("long_redirect", "/0")]


def test_a_sitemap_of_the_published_site_says_nothing_of_its_preview():
    report = report_on([page("/", "/"), record("/sitemap.xml", role="sitemap", listed=["https://published.test/"])])
    assert advice(report) == []
    assert "no page of it is in scope, such as https://published.test/" in report["warnings"][0]
