"""`scrapy linkcheck` from the real command line."""

import json

from tests.support.cli import run


def linkcheck(tmp_path, *args, **options):
    """Return the command's result and its JSON report."""
    file = tmp_path / "report.json"
    file.unlink(missing_ok=True)
    result = run("linkcheck", *args, "--report", file, **options)
    assert file.exists(), result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result, json.loads(file.read_text(encoding="utf-8"))


def verdicts(report, root=""):
    return {problem["url"].removeprefix(root): problem["verdict"] for problem in report["problems"]}


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return folder
