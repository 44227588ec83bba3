"""A repository's Markdown, as GitHub shows it."""

import shlex

import yaml

from tests.support.checking import linkcheck, verdicts, write_files
from tests.support.cli import ROOT, run
from tests.support.site import page

README = """---
link: "[no](gone-in-front-matter)"
---
# Tea

An [inline](gone-inline.md) link, `[code](gone-in-code)
over two lines`, a [reference][r], and ![a picture](gone.png "title").
<SITE/gone-angle> and SITE/gone-bare. A note.[^n] <!-- [no](gone-in-comment) -->

<p align="center">
  <img src="gone-raw.png"> <script src="gone-script.js"></script>
</p>

| a | b |
|---|---|
| [works](docs/guide.md#what-s--new) | [table](gone-in-table) |

```md
[no](gone-in-fence)
```

    [no](gone-indented)

> - nested
>   [quoted](gone-quoted)

[r]: gone-reference
[unused]: gone-unused
[^n]: See [this](gone-in-footnote).
"""
GUIDE = """# What S & New?
## Use `a_b()`
## Use `a_b()`
Ünï 茶 :tada:
---
<h2 align="center">Raw <em>one</em></h2><a name="Kept"></a>

[1](#use-a_b) [2](#use-a_b-1) [3](#ünï-茶-tada) [4](#raw-one) [5](#Kept) [6](#Use-A_b) [7](#top)
[8](../README.md#tea) [9](/src) [10](../src/) [11](../src/a.py#L1-L2) [12](<two words.md>) [13](..#tea)
[14](../../../issues/1) [15](mailto:a@b.test) [16](guide.md?plain=1#L2) [17](../templates/a.html#x)
[wrong](#use-a_b-2) [no suffix](../README) [outside](../../nothing.md)
"""


def in_repository(tmp_path, site):
    files = {
        "README.md": README.replace("SITE", site.url("", "127.0.0.2")),
        "docs/guide.md": GUIDE.replace("\n", "\r\n"),
        "docs/two words.md": "",
        "docs/.gitignore": "*.tmp.md\n!kept.tmp.md",
        "docs/kept.tmp.md": "",
        "docs/draft.tmp.md": "[no](gone-ignored)",
        "docs/old.rst": "",
        "build/a.md": "[no](gone-ignored)",
        "templates/a.html": '<a href="{{ url }}">',
        "src/a.py": "",
        ".gitignore": "/build/",
        ".git/HEAD": "",
    }
    return {"cwd": write_files(tmp_path / "repository", files), "program": ("crawlerproj",)}


def places(report, root):
    return {
        each["url"].removeprefix(root): f"{at['file']}:{at['line']}"
        for each in report["problems"]
        for at in each["referrers"]
    }


IN_GUIDE = dict.fromkeys(["/docs/guide.md#use-a_b-2", "/README", "/../nothing.md"], "docs/guide.md:11")


def test_a_repository(site, tmp_path):
    result, report = linkcheck(tmp_path, ".", **in_repository(tmp_path, site))
    lines = {"-inline.md": 6, "-reference": 7, ".png": 7, "-angle": 8, "-bare": 8, "-raw.png": 11, "-in-table": 16}
    lines |= {"-quoted": 25, "-in-footnote": 29}
    in_readme = {f"/gone{name}": f"README.md:{line}" for name, line in lines.items()}
    assert places(report, site.url("", "127.0.0.2")) == in_readme | IN_GUIDE
    assert (result.code, report["summary"]["pages"], report["summary"]["unverified"]) == (1, 4, 0)
    assert "1 HTML file, such as templates/a.html" in result.stdout
    assert "1 reStructuredText file; 2 of the files and folders that git ignores" in result.stdout


def test_a_folder_or_files_of_it_as_the_hook_gives_them(site, tmp_path):
    options = in_repository(tmp_path, site)
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    _, command, *arguments = shlex.split(hook["entry"])
    for targets in (["docs"], ["docs/guide.md", "docs/two words.md"]):
        _, report = linkcheck(tmp_path, *arguments, *targets, **options)
        assert (command, places(report, ""), report["warnings"]) == ("linkcheck", IN_GUIDE, [])
    assert run("linkcheck", "docs/two words.md", **options).code == 0
    assert "there is no file 'CHANGES.md'" in run("linkcheck", "CHANGES.md", **options).stderr


def test_a_built_sites_markdown_is_counted(tmp_path):
    folder = write_files(tmp_path / "site", {"index.html": page("a.md#x").body, "a.md": "[no](gone)"})
    result, report = linkcheck(tmp_path, folder)
    assert (verdicts(report), "1 Markdown file, such as a.md" in result.stdout) == ({}, True)


def test_a_repositorys_pages_are_checked_and_its_templates_are_not(tmp_path):
    files = {".git/HEAD": "", ".gitignore": "!\n\\", "README.md": "$[a](b)$", "a.html": "<a href=gone>"}
    _, report = linkcheck(tmp_path, write_files(tmp_path / "site", files | {"b.html": '<a href="{{ url }}">'}))
    assert (verdicts(report), "1 HTML file, such as b.html" in report["warnings"][0]) == ({"/gone": "broken"}, True)


def test_on_github_actions_faults_are_annotations(tmp_path):
    folder = write_files(tmp_path / "work", {"docs, old/a.md": "\n[x](100%25.md)"})
    env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": folder}
    first, *_ = run("linkcheck", folder / "docs, old", env=env).stdout.splitlines()
    assert first == "::error file=docs%2C old/a.md,line=2,title=Broken::404 Not Found: /100%2525.md"
