"""How processor time grows with the work: each job runs at a size N and at ten times N.

`BENCH_GROWTH="tables chain=2000"` picks rows by name, and may give one another N.
"""

import gc
import math
import os
import resource
import statistics
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from adbc_driver_manager.dbapi import Connection
from deltalake import DeltaTable
from pyiceberg.table import StaticTable

from bench.harness import CLI, ROUNDS, THREADS, WORK, Result, duration, expect, literal, ours, output, query

FACTOR = 10
NEW_CATEGORIES = 20
ROWS_PER_UPDATE = 100
KEYED_INSERTS = 100
ROWS_PER_PERIOD = 1000
SUBQUERY_ROWS = 1000
SHUFFLER = 7919  # a prime, whose multiples visit the rows out of order
WINDOW_VALUES = 5003  # distinct ones, in the column that windows aggregate


class Meter:
    """Adds up the processor time, user and system, of this process and of the children that have ended."""

    def __init__(self) -> None:
        self.seconds = 0.0

    @staticmethod
    def now() -> float:
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    @contextmanager
    def running(self) -> Iterator[None]:
        gc.collect()
        start = self.now()
        yield
        self.seconds += self.now() - start


# A job does its work at a size, in an empty directory. It meters the work, and then checks the answer.
Job = Callable[[int, Path, Meter], None]


def values(connection: Connection, sql: str) -> list[object]:
    """The first column of a result."""
    return list(query(connection, sql).column(0).to_pylist())


def categoricals(n: int, directory: Path, meter: Meter, *, stored: bool) -> None:
    labels = [f"label {i}" for i in range(n * NEW_CATEGORIES)]
    tables = [
        pa.table({"label": pa.array(labels[start : start + NEW_CATEGORIES]).dictionary_encode()})
        for start in range(0, len(labels), NEW_CATEGORIES)
    ]
    with ours({"uri": str(directory)} if stored else None) as connection, connection.cursor() as cursor:
        with meter.running():
            for table in tables:
                cursor.adbc_ingest("t", table, mode="create_append")
        expect(values(connection, "FROM t"), labels, "categories")


def updates(n: int, directory: Path, meter: Meter) -> None:
    keys = range(0, n * ROWS_PER_UPDATE, ROWS_PER_UPDATE)
    with ours({"uri": str(directory)}) as connection, connection.cursor() as cursor:
        query(connection, "CREATE TABLE t (id BIGINT PRIMARY KEY, v BIGINT)")
        query(connection, f"INSERT INTO t SELECT range, -1 FROM range({n * ROWS_PER_UPDATE})")
        with meter.running():
            cursor.executemany("UPDATE t SET v = ? WHERE id = ?", [(2 * key, key) for key in keys])
    with ours({"uri": str(directory)}) as connection:
        expect(values(connection, "SELECT v FROM t WHERE v >= 0 ORDER BY id"), [2 * key for key in keys], "updates")
        expect(values(connection, "SELECT count(*) FROM t"), [n * ROWS_PER_UPDATE], "rows")


def tables(n: int, directory: Path, meter: Meter) -> None:
    names = [f"t{i:07}" for i in range(n)]
    with ours({"uri": str(directory)}) as connection, meter.running():
        for name in names:
            query(connection, f"CREATE TABLE {name} (id INTEGER, note VARCHAR)")
    with ours({"uri": str(directory)}) as connection:
        expect(values(connection, "SELECT table_name FROM information_schema.tables ORDER BY 1"), names, "tables")


def keyed_inserts(n: int, _: Path, meter: Meter) -> None:
    with ours() as connection, connection.cursor() as cursor:
        query(connection, "CREATE TABLE t (k VARCHAR PRIMARY KEY, v BIGINT)")
        query(connection, f"INSERT INTO t SELECT md5(range::VARCHAR), -1 FROM range({n})")
        with meter.running():
            for i in range(KEYED_INSERTS):
                cursor.execute("INSERT INTO t VALUES (md5(?), ?)", [f"new {i}", i])
        query(connection, "INSERT OR IGNORE INTO t VALUES (md5('7'), 0), (md5('new 7'), 0)")
        expect(values(connection, "SELECT v FROM t WHERE v >= 0 ORDER BY v"), list(range(KEYED_INSERTS)), "inserts")
        expect(values(connection, "SELECT count(*) FROM t"), [n + KEYED_INSERTS], "rows")


def check_appended(rows: pa.Table, n: int) -> None:
    """Each of n appends has added one row, whose v is its number."""
    expect(sorted(rows["v"].to_pylist()), list(range(n)), "appended rows")


def read_dataset(path: Path) -> pa.Table:
    return pq.read_table(path)


def read_delta(path: Path) -> pa.Table:
    return DeltaTable(path).to_pyarrow_table()


def read_iceberg(path: Path) -> pa.Table:
    return StaticTable.from_metadata(str(path)).scan().to_arrow()


def copies(
    n: int, directory: Path, meter: Meter, *, key: str, options: str, read: Callable[[Path], pa.Table] = read_dataset
) -> None:
    """Append by COPY. The key is an expression of v."""
    dest = directory / "out"
    with ours() as connection, meter.running():
        for i in range(n):
            query(connection, f"COPY (SELECT {key} AS k, v FROM (SELECT {i} AS v)) TO {literal(dest)} ({options})")
    check_appended(read(dest), n)


def cli_appends(n: int, directory: Path, meter: Meter) -> None:
    dest = directory / "out"
    with meter.running():
        for i in range(n):
            row = f"SELECT {i} AS k, {i} AS v"
            output(CLI, "--threads", THREADS, "export", row, dest, "--append", "--partition-by", "k")
    check_appended(read_dataset(dest), n)


@cache
def built_probe() -> Path:
    """The probe as a program, since `go run` would add the compiler's time."""
    output("go", "build", "-o", WORK / "probe", "./bench/probe")
    return WORK / "probe"


def go_appends(n: int, directory: Path, meter: Meter) -> None:
    dest, program = directory / "out", built_probe()
    start_up = Meter()
    with start_up.running():
        output(program, "appends", 0, dest, GOMAXPROCS=str(THREADS))
    with meter.running():
        output(program, "appends", n, dest, GOMAXPROCS=str(THREADS))
    meter.seconds -= start_up.seconds
    check_appended(read_dataset(dest), n)


def answer(n: int, meter: Meter, columns: str, sql: str) -> list[object]:
    """Run a query on a table t, whose other columns are expressions of i, which counts its n rows."""
    with ours() as connection:
        query(connection, f"CREATE TABLE t AS SELECT i, {columns} FROM range({n}) r(i)")
        with meter.running():
            result = query(connection, sql)
    return list(result.sort_by("i")["answer"].to_pylist())


def entropy_of(counts: Counter[int]) -> float:
    total = counts.total()
    return -sum(count / total * math.log2(count / total) for count in counts.values())


def windows(n: int, _: Path, meter: Meter, *, function: str, moving: bool) -> None:
    """Aggregate over a running frame, or over one that holds a tenth of the rows."""
    width = n // 10 if moving else n
    frame = f"ROWS {width if moving else 'UNBOUNDED'} PRECEDING"
    sql = f"SELECT i, {function}(j) OVER (ORDER BY i {frame}) AS answer FROM t"
    got = answer(n, meter, f"i * i % {WINDOW_VALUES} AS j", sql)
    expect(len(got), n, "rows")
    for row in range(n - 1, 0, -n // 20):  # counting every frame anew would take quadratic time
        counts = Counter(i * i % WINDOW_VALUES for i in range(max(row - width, 0), row + 1))
        if function == "mode":  # any of the most common values is right
            expect(counts[int(str(got[row]))], max(counts.values()), f"the count of the mode of row {row}")
        else:
            expect(math.isclose(float(str(got[row])), entropy_of(counts)), True, f"the entropy of row {row}")


def latest(n: int, _: Path, meter: Meter) -> None:
    sql = "SELECT i, (SELECT b.j FROM t b WHERE b.i < a.i ORDER BY b.i DESC LIMIT 1) AS answer FROM t a"
    expect(answer(n, meter, "3 * i AS j", sql), [None, *range(0, 3 * (n - 1), 3)], "the values before")


def chain(n: int, _: Path, meter: Meter) -> None:
    sql = """
        WITH RECURSIVE walk(i, answer) AS (
            SELECT 0::BIGINT, 0 UNION ALL SELECT t.next, answer + 1 FROM walk JOIN t USING (i)
        ) FROM walk"""
    expect(answer(n, meter, "i + 1 AS next", sql), list(range(n + 1)), "the steps")


def either(n: int, _: Path, meter: Meter) -> None:
    sql = "SELECT a.i, sum(b.i)::BIGINT AS answer FROM t a JOIN t b ON a.i = b.i OR a.j = b.i GROUP BY a.i"
    want = [i + 2 * i if 2 * i < n else i for i in range(n)]
    expect(answer(n, meter, "2 * i AS j", sql), want, "the sums of the matches")


def either_outer(n: int, _: Path, meter: Meter) -> None:
    sql = "SELECT a.i, b.i AS answer FROM t a LEFT JOIN t b ON a.j = b.i OR a.k = b.j"
    shuffled = [i * SHUFFLER % n for i in range(n)]
    # The first branch matches every j below n. The second matches nothing, since k is odd and j is even.
    want = [2 * place if 2 * place < n else None for place in shuffled]
    expect(answer(n, meter, f"2 * (i * {SHUFFLER} % {n}) AS j, 2 * i + 1 AS k", sql), want, "the matches")


def latest_by_period(n: int, _: Path, meter: Meter) -> None:
    periods = n // ROWS_PER_PERIOD
    sql = f"""
        SELECT i, (SELECT arg_max(3 * b.i, b.i) FROM range({n}) b(i) WHERE b.i <= a.i * {ROWS_PER_PERIOD}) AS answer
        FROM range({periods}) a(i) ORDER BY i"""
    with ours({"ursus.memory_limit": "16MB"}) as connection, meter.running():
        result = query(connection, sql)
    expect(result["answer"].to_pylist(), list(range(0, 3 * n, 3 * ROWS_PER_PERIOD)), "the latest values")


def subqueries(n: int, _: Path, meter: Meter) -> None:
    items = ", ".join(f"(SELECT max(b.i) + {k} FROM t b WHERE b.j = a.j)" for k in range(n))
    got = answer(SUBQUERY_ROWS, meter, "i // 2 AS j", f"SELECT i, [{items}] AS answer FROM t a")
    expect(got, [[(i | 1) + k for k in range(n)] for i in range(SUBQUERY_ROWS)], "the values")


@dataclass(frozen=True)
class Row:
    """One line of the table."""

    work: str
    n: int
    job: Job


APPEND = "One-row appends to"
IN_PARTITIONS = "APPEND, PARTITION_BY k"

ROWS = {
    "categorical": Row(
        f"Appends of a categorical, each with {NEW_CATEGORIES} new values", 200, partial(categoricals, stored=False)
    ),
    "categorical-stored": Row("The same, in a directory", 200, partial(categoricals, stored=True)),
    "partitions": Row(f"{APPEND} a dataset, each a new partition", 50, partial(copies, key="v", options=IN_PARTITIONS)),
    "partitions-cli": Row("The same, with a process for each", 50, cli_appends),
    "partitions-go": Row("The same, by `bridge.Export`", 50, go_appends),
    "partitions-replaced": Row(
        "The same, replacing partitions", 50, partial(copies, key="v", options="REPLACE_PARTITIONS, PARTITION_BY k")
    ),
    "one-partition": Row(f"{APPEND} one partition", 50, partial(copies, key="0", options=IN_PARTITIONS)),
    "no-partitions": Row(f"{APPEND} a dataset without partitions", 50, partial(copies, key="v", options="APPEND")),
    "delta": Row(
        f"{APPEND} a Delta table", 50, partial(copies, key="v", options="FORMAT delta, APPEND", read=read_delta)
    ),
    "iceberg": Row(
        f"{APPEND} an Iceberg table", 50, partial(copies, key="v", options="FORMAT iceberg, APPEND", read=read_iceberg)
    ),
    "updates": Row(f"`executemany` UPDATE by key, on a table of {ROWS_PER_UPDATE} N rows in a directory", 500, updates),
    "tables": Row("CREATE TABLE in a directory", 150, tables),
    "keyed": Row(f"{KEYED_INSERTS} one-row INSERTs into a table of N rows with a text key", 200_000, keyed_inserts),
    "mode": Row("`mode` over a running frame", 20_000, partial(windows, function="mode", moving=False)),
    "mode-moving": Row("`mode` over a frame of N / 10 rows", 20_000, partial(windows, function="mode", moving=True)),
    "entropy": Row("`entropy` over a running frame", 20_000, partial(windows, function="entropy", moving=False)),
    "entropy-moving": Row(
        "`entropy` over a frame of N / 10 rows", 20_000, partial(windows, function="entropy", moving=True)
    ),
    "latest": Row("`(SELECT b.j FROM t b WHERE b.i < a.i ORDER BY b.i DESC LIMIT 1)`", 20_000, latest),
    "chain": Row("A recursive CTE that walks a chain through a table", 2000, chain),
    "or": Row("A join under OR", 20_000, either),
    "or-left": Row("A LEFT join under OR, with keys out of order", 100_000, either_outer),
    "arg-max": Row("`arg_max` up to each of N / 1,000 bounds, under a limit of 16MB", 400_000, latest_by_period),
    "subqueries": Row("Scalar subqueries in one select list", 50, subqueries),
}


def chosen_rows() -> Iterator[Row]:
    for word in os.environ.get("BENCH_GROWTH", "").split() or ROWS:
        name, _, size = word.partition("=")
        if name not in ROWS:
            raise ValueError(f"BENCH_GROWTH names {name}, but the rows are {', '.join(ROWS)}")
        yield replace(ROWS[name], n=int(size or ROWS[name].n))


def processor_time(job: Job, n: int) -> float:
    meter = Meter()
    with tempfile.TemporaryDirectory(dir=WORK) as directory:
        job(n, Path(directory), meter)
    return meter.seconds


def one_round(row: Row) -> tuple[float, float]:
    """The time at N and at ten times N.

    The small job runs ten times, half before the large one and half after, since a machine's speed drifts by more
    within one short run than the growth that is looked for.
    """
    before = [processor_time(row.job, row.n) for _ in range(FACTOR // 2)]
    large = processor_time(row.job, FACTOR * row.n)
    after = [processor_time(row.job, row.n) for _ in range(FACTOR // 2)]
    return statistics.mean(before + after), large


def measure(row: Row) -> Result:
    processor_time(row.job, row.n)  # what is done once in a process would make the small size look slow
    rounds = sorted((one_round(row) for _ in range(min(ROUNDS, 3))), key=lambda times: times[1] / times[0])
    small, large = rounds[len(rounds) // 2]
    measured = f"N = {row.n:,}: {duration(small)}; {FACTOR * row.n:,}: {duration(large)}"
    return Result(row.work, measured, large / small)


def growth() -> Iterator[Result]:
    """Processor time at ten times the work"""
    yield from map(measure, list(chosen_rows()))
