"""Writing Parquet from memory, and reading it into Arrow."""

import os
import re
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from bench import data
from bench.harness import (
    THREADS,
    US,
    WORK,
    Result,
    duck,
    duration,
    expect,
    fingerprint,
    ingest,
    listing,
    literal,
    ours,
    output,
    probe,
    query,
    race,
    remove,
    versus,
)

PEERS = ("Polars", "DuckDB", "pyarrow")


def export() -> Iterator[Result]:
    """Export from memory"""
    for name, path in (*data.tables(), ("sensors", data.sensors())):
        yield from export_table(name, path)


def codec_alone(path: Path) -> dict[str, float]:
    text = output(
        "go",
        "test",
        "./parquetio",
        "-run",
        "^$",
        "-bench",
        "CodecAlone",
        "-cpu",
        THREADS,
        URSUSBRIDGE_BENCH_FILE=str(path),
    )
    return {codec: float(ns) / 1e9 for codec, ns in re.findall(r"CodecAlone/([a-z]+)\S*\s+\d+\s+([\d.]+) ns/op", text)}


def disk_alone(path: Path) -> float:
    """Write and sync a file's bytes, with nothing to encode."""
    content, copy = path.read_bytes(), WORK / "copy.parquet"

    def write() -> None:
        with copy.open("wb", buffering=0) as file:
            file.write(content)
            os.fsync(file.fileno())

    return race({"disk": write}, lambda _, __: None, reset=lambda _: remove(copy))["disk"]


def export_table(name: str, path: Path) -> Iterator[Result]:
    table, want, limits = pq.read_table(path), fingerprint(literal(path)), codec_alone(path)
    frame, out = pl.read_parquet(path), {who: WORK / f"{who}.parquet" for who in (US, *PEERS)}
    with ours() as us, duck() as them:
        ingest(us, "t", table)
        query(them, f"CREATE TABLE t AS FROM {literal(path)}")
        for codec in ("snappy", "zstd"):
            writers: dict[str, Callable[[], Any]] = {
                US: partial(query, us, f"COPY t TO {literal(out[US])} (COMPRESSION {codec})"),
                "Polars": partial(frame.write_parquet, out["Polars"], compression=codec),
                "DuckDB": partial(query, them, f"COPY t TO {literal(out['DuckDB'])} (COMPRESSION {codec})"),
                "pyarrow": partial(pq.write_table, table, out["pyarrow"], compression=codec),
            }
            seconds = race(
                writers,
                lambda who, _: expect(fingerprint(literal(out[who])), want, who),
                reset=lambda who: remove(out[who]),
            )
            result = versus(f"{name}, {codec}", seconds, *PEERS)
            result.measured += (
                f"; the codec alone {duration(limits[codec])}, the disk alone {duration(disk_alone(out[US]))}"
            )
            result.seconds = seconds
            yield result
            sizes = {who: file.stat().st_size / 1e6 for who, file in out.items()}
            ratio = sizes[US] / statistics.median(sizes[peer] for peer in PEERS)
            spelled = ", ".join(f"{who} {size:.1f} MB" for who, size in sizes.items())
            yield Result(f"{name}, {codec}: size to the median peer's", spelled, ratio)
            if codec == "snappy" and name in ("flights", "lineitem"):
                baseline = {US: seconds[US], "pqarrow": float(probe("pqarrow", path, out[US]))}
                expect(fingerprint(literal(out[US])), want, "pqarrow")
                yield versus(f"{name}, snappy, against pqarrow", baseline, "pqarrow")


def read() -> Iterator[Result]:
    """Parquet to Arrow"""
    for name, path in data.tables():
        sql, want = f"SELECT * FROM {literal(path)}", fingerprint(literal(path))
        with ours() as us, ours({"ursus.result.strings": "view"}) as views, duck() as them:
            readers: dict[str, Callable[[], Any]] = {
                US: partial(query, us, sql),
                "views": partial(query, views, sql),
                "Polars": partial(pl.read_parquet, path),
                "DuckDB": partial(query, them, sql),
                "pyarrow": partial(pq.read_table, path),
            }
            seconds = race(readers, partial(check_rows, want))
        in_views = {US: seconds.pop("views")} | {peer: seconds[peer] for peer in PEERS}
        yield versus(f"{name}, view mode", in_views, *PEERS)
        del seconds["Polars"]
        yield versus(f"{name}, utf8 mode", seconds, "DuckDB", "pyarrow")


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
