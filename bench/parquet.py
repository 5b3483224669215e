"""Reading Parquet files of unusual shapes."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bench import data
from bench.harness import (
    WORK,
    Result,
    expect,
    fingerprint,
    listing,
    literal,
    ours,
    query,
    race,
)


def check_rows(want: object, who: str, table: Any) -> None:
    expect(fingerprint(table), want, who)


def shapes() -> Iterator[Result]:
    """Files of other shapes"""
    with ours() as us:
        path = WORK / "sorted.parquet"
        query(us, f"COPY (FROM {literal(data.lineitem())}) TO {literal(path)} (OVERWRITE)")
        keys = query(us, f"SELECT l_orderkey FROM {literal(path)} WHERE l_linenumber = 1")[0]
        shares = []
        for key in (keys[len(keys) * i // 7].as_py() for i in range(1, 7)):
            before = bytes_read()
            found = query(us, f"FROM {literal(path)} WHERE l_orderkey = {key}")
            shares.append(100 * (bytes_read() - before) / path.stat().st_size)
            expect(fingerprint(found), fingerprint(f"{literal(path)} WHERE l_orderkey = {key}"), "lookup")
        yield Result(
            "Point lookup in sorted lineitem, all columns",
            "share of the file read, worst of 6",
            max(shares),
            "%",
        )

        for what, small, make in (("files", 1000, many_files), ("columns", 500, many_columns)):
            sources = {f"{n:,} {what}": make(n) for n in (small, 10 * small)}
            wants = {label: fingerprint(source) for label, source in sources.items()}
            readers = {label: partial(query, us, "FROM " + source) for label, source in sources.items()}
            seconds = race(readers, lambda label, table, wants=wants: check_rows(wants[label], label, table))  # type: ignore[misc]
            few, many = seconds.values()
            yield Result(f"Time at ten times the {what}", listing(seconds), many / few)


def bytes_read() -> int:
    return int(Path("/proc/self/io").read_text().split()[1])


def many_files(n: int) -> str:
    directory = WORK / f"files-{n}"
    if not (directory / f"{n - 1}.parquet").exists():
        directory.mkdir(exist_ok=True)
        for i in range(n):
            pq.write_table(pa.table({"n": range(i, i + 100), "s": [f"row {i}"] * 100}), directory / f"{i}.parquet")
    return literal(directory / "*.parquet")


def many_columns(n: int) -> str:
    path = WORK / f"columns-{n}.parquet"
    pq.write_table(pa.table({f"c{i}": range(i, i + 1000) for i in range(n)}), path)
    return literal(path)
