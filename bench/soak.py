"""A soak test of the C library: threads mix everything that a long-lived host does, and check every answer.

The run has several laps. After each, the threads rest and the process is measured. A wrong answer, a hang, or growth
from the early laps to the late ones fails it.
"""

import argparse
import contextlib
import faulthandler
import os
import random
import shutil
import sqlite3
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from adbc_driver_manager import AdbcStatusCode
from adbc_driver_ursus import dbapi

from bench.usage import Usage, expect, usage

LAPS = 10
HANG_SECONDS = 120  # past the end of a lap
MAX_ROWS = 20_000  # in one action
SHARED_ROWS = 100_000
REMOTE_ROWS = 20_000
MAX_COMMITS = 20  # to a thread's own dataset or table, which then starts anew
SHARED_FILES = {"numbers.parquet": "parquet", "numbers.csv": "csv", "numbers_d": "delta", "numbers_i": "iceberg"}
SHARED_TABLES = ["delta", "iceberg"]  # each named for its format
SQLITE = "TYPE adbc, DRIVER 'sqlite'"
ENDLESS = "SELECT i, i % 3 AS k FROM range(1000000000000000) t(i) WHERE i % 1000 = 3"
# Memory swings with the collector. Go starts a thread for each call that blocks beside the others, and keeps it.
ALLOWED_GROWTH = {"MB": 64, "threads": max(16, os.cpu_count() or 0)}


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def numbers(n: int) -> str:
    return f"SELECT i, i % 3 AS k, 'row ' || i AS s FROM range({n}) t(i)"


def totals(n: int) -> tuple[int, int]:
    """The count and the sum of the numbers below n."""
    return n, n * (n - 1) // 2


class Worker:
    """One thread's connections and files. Each method that `_actions` lists does some work and checks it."""

    def __init__(self, number: int, memory: dbapi.Connection, stored: dbapi.Connection, root: Path, postgres: str):
        self.number = number
        self.name = f"own_{number}"
        self.rng = random.Random(number)
        self.memory = memory
        self.stored = stored
        self.root = root
        self.home = root / self.name
        self.postgres_uri = postgres
        self.commits = Counter[Path]()
        self.rows = Counter[Path]()
        self.shared_commits = Counter[str]()
        self.home.mkdir()

    def _run(self, sql: str, connection: dbapi.Connection | None = None) -> list[tuple[object, ...]]:
        with (connection or self.memory).cursor() as cursor:
            return cursor.execute(sql).fetchall()

    def _totals(self, source: str, connection: dbapi.Connection | None = None) -> tuple[object, ...]:
        return self._run(f"SELECT count(*), sum(i) FROM {source}", connection)[0]

    def _size(self) -> int:
        return self.rng.randrange(3, MAX_ROWS)

    def frame(self) -> None:
        n = self._size()
        frame = pa.table({"i": pa.arange(0, n), "s": pa.arange(0, n).cast(pa.string())})
        self.memory.register(self.name, frame)
        expect(self._totals(f"{self.name} WHERE s = i::VARCHAR"), totals(n))
        with self.memory.cursor() as cursor:
            cursor.execute(f"FROM {self.name}")
            self.memory.unregister(self.name)  # the result must outlive its table
            if self.rng.random() < 0.5:
                expect(cursor.fetch_arrow_table(), frame)

    def file(self) -> None:
        n = self._size()
        path = self.home / f"file.{self.rng.choice(['parquet', 'csv.gz', 'jsonl', 'arrow'])}"
        self._run(f"COPY ({numbers(n)}) TO {literal(path)} (OVERWRITE)")
        expect(self._totals(literal(path)), totals(n))
        if path.suffix == ".parquet":
            expect(pq.read_table(path, use_threads=False)["i"].combine_chunks(), pa.arange(0, n))

    def _add_rows(self, name: str, options: str) -> None:
        """Append or upsert to a destination that always holds the numbers below its count of rows."""
        path = self.home / name
        if self.commits[path] == MAX_COMMITS:
            shutil.rmtree(path)
            del self.commits[path], self.rows[path]
        old = self.rows[path]
        first, mode = self.rng.choice([(old, "APPEND"), (old, "APPEND"), (old * 9 // 10, "UPSERT_BY i")])
        self.rows[path] += self._size() // 10 + 1
        self._run(f"COPY ({numbers(self.rows[path])} WHERE i >= {first}) TO {literal(path)} ({options}, {mode})")
        self.commits[path] += 1
        expect(self._totals(literal(path)), totals(self.rows[path]))

    def dataset(self) -> None:
        self._add_rows("dataset", "PARTITION_BY k")

    def delta(self) -> None:
        self._add_rows("delta", "FORMAT delta")

    def iceberg(self) -> None:
        self._add_rows("iceberg", "FORMAT iceberg")

    def race(self) -> None:
        """Commit to a table that all threads append to. No commit may be lost, or made twice."""
        name = self.rng.choice(SHARED_TABLES)
        path = literal(self.root / name)
        self._run(f"COPY (SELECT {self.number} AS thread, {self.shared_commits[name]} AS i) TO {path} (APPEND)")
        self.shared_commits[name] += 1
        expect(self._totals(f"{path} WHERE thread = {self.number}"), totals(self.shared_commits[name]))

    def _use_attached(self, shared: str, location: object, options: str) -> None:
        """Read an attachment that all threads share, and load a table through one that comes and goes."""
        n = self.rng.randrange(1, REMOTE_ROWS)
        expect(self._totals(f"{shared}.numbers WHERE i < {n}"), totals(n))
        alias, n = f"remote_{self.number}", n // 10 + 1
        self._run(f"ATTACH {literal(location)} AS {alias} ({options}, READ_WRITE)")
        self._run(f"CREATE OR REPLACE TABLE {alias}.{self.name} AS {numbers(n)}")
        expect(self._totals(f"{alias}.{self.name}"), totals(n))
        self._run(f"DETACH {alias}")

    def sqlite(self) -> None:
        self._use_attached("lite", self.home / "own.db", SQLITE)

    def postgres(self) -> None:
        self._use_attached("pg", self.postgres_uri, "TYPE postgres")

    def directory(self) -> None:
        n, table = self._size(), self.name
        self._run(f"CREATE OR REPLACE TABLE {table} (i BIGINT PRIMARY KEY, k BIGINT, s VARCHAR)", self.stored)
        self._run(f"INSERT INTO {table} {numbers(n)}", self.stored)
        self._run(f"UPDATE {table} SET s = 'changed' WHERE i = 1", self.stored)
        self._run(f"DELETE FROM {table} WHERE i = {n - 1}", self.stored)
        expect(self._totals(table, self.stored), totals(n - 1))
        expect(self._run(f"SELECT i FROM {table} WHERE s = 'changed'", self.stored), [(1,)])

    def reopen(self) -> None:
        n = self._size()
        with dbapi.connect(str(self.home / "database"), autocommit=True) as connection:
            self._run(f"CREATE OR REPLACE TABLE t AS {numbers(n)}", connection)
        with dbapi.connect(str(self.home / "database"), autocommit=True) as connection:
            expect(self._totals("t", connection), totals(n))

    def cancel(self) -> None:
        dest = self.home / "cancelled"
        exports = ["FORMAT parquet", "PARTITION_BY k", "FORMAT delta", "FORMAT iceberg"]
        statements = [f"COPY ({ENDLESS}) TO {literal(dest)} ({options})" for options in exports]
        statements += [f"SELECT count(*) FROM ({ENDLESS})", f"CREATE TABLE never_{self.number} AS {ENDLESS}"]
        if self.postgres_uri:
            statements.append("FROM remote_query('pg', 'SELECT 1 AS i FROM pg_sleep(1000)') ORDER BY i")
        with self.memory.cursor() as cursor, cancelling(cursor, self.rng.uniform(0.001, 0.03)):
            try:
                cursor.execute(self.rng.choice(statements)).fetchall()
            except dbapi.Error as error:
                if error.status_code != AdbcStatusCode.CANCELLED:
                    raise
            else:
                raise AssertionError("an endless statement has ended")
        expect([path for path in [dest, *dest.rglob("*")] if path.is_file()], [])
        shutil.rmtree(dest, ignore_errors=True)

    def abandon(self) -> None:
        sources = ["numbers", "lite.numbers", *(literal(self.root / name) for name in SHARED_FILES)]
        if self.postgres_uri:
            sources.append("pg.numbers")
        with self.memory.cursor() as cursor:
            cursor.execute(f"SELECT i - k, upper(s) FROM {self.rng.choice(sources)} WHERE k = 0")
            if self.rng.random() < 0.5:
                number, text = cursor.fetchone() or (None, None)
                expect(text, f"ROW {number}")

    def _actions(self) -> list[Callable[[], None]]:
        local = [self.frame, self.file, self.dataset, self.delta, self.iceberg, self.race, self.directory, self.reopen]
        return [*local, self.sqlite, self.cancel, self.abandon, *([self.postgres] if self.postgres_uri else [])]

    def lap(self, deadline: float) -> Counter[str]:
        """Run every action once, and then go on until the deadline."""
        counts, actions = Counter[str](), self._actions()
        self.shared_commits.clear()
        while not counts or time.monotonic() < deadline:
            self.rng.shuffle(actions)
            for action in actions:
                action()
                counts[action.__name__] += 1
        return counts


@contextlib.contextmanager
def cancelling(cursor: dbapi.Cursor, pause: float) -> Iterator[None]:
    """Cancel a cursor again and again from another thread."""
    done = threading.Event()

    def keep_cancelling() -> None:
        while not done.wait(pause):
            with contextlib.suppress(dbapi.ProgrammingError):  # the statement has not begun, or has just ended
                cursor.adbc_cancel()

    canceller = threading.Thread(target=keep_cancelling)
    canceller.start()
    try:
        yield
    finally:
        done.set()
        canceller.join()


def prepare(connection: dbapi.Connection, root: Path, postgres: str) -> None:
    """Make what all threads read."""
    with contextlib.closing(sqlite3.connect(root / "shared.db")) as lite, lite:
        lite.execute("CREATE TABLE numbers (i INTEGER, k INTEGER, s TEXT)")
        lite.executemany("INSERT INTO numbers VALUES (?, ?, ?)", ((i, i % 3, f"row {i}") for i in range(REMOTE_ROWS)))
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE TABLE numbers AS {numbers(SHARED_ROWS)}")
        for name, form in SHARED_FILES.items():
            cursor.execute(f"COPY numbers TO {literal(root / name)} (FORMAT {form})")
        if postgres:
            cursor.execute(f"ATTACH {literal(postgres)} AS pg (TYPE postgres, READ_WRITE)")
            cursor.execute(f"CREATE OR REPLACE TABLE pg.numbers AS {numbers(REMOTE_ROWS)}")
            cursor.execute("DETACH pg")


@contextlib.contextmanager
def shared_for_a_lap(connection: dbapi.Connection, root: Path, postgres: str) -> Iterator[None]:
    """Start the shared tables anew, so that each lap has the same work, and attach the shared databases.

    They are detached afterwards, since the number of idle connections that one keeps is a matter of chance.
    """
    attachments = {"lite": (str(root / "shared.db"), SQLITE)}
    if postgres:
        attachments["pg"] = (postgres, "TYPE postgres")
    with connection.cursor() as cursor:
        for name in SHARED_TABLES:
            shutil.rmtree(root / name, ignore_errors=True)
            cursor.execute(f"COPY (SELECT -1 AS thread, 0 AS i) TO {literal(root / name)} (FORMAT {name})")
        for name, (location, options) in attachments.items():
            cursor.execute(f"ATTACH {literal(location)} AS {name} ({options})")
        yield
        for name in attachments:
            cursor.execute(f"DETACH {name}")


def run(threads: int, seconds: float, laps: int, postgres: str) -> tuple[Counter[str], list[Usage]]:
    with contextlib.ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        memory = stack.enter_context(dbapi.connect(autocommit=True))
        stored = stack.enter_context(dbapi.connect(str(root / "database"), autocommit=True))
        prepare(memory, root, postgres)

        def clone(connection: dbapi.Connection) -> dbapi.Connection:
            own = stack.enter_context(connection.adbc_clone())
            own.adbc_connection.set_autocommit(True)
            return own

        workers = [Worker(number, clone(memory), clone(stored), root, postgres) for number in range(threads)]
        pool = stack.enter_context(ThreadPoolExecutor(threads))
        counts, usages = Counter[str](), list[Usage]()
        for _ in range(laps):
            # The watchdog needs no Python thread to run. It prints every thread's stack, and ends the process.
            faulthandler.dump_traceback_later(seconds / laps + HANG_SECONDS, exit=True)
            with shared_for_a_lap(memory, root, postgres):
                deadline = time.monotonic() + seconds / laps
                counts = sum(pool.map(Worker.lap, workers, [deadline] * threads), counts)
            first_warm = usages[1] if len(usages) > 1 else None
            usages.append(usage(memory, first_warm))
            print(usages[-1], file=sys.stderr)
        return counts, usages


def early_and_late(usages: list[Usage]) -> dict[str, tuple[int, int]]:
    """Compare the first and the last third of the laps, but for the one that warms up.

    A leak raises every later lap, and a straggler only one, so each third counts by its lower median.
    """
    third = max((len(usages) - 1) // 3, 1)
    early, late = usages[1 : 1 + third], usages[-third:]
    return {
        name: (statistics.median_low(lap[name] for lap in early), statistics.median_low(lap[name] for lap in late))
        for name in usages[0]
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=os.environ.get("BENCH_SOAK_SECONDS") or 600)
    parser.add_argument("--laps", type=int, default=LAPS, help="at least 3")
    parser.add_argument("--postgres", default="", metavar="URI", help="a database whose tables may be replaced")
    args = parser.parse_args()
    if args.laps < 3:
        parser.error("comparing needs at least 3 laps")

    counts, usages = run(args.threads, args.seconds, args.laps, args.postgres)
    actions = ", ".join(sorted(counts))
    print(f"{args.threads} threads for {args.seconds:g} s: {counts.total():,} actions ({actions})")
    grown = []
    for name, (early, late) in early_and_late(usages).items():
        print(f"{name}: {early:,} early, {late:,} late")
        if late > early + ALLOWED_GROWTH.get(name, 0):
            grown.append(f"{name} grew from {early} to {late}")
    if grown:
        sys.exit("; ".join(grown))


if __name__ == "__main__":
    main()
