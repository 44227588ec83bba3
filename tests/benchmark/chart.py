"""The throughput chart: a panel of bars for each site."""

from html import escape

_WIDTH, _LABELS, _LONGEST_BAR, _ROW = 720, 190, 460, 22
_OURS, _PEER = "#0b66c3", "#a3adb8"


def bar_chart(title: str, panels: dict[str, dict[str, float]], highlighted: set[str]) -> str:
    """Each panel has a linear scale of its own, from zero."""
    shapes = [_text(16, 28, title, 'font-size="16" font-weight="600"')]
    y = 36
    for heading, bars in panels.items():
        y += 28
        shapes.append(_text(16, y, heading, 'font-weight="600"'))
        for name, value in sorted(bars.items(), key=lambda bar: -bar[1]):
            y += _ROW
            length = max(1, round(_LONGEST_BAR * value / max(bars.values())))
            colour = _OURS if name in highlighted else _PEER
            shapes += [
                _text(_LABELS - 8, y, name, 'text-anchor="end"'),
                f'<rect x="{_LABELS}" y="{y - 13}" width="{length}" height="16" fill="{colour}"/>',
                _text(_LABELS + length + 6, y, f"{value:,.0f}"),
            ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{y + 20}" '
            f'viewBox="0 0 {_WIDTH} {y + 20}" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">',
            f"<title>{escape(title)}</title>",
            '<rect width="100%" height="100%" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _text(x: int, y: int, words: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{escape(words)}</text>'
