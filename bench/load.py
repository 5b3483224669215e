"""Load on the C library from Python: many threads at once, then many queries in a row.

Every answer is checked. The run fails if memory, goroutines, handles or file descriptors grow.
"""

import argparse
import os
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
from adbc_driver_manager import AdbcStatusCode, dbapi

from bench.usage import Usage, expect, usage

LIBRARY = os.environ.get("ADBC_DRIVER_URSUS_LIBRARY") or Path(__file__).parents[1] / "build/libadbc_driver_ursus.so"
ROWS = 300_000
SOURCES = ["numbers", "file"]
WATCHED = ["MB", "goroutines", "handles", "descriptors"]


def query(cur: dbapi.Cursor, rng: random.Random) -> None:
    n = rng.randrange(1, ROWS)
    cur.execute(f"SELECT count(*), sum(i) FROM {rng.choice(SOURCES)} WHERE i < ? AND s LIKE 'row%'", [n])
    expect(cur.fetchall(), [(n, n * (n - 1) // 2)])


def ingest(cur: dbapi.Cursor, rng: random.Random) -> None:
    table, n = f"own_{threading.get_ident()}", rng.randrange(1, 20_000)
    data = pa.table({"i": pa.array(range(n), pa.int64())})
    cur.adbc_ingest(table, data, "replace")
    expect(cur.execute(f"SELECT * FROM {table}").fetch_arrow_table(), data)


def cancel(cur: dbapi.Cursor, rng: random.Random) -> None:
    done = threading.Event()

    def keep_cancelling(delay: float) -> None:
        while not done.wait(delay):
            try:
                cur.adbc_cancel()
            except dbapi.ProgrammingError as error:  # the query has not begun, or has just ended
                expect(error.status_code, AdbcStatusCode.INVALID_STATE)

    canceller = threading.Thread(target=keep_cancelling, args=[rng.uniform(0.001, 0.02)])
    canceller.start()
    try:
        cur.execute("SELECT count(*) FROM range(1000000000000000) t(i) WHERE i % 7 = 3").fetchall()
    except dbapi.Error as error:
        expect(error.status_code, AdbcStatusCode.CANCELLED)
    finally:
        done.set()
        canceller.join()
    expect(cur.execute("SELECT 42").fetchall(), [(42,)])


def abandon(cur: dbapi.Cursor, rng: random.Random) -> None:
    cur.execute(f"SELECT i + 1, upper(s) FROM {rng.choice(SOURCES)}")
    if rng.random() < 0.5:
        expect(cur.fetchone(), (1, "ROW0"))


def mix(conn: dbapi.Connection, threads: int, seconds: float) -> Counter[str]:
    actions: list[Callable[[dbapi.Cursor, random.Random], None]] = [query, query, ingest, cancel, abandon]
    deadline = time.monotonic() + seconds

    def work(seed: int) -> Counter[str]:
        rng, counts = random.Random(seed), Counter[str]()
        with conn.adbc_clone() as own:
            while not counts or time.monotonic() < deadline:
                # However late the threads start, their first actions are of every kind.
                action = rng.choice(actions) if counts else actions[seed % len(actions)]
                with own.cursor() as cur:
                    action(cur, rng)
                own.commit()
                counts[action.__name__] += 1
        return counts

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(work, range(threads)), Counter[str]())


def resources(conn: dbapi.Connection, earlier: Usage | None) -> Usage:
    measured = usage(conn, earlier)
    return {name: measured[name] for name in WATCHED}


def small_queries(conn: dbapi.Connection, numbers: range) -> None:
    for i in numbers:
        with conn.cursor() as cur:
            if i % 100 == 0:
                expect(cur.execute("SELECT i FROM file").fetchone(), (0,))
            elif i % 2:
                expect(cur.execute("SELECT ? + 1", [i]).fetchall(), [(i + 1,)])
            else:  # new text each time, which an unbounded cache of statements would keep
                expect(cur.execute(f"SELECT i + {i} FROM numbers LIMIT 1").fetchall(), [(i,)])


def growth(before: Usage, after: Usage, megabytes: int) -> list[str]:
    allowed = {"MB": megabytes}
    return [f"{k} grew from {before[k]} to {after[k]}" for k in after if after[k] > before[k] + allowed.get(k, 0)]


def changes(before: Usage, after: Usage) -> str:
    return ", ".join(f"{name} from {before[name]} to {after[name]}" for name in after)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--queries", type=int, default=100_000)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch, dbapi.connect(driver=LIBRARY, autocommit=True) as conn:
        with conn.cursor() as cur:
            cur.executescript(f"""
                CREATE TABLE numbers AS SELECT i, 'row' || i AS s FROM range({ROWS}) t(i);
                COPY numbers TO '{scratch}/numbers.parquet';
                CREATE VIEW file AS SELECT * FROM '{scratch}/numbers.parquet'
            """)

        step, samples = args.queries // 5, list[Usage]()
        for start in range(0, 5 * step, step):
            small_queries(conn, range(start, start + step))
            samples.append(resources(conn, samples[0] if samples else None))
        print(f"{args.queries:,} small queries in a row: {changes(samples[0], samples[-1])}", flush=True)
        faults = growth(samples[0], samples[-1], megabytes=48)  # the collector's own swing

        counts = mix(conn, args.threads, args.seconds)
        after = resources(conn, samples[-1])
        del after["MB"]  # the threads' tables remain, and the heap shrinks slowly
        work = (
            f"{args.threads} threads for {args.seconds:g} s, {counts.total():,} actions ({', '.join(sorted(counts))})"
        )
        print(f"{work}: {changes(samples[-1], after)}")
        faults += growth(samples[-1], after, megabytes=0)
    if faults:
        sys.exit("; ".join(faults))


if __name__ == "__main__":
    main()
