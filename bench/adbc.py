"""Fetching and ingesting, against DuckDB's ADBC driver."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from adbc_driver_manager import dbapi

from bench import data
from bench.harness import (
    ROUNDS,
    US,
    WORK,
    Result,
    duck,
    duration,
    expect,
    fingerprint,
    ingest,
    literal,
    ours,
    query,
    race,
    remove,
    versus,
)


def copy_time(size: int) -> str:
    """The time that one thread takes to copy so many bytes between buffers that it already has."""
    source, target = np.ones(size, np.uint8), np.ones(size, np.uint8)
    seconds = race({"copy": partial(np.copyto, target, source)}, lambda *_: None)["copy"]
    return f"; copying {size / 1e6:.0f} MB {duration(seconds)}"


def stored() -> Iterator[Result]:
    """Tables in memory"""
    for name, path in data.tables():
        yield from stored_table(name, path)
    with ours() as us, duck() as them:
        calls = 2000
        seconds = race(
            {US: partial(select_one, us, calls), "DuckDB": partial(select_one, them, calls)},
            lambda who, total: expect(total, calls, who),
        )
        yield versus("`SELECT 1`, repeated", {who: total / calls for who, total in seconds.items()}, "DuckDB")


def select_one(connection: dbapi.Connection, calls: int) -> int:
    total = 0
    with connection.cursor() as cursor:
        for _ in range(calls):
            cursor.execute("SELECT 1")
            total += cursor.fetch_arrow_table()[0][0].as_py()
    return total


def stored_table(name: str, path: Path) -> Iterator[Result]:
    table, want = pq.read_table(path), fingerprint(literal(path))
    with ours() as us, duck() as them:
        both = {US: us, "DuckDB": them}

        def fetch(sql: str, want: object) -> dict[str, float]:
            fetches = {who: partial(query, connection, sql) for who, connection in both.items()}
            return race(fetches, lambda who, got: expect(fingerprint(got), want, who))

        seconds = race(
            {who: partial(ingest, connection, "t", table) for who, connection in both.items()},
            lambda who, _: expect(fingerprint(query(both[who], "FROM t")), want, who),
            reset=lambda who: query(both[who], "DROP TABLE IF EXISTS t"),
        )
        result = versus(f"Ingest {name}", seconds, "DuckDB")
        result.measured += copy_time(table.nbytes)
        yield result

        result = versus(f"Fetch {name}", fetch("SELECT * FROM t", want), "DuckDB")
        if name == "lineitem":
            result.measured += copy_time(4 * 16 * len(table))
        yield result
        if name == "lineitem":
            like = " WHERE l_comment LIKE '%special%'"
            seconds = fetch("SELECT * FROM t" + like, fingerprint(literal(path) + like))
            yield versus("Fetch lineitem where the comment is `LIKE '%special%'`", seconds, "DuckDB")


def directory() -> Iterator[Result]:
    """A database directory"""
    table, paths = pq.read_table(data.lineitem()), {US: WORK / "ours.db", "DuckDB": WORK / "duck.db"}
    connect: dict[str, Callable[[], Any]] = {
        US: partial(ours, {"uri": str(paths[US])}),
        "DuckDB": partial(duck, str(paths["DuckDB"])),
    }

    def load(who: str) -> None:
        with connect[who]() as connection:
            ingest(connection, "t", table)

    def check(who: str, _: None) -> None:
        with connect[who]() as connection:
            expect(fingerprint(query(connection, "FROM t")), fingerprint(table), who)

    seconds = race(
        {who: partial(load, who) for who in paths}, check, reset=lambda who: remove(paths[who]), rounds=min(ROUNDS, 3)
    )
    yield versus("Open, ingest lineitem, commit and close", seconds, "DuckDB")
