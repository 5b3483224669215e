"""Keeping a mirror of a PostgreSQL table up to date."""

import os
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import psycopg

from bench.harness import ROUNDS, WORK, Result, expect, fingerprint, listing, literal, remove, run_cli
from bench.postgres import COLUMNS, ORDERS, ROWS, export, postgres_server

MIRROR = WORK / "mirror"
EXPORTED = WORK / "postgres-0.parquet"
NEWEST = "id > (SELECT max(id) FROM {table}) - {count}"

CHANGES = {
    "updated": ["UPDATE {table} SET score = score + 1 WHERE " + NEWEST],
    "updated, deleted and added to": [
        "UPDATE {table} SET score = score + 1 WHERE id % 3 = 0 AND " + NEWEST,
        "DELETE FROM {table} WHERE id % 3 = 1 AND " + NEWEST,
        "INSERT INTO {table} (id) SELECT (SELECT max(id) FROM {table}) + generate_series(1, {count} / 3)",
    ],
}


def run_sync(uri: str, table: str, *flags: str) -> tuple[float, float]:
    return run_cli("sync", uri, MIRROR, "--tables", table, *flags)


def execute(uri: str, *statements: str) -> None:
    with psycopg.connect(uri, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement.encode())


def change(uri: str, name: str, table: str, rows: int) -> None:
    execute(uri, *(sql.format(table=table, count=rows // 1000) for sql in CHANGES[name]))


def speed(uri: str) -> Iterator[Result]:
    times: dict[str, list[float]] = {name: [] for name in ("full", *CHANGES)}
    for _ in range(min(ROUNDS, 3)):
        remove(MIRROR)
        times["full"].append(run_sync(uri, "orders")[0])
        for name in CHANGES:
            change(uri, name, "orders", ROWS)
            times[name].append(run_sync(uri, "orders")[0])
    export(uri, "orders")
    mirrored = fingerprint(literal(MIRROR / "public" / "orders" / "*.parquet"), COLUMNS)
    expect(mirrored, fingerprint(literal(EXPORTED), COLUMNS), "the mirror")
    full = statistics.median(times["full"])
    for name in CHANGES:
        seconds = statistics.median(times[name])
        measured = listing({"sync": seconds, "full copy": full})
        yield Result(f"3M rows, after the newest 0.1% were {name}", measured, full / seconds)


def memory(uri: str) -> Result:
    columns = f"id + {2 * ROWS} * g AS id, customer, amount, score, status, note, placed, gift"
    execute(
        uri,
        f"CREATE UNLOGGED TABLE tenfold AS SELECT {columns} FROM generate_series(0, 9) g, orders",
        "ALTER TABLE tenfold ADD PRIMARY KEY (id)",
    )
    remove(MIRROR)
    peaks = []
    for table, rows in (("orders", ROWS), ("tenfold", 10 * ROWS)):
        _, copying = run_sync(uri, table)
        change(uri, "updated, deleted and added to", table, rows)
        peaks.append(max(copying, run_sync(uri, table)[1]))
    measured = f"3M rows {peaks[0]:.0f} MB, 30M rows {peaks[1]:.0f} MB"
    return Result("Peak memory of a full copy and a sync, and ten times the rows", measured, max(peaks), " MB")


def sync() -> Iterator[Result]:
    """A mirror of PostgreSQL"""
    if not os.environ.get("URSUSBRIDGE_POSTGRES"):
        print("URSUSBRIDGE_POSTGRES is not set, so sync is left out", file=sys.stderr)
        return
    with postgres_server(Path(os.environ["URSUSBRIDGE_POSTGRES"])) as uri:
        execute(
            uri,
            f"CREATE UNLOGGED TABLE orders AS {ORDERS}",
            "ALTER TABLE orders ADD PRIMARY KEY (id)",
            "VACUUM ANALYZE",
        )
        yield from speed(uri)
        yield memory(uri)
    remove(MIRROR)
    remove(EXPORTED)
