"""The benchmarks' input, generated once into the work directory."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.harness import WORK, output


def tpch(scale: float = 1, tables: str = "", form: str = "parquet") -> Path:
    directory = WORK / "-".join(filter(None, ["tpch", form, str(scale), tables]))
    if not directory.exists():
        only = [f"--tables={tables}"] if tables else []
        output(Path(sys.executable).with_name("tpchgen-cli"), form, "-s", scale, *only, f"--output-dir={directory}.tmp")
        os.rename(f"{directory}.tmp", directory)
    return directory


def tpcds() -> Path:
    directory = WORK / "tpcds-1"
    if not directory.exists():
        tool = Path(sys.executable).with_name("tpcgen-cli")
        output(tool, "tpcds", "parquet", "-s", 1, f"--output-dir={directory}.tmp")
        os.rename(f"{directory}.tmp", directory)
    return directory


def lineitem() -> Path:
    return tpch() / "lineitem.parquet"


def nested() -> Path:
    """Two million events with lists and structs, in which most values are null."""
    path = WORK / "nested.parquet"
    if path.exists():
        return path
    rng, rows = np.random.default_rng(1), 2_000_000

    def nulls(n: int, share: float) -> pa.Array:
        return pa.array(rng.random(n) < share)

    def words(n: int, distinct: int, share: float) -> pa.Array:
        pool = pa.array([f"{word:x}-{word % 97}" for word in rng.integers(0, 2**40, distinct)])
        return pool.take(pa.array(rng.integers(0, distinct, n), mask=rng.random(n) < share))

    def offsets(most: int, share: float) -> tuple[pa.Array, int, pa.Array]:
        mask = rng.random(rows) < share
        ends = np.concatenate([[0], np.cumsum(rng.integers(0, most + 1, rows) * ~mask)])
        return pa.array(ends, pa.int32()), int(ends[-1]), pa.array(mask)

    tag_ends, tags, tag_mask = offsets(6, 0.5)
    point_ends, points, point_mask = offsets(4, 0.6)
    point = pa.StructArray.from_arrays(
        [pa.array(rng.normal(size=points), mask=rng.random(points) < 0.3), pa.array(rng.integers(0, 1000, points))],
        ["x", "count"],
        mask=nulls(points, 0.1),
    )
    user = [words(rows, 50_000, 0.3), pa.array(rng.integers(18, 90, rows), pa.int32(), mask=rng.random(rows) < 0.7)]
    columns = {
        "id": np.arange(rows),
        "score": pa.array(rng.random(rows), mask=rng.random(rows) < 0.9),
        "note": words(rows, 500_000, 0.8),
        "tags": pa.ListArray.from_arrays(tag_ends, words(tags, 200, 0.1), mask=tag_mask),
        "user": pa.StructArray.from_arrays(user, ["name", "age"], mask=nulls(rows, 0.4)),
        "points": pa.ListArray.from_arrays(point_ends, point, mask=point_mask),
    }
    pq.write_table(pa.table(columns), path, row_group_size=250_000)
    return path


def tables() -> Iterator[tuple[str, Path]]:
    if corpus := os.environ.get("URSUSBRIDGE_CORPUS"):
        yield "flights", Path(corpus, "flights", "flights-3m.parquet")
    else:
        print("URSUSBRIDGE_CORPUS is not set, so the flights file is left out", file=sys.stderr)
    yield "lineitem", lineitem()
    yield "nested", nested()
