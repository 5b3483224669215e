"""The results as Markdown and as a chart."""

import os
import platform
import re
import statistics
from collections.abc import Mapping, Sequence
from html import escape
from importlib.metadata import version
from pathlib import Path

from bench.harness import ROUNDS, THREADS, Result, output


def table(title: str, results: Sequence[Result]) -> str:
    lines = [f"### {title}", "", "| Work | Measured | Result |", "|---|---|---|"]
    return "\n".join(lines + [result.line() for result in results]) + "\n"


def grid(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table with any columns."""
    head, *body = ("| " + " | ".join(cells) + " |\n" for cells in [header, *rows])
    return head + "|---" * len(header) + "|\n" + "".join(body)


def setting() -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peers = ", ".join(f"{name} {version(name.lower())}" for name in ("Polars", "DuckDB", "pyarrow"))
    return (
        f"{cpu[1] if cpu else platform.machine()}, {os.cpu_count()} virtual cores, {platform.system()}."
        f" {THREADS} threads for all, medians of up to {ROUNDS} rounds."
        f" {peers}, {output('go', 'env', 'GOVERSION').strip()}.\n"
    )


def replace_block(page: Path, name: str, text: str) -> None:
    """Rewrite what stands between a page's two marks of this name."""
    before, mark, rest = page.read_text().partition(f"<!-- {name} -->\n")
    _, end, after = rest.partition(f"<!-- /{name} -->")
    if not end:
        raise ValueError(f"{page} has no block named {name}")
    page.write_text(before + mark + text + end + after)


def chart(title: str, panels: Mapping[str, Mapping[str, float]]) -> str:
    """Panels side by side, each with a bar for each of its ratios, and a line at 1."""
    width, left, longest, bar, step, top = 400, 86, 250, 15, 20, 64
    rows = max(len(ratios) for ratios in panels.values())
    unit = longest / max(1, *(ratio for ratios in panels.values() for ratio in ratios.values()))
    bottom = top + rows * step
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{len(panels) * width}" height="{bottom + 26}"'
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="16" y="24" font-size="15" font-weight="bold">{escape(title)}</text>',
    ]
    for i, (heading, ratios) in enumerate(panels.items()):
        x = i * width + left
        mean = statistics.geometric_mean(ratios.values())
        parts.append(f'<text x="{x}" y="{top - 10}" font-weight="bold">{heading}: geometric mean {mean:.2f}×</text>')
        for row, (name, ratio) in enumerate(ratios.items()):
            y, colour = top + row * step, "#b4530a" if ratio >= 1 else "#a8b0ba"
            parts += [
                f'<text x="{x - 6}" y="{y + 12}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="{x}" y="{y}" width="{unit * ratio:.0f}" height="{bar}" fill="{colour}"/>',
                f'<text x="{x + 6 + unit * max(ratio, 1):.0f}" y="{y + 12}">{ratio:.2f}×</text>',
            ]
        parts += [
            f'<path d="M{x + unit:.0f} {top - 3}V{bottom}" stroke="#222"/>',
            f'<text x="{x + unit:.0f}" y="{bottom + 14}" text-anchor="middle">the faster peer</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
