"""Delta tables: against delta-rs, against the same files read plainly, and as their logs grow."""

import json
import os
import shutil
import statistics
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

from bench import data
from bench.harness import US, WORK, Result, expect, ingest, listing, literal, ours, query, race, remove, versus

DELTA_RS, PLAIN = "delta-rs", "plain files"
SHORT_LOG, LONG_LOG = 100, 10_000
APPENDS = 100  # to each table, so that the mean includes its share of the checkpoints


def delta() -> Iterator[Result]:
    """Delta tables"""
    yield from write_and_read()
    yield append_to_long_logs()


def write_and_read() -> Iterator[Result]:
    table = pq.read_table(data.lineitem())
    roots = {US: WORK / "delta_ours", DELTA_RS: WORK / "delta_theirs"}
    total = pc.sum(table["l_orderkey"]).as_py()

    def check(name: str, rows: pa.Table) -> None:
        expect((len(rows), pc.sum(rows["l_orderkey"]).as_py()), (len(table), total), name)

    with ours() as connection:
        ingest(connection, "lineitem", table)
        writers = {
            US: partial(query, connection, f"COPY lineitem TO {literal(roots[US])} (FORMAT delta)"),
            DELTA_RS: partial(write_deltalake, roots[DELTA_RS], table),
        }
        seconds = race(
            writers,
            lambda name, _: check(name, DeltaTable(roots[name]).to_pyarrow_table(columns=["l_orderkey"])),
            reset=lambda name: remove(roots[name]),
        )
        yield versus(f"Write lineitem, {len(table):,} rows", seconds, DELTA_RS)

        root = roots[DELTA_RS]
        files = ", ".join(literal(path) for path in sorted(root.glob("*.parquet")))
        readers = {
            US: partial(query, connection, f"FROM {literal(root)}"),
            PLAIN: partial(query, connection, f"FROM read_parquet([{files}])"),
            "Polars": partial(pl.read_delta, str(root)),
        }
        seconds = race(readers, lambda name, rows: check(name, pa.table(rows)))
        yield versus("Read the table of delta-rs, against its files read plainly", seconds, PLAIN)
    for root in roots.values():
        remove(root)


def make_log(root: Path, commits: int) -> None:
    """Make a table of one small file for each commit. All but the first are copies, which is far quicker."""
    remove(root)
    write_deltalake(root, pa.table({"id": [1], "name": ["a"]}))
    log = root / "_delta_log"
    actions = [json.loads(line) for line in (log / f"{0:020}.json").read_text().splitlines()]
    add = next(action["add"] for action in actions if "add" in action)
    for version in range(1, commits):
        name = f"{version}-{add['path']}"
        shutil.copy(root / add["path"], root / name)
        (log / f"{version:020}.json").write_text(json.dumps({"add": add | {"path": name}}) + "\n")


def append_to_long_logs() -> Result:
    roots = {commits: WORK / f"delta_log_{commits}" for commits in (SHORT_LOG, LONG_LOG)}
    times: dict[int, list[float]] = {commits: [] for commits in roots}
    with ours() as connection:
        appends = {
            commits: partial(query, connection, f"COPY (SELECT 1::BIGINT id, 'a' AS name) TO {literal(root)} (APPEND)")
            for commits, root in roots.items()
        }
        for commits, root in roots.items():
            make_log(root, commits)
            appends[commits]()  # it writes the first checkpoint
        os.sync()
        for _ in range(APPENDS):
            for commits, append in appends.items():
                start = time.perf_counter()
                append()
                times[commits].append(time.perf_counter() - start)
    for commits, root in roots.items():
        expect(len(DeltaTable(root).file_uris()), commits + 1 + APPENDS, f"the files of {root}")
        remove(root)
    seconds = {f"{commits:,} commits": statistics.mean(samples) for commits, samples in times.items()}
    short, long = seconds.values()
    return Result("Append a row to a long log, against a short one (mean)", listing(seconds), short / long)
