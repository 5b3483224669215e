"""Writing Parquet from a pyarrow table, against Polars and pyarrow."""

import os
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from adbc_driver_ursus import write_parquet

from bench import report, tables
from bench.harness import THREADS, US, WORK, SelfTimed, duration, expect, output, probe, race, remove

CODECS = ("snappy", "zstd")
PEERS = ("Polars", "pyarrow")
COMPACT = "compact"
DISK = "disk"
SMALL_FILES, SMALL_ROWS = 200, 1000

# Without options, all writes share one connection, as a user's do.
OUR_OPTIONS = None if len(os.sched_getaffinity(0)) == THREADS else {"ursus.threads": THREADS}


@dataclass
class Measured:
    """One table in one codec."""

    seconds: dict[str, float]  # of each writer, and of the disk alone
    synced: dict[str, float]  # of each peer, with a sync after it
    sizes: dict[str, int]

    def speed(self) -> float:
        return min(self.seconds[peer] for peer in PEERS) / self.seconds[US]

    def speed_with_sync(self) -> float:
        return min(self.synced.values()) / self.seconds[US]

    def size(self) -> float:
        return self.sizes[US] / min(self.sizes[peer] for peer in PEERS)

    def compact_speed(self) -> float:
        return self.seconds[US] / self.seconds[COMPACT]

    def compact_size(self) -> float:
        return self.sizes[COMPACT] / self.sizes[US]


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def measure(parts: list[pa.Table], codec: Any) -> Measured:
    """Write each part as a file. Polars starts from frames of its own, which are made beforehand."""
    frames = [pl.DataFrame(part) for part in parts]
    ours = partial(write_parquet, compression=codec, db_kwargs=OUR_OPTIONS)
    our_bytes: list[bytes] = []
    writers: dict[str, Callable[[int, Path], object]] = {
        US: lambda i, path: ours(parts[i], path),
        COMPACT: lambda i, path: ours(parts[i], path, encodings="compact"),
        "Polars": lambda i, path: frames[i].write_parquet(path, compression=codec),
        "pyarrow": lambda i, path: pq.write_table(parts[i], path, compression=codec),
        DISK: lambda i, path: path.write_bytes(our_bytes[i]),
    }
    paths = {who: [WORK / "written" / who / f"{i}.parquet" for i in range(len(parts))] for who in writers}
    with_sync: dict[str, list[float]] = defaultdict(list)

    def run(who: str) -> SelfTimed:
        writing = syncing = 0.0
        for i, path in enumerate(paths[who]):
            start = time.perf_counter()
            writers[who](i, path)
            written = time.perf_counter()
            sync(path)  # ours are synced already
            writing += written - start
            syncing += time.perf_counter() - written
        with_sync[who].append(writing + syncing)
        return SelfTimed(writing + syncing if who == DISK else writing)

    def check(who: str, _: object) -> None:
        with_sync[who].clear()  # that was the round to warm up
        for part, path in zip(parts, paths[who], strict=True):
            expect(pq.read_metadata(path).num_rows, len(part), f"{who}'s rows")
            if who in (US, COMPACT):
                expect(pq.ParquetFile(path).read().cast(part.schema).equals(part), True, f"{who}'s values")
            if who == US:
                our_bytes.append(path.read_bytes())

    def reset(who: str) -> None:
        remove(paths[who][0].parent)
        paths[who][0].parent.mkdir(parents=True)

    seconds = race({who: partial(run, who) for who in writers}, check, reset=reset)
    synced = {peer: statistics.median(with_sync[peer]) for peer in PEERS}
    return Measured(seconds, synced, {who: sum(path.stat().st_size for path in paths[who]) for who in writers})


def codec_alone(path: Path) -> dict[str, float]:
    """The seconds that each codec takes on the pages of our file of these rows."""
    program = WORK / "parquetio.test"
    flags = ["-test.run=^$", "-test.bench=CodecAlone", "-test.benchtime=2x", f"-test.cpu={THREADS}"]
    text = output(program, *flags, URSUSBRIDGE_BENCH_FILE=str(path))
    return {codec: float(ns) / 1e9 for codec, ns in re.findall(r"CodecAlone/([a-z]+)\S*\s+\d+\s+([\d.]+) ns/op", text)}


def copy_alone(size: int) -> float:
    """The seconds that one core takes to copy so many bytes, into memory that it has used before."""
    source, target = memoryview(b"x" * size), memoryview(bytearray(size))
    return race({"copy": lambda: target.__setitem__(slice(None), source)}, lambda _, __: None)["copy"]


def times(ratio: float) -> str:
    return f"{ratio:.2f}×"


def summary(results: Mapping[str, Mapping[str, Measured]]) -> str:
    def cell(codec: str, ratio: Callable[[Measured], float], worst: Callable[..., str]) -> str:
        ratios = {name: ratio(measured) for name, measured in results[codec].items()}
        name = worst(ratios, key=ratios.get)
        return f"**{times(statistics.geometric_mean(ratios.values()))}**; {times(ratios[name])} on {name}"

    lines: list[tuple[str, Callable[[Measured], float], Callable[..., str]]] = [
        ("Speed, to the faster peer's", Measured.speed, min),
        ("Speed, to the faster peer's with a sync added", Measured.speed_with_sync, min),
        ("File size, to the smaller peer's", Measured.size, max),
        ("Compact encodings: speed, to our standard ones", Measured.compact_speed, min),
        ("Compact encodings: file size, to our standard ones", Measured.compact_size, max),
    ]
    rows = [[what, *(cell(codec, ratio, worst) for codec in CODECS)] for what, ratio, worst in lines]
    return report.grid(["Geometric mean; the worst", *CODECS], rows)


def details(codec: str, results: Mapping[str, Measured], limits: Mapping[str, Mapping[str, float]]) -> str:
    """A row for each table. Where a limit was not measured, its cell is empty."""
    header = [f"With {codec}", US, *PEERS, "Speed", "Faster peer and a sync", "Codec alone", "Disk alone", "Copy alone"]
    header += ["Our file", "To the smaller peer's", "Compact"]
    rows = []
    for name, measured in results.items():
        limit = {what: duration(seconds) for what, seconds in limits.get(name, {}).items()}
        row = [name, *(duration(measured.seconds[who]) for who in (US, *PEERS)), times(measured.speed())]
        row += [duration(min(measured.synced.values())), limit.get(codec, "")]
        row += [duration(measured.seconds[DISK]), limit.get("copy", "")]
        row += [f"{measured.sizes[US] / 1e6:.1f} MB", times(measured.size())]
        row += [f"{duration(measured.seconds[COMPACT])}, {measured.sizes[COMPACT] / 1e6:.1f} MB"]
        rows.append(row)
    return report.grid(header, rows)


def section() -> tuple[str, str]:
    """Return the results as Markdown, and their chart."""
    output("go", "test", "-c", "-tags=libzstd", "-o", WORK / "parquetio.test", "./parquetio")
    results: dict[str, dict[str, Measured]] = {codec: {} for codec in CODECS}
    limits, notes = {}, []
    our_file = WORK / "written" / US / "0.parquet"
    for name in tables.names():
        table = tables.load(name)
        for codec in CODECS:
            results[codec][name] = measure([table], codec)
        limits[name] = codec_alone(our_file) | {"copy": copy_alone(table.nbytes)}
        if name == "flights":
            seconds = float(probe("pqarrow", our_file, WORK / "written" / "pqarrow.parquet"))
            notes.append(f"arrow-go's `pqarrow` takes {duration(seconds)} for flights with snappy.\n")

    log = tables.load("requests")
    parts = [log.slice(i * SMALL_ROWS, SMALL_ROWS) for i in range(SMALL_FILES)]
    small = f"{SMALL_FILES} files of {SMALL_ROWS:,} requests"
    blocks = [details(codec, results[codec] | {small: measure(parts, codec)}, limits) for codec in CODECS]
    remove(WORK / "written")
    text = "\n".join(["### Writing a pyarrow table\n", summary(results), *blocks, *notes])
    speeds = {codec: {name: measured.speed() for name, measured in results[codec].items()} for codec in CODECS}
    return text, report.chart("Speed of writing Parquet, as a multiple of the faster of Polars and pyarrow", speeds)
