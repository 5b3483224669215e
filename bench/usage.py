"""What the load test and the soak test share: checking an answer, and measuring what the process holds."""

import gc
import time

import psutil
import pyarrow as pa
from adbc_driver_manager import dbapi

Usage = dict[str, int]

# These come back to the same number whenever the process is idle.
EXACT = ["goroutines", "descriptors", "handles", "bytes of frames"]
SETTLE_SECONDS = 20


def expect(got: object, want: object) -> None:
    if got != want:
        raise AssertionError(f"got {got}, want {want}")


def usage(connection: dbapi.Connection, earlier: Usage | None = None) -> Usage:
    """Measure the idle process.

    The workers of the last statements may still be leaving, and on a busy machine for long. So a count that is higher
    than it was earlier gets time to fall, which a leak never does.
    """
    deadline = time.monotonic() + SETTLE_SECONDS
    while True:
        gc.collect()
        time.sleep(0.2)
        now = _measure(connection)
        has_grown = any(now[name] > count for name, count in (earlier or {}).items() if name in EXACT)
        if not has_grown or time.monotonic() > deadline:
            return now


def _measure(connection: dbapi.Connection) -> Usage:
    """The goroutines are counted by the library's own Go runtime."""
    process, database = psutil.Process(), connection.adbc_database
    return {
        "MB": process.memory_info().rss >> 20,
        "goroutines": database.get_option_int("ursus.debug.goroutines"),
        "threads": process.num_threads(),
        "descriptors": process.num_fds(),
        "handles": database.get_option_int("ursus.debug.handles"),
        "bytes of frames": pa.total_allocated_bytes(),
    }
