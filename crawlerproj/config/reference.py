"""Writes the tables of docs/settings.md, below the line that says so: python -m crawlerproj.config.reference"""

from pathlib import Path

from crawlerproj import __version__
from crawlerproj.config.no_effect import IGNORED, SWITCHED_BY
from crawlerproj.config.values import FIELDS, KINDS

MARK = "<!-- Written by: python -m crawlerproj.config.reference -->\n"


def tables() -> str:
    lines = ["", "| Setting | Value | Default | Meaning |", "|---|---|---|---|"]
    for name, field in sorted(FIELDS.items()):
        default = _shown(field.default) + (" †" if field.json_schema_extra else "")
        lines.append(f"| `{name}` | {KINDS[name].expected} | {default} | {field.description} |")
    lines += ["", "## Settings with no effect", "", "| Setting | Instead |", "|---|---|"]
    lines += (f"| {', '.join(f'`{name}`' for name in row.names.split())} | {row.instead} |" for row in IGNORED)
    lines += ["", "| Turning off Scrapy's | Instead, set |", "|---|---|"]
    lines += (f"| `{component}` | `{setting}` |" for component, setting in SWITCHED_BY.items())
    return "\n".join(lines) + "\n"


def _shown(default: object) -> str:
    if isinstance(default, int | float):
        return str(default).lower() if isinstance(default, bool) else f"{default:,}"
    text = ",".join(map(str, default)) if isinstance(default, list) else str(default or "")
    return text and f"`{text.replace(__version__, 'VERSION')}`"


if __name__ == "__main__":
    page = Path("docs/settings.md")
    page.write_text(page.read_text(encoding="utf-8").partition(MARK)[0] + MARK + tables(), encoding="utf-8")
