"""Pages whose scripts add links."""

from tests.support.site import Reply, page

ADD = "function add(href, to = document.body) { to.append(Object.assign(document.createElement('a'), {href})) }"
TALL = '<div style="height: 3000px"></div>'


def script(source):
    return Reply(source, content_type="text/javascript")


def scripted(source, body="", **options):
    return page("/plain", body=f"{body}<script>{ADD}\n{source}</script>", **options)


def adds(name):
    return f"add('http://found.test/{name}')"


def found(record):
    return {link["url"].removeprefix("http://found.test/") for link in record["links"] if "found.test" in link["url"]}
