"""TPC-H at scale factor 1, from Parquet files."""

import math
import statistics
from collections.abc import Iterator
from functools import partial
from typing import Any

from bench import data
from bench.harness import ROOT, US, Result, duck, listing, literal, ours, query, race


def same(got: Any, want: Any) -> bool:
    if isinstance(got, float) or isinstance(want, float):
        return math.isclose(got, want, rel_tol=1e-9)
    return bool(got == want)


def check(want: Any, who: str, got: Any) -> None:
    for ours_, theirs in zip(got.columns, want.columns, strict=True):
        if not all(same(a, b) for a, b in zip(ours_.to_pylist(), theirs.to_pylist(), strict=True)):
            raise AssertionError(f"{who}: got {got}, want {want}")


def tpch() -> Iterator[Result]:
    """TPC-H SF1 from Parquet, as a multiple of DuckDB's time"""
    with ours() as us, duck() as them:
        for file in data.tpch().glob("*.parquet"):
            for connection in (us, them):
                query(connection, f"CREATE VIEW {file.stem} AS FROM {literal(file)}")
        times = {}
        for number in range(1, 23):
            sql = (ROOT / "validation" / "sql" / "tpch" / f"q{number:02}.sql").read_text()
            contestants = {US: partial(query, us, sql), "DuckDB": partial(query, them, sql)}
            times[number] = race(contestants, partial(check, query(them, sql)))
    ratios = {number: seconds[US] / seconds["DuckDB"] for number, seconds in times.items()}
    means = {who: statistics.geometric_mean(seconds[who] for seconds in times.values()) for who in (US, "DuckDB")}
    yield Result("Geometric mean of 22 queries", listing(means), means[US] / means["DuckDB"])
    for number in (1, 6):
        yield Result(f"Q{number}", listing(times[number]), ratios[number])
    worst = max(ratios, key=lambda number: ratios[number])
    yield Result(f"The worst, Q{worst}", listing(times[worst]), ratios[worst])
