"""Queries over the TPC-DS tables at scale factor 1, from Parquet files."""

import os
from collections.abc import Iterator
from pathlib import Path

from bench import data
from bench.harness import ROUNDS, Result
from bench.tpch import compared, mean, measure

OFFICIAL_ROUNDS = min(ROUNDS, 2)
WORST_SHOWN = 3


def own_queries() -> dict[str, str]:
    """Each query of the file follows a comment with its name."""
    entries = (entry.strip().partition("\n") for entry in Path(__file__).with_suffix(".sql").read_text().split(";"))
    return {comment.removeprefix("-- "): sql for comment, _, sql in entries if sql}


def official_queries() -> dict[str, str]:
    """The TPC's texts are not ours to ship. BENCH_TPCDS_QUERIES may name a directory of 01.sql to 99.sql."""
    directory = os.environ.get("BENCH_TPCDS_QUERIES")
    return (
        {f"Q{int(file.stem)}": file.read_text() for file in sorted(Path(directory).glob("*.sql"))} if directory else {}
    )


def tpcds() -> Iterator[Result]:
    """TPC-DS tables at SF1 from Parquet, as a multiple of DuckDB's time"""
    times = measure(data.tpcds(), own_queries(), ROUNDS)
    yield mean(f"Geometric mean of the {len(times)} queries of our own", times)
    for name, seconds in times.items():
        yield compared(name, seconds)
    if official := official_queries():
        times = measure(data.tpcds(), official, OFFICIAL_ROUNDS)
        yield mean(f"Geometric mean of the {len(times)} TPC-DS queries", times)
        results = [compared(f"Among the worst, {name}", seconds) for name, seconds in times.items()]
        yield from sorted(results, key=lambda result: result.ratio or 0, reverse=True)[:WORST_SHOWN]
