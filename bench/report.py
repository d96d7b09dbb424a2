#!/usr/bin/env python3
"""Turns the JSON lines of ingot-bench and peers.py into Markdown tables and an SVG chart."""

import argparse
import fileinput
import html
import json
import math
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Titles, and colours from the Okabe-Ito palette, which colour-blind readers can tell apart.
PEERS = {
    "ingot": ("Ingot", "#1b1f24"),
    "ingot-fast-math": ("Ingot, FastMath", "#8c959f"),
    "torch-compile": ("torch.compile", "#d55e00"),
    "jax": ("JAX", "#0072b2"),
    "torch": ("PyTorch", "#e69f00"),
    "cupy": ("CuPy", "#009e73"),
    "numpy": ("NumPy", "#cc79a7"),
}
DEVICES = {"cuda": "GPU", "cpu": "CPU"}

Line = dict[str, Any]


@dataclass
class Results:
    """One device's lines. A later line replaces an earlier one for the same measurement."""

    workloads: dict[str, dict[str, Line]] = field(default_factory=dict)
    cases: dict[str, Line] = field(default_factory=dict)

    def peers(self) -> list[str]:
        return [peer for peer in PEERS if any(peer in lines for lines in self.workloads.values())]

    def times(self, workload: str) -> dict[str, float]:
        lines = self.workloads[workload].items()
        return {peer: line["us"] for peer, line in lines if "error" not in line}

    def compared(self) -> list[str]:
        """The workloads that Ingot ran."""
        return [workload for workload in self.workloads if "ingot" in self.times(workload)]


def read_results(lines: Iterable[str]) -> dict[str, Results]:
    """Results by device. Text between the JSON lines, such as a peer's warnings, is passed over."""
    devices: dict[str, Results] = {}
    for line in (json.loads(text) for text in lines if text.startswith("{")):
        results = devices.setdefault(line["device"], Results())
        if "workload" in line:
            results.workloads.setdefault(line["workload"], {})[line["peer"]] = line
        elif "case" in line:
            results.cases[line["case"]] = line
    return devices


# Tables


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    rule = "|---|" + "--:|" * (len(headings) - 1)
    heading, *body = ("| " + " | ".join(cells) + " |" for cells in [headings, *rows])
    return "\n".join([heading, rule, *body])


def microseconds(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def speedup(times: dict[str, float]) -> float | None:
    """The best peer's time over Ingot's."""
    others = [time for peer, time in times.items() if not peer.startswith("ingot")]
    return min(others) / times["ingot"] if others else None


def workload_row(results: Results, workload: str, copy_rate: float | None) -> list[str]:
    lines, times = results.workloads[workload], results.times(workload)
    cells = [f"`{workload}`"]
    for peer in results.peers():
        if peer in times:
            cells.append(microseconds(times[peer]))
        else:
            cells.append("failed" if peer in lines else "")
    ours = lines["ingot"]
    floor = ours.get("floor_bytes")
    if copy_rate:
        cells.append(microseconds(floor / copy_rate / 1e3) if floor else "")
    ratio = speedup(times) if "ingot" in times else None
    rate = f"{ours['floor_gb_s']:,.0f}" if floor else ""
    return [*cells, rate, str(ours.get("kernels", "")), f"{ratio:.2f}" if ratio else ""]


def workload_section(results: Results, copy_rate: float | None) -> Iterator[str]:
    workloads = [name for name, lines in results.workloads.items() if "ingot" in lines]
    headings = ["Workload, µs per call", *(PEERS[peer][0] for peer in results.peers())]
    headings += [*(["Floor"] if copy_rate else []), "GB/s", "Kernels", "Best peer / Ingot"]
    yield table(headings, (workload_row(results, name, copy_rate) for name in workloads))

    ratios = [ratio for name in results.compared() if (ratio := speedup(results.times(name)))]
    if ratios:
        mean, median = statistics.geometric_mean(ratios), statistics.median(ratios)
        yield (
            f"Each workload's best peer takes {mean:.2f} times Ingot's time (geometric mean), "
            f"and {median:.2f} times in the median."
        )

    firsts: dict[str, list[float]] = {peer: [] for peer in results.peers()}
    for name in workloads:
        for peer in results.times(name):
            firsts[peer].append(results.workloads[name][peer]["first_s"])
    medians = (f"{PEERS[peer][0]} {statistics.median(s):.3f} s" for peer, s in firsts.items() if s)
    yield f"First call, median over the workloads: {', '.join(medians)}."


def sweep_section(cases: dict[str, Line]) -> Iterator[str]:
    percents = {name: line["percent"] for name, line in cases.items() if "error" not in line}
    groups: dict[str, list[str]] = {}
    for name in percents:
        groups.setdefault(f"`{name.split('/')[0]}`", []).append(name)
    if percents:
        groups["All"] = list(percents)

    def row(title: str, names: list[str]) -> list[str]:
        worst = min(names, key=percents.__getitem__)
        median = statistics.median(percents[name] for name in names)
        return [title, str(len(names)), f"{median:.0f}%", f"{percents[worst]:.0f}%", f"`{worst}`"]

    headings = ["Sweep, share of the copy rate", "Cases", "Median", "Worst", "Worst case"]
    yield table(headings, (row(title, names) for title, names in groups.items()))
    if failed := [f"`{name}`" for name in cases if name not in percents]:
        yield f"Failed: {', '.join(failed)}."


# The chart

WIDTH, LEFT, RIGHT, TOP, ROW = 860, 165, 30, 84, 21
INK, MUTED, GRID, BAND = "#1b1f24", "#57606a", "#d8dee4", "#f6f8fa"
TICKS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, *(m * 10**e for e in range(6) for m in (1, 2, 5))]


def label(x: float, y: float, text: str, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {style}>{text}</text>'


def dot(x: float, y: float, peer: str) -> str:
    paint = f'fill="{PEERS[peer][1]}" fill-opacity="0.9" stroke="white"'
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="5" {paint}/>'


def chart(results: Results, title: str) -> str:
    """A row for each workload, with each peer's time as a multiple of Ingot's, on a log scale."""
    peers = [peer for peer in results.peers() if not peer.startswith("ingot")]
    rows = {}
    for workload in results.compared():
        times = results.times(workload)
        rows[workload] = {peer: times[peer] / times["ingot"] for peer in peers if peer in times}
    ratios = [1.0, *(ratio for row in rows.values() for ratio in row.values())]
    low, high = min(ratios) / 1.3, max(ratios) * 1.3
    bottom = TOP + ROW * len(rows)

    def x(ratio: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * math.log(ratio / low) / math.log(high / low)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 50}" '
        f'font-family="Helvetica, Arial, sans-serif" font-size="13" fill="{INK}">',
        '<rect width="100%" height="100%" fill="white"/>',
        label(16, 28, title, style='font-size="17" font-weight="bold"'),
    ]
    for number, peer in enumerate(peers):
        parts += [dot(22 + 125 * number, 49, peer), label(33 + 125 * number, 53, PEERS[peer][0])]
    for top in range(TOP, bottom, 2 * ROW):
        parts.append(f'<rect x="16" y="{top}" width="{WIDTH - 32}" height="{ROW}" fill="{BAND}"/>')
    for tick in (tick for tick in TICKS if low <= tick <= high):
        paint = f'stroke="{INK}" stroke-width="2"' if tick == 1 else f'stroke="{GRID}"'
        parts.append(f'<path d="M{x(tick):.1f} {TOP}V{bottom}" {paint}/>')
        parts.append(label(x(tick), bottom + 17, f"{tick:g}×", "middle", f'fill="{MUTED}"'))
    parts.append(label(x(1), TOP - 7, "Ingot", "middle", 'font-weight="bold"'))
    for number, (workload, row) in enumerate(rows.items()):
        y = TOP + ROW * (number + 0.5)
        parts.append(label(LEFT - 10, y + 4, workload, "end"))
        parts += [dot(x(ratio), y, peer) for peer, ratio in reversed(row.items())]
    caption = "Time per call as a multiple of Ingot's; further right is slower"
    parts.append(
        label((LEFT + WIDTH - RIGHT) / 2, bottom + 39, caption, "middle", f'fill="{MUTED}"')
    )
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="files of JSON lines; standard input by default")
    parser.add_argument("--device", choices=DEVICES, help="report only on this device")
    parser.add_argument("--copy-rate", type=float, help="GB/s at which to show each floor's time")
    parser.add_argument("--svg", type=Path, help="write the first device's chart to this file")
    parser.add_argument("--title", default="Ingot and its peers", help="the chart's title")
    arguments = parser.parse_args()

    try:
        found = read_results(fileinput.input(arguments.files))
    except (OSError, ValueError, KeyError) as error:
        parser.error(f"cannot read the results: {error!r}")
    devices = [name for name in DEVICES if name in found and arguments.device in (None, name)]
    if not devices:
        parser.error("there are no results to report")

    for device in devices:
        results = found[device]
        paragraphs = [f"### {DEVICES[device]}"]
        if "ingot" in results.peers():
            paragraphs += workload_section(results, arguments.copy_rate)
        if results.cases:
            paragraphs += sweep_section(results.cases)
        print(*paragraphs, sep="\n\n", end="\n\n")
    if arguments.svg:
        arguments.svg.write_text(chart(found[devices[0]], html.escape(arguments.title)), "utf-8")


if __name__ == "__main__":
    main()
