"""One small site with planted faults, as each of five real generators builds it for a URL with a path.

MkDocs and Sphinx are among the test tools. scripts/test-generators installs the others.
"""

import subprocess
import sys
from typing import NamedTuple

from tests.support.checking import write_files
from tests.support.cli import ROOT, environment

SITE_URL = "https://docs.test/tea/"
NODE_MODULES = ROOT / ".tools/generators/node_modules"
#: A part of each planted fault's URL.
PLANTED = ("gone-relative", "gone-absolute", "?without-the-path", "gone-picture", "#no-such-heading", "#nor-this-one")
_PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'


def _markdown(brewing, picture="cup.svg", lost_picture="![lost](gone-picture.png)"):
    """`brewing` is how the generator's users link that page."""
    return f"""# Tea

See [brewing]({brewing}), [the water]({brewing}#hot-water) and [the same]({SITE_URL}guide/brewing/#hot-water).

![A cup]({picture})

- [relative](gone-relative/)
- [absolute]({SITE_URL}gone-absolute/)
- <a href="/guide/brewing/?without-the-path">rooted</a>
- [heading]({brewing}#no-such-heading)
- [published heading]({SITE_URL}guide/brewing/#nor-this-one)

{lost_picture}
"""


_BREWING = "# Brewing\n\n## Hot water\n\nUse [the water](#hot-water).\n\n## Time\n\nThree minutes.\n"
_SPHINX_INDEX = f"""Tea
===

See :doc:`guide/brewing`, :ref:`water` and `the same, published <{SITE_URL}guide/brewing/#hot-water>`__.

.. image:: cup.svg
   :alt: A cup

- `relative <gone-relative/>`__
- `absolute <{SITE_URL}gone-absolute/>`__
- `rooted </guide/brewing/?without-the-path>`__
- `heading <guide/brewing/#no-such-heading>`__
- `published heading <{SITE_URL}guide/brewing/#nor-this-one>`__

.. raw:: html

   <img src="gone-picture.png" alt="lost">

.. toctree::

   guide/brewing
"""
_HUGO_LAYOUT = """<!DOCTYPE html><title>{{ .Title }}</title><link rel="canonical" href="{{ .Permalink }}">
<link rel="stylesheet" href="{{ "style.css" | absURL }}"><a href="{{ .Site.Home.Permalink }}">Home</a>
{{ range .Pages }}<a href="{{ .Permalink }}">{{ .Title }}</a>{{ end }}{{ .Content }}
"""
_DOCUSAURUS = """module.exports = {
  title: "Tea", url: "https://docs.test", baseUrl: "/tea/", onBrokenLinks: "ignore", onBrokenAnchors: "ignore",
  presets: [["classic", {docs: {routeBasePath: "/"}, blog: false}]], themeConfig: {navbar: {title: "Tea"}},
};"""


class Generator(NamedTuple):
    #: It builds into `out`.
    command: list
    files: dict[str, str]


GENERATORS = {
    "MkDocs Material": Generator(
        [sys.executable, "-m", "mkdocs", "build", "--site-dir", "out"],
        {
            "mkdocs.yml": f"site_name: Tea\nsite_url: {SITE_URL}\ntheme: material\n",
            "docs/index.md": _markdown("guide/brewing.md"),
            "docs/guide/brewing.md": _BREWING,
            "docs/cup.svg": _PICTURE,
        },
    ),
    "Sphinx": Generator(
        [sys.executable, "-m", "sphinx", "-b", "dirhtml", "source", "out"],
        {
            "source/conf.py": f"project = 'Tea'\nhtml_baseurl = {SITE_URL!r}\n",
            "source/index.rst": _SPHINX_INDEX,
            "source/guide/brewing.rst": "Brewing\n=======\n\n.. _water:\n\nHot water\n---------\n\nUse it.\n",
            "source/cup.svg": _PICTURE,
        },
    ),
    "Hugo": Generator(
        ["hugo", "--destination", "out"],
        {
            "config.toml": f"baseURL = {SITE_URL!r}\ntitle = 'Tea'\n[markup.goldmark.renderer]\nunsafe = true\n",
            "content/_index.md": "---\ntitle: Tea\n---\n" + _markdown("guide/brewing/"),
            "content/guide/brewing.md": f"---\ntitle: Brewing\naliases: [/old/]\n---\n{_BREWING}",
            **{f"layouts/{name}.html": _HUGO_LAYOUT for name in ("_default/single", "_default/list", "404")},
            "static/style.css": "a { background: url(cup.svg) }",
            "static/cup.svg": _PICTURE,
        },
    ),
    "VitePress": Generator(
        [NODE_MODULES / ".bin/vitepress", "build", "--outDir", "out"],
        {
            ".vitepress/config.mjs": "export default {title: 'Tea', base: '/tea/', cleanUrls: true, "
            "ignoreDeadLinks: true, sitemap: {hostname: 'https://docs.test/tea/'}}",
            "index.md": _markdown("./guide/brewing/index.md", "./cup.svg", "<img :src=\"'gone-picture.png'\">")
            + "\n[storing](./guide/storing.md#jars)\n",
            "guide/brewing/index.md": _BREWING,
            "guide/storing.md": "# Storing\n\n## Jars\n",
            "cup.svg": _PICTURE,
        },
    ),
    "Docusaurus": Generator(
        [NODE_MODULES / ".bin/docusaurus", "build", "--no-minify", "--out-dir", "out"],
        {
            "package.json": "{}",
            "docusaurus.config.js": _DOCUSAURUS,
            "docs/index.md": _markdown("guide/brewing.md", "./cup.svg", '<img src="gone-picture.png" />'),
            "docs/guide/brewing.md": _BREWING,
            "docs/cup.svg": _PICTURE,
        },
    ),
}


def score(faults):
    """Return the false alarms among the URLs that a checker calls faults, and the planted faults that it missed."""
    false_alarms = {url for url in faults if not any(part in url for part in PLANTED)}
    return sorted(false_alarms), [part for part in PLANTED if not any(part in url for url in faults)]


def build(name, folder):
    """Return the folder of the built site."""
    generator = GENERATORS[name]
    write_files(folder, generator.files)
    if NODE_MODULES in getattr(generator.command[0], "parents", ()):
        (folder / "node_modules").symlink_to(NODE_MODULES)
    env = environment({"NO_UPDATE_NOTIFIER": 1, "DOCUSAURUS_NO_PERSISTENT_CACHE": "true"})
    built = subprocess.run(generator.command, cwd=folder, env=env, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr
    return folder / "out"
