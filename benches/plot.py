#!/usr/bin/env python3
"""Draws Tutti's time as a share of the fastest peer's, as SVG.

    compare.py --tutti PREFIX > yardstick.txt;  plot.py yardstick.txt > yardstick.svg
    sweep.py --tutti PREFIX > sweep.txt;        plot.py sweep.txt > sweep.svg

The table of compare.py gives a bar for each row. That of sweep.py gives a panel for each benchmark, against size.
"""

import argparse
import math
import sys
from collections import defaultdict
from html import escape
from pathlib import Path

Ratios = dict[str, float]

WIDTH = 760
# A page may be dark while the browser is light, so there is one set of colours, which shows on both.
INK, AHEAD, BEHIND = "#787f88", "#2f81d8", "#d9631e"
TITLE = "Tutti's time as a share of the fastest peer's"


class Drawing:
    def __init__(self, height: float, subtitle: str) -> None:
        size = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
        self.parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="{INK}">',
            f"<title>{escape(TITLE)}</title>",
        ]
        self.text(8, 16, TITLE, style='font-size="16" font-weight="bold"')
        self.text(8, 36, subtitle)

    def text(self, x: float, middle: float, words: str, anchor: str = "start", style: str = "") -> None:
        place = f'x="{x:.1f}" y="{middle + 4.5:.1f}" text-anchor="{anchor}"'
        self.parts.append(f"<text {place} {style}>{escape(words)}</text>")

    def line(self, points: list[tuple[float, float]], style: str) -> None:
        self.parts.append(f'<polyline points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}" fill="none" {style}/>')

    def grid(self, start: tuple[float, float], end: tuple[float, float], is_parity: bool = False) -> None:
        self.line([start, end], f'stroke="{INK}" stroke-opacity="{1 if is_parity else 0.25}"')

    def svg(self) -> str:
        return "\n".join([*self.parts, "</svg>\n"])


def colour(ratio: float) -> str:
    return BEHIND if round(ratio, 2) > 1 else AHEAD


def bars(ratios: Ratios) -> str:
    left, right, top, step, gap = 240, WIDTH - 56, 62, 20, 10
    groups: dict[str, Ratios] = defaultdict(dict)
    for row, ratio in ratios.items():
        groups[row.split("/")[0]][row] = ratio
    bottom = top + step * len(ratios) + gap * (len(groups) - 1)
    # A longer bar is cut off, and its number tells its length.
    quarters = min(max(4, math.ceil(4 * max(ratios.values()))), 12)
    unit = (right - left) * 4 / quarters
    drawing = Drawing(bottom + 28, "Shorter is faster. At 1, Tutti and that row's fastest peer are level.")
    for quarter in range(quarters + 1):
        x = left + unit * quarter / 4
        drawing.grid((x, top - 4), (x, bottom + 4), quarter == 4)
        drawing.text(x, bottom + 15, f"{quarter / 4:g}", "middle")
    y = top + step / 2
    for rows in groups.values():
        for row, ratio in rows.items():
            end = min(left + unit * ratio, right)
            drawing.text(left - 8, y, row, "end")
            drawing.line([(left, y), (end, y)], f'stroke="{colour(ratio)}" stroke-width="14"')
            drawing.text(WIDTH - 8, y, f"{ratio:.2f}", "end", f'fill="{colour(ratio)}" font-weight="bold"')
            y += step
        y += gap
    return drawing.svg()


def panels(ratios: Ratios) -> str:
    curves: dict[str, dict[int, float]] = defaultdict(dict)
    for row, ratio in ratios.items():
        benchmark, size = row.rsplit("/", 1)
        curves[benchmark][int(size)] = ratio
    columns, top, width, height = 2, 56, WIDTH / 2, 170
    # Both scales are logarithmic, and all panels share them. No bytes are drawn as half a byte.
    powers = [math.log2(size or 0.5) for curve in curves.values() for size in curve]
    first, last = math.floor(min(powers)), math.floor(max(powers)) + 1
    # A collective of no bytes need not communicate, so it does not set the scale.
    best = min((ratio for curve in curves.values() for size, ratio in curve.items() if size), default=1)
    lowest = max(-4, min(-1, math.floor(math.log2(best))))
    highest = min(3, max(1, math.ceil(math.log2(max(ratios.values())))))
    subtitle = "Lower is faster. At 1, Tutti and the fastest peer at that size are level."
    drawing = Drawing(top + height * math.ceil(len(curves) / columns), subtitle)

    def panel(left: float, upper: float, curve: dict[int, float]) -> None:
        def at(power: float, level: float) -> tuple[float, float]:
            below = (highest - min(max(level, lowest), highest)) / (highest - lowest)
            return left + (width - 72) * (power - first) / (last - first), upper + (height - 56) * below

        for level in range(lowest, highest + 1):
            drawing.grid(at(first, level), at(last, level), level == 0)
            drawing.text(left - 6, at(first, level)[1], str(2**level) if level >= 0 else f"1/{2**-level}", "end")
        for power in range(max(first, 0), last + 1, math.ceil((last - first) / 6)):
            drawing.grid(at(power, lowest), at(power, highest))
            x, y = at(power, lowest)
            drawing.text(x, y + 13, f"{1 << power % 10} {['B', 'KiB', 'MiB', 'GiB'][min(power // 10, 3)]}", "middle")
        points = [(at(math.log2(size or 0.5), math.log2(ratio)), ratio) for size, ratio in sorted(curve.items())]
        drawing.line([point for point, _ in points], f'stroke="{AHEAD}" stroke-width="1.5"')
        for (x, y), ratio in points:
            is_off_scale = not lowest <= math.log2(ratio) <= highest
            paint = f'fill="none" stroke="{colour(ratio)}"' if is_off_scale else f'fill="{colour(ratio)}"'
            drawing.parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" {paint}/>')

    for place, (benchmark, curve) in enumerate(curves.items()):
        left, upper = 48 + width * (place % columns), top + 24 + height * (place // columns)
        drawing.text(left, upper - 14, benchmark, style='font-weight="bold"')
        drawing.text(left + width - 72, upper - 14, f"worst {max(curve.values()):.2f}", "end")
        panel(left, upper, curve)
    return drawing.svg()


def read(text: str) -> Ratios:
    """The column `ratio` of the table. Other lines may come before and after it."""
    ratios: Ratios = {}
    columns = 0
    for number, words in enumerate(map(str.split, text.splitlines()), 1):
        if [word.lower() for word in words[:1] + words[-1:]] == ["row", "ratio"]:
            columns = len(words)
        # The list of slow rows after sweep.py's table has two words in a line.
        elif columns and len(words) > 2 and "/" in words[0] and not words[0].startswith("#"):
            if len(words) != columns:
                raise ValueError(f"line {number} has {len(words)} columns, and the heading has {columns}")
            if words[-1] == "-":  # no peer has run this row
                continue
            ratio = float(words[-1]) if words[-1].replace(".", "", 1).isdecimal() else None
            if ratio is None:
                raise ValueError(f"line {number}: the ratio of {words[0]} is {words[-1]!r}, and not a finite number")
            ratios[words[0]] = max(ratio, 0.0005)  # the table has three decimals
    if not ratios:
        raise ValueError("it has no ratios; save the output of compare.py or sweep.py, run with --tutti")
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path, help="the saved output of compare.py or sweep.py")
    parser.add_argument("--groups", help="only the rows of these groups or benchmarks, with commas")
    args = parser.parse_args()
    try:
        ratios = read(args.table.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        sys.exit(f"plot.py: {args.table}: {error.strerror if isinstance(error, OSError) else error}")
    if args.groups:
        wanted = set(args.groups.lower().split(","))
        if unknown := wanted - {row.split("/")[0].lower() for row in ratios}:
            parser.error(f"{args.table} has no rows of {', '.join(map(repr, sorted(unknown)))}")
        ratios = {row: ratio for row, ratio in ratios.items() if row.split("/")[0].lower() in wanted}
    is_sweep = all(row.rsplit("/", 1)[1].isdecimal() for row in ratios)
    sys.stdout.write(panels(ratios) if is_sweep else bars(ratios))


if __name__ == "__main__":
    main()
