"""The results as Markdown and as a chart."""

import os
import platform
import re
from collections.abc import Sequence
from html import escape
from importlib.metadata import version
from pathlib import Path

from bench.harness import ROUNDS, THREADS, US, Result, duration, output


def table(title: str, results: Sequence[Result]) -> str:
    lines = [f"### {title}", "", "| Work | Measured | Result |", "|---|---|---|"]
    return "\n".join(lines + [result.line() for result in results]) + "\n"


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


def chart(results: Sequence[Result]) -> str:
    """One group of bars for each result, scaled to its slowest, in two columns."""
    width, bar, group = 400, 17, 112
    height = 44 + group * ((len(results) + 1) // 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * width}" height="{height}"'
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="16" y="24" font-size="15" font-weight="bold">Time to write Parquet from memory</text>',
    ]
    for i, result in enumerate(results):
        x, y = 16 + i % 2 * width, 54 + i // 2 * group
        parts.append(f'<text x="{x}" y="{y}" font-weight="bold">{escape(result.work)}</text>')
        for row, (who, seconds) in enumerate(result.seconds.items()):
            top, length = y + 8 + row * (bar + 3), 230 * seconds / max(result.seconds.values())
            colour = "#b4530a" if who == US else "#a8b0ba"
            parts += [
                f'<text x="{x}" y="{top + 13}">{who}</text>',
                f'<rect x="{x + 80}" y="{top}" width="{length:.0f}" height="{bar}" fill="{colour}"/>',
                f'<text x="{x + 86 + length:.0f}" y="{top + 13}">{duration(seconds)}</text>',
            ]
    return "\n".join([*parts, "</svg>\n"])
