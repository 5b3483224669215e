"""Converting CSV and JSON lines to Parquet with the CLI: the time against DuckDB's, and the peak memory."""

import os
from collections.abc import Iterator
from pathlib import Path

import duckdb

from bench import data
from bench.harness import WORK, Result, expect, fingerprint, literal, versus
from bench.jobs import COLUMNS, against_duckdb, export, written

JSON_ROWS = 2_000_000


def json_lines(source: Path, rows: int) -> str:
    """Have DuckDB write the first rows of a Parquet file as JSON lines, and return the path as SQL."""
    path = WORK / f"{source.stem}-{rows}.jsonl"
    if not path.exists():
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
            db.execute(f"COPY (FROM {literal(source)} LIMIT {rows}) TO {literal(f'{path}.tmp')} (FORMAT json)")
        os.rename(f"{path}.tmp", path)
    return literal(path)


def lineitem_csv(scale: float) -> str:
    return literal(data.tpch(scale, "lineitem", "csv") / "lineitem.csv")


def speed(work: str, source: str) -> Result:
    return versus(work, against_duckdb("FROM " + source, [], "", fingerprint(source), "*"), "DuckDB")


def memory(work: str, small: str, large: str) -> Result:
    peaks = []
    for source in (small, large):
        peaks.append(export("FROM " + source)[1])
        expect(fingerprint(written(), COLUMNS), fingerprint(source, COLUMNS), work)
    return Result(
        f"Peak memory, {work}", f"a tenth of the rows {peaks[0]:.0f} MB, all {peaks[1]:.0f} MB", max(peaks), " MB"
    )


def texts() -> Iterator[Result]:
    """CSV and JSON lines to Parquet"""
    lineitem = json_lines(data.lineitem(), JSON_ROWS)
    yield speed("lineitem as CSV, 6 million rows", lineitem_csv(1))
    yield speed("lineitem as JSON lines, 2 million rows", lineitem)
    yield speed("nested as JSON lines, 2 million rows", json_lines(data.nested(), JSON_ROWS))
    yield memory("lineitem as CSV", lineitem_csv(0.1), lineitem_csv(1))
    yield memory("lineitem as JSON lines", json_lines(data.lineitem(), JSON_ROWS // 10), lineitem)
