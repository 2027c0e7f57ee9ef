"""Draws rows of small bar charts as one SVG."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

WIDTH, MARGIN, NAMES_WIDTH, FIGURE_WIDTH = 960, 20, 185, 56
LINE, BAR_HEIGHT, GAP = 22, 13, 18
# An image follows the system's theme, which may not be the page's, so it brings its own background.
STYLE = """
svg { --paper: #ffffff; --rule: #d1d9e0; --ink: #1f2328; --faint: #59636e; --ours: #0969da; --theirs: #8c959f }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --rule: #3d444d; --ink: #f0f6fc; --faint: #9198a1; --ours: #4493f8; --theirs: #656c76 }
}
text { font: 13px -apple-system, "Segoe UI", "Noto Sans", Helvetica, Arial, sans-serif; fill: var(--ink) }
.title { font-size: 15px; font-weight: 600 }
.faint { font-size: 12px; fill: var(--faint) }
.paper { fill: var(--paper); stroke: var(--rule) }
.ours { fill: var(--ours) }
.theirs { fill: var(--theirs) }
"""


@dataclass
class Bar:
    value: float
    label: str


@dataclass
class Panel:
    """It has a linear scale of its own, from zero."""

    title: str
    bars: list[Bar]


@dataclass
class Section:
    title: str
    names: list[str]
    panels: list[Panel]
    ours: int
    """How many of the first names are in colour."""

    def height(self) -> int:
        return (len(self.names) + 2) * LINE + GAP


def text(x: float, y: float, words: str, kind: str = "plain") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{kind}">{escape(words)}</text>'


def shapes(section: Section, top: int) -> Iterator[str]:
    baselines = [top + (row + 2) * LINE for row in range(len(section.names))]
    yield text(MARGIN, top, section.title, "title")
    yield from (text(MARGIN, y, name) for y, name in zip(baselines, section.names))
    width = (WIDTH - MARGIN - NAMES_WIDTH) / len(section.panels)
    for column, panel in enumerate(section.panels):
        x = MARGIN + NAMES_WIDTH + column * width
        scale = (width - FIGURE_WIDTH) / max(bar.value for bar in panel.bars)
        yield text(x, top + LINE, panel.title, "faint")
        for row, (y, bar) in enumerate(zip(baselines, panel.bars)):
            length, kind = max(1.0, bar.value * scale), "ours" if row < section.ours else "theirs"
            yield f'<rect x="{x:.0f}" y="{y - 11}" width="{length:.1f}" height="{BAR_HEIGHT}" class="{kind}"/>'
            yield text(x + length + 5, y, bar.label)


def draw(sections: list[Section], note: str) -> str:
    body: list[str] = []
    top = MARGIN + BAR_HEIGHT
    for section in sections:
        body.extend(shapes(section, top))
        top += section.height()
    height = top + GAP - LINE // 2
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}" role="img">',
        f"<title>{escape('; '.join(section.title for section in sections))}</title>",
        f"<style>{STYLE}</style>",
        f'<rect x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="6" class="paper"/>',
        *body,
        text(MARGIN, top - LINE // 2, note, "faint"),
        "</svg>\n",
    ]
    return "\n".join(lines)
