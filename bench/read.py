"""Reading Parquet into a pyarrow table with default options, against Polars and pyarrow."""

import os
import re
import statistics
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from adbc_driver_ursus import read_parquet, write_parquet

from bench import report, tables
from bench.harness import ROOT, ROUNDS, THREADS, US, WORK, duration, expect, output, race, remove
from bench.write import COMPACT, OUR_OPTIONS, PEERS, copy_alone, times

FILES = WORK / "to-read"
SMALL_FILES, SMALL_ROWS = 500, 1000
FIRST = "first"

# Each writer keeps its default codec, which is zstd for Polars and snappy for the others.
WRITERS: dict[str, Callable[[pa.Table, Path], object]] = {
    "pyarrow": pq.write_table,
    "Polars": lambda table, path: pl.DataFrame(table).write_parquet(path),
    US: write_parquet,
    COMPACT: partial(write_parquet, encodings="compact"),
}

# Polars reads into its own frame, and is not charged for making a pyarrow table of that.
READERS: dict[str, Callable[[Path], Any]] = {
    US: partial(read_parquet, db_kwargs=OUR_OPTIONS),
    "Polars": pl.read_parquet,
    "pyarrow": pq.read_table,
}

# The same, for a process that has loaded its reader's library and has read no file.
FRESH_READERS = {
    US: "from adbc_driver_ursus import dbapi, read_parquet; dbapi.connect().close();"
    f"read = partial(read_parquet, db_kwargs={OUR_OPTIONS})",
    "Polars": "from polars import read_parquet as read",
    "pyarrow": "import pyarrow.dataset; from pyarrow.parquet import read_table as read;"
    f"pyarrow.set_cpu_count({THREADS})",
}

CASES = {
    "pyarrow": "pyarrow's file (snappy)",
    "Polars": "Polars's file (zstd)",
    US: "Our file (snappy)",
    COMPACT: "Our file, compact",
    FIRST: "pyarrow's file, first read",
}

Seconds = Mapping[str, float]  # of each reader


def speed(seconds: Seconds) -> float:
    return min(seconds[peer] for peer in PEERS) / seconds[US]


def measure(path: Path, table: pa.Table) -> Seconds:
    def check(who: str, got: Any) -> None:
        expect(len(got), len(table), f"{who}'s rows")
        if who == US:
            expect(got.cast(table.schema).equals(table), True, f"the values of {path.name}")

    return race({who: partial(read, path) for who, read in READERS.items()}, check)


def measure_first(path: Path) -> Seconds:
    """Time a read in a fresh process, which pays for every page of its memory."""
    samples: dict[str, list[float]] = {who: [] for who in FRESH_READERS}
    for _ in range(ROUNDS):
        for who, setup in FRESH_READERS.items():
            program = (
                f"import sys, time; from functools import partial; {setup};"
                "start = time.perf_counter(); table = read(sys.argv[1]); print(time.perf_counter() - start)"
            )
            samples[who].append(float(output(sys.executable, "-c", program, path, PYTHONPATH=str(ROOT / "python"))))
    return {who: statistics.median(seconds) for who, seconds in samples.items()}


def measure_small_files(name: str) -> Seconds:
    table = tables.load(name).slice(0, SMALL_FILES * SMALL_ROWS)
    directory = FILES / name
    directory.mkdir()
    for i in range(SMALL_FILES):
        pq.write_table(table.slice(i * SMALL_ROWS, SMALL_ROWS), directory / f"{i:04}.parquet")
    return measure(directory, table)


def codec_alone(paths: list[Path]) -> list[float]:
    """The seconds that decompressing the pages of each file takes."""
    flags = ["-test.run=^$", "-test.bench=DecompressAlone", "-test.benchtime=2x", f"-test.cpu={THREADS}"]
    text = output(FILES / "libzstd.test", *flags, URSUSBRIDGE_BENCH_FILE=os.pathsep.join(map(str, paths)))
    return [float(ns) / 1e9 for ns in re.findall(r"([\d.]+) ns/op", text)]


def summary(results: Mapping[str, Mapping[str, Seconds]]) -> str:
    def row(what: str, cases: list[str]) -> list[str]:
        speeds = [(speed(measured[case]), name) for name, measured in results.items() for case in cases]
        mean = statistics.geometric_mean(ratio for ratio, _ in speeds)
        worst, name = min(speeds)
        return [what, f"**{times(mean)}**", f"{times(worst)} on {name}"]

    rows = [row("The three writers' default files", [US, *PEERS])]
    rows += [row(what, [case]) for case, what in CASES.items()]
    return report.grid(["Speed, to the faster peer's", "Geometric mean", "The worst"], rows)


def cell(seconds: Seconds) -> str:
    """Our time, the faster peer's, and their ratio."""
    peer = min(PEERS, key=lambda peer: seconds[peer])
    return f"{duration(seconds[US])}, {peer} {duration(seconds[peer])}: {times(speed(seconds))}"


def section() -> str:
    """Return the results as Markdown."""
    remove(FILES)
    FILES.mkdir()
    output("go", "test", "-c", "-o", FILES / "libzstd.test", "./parquetio/libzstd")
    results, rows = {}, []
    for name in tables.names():
        table = tables.load(name)
        paths = {who: FILES / f"{name}-{who}.parquet" for who in WRITERS}
        for who, write in WRITERS.items():
            write(table, paths[who])
        measured = {who: measure(path, table) for who, path in paths.items()}
        measured[FIRST] = measure_first(paths["pyarrow"])
        limits = [*codec_alone([paths["pyarrow"], paths["Polars"]]), copy_alone(table.nbytes)]
        results[name] = measured
        rows.append([name, *(cell(measured[case]) for case in CASES), *map(duration, limits)])
        for path in paths.values():
            remove(path)
    details = report.grid(["Table", *CASES.values(), "Snappy alone", "zstd alone", "Copy alone"], rows)

    small = [[name, cell(measure_small_files(name))] for name in ("requests", "sensors", "lineitem")]
    small_files = report.grid(["Table", f"{SMALL_FILES} of pyarrow's files, of {SMALL_ROWS:,} rows each"], small)
    remove(FILES)
    return "\n".join(["### Reading into a pyarrow table\n", summary(results), details, small_files])
