"""Small inputs that stand for much data, under a memory limit."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.harness import CLI, THREADS, WORK, Result, expect, literal, output, remove

LIMIT = "256MB"
WIDE = 10_000
HERE = WORK / "limits"

# A child starts with its parent's peak, so a small Python process stands between.
MEASURE = """
import json, resource, subprocess, sys
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([done.returncode, done.stdout, done.stderr, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024]))
"""


@dataclass
class Job:
    """A command of the CLI, and a check of what it prints if it succeeds."""

    work: str
    arguments: list[str]
    check: Callable[[str], None]
    stated_limit: str | None = None  # in the error of an input that no memory limit lets through


def query(work: str, sql: str, want: int, stated_limit: str | None = None) -> Job:
    def check(printed: str) -> None:
        expect([int(value) for value in json.loads(printed).values()], [want], work)

    return Job(work, ["query", sql], check, stated_limit)


def cached(name: str, write: Callable[[str], object]) -> str:
    """Return the path of an input as SQL, after writing it if it is not there."""
    path = HERE / name
    if not path.exists():
        unfinished = HERE / f"unfinished-{name}"
        write(str(unfinished))
        unfinished.rename(path)
    return literal(path)


def arrow_zeros(rows: int) -> Job:
    def write(path: str) -> None:
        zeros = pa.array(np.zeros(rows, np.int64))
        table = pa.table({f"c{i}": zeros for i in range(20)})
        with pa.ipc.new_file(path, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            writer.write_table(table)

    source = cached(f"zeros{rows}.arrow", write)
    return query(f"`max(c0)` of a zstd Arrow file, 20 columns of {rows:,} zeros", f"SELECT max(c0) FROM {source}", 0)


def parquet_strings() -> Job:
    columns, length = 20, 100_000_000

    def write(path: str) -> None:
        value = pa.array(["x" * length])
        table = pa.table({f"c{i}": value for i in range(columns)})
        pq.write_table(table, path, compression="zstd", use_dictionary=False, write_statistics=False)

    lengths = " + ".join(f"length(c{i})" for i in range(columns))
    sql = f"SELECT {lengths} FROM {cached('strings.parquet', write)}"
    return query("The lengths in a Parquet file of 20 columns, each one string of 100 MB", sql, columns * length)


def csv_commas() -> Job:
    rows = 9

    def write(path: str) -> None:
        with pa.output_stream(path, compression="gzip") as out:
            for _ in range(rows):
                out.write(b"," * 30_000_000 + b"\n")

    sql = f"SELECT count(*) FROM {cached('commas.csv.gz', write)}"
    return query("`count(*)` of a `.csv.gz` whose rows have 30,000,000 commas", sql, rows, "250,000 fields")


def wide_export(rows: int, *, ordered: bool) -> Job:
    def write(path: str) -> None:
        pq.write_table(pa.table({f"c{k}": np.arange(rows) + k for k in range(WIDE)}), path, compression="zstd")

    sql = f"FROM {cached(f'wide{rows}.parquet', write)}" + (" ORDER BY c0 DESC" if ordered else "")
    work = f"Export of {WIDE:,} columns by {rows:,} rows" + (", with ORDER BY" if ordered else "")
    destination = HERE / "out.parquet"
    remove(destination)

    def check(_: str) -> None:
        table = pq.read_table(destination)
        first = np.arange(rows)[::-1] if ordered else np.arange(rows)
        expect(table.num_columns, WIDE, work)
        expect(all(np.array_equal(column, first + k) for k, column in enumerate(table.columns)), True, work)
        remove(destination)

    return Job(work, ["export", sql, str(destination)], check)


def blob_export() -> Job:
    rows, length = 3_500, 100_000

    def write(path: str) -> None:
        random = np.random.default_rng(1)
        pq.write_table(pa.table({"id": np.arange(rows), "b": [random.bytes(length) for _ in range(rows)]}), path)

    name = "blobs.parquet"
    work = f"Export of {rows:,} random values of 100 KB, from pages of 100 MB"
    destination = HERE / "out.parquet"
    remove(destination)

    def check(_: str) -> None:
        expect(pq.read_table(destination).equals(pq.read_table(HERE / name)), True, work)
        remove(destination)

    return Job(work, ["export", f"FROM {cached(name, write)}", str(destination)], check)


def string_split() -> Job:
    rows, length = 300, 1_000_000

    def write(path: str) -> None:
        pq.write_table(pa.table({"s": [f"{i:04}" * (length // 4) for i in range(rows)]}), path, compression="zstd")

    sql = f"SELECT sum(len(string_split(s, ''))) FROM {cached('texts.parquet', write)}"
    return query("`string_split(s, '')` of 300 values of 1 MB", sql, rows * length)


def table_in_memory() -> Job:
    rows, length = 3_000_000, 1000

    def write(path: str) -> None:
        texts = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), ["x" * length])
        pq.write_table(pa.table({"s": texts}), path, compression="zstd", store_schema=False)

    sql = f"CREATE TABLE t AS FROM {cached('repeated.parquet', write)}; SELECT sum(strlen(s))::BIGINT FROM t"
    return query("`CREATE TABLE AS` in memory and a scan, of a Parquet file with 3 GB of one text", sql, rows * length)


JOBS: dict[str, Callable[[], Job]] = {
    "arrow": lambda: arrow_zeros(15_000_000),
    "arrow3": lambda: arrow_zeros(45_000_000),
    "parquet": parquet_strings,
    "commas": csv_commas,
    "wide": lambda: wide_export(12_000, ordered=False),
    "sorted": lambda: wide_export(6_000, ordered=True),
    "blobs": blob_export,
    "split": string_split,
    "table": table_in_memory,
}


def measure(job: Job) -> Result:
    flags = ["--json", "--memory-limit", LIMIT, "--threads", THREADS]
    status, printed, errors, seconds, peak = json.loads(
        output(sys.executable, "-c", MEASURE, CLI, *job.arguments, *flags)
    )
    if status == 0:
        job.check(printed)
        outcome = "the right answer"
    elif job.stated_limit and job.stated_limit in errors:
        outcome = f"refused at the limit of {job.stated_limit}"
    else:
        expect(status == 1 and json.loads(errors)["kind"], "memory", f"{job.work}: {errors}")
        outcome = "refused with 53200"
    return Result(job.work, f"{outcome}, {seconds:.1f} s of CPU", peak / 1e6, " MB")


def limits() -> Iterator[Result]:
    """Peak memory under a limit of 256 MB (one run each)"""
    HERE.mkdir(exist_ok=True)
    for name in os.environ.get("BENCH_LIMITS", "").split() or JOBS:
        yield measure(JOBS[name]())
