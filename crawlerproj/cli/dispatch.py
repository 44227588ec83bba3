"""From the words after `crawlerproj` to its help page, or to a command."""

import os
from contextlib import redirect_stdout
from importlib.metadata import entry_points
from io import StringIO
from types import ModuleType

from scrapy.cmdline import execute
from scrapy.utils.conf import init_env
from scrapy.utils.misc import walk_modules_iter
from scrapy.utils.project import ENVVAR, get_project_settings

from crawlerproj.cli.base_commands import refuse, refuse_unknown_options
from crawlerproj.seeds.parsing import shown
from crawlerproj.text import did_you_mean

_PAGE = """\
usage: crawlerproj COMMAND [options]

A polite, distributed web crawler and link checker.

{commands}
  {steering}   Steer a crawl while it runs

Scrapy's commands work too: runspider, list, settings, shell, version and more.
Options and settings can be kept in crawlerproj.toml.
`crawlerproj help COMMAND` shows a command's options; `--version`, the version."""
#: They share a line, so that the page fits a screen.
_STEERING = ("pause", "resume", "host", "retry")


def dispatch(words: list[str]) -> None:
    _choose_settings_module()
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    ours = _modules_in("crawlerproj.commands")
    # As in Scrapy, options that take no value may come before the command.
    name = next((word for word in words if not word.startswith("-")), "help")
    if name == "help":
        refuse_unknown_options([word for word in words if word not in ("-h", "--help")], lambda: _PAGE + " --help")
        print(_page(ours))
    elif name not in ours and name not in (known := {*ours, *_other_commands(), "help"}):
        hint = "see crawlerproj --help" if name == words[0] else "the command comes before its options"
        refuse(f"unknown command {shown(name)}; {did_you_mean(name, known, hint)}")
    elif name not in ours and {"-h", "--help"} & set(words):
        try:
            with redirect_stdout(StringIO()) as page:
                execute(["crawlerproj", *words])
        finally:
            print(page.getvalue().replace(f"scrapy {name}", f"crawlerproj {name}"), end="")
    else:
        execute(["crawlerproj", *words])


def _choose_settings_module() -> None:
    if (profile := os.environ.get("SCRAPY_PROJECT")) and ENVVAR not in os.environ:
        init_env(profile)
        if ENVVAR not in os.environ:
            refuse(f"SCRAPY_PROJECT names the profile {profile!r}, which no scrapy.cfg in or above this folder has")
    os.environ.setdefault(ENVVAR, "crawlerproj.settings")


def _page(modules: dict[str, ModuleType]) -> str:
    commands = {name: module.Command() for name, module in modules.items() if name not in _STEERING}
    rows = (
        f"  {name:11}{it.short_desc()}\n{'':13}crawlerproj {name} {it.example}"
        for name, it in commands.items()
        if it.example
    )
    return _PAGE.format(commands="\n".join(rows), steering=", ".join(_STEERING))


def _other_commands() -> set[str]:
    names = {*_modules_in("scrapy.commands"), *entry_points(group="scrapy.commands").names}
    package = get_project_settings()["COMMANDS_MODULE"]
    return names.union(_modules_in(package) if package else ())


def _modules_in(package: str) -> dict[str, ModuleType]:
    return {it.__name__.rpartition(".")[2]: it for it in walk_modules_iter(package) if not hasattr(it, "__path__")}
