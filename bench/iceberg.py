"""Iceberg tables: against PyIceberg, against the same files read plainly, and as their histories grow."""

import json
import os
import random
import statistics
import time
import uuid
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from adbc_driver_manager.dbapi import Connection
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable

from bench import data
from bench.harness import US, WORK, Result, expect, ingest, listing, literal, ours, query, race, remove, versus

PYICEBERG, PLAIN = "PyIceberg", "plain files"
SHORT_HISTORY, LONG_HISTORY = 100, 10_000
MERGED_MANIFESTS = 50  # how many a long history has on average, since a hundred are merged again
APPENDS = 100  # to each table, so that the mean includes its share of the merges


def iceberg() -> Iterator[Result]:
    """Iceberg tables"""
    yield from write_and_read()
    yield append_to_long_histories()


def write_and_read() -> Iterator[Result]:
    table = pq.read_table(data.lineitem())
    roots = {US: WORK / "iceberg_ours", PYICEBERG: WORK / "iceberg_theirs"}
    locations = {US: str(roots[US])}
    total = pc.sum(table["l_orderkey"]).as_py()

    def check(name: str, rows: pa.Table) -> None:
        expect((len(rows), pc.sum(rows["l_orderkey"]).as_py()), (len(table), total), name)

    def their_read(name: str, columns: tuple[str] = ("*",)) -> pa.Table:
        return StaticTable.from_metadata(locations[name]).scan(selected_fields=columns).to_arrow()

    def their_write() -> None:
        with SqlCatalog("bench", uri="sqlite:///:memory:", warehouse=roots[PYICEBERG].as_uri()) as catalog:
            catalog.create_namespace("n")
            theirs = catalog.create_table("n.t", table.schema)
            theirs.append(table)
            locations[PYICEBERG] = theirs.metadata_location

    with ours() as connection:
        ingest(connection, "lineitem", table)
        our_write = partial(query, connection, f"COPY lineitem TO {literal(roots[US])} (FORMAT iceberg)")
        seconds = race(
            {US: our_write, PYICEBERG: their_write},
            lambda name, _: check(name, their_read(name, ("l_orderkey",))),
            reset=lambda name: remove(roots[name]),
        )
        yield versus(f"Write lineitem, {len(table):,} rows", seconds, PYICEBERG)

        files = ", ".join(literal(path) for path in sorted(roots[PYICEBERG].rglob("*.parquet")))
        readers = {
            US: partial(query, connection, f"FROM iceberg_scan({literal(locations[PYICEBERG])})"),
            PLAIN: partial(query, connection, f"FROM read_parquet([{files}])"),
            PYICEBERG: partial(their_read, PYICEBERG),
        }
        yield versus("Read the table of PyIceberg, against its files read plainly", race(readers, check), PLAIN)
    for root in roots.values():
        remove(root)


def append(connection: Connection, root: Path, files: int) -> None:
    query(connection, f"COPY (FROM range({files})) TO {literal(root)} (FORMAT iceberg, APPEND, PARTITION_BY range)")


def make_history(connection: Connection, root: Path, commits: int) -> None:
    """Make a table of one file and one snapshot for each commit.

    Few commits are real, with as many files each as a merged manifest has. The other snapshots are copies.
    """
    remove(root)
    real = MERGED_MANIFESTS if commits == LONG_HISTORY else 1
    for _ in range(real):
        append(connection, root, commits // real)
    path = root / "metadata" / f"v{real}.metadata.json"
    metadata = json.loads(path.read_text())
    ids = random.Random(1)
    copies = [{"snapshot-id": ids.getrandbits(63)} for _ in range(commits - real)]
    metadata["snapshots"][:0] = [metadata["snapshots"][-1] | copy for copy in copies]
    metadata["snapshot-log"][:0] = [metadata["snapshot-log"][0] | copy for copy in copies]
    path.write_text(json.dumps(metadata, separators=(",", ":")))
    for copy in copies:  # Each commit also leaves a manifest and a list in the directory.
        name = uuid.UUID(int=ids.getrandbits(128))
        (path.parent / f"{name}-m0.avro").touch()
        (path.parent / f"snap-{copy['snapshot-id']}-0-{name}.avro").touch()


def append_to_long_histories() -> Result:
    roots = {commits: WORK / f"iceberg_history_{commits}" for commits in (SHORT_HISTORY, LONG_HISTORY)}
    times: dict[int, list[float]] = {commits: [] for commits in roots}
    with ours() as connection:
        for commits, root in roots.items():
            make_history(connection, root, commits)
        os.sync()
        for _ in range(APPENDS):
            for commits, root in roots.items():
                start = time.perf_counter()
                append(connection, root, 1)
                times[commits].append(time.perf_counter() - start)
    for commits, root in roots.items():
        table = StaticTable.from_metadata(str(root))
        files = list(table.scan().plan_files())
        expect((len(table.snapshots()), len(files)), (commits + APPENDS,) * 2, str(root))
        remove(root)
    seconds = {f"{commits:,} commits": statistics.mean(samples) for commits, samples in times.items()}
    short, long = seconds.values()
    return Result("Append a row to a long history, against a short one (mean)", listing(seconds), short / long)
