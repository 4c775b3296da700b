"""The table of workloads as an SVG. Run by itself, it draws the JSON files that are named."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from benchmark.report import thousands

Bars = Mapping[str, Any]

COLOURS = {"floor": "#c3c9d1", "dgkafka": "#0b62c4", "peer": "#e08a1e"}
LEGEND = {"floor": "The floor", "dgkafka": "dgkafka", "peer": "The fastest peer"}
PANEL_WIDTH, LABEL_WIDTH, LONGEST_BAR = 440, 105, 225
TOP, ROW_HEIGHT, BAR_HEIGHT = 84, 46, 12


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, role: str) -> str:
    size = f'width="{width:.1f}" height="{BAR_HEIGHT - 1}"'
    return f'<rect x="{x:.0f}" y="{y:.0f}" {size} fill="{COLOURS[role]}"/>'


def panel(left: int, title: str, rows: Sequence[Bars]) -> Iterator[str]:
    start = left + LABEL_WIDTH
    yield text(start, TOP - 12, f"Into {title}", 'font-size="14" font-weight="bold"')
    for index, row in enumerate(rows):
        top = TOP + index * ROW_HEIGHT
        yield text(start - 8, top + 22, row["workload"], 'font-size="12" text-anchor="end"')
        fastest = max((rate for _, _, rate in row["rates"]), default=1)
        for place, (role, name, rate) in enumerate(row["rates"]):
            y, width = top + place * BAR_HEIGHT, LONGEST_BAR * rate / fastest
            yield box(start, y, width, role)
            label = f"{thousands(rate)} {name}" if role == "peer" else thousands(rate)
            yield text(start + width + 4, y + 9, label)


def draw(bars: Sequence[Bars]) -> str:
    """Of two rows for one workload and target, the later counts."""
    panels: dict[str, dict[str, Bars]] = {}
    for row in bars:
        panels.setdefault(row["target"], {})[row["workload"]] = row
    width = PANEL_WIDTH * max(len(panels), 1) + 20
    height = TOP + ROW_HEIGHT * max(map(len, panels.values()), default=0) + 4
    heading = "Thousands of messages a second; each workload has its own scale"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" font-size="10" fill="#1f2328">',
        f"<title>{heading}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        text(16, 22, heading, 'font-size="13"'),
    ]
    for index, (role, words) in enumerate(LEGEND.items()):
        x = 16 + 100 * index
        parts += box(x, 33, 14, role), text(x + 19, 43, words, 'font-size="12"')
    for index, (title, rows) in enumerate(panels.items()):
        parts += panel(10 + index * PANEL_WIDTH, title, list(rows.values()))
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    results = (json.loads(Path(name).read_text()) for name in sys.argv[1:])
    sys.stdout.write(draw([row for result in results for row in result["bars"]]))
