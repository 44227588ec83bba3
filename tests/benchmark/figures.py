"""A part's results, and their form as Markdown, which the terminal and the docs share."""

from dataclasses import dataclass, field

TIMES = "{:.2f}×"


@dataclass(frozen=True)
class Target:
    name: str
    #: None if it could not be measured.
    value: float | None
    must: float
    aim: float | None = None
    form: str = TIMES
    at_most: bool = False

    @property
    def met(self) -> bool:
        return self._reaches(self.must)

    def row(self) -> list[str]:
        if self.value is None:
            verdict = "not measured"
        elif not self.met:
            verdict = "MISSED"
        else:
            verdict = "met, and the aim" if self._reaches(self.aim) else "met"
        value, must, aim = ("" if n is None else self.form.format(n) for n in (self.value, self.must, self.aim))
        return [self.name, value, f"{'≤' if self.at_most else '≥'} {must}", aim, verdict]

    def _reaches(self, bound: float | None) -> bool:
        if self.value is None or bound is None:
            return False
        return self.value <= bound if self.at_most else self.value >= bound


@dataclass
class Figures:
    #: Markdown: tables and paragraphs.
    blocks: list[str]
    targets: list[Target] = field(default_factory=list)
    #: SVG.
    chart: str | None = None

    def markdown(self) -> str:
        blocks = list(self.blocks)
        if self.targets:
            blocks.append(table(["Target", "Measured", "Must be", "Aim", "Result"], [t.row() for t in self.targets]))
        return "\n\n".join(blocks)


def table(header: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
