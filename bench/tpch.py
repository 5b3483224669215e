"""TPC-H at scale factor 1, from Parquet files."""

import math
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bench import data
from bench.harness import ROOT, ROUNDS, US, Result, duck, listing, literal, ours, query, race


def same(got: Any, want: Any) -> bool:
    if isinstance(got, float) or isinstance(want, float):
        return math.isclose(got, want, rel_tol=1e-9)
    return bool(got == want)


def check(want: Any, who: str, got: Any) -> None:
    for ours_, theirs in zip(got.columns, want.columns, strict=True):
        if not all(same(a, b) for a, b in zip(ours_.to_pylist(), theirs.to_pylist(), strict=True)):
            raise AssertionError(f"{who}: got {got}, want {want}")


def measure(tables: Path, queries: dict[str, str], rounds: int) -> dict[str, dict[str, float]]:
    """Race DuckDB on each query, over the Parquet files in a directory."""
    with ours() as us, duck() as them:
        for file in tables.glob("*.parquet"):
            for connection in (us, them):
                query(connection, f"CREATE VIEW {file.stem} AS FROM {literal(file)}")
        times = {}
        for name, sql in queries.items():
            contestants = {US: partial(query, us, sql), "DuckDB": partial(query, them, sql)}
            times[name] = race(contestants, partial(check, query(them, sql)), rounds=rounds)
    return times


def compared(work: str, seconds: dict[str, float]) -> Result:
    return Result(work, listing(seconds), seconds[US] / seconds["DuckDB"])


def mean(work: str, times: dict[str, dict[str, float]]) -> Result:
    means = {who: statistics.geometric_mean(seconds[who] for seconds in times.values()) for who in (US, "DuckDB")}
    return compared(work, means)


def tpch() -> Iterator[Result]:
    """TPC-H SF1 from Parquet, as a multiple of DuckDB's time"""
    texts = ROOT / "validation" / "sql" / "tpch"
    queries = {f"Q{number}": (texts / f"q{number:02}.sql").read_text() for number in range(1, 23)}
    times = measure(data.tpch(), queries, ROUNDS)
    yield mean("Geometric mean of 22 queries", times)
    for name in ("Q1", "Q6"):
        yield compared(name, times[name])
    worst = max(times, key=lambda name: times[name][US] / times[name]["DuckDB"])
    yield compared(f"The worst, {worst}", times[worst])
