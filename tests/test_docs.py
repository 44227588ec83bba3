"""The manual's examples print what it says, and its links and paths lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.support.cli import ROOT, environment
from tests.support.ports import free_port

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
#: How the command of each server in the docs begins, the port that they give it, and what it prints once it has that.
SERVERS = {"python3 -m http.server": ("8000", "Serving HTTP"), "redis-server": ("6390", "Ready to accept")}
#: Times, and the length of Python's own 404 page.
VARYING = re.compile(
    r'(?<=after )[\d.]+ s|"(?:fetched_at|last_modified)":"[^"]+"|(?<="elapsed_ms":)\d+|(?<=utf-8","size":)\d+'
)
#: Only a slow machine prints one.
PROGRESS = re.compile(r"^\d+ done · .*\n", re.MULTILINE)
SOURCE_PATH = re.compile(r"(?<![\w./~:-])(?:\.ci|[a-z_]+)/(?:[\w-]+/)*[\w.-]*")
ENVIRONMENT = environment(
    {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PYTHONUNBUFFERED": 1, "FORCE_COLOR": ""}
)


def tokens_of(page):
    blocks = MarkdownIt().enable("table").parse((ROOT / page).read_text())
    return [token for block in blocks for token in (block, *(block.children or ()))]


def fences(page):
    return [(token.info, token.content) for token in tokens_of(page) if token.type == "fence"]


@pytest.fixture
def ports():
    """Start the tutorial's servers by its own commands, and give the port that each has in place of the tutorial's."""

    def start(command, port, ready):
        for _ in range(5):
            chosen = str(free_port())
            options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True, "env": ENVIRONMENT}
            server = subprocess.Popen(f"exec {command.replace(port, chosen)}", shell=True, cwd=ROOT, **options)
            servers.enter_context(server)
            servers.callback(server.kill)
            if any(ready in line for line in server.stdout):
                return chosen
        pytest.fail(f"{command} did not start")

    with ExitStack() as servers:
        found = {}
        for program, (port, ready) in SERVERS.items():
            (command,) = {text for page in PAGES for _, text in fences(page) if text.startswith(program)}
            found[f"127.0.0.1:{port}"] = f"127.0.0.1:{start(command, port, ready)}"
        yield found


@pytest.mark.parametrize(
    "page", ["README.md", "docs/tutorial.md", "docs/extending.md", "docs/any-spider.md", "docs/python.md"]
)
def test_the_examples_print_what_is_shown(page, ports, tmp_path):
    """One shell runs a page's `console` blocks, and saves each block whose first line is a comment with a file name."""
    script, expected = "", ""
    for language, text in fences(page):
        if name := re.match(r"# (\w+\.\w+)\n", text):
            script += f"cat > {name[1]} <<'EOF'\n{text}EOF\n"
        elif language == "console":
            # The docs wrap long records.
            expected += text.replace(',\n "', ',"')
            for command in re.findall(r"^\$ (.*)", text, re.MULTILINE):
                script += f"code=$?; cat <<'EOF'\n$ {command}\nEOF\n(exit $code); {command}\n"
    assert expected
    for shown, real in ports.items():
        script, expected = script.replace(shown, real), expected.replace(shown, real)
    shutil.copytree(ROOT / "docs/example-site", tmp_path / "docs/example-site")
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL, "text": True}
    shell = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=ENVIRONMENT | {"HOME": tmp_path}, **options)
    assert VARYING.sub("…", PROGRESS.sub("", shell.stdout)) == VARYING.sub("…", expected)


def anchors_of(page):
    tokens = tokens_of(page)
    headings = (tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    links = (token.attrs.get("href") or token.attrs.get("src") for token in tokens_of(page))
    for path, _, anchor in (link.partition("#") for link in links if link and "://" not in link):
        yield ((ROOT / page).parent / path).resolve() if path else ROOT / page, anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_readme_links_every_page():
    assert {ROOT / page for page in PAGES[1:]} <= {to for to, _ in links_of("README.md")}


@pytest.mark.parametrize("page", PAGES)
def test_the_source_paths_exist(page):
    """A path is from the root or from the package. It is ours if its first folder is, or if it names a Python file."""
    code = " ".join(token.content for token in tokens_of(page) if token.type in ("code_inline", "fence"))
    ours = {
        ".ci",
        "crawlerproj",
        "docs",
        "scripts",
        "settings",
        "tests",
        *(it.name for it in ROOT.glob("crawlerproj/*")),
    }
    paths = {path for path in SOURCE_PATH.findall(code) if path.partition("/")[0] in ours or path.endswith(".py")}
    paths.discard("crawlerproj/VERSION")  # The user agent.
    assert [path for path in paths if not ((ROOT / path).exists() or (ROOT / "crawlerproj" / path).exists())] == []
