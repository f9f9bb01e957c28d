"""The README's chart: a bar for each server, made of the waits that add up to its total."""

import statistics
from html import escape
from pathlib import Path

from harness.report import OURS, Report

WIDTH, LEFT, BARS, ROW, TOP = 860, 170, 560, 34, 60
COLOURS = ("#4477aa", "#66ccee", "#228833", "#999933", "#ccbb44", "#ee8866", "#ee6677", "#aa3377", "#777777")
KEYS_IN_A_ROW = 5


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.0f}" width="{width:.1f}" height="{height:.0f}" fill="{colour}"/>'


def draw_waits(report: Report, title: str, parts: list[str], path: Path) -> None:
    waits = {
        server: [statistics.median(report.cases[part].samples[server]) for part in parts]
        for server in report.cases[parts[0]].samples
    }
    totals = {server: sum(seconds) for server, seconds in waits.items()}
    scale = BARS / max(totals.values())
    shapes = [text(16, 24, title, 'font-size="16" font-weight="bold"'), text(16, 44, report.heading, 'fill="#555"')]
    for row, server in enumerate(sorted(totals, key=totals.__getitem__)):
        x, y = float(LEFT), TOP + row * ROW
        shapes.append(text(LEFT - 10, y + 17, server, 'text-anchor="end"'))
        for seconds, colour in zip(waits[server], COLOURS, strict=True):
            shapes.append(box(x, y, seconds * scale, 24, colour))
            x += seconds * scale
        ratio = "" if server == OURS else f", {totals[server] / totals[OURS]:.1f}x"
        shapes.append(text(x + 8, y + 17, f"{totals[server]:.0f} s{ratio}", 'font-weight="bold"'))
    keys_top = TOP + len(waits) * ROW + 6
    for index, (part, colour) in enumerate(zip(parts, COLOURS, strict=True)):
        key_x, key_y = LEFT + index % KEYS_IN_A_ROW * 124, keys_top + index // KEYS_IN_A_ROW * 20
        shapes += [box(key_x, key_y, 12, 12, colour), text(key_x + 17, key_y + 11, part)]
    height = keys_top + 48
    frame = f'viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" font-family="sans-serif" font-size="13" fill="#111"'
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', box(0, 0, WIDTH, height, "#fff"), *shapes, "</svg>"]
    path.write_text("\n".join(lines) + "\n")
