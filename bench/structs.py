"""Go structs to Parquet, against parquet-go."""

import sys
from collections.abc import Iterator

import pyarrow.parquet as pq

from bench.harness import (
    ROOT,
    THREADS,
    US,
    WORK,
    Result,
    SelfTimed,
    expect,
    fingerprint,
    literal,
    output,
    race,
    remove,
    versus,
)

ROWS = 2_000_000
STREAMED_ROWS = 5_000_000  # enough row groups for the heap to reach its working size
PEER = "parquet-go"
PROBE, PEER_PROBE = WORK / "probe", WORK / "parquetgo"


def timed(*command: object) -> SelfTimed:
    return SelfTimed(output(*command, GOMAXPROCS=str(THREADS)))


def peak_megabytes(*command: object) -> float:
    # A child starts with its parent's peak, so a small Python process stands between.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)"
    )
    return float(output(sys.executable, "-c", measure, *command, GOMAXPROCS=str(THREADS)))


def structs() -> Iterator[Result]:
    """Go structs to Parquet"""
    output("go", "build", "-o", PROBE, "./bench/probe")
    output("go", "build", "-C", ROOT / "bench" / "probe" / "testdata" / "parquetgo", "-o", PEER_PROBE, ".")
    source = WORK / "events.parquet"
    files = {US: WORK / "events-ours.parquet", PEER: WORK / "events-peer.parquet"}
    remove(source)
    timed(PROBE, "seq", ROWS, source)
    wanted = fingerprint(literal(source))

    contestants = {
        US: lambda: timed(PROBE, "slice", ROWS, files[US]),
        PEER: lambda: timed(PEER_PROBE, ROWS, files[PEER]),
    }
    seconds = race(
        contestants,
        lambda name, _: expect(fingerprint(literal(files[name])), wanted, name),
        reset=lambda name: remove(files[name]),
    )
    yield versus(f"A slice of {ROWS:,} events with ten fields", seconds, PEER)
    sizes = ", ".join(f"{name} {path.stat().st_size / 1e6:.0f} MB" for name, path in files.items())
    yield Result("The size of that file", sizes)

    peaks = []
    for rows in (STREAMED_ROWS, 10 * STREAMED_ROWS):
        remove(source)
        peaks.append(peak_megabytes(PROBE, "seq", rows, source))
        expect(pq.read_metadata(source).num_rows, rows, "rows")
    for path in (source, *files.values()):
        remove(path)
    measured = f"{peaks[0]:.0f} MB, then {peaks[1]:.0f} MB"
    yield Result(
        f"Peak memory for {STREAMED_ROWS:,} from an iterator, and ten times that", measured, peaks[1] / peaks[0]
    )
