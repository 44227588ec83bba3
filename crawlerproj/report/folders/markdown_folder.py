"""A repository's Markdown, which answers as GitHub does."""

import os
import re
from http import HTTPStatus

from crawlerproj.report.folders.folder import HTML_TYPE, FileAnswer, Folder, anchors_only, segments_of

SUFFIXES = (".md", ".markdown", ".mdown", ".mkd")
#: In a URL, stands for the folder above the root. A browser would stop at the root.
ABOVE = "[..]"
_UPWARDS = re.compile(r"""(\b(?:href|src|srcset)=["']?)(?:\./)?((?:\.\./)+)""", re.IGNORECASE)
#: On GitHub a file lies below /OWNER/NAME/blob/BRANCH/, so `../../issues` leads to the project's own pages.
_GITHUB_PAGES = re.compile(
    rf"/(?:{re.escape(ABOVE)}/){{2}}(?:$|\?|(?:actions|archive|blob|branches|commits?|compare|contributors|discussions"
    r"|fork|graphs|issues|labels|milestones?|network|projects|pulls?|raw|releases|security|stargazers|tags|tree|wiki"
    rf"|workflows)\b|{re.escape(ABOVE)}/)"
)


class MarkdownFolder(Folder):
    is_markdown = True

    def locate(self, target: str) -> str | None:
        if (segments := segments_of(target)) is None:
            return None
        name = "/".join(".." if segment == ABOVE else segment for segment in segments)
        return name if os.path.exists(self.root / name) else None  # noqa: PTH110 (Path raises for a name too long)

    def answer(self, target: str) -> FileAnswer:
        # Every report imports this module, and few need the parser.
        from crawlerproj.extract.markdown import markdown_as_html

        if (name := self.locate(target)) is None:
            return FileAnswer(HTTPStatus.OK if _GITHUB_PAGES.match(target) else HTTPStatus.NOT_FOUND)
        file = self.root / name
        try:
            if file.is_dir():
                readmes = (each for each in sorted(file.iterdir()) if each.stem.lower() == "readme")
                file = next((each for each in readmes if each.suffix.lower() in SUFFIXES), file)
            is_shown = file.suffix.lower() in SUFFIXES and "plain=1" not in target and file.is_file()
            if not (is_shown and file.resolve().is_relative_to(self.root)) or self.ignores(self.url_of(name)):
                return FileAnswer()
            html = markdown_as_html(file.read_bytes())
        except OSError:
            return FileAnswer(HTTPStatus.FORBIDDEN)
        if name not in self.pages or self.origin + target != self.url_of(name):
            return anchors_only(f'<meta charset="utf-8">{html}'.encode())
        return FileAnswer(body=_leaving_the_root(html, name.count("/")).encode(), media_type=HTML_TYPE)


def _leaving_the_root(html: str, depth: int) -> str:
    def spelled_out(match: re.Match[str]) -> str:
        beyond = len(match[2]) // 3 - depth
        return f"{match[1]}/{f'{ABOVE}/' * beyond}" if beyond > 0 else match[0]

    return _UPWARDS.sub(spelled_out, html)
