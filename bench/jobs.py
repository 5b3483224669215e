"""Whole export jobs through the CLI: their time, their peak memory, and how both grow."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from bench import data
from bench.harness import (
    ROOT,
    ROUNDS,
    US,
    WORK,
    Result,
    duck,
    expect,
    fingerprint,
    ingest,
    listing,
    literal,
    ours,
    output,
    query,
    race,
    remove,
    run_cli,
    versus,
)
from bench.postgres import postgres_server

OUT = {US: WORK / "ours.out", "DuckDB": WORK / "duck.out"}
COLUMNS = "COLUMNS('^l_(orderkey|linenumber|extendedprice|shipdate|comment)$'), l_shipmode"


def export(sql: str, *flags: object) -> tuple[float, float]:
    remove(OUT[US])
    return run_cli("export", *flags, sql, OUT[US])


def written(who: str = US) -> str:
    return f"read_parquet({literal(OUT[who] / '**/*.parquet' if OUT[who].is_dir() else OUT[who])})"


def against_duckdb(sql: str, flags: list[str], options: str, want: object, columns: str) -> dict[str, float]:
    with duck() as them:
        return race(
            {
                US: partial(run_cli, "export", *flags, sql, OUT[US]),
                "DuckDB": partial(query, them, f"COPY ({sql}) TO {literal(OUT['DuckDB'])} (FORMAT parquet{options})"),
            },
            lambda who, _: expect(fingerprint(written(who), columns), want, who),
            reset=lambda who: remove(OUT[who]),
            rounds=min(ROUNDS, 3),
        )


def jobs() -> Iterator[Result]:
    """Export jobs"""
    source = literal(data.lineitem())
    want = fingerprint(source, COLUMNS)
    seconds = against_duckdb(
        "FROM " + source, ["--partition-by", "l_shipmode"], ", PARTITION_BY (l_shipmode)", want, COLUMNS
    )
    yield versus("lineitem, partitioned by ship mode", seconds, "DuckDB")

    with ours(threads=1) as one, ours(threads=2) as two:
        table = pq.read_table(data.lineitem())
        ingest(one, "t", table)
        ingest(two, "t", table)
        copy = f"COPY t TO {literal(OUT[US])} (FORMAT parquet)"
        seconds = race(
            {"1 thread": partial(query, one, copy), "2 threads": partial(query, two, copy)},
            lambda who, _: expect(fingerprint(written(), COLUMNS), want, who),
            reset=lambda _: remove(OUT[US]),
            rounds=min(ROUNDS, 3),
        )
    yield Result(
        "lineitem from memory, from one thread to two", listing(seconds), seconds["1 thread"] / seconds["2 threads"]
    )


def memory() -> Iterator[Result]:
    """Peak memory, and ten times the rows (one run each)"""
    for what, flags in (("File to file", []), ("Partitioned", ["--partition-by", "l_shipmode"])):
        runs = []
        for scale in (1, 10):
            source = literal(data.tpch(scale, "lineitem") / "lineitem.parquet")
            want = fingerprint(source, COLUMNS)  # which also brings the file into the page cache
            runs.append(export("FROM " + source, *flags))
            expect(fingerprint(written(), COLUMNS), want, what)
        spelled = "; ".join(
            f"SF{scale} {seconds:.1f} s, {peak:.0f} MB" for scale, (seconds, peak) in zip((1, 10), runs, strict=True)
        )
        yield Result(what, spelled, max(peak for _, peak in runs), " MB")

    source = literal(data.lineitem())
    seconds, peak = export(f"FROM {source} ORDER BY l_comment", "--memory-limit", "256MB")
    expect(fingerprint(written()), fingerprint(source), "sort")
    comments = pq.read_table(OUT[US], columns=["l_comment"])
    expect(comments.sort_by("l_comment").equals(comments), True, "order")
    yield Result("Sort lineitem under a 256 MB limit", f"{seconds:.1f} s", peak, " MB")


def dask() -> Iterator[Result]:
    """Dask"""
    one, two = map(float, output(sys.executable, ROOT / "bench" / "scale.py", data.lineitem()).split())
    yield Result("Export lineitem, from one worker to two", listing({"1 worker": one, "2 workers": two}), one / two)


def load() -> Iterator[Result]:
    """Load"""
    for line in output(sys.executable, "-m", "bench.load").splitlines():
        work, _, measured = line.partition(": ")
        yield Result(work, measured)


def soak() -> Iterator[Result]:
    """Soak"""
    with ExitStack() as stack:
        command: list[object] = [sys.executable, "-m", "bench.soak"]
        if programs := os.environ.get("URSUSBRIDGE_POSTGRES"):
            command += ["--postgres", stack.enter_context(postgres_server(Path(programs)))]
        else:
            print("URSUSBRIDGE_POSTGRES is not set, so PostgreSQL is left out", file=sys.stderr)
        report = output(*command, PYTHONPATH=str(ROOT / "python"))
    for line in report.splitlines():
        work, _, measured = line.partition(": ")
        yield Result(work[0].upper() + work[1:], measured)
