"""What the load test and the soak test share: checking an answer, and measuring what the process holds."""

import gc
import time

import psutil
import pyarrow as pa
from adbc_driver_manager import dbapi

Usage = dict[str, int]


def expect(got: object, want: object) -> None:
    if got != want:
        raise AssertionError(f"got {got}, want {want}")


def usage(connection: dbapi.Connection) -> Usage:
    """Measure the idle process. The goroutines are counted by the library's own Go runtime."""
    gc.collect()
    time.sleep(0.2)  # the workers of the last statements may still be leaving
    process, database = psutil.Process(), connection.adbc_database
    return {
        "MB": process.memory_info().rss >> 20,
        "goroutines": database.get_option_int("ursus.debug.goroutines"),
        "threads": process.num_threads(),
        "descriptors": process.num_fds(),
        "handles": database.get_option_int("ursus.debug.handles"),
        "bytes of frames": pa.total_allocated_bytes(),
    }
