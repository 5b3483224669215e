"""Timing, and the table of results."""

import gc
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import adbc_driver_duckdb.dbapi
import duckdb
from adbc_driver_manager import dbapi

ROOT = Path(__file__).resolve().parents[1]
WORK = Path(os.environ.get("BENCH_DIR") or ROOT / "build" / "bench")
CLI = ROOT / "build" / "ursusbridge"
THREADS = int(os.environ["POLARS_MAX_THREADS"])
ROUNDS = int(os.environ.get("BENCH_ROUNDS", "5"))
US = "ursusbridge"


@dataclass
class Result:
    """One line of the table."""

    work: str
    measured: str
    ratio: float | None = None
    unit: str = "×"

    def line(self) -> str:
        ratio = "" if self.ratio is None else f"{self.ratio:.3g}{self.unit}".replace("e+03", "k")
        return f"| {self.work} | {self.measured} | {ratio} |"


class SelfTimed(float):
    """Seconds that a contestant measured itself, leaving out its setup."""


def race(
    contestants: Mapping[str, Callable[[], Any]],
    check: Callable[[str, Any], None],
    *,
    reset: Callable[[str], object] = lambda name: None,
    rounds: int = ROUNDS,
) -> dict[str, float]:
    """Run the contestants in turn, round after round, and return their medians.

    A first round warms them up, and its answers go to `check`.
    """
    times: dict[str, list[float]] = {name: [] for name in contestants}
    for turn in range(rounds + 1):
        for name, run in contestants.items():
            reset(name)
            gc.collect()
            os.sync()  # so that nobody pays for the pages that another left dirty
            start = time.perf_counter()
            answer = run()
            elapsed = time.perf_counter() - start
            if turn == 0:
                check(name, answer)
            else:
                times[name].append(answer if isinstance(answer, SelfTimed) else elapsed)
            del answer
    return {name: statistics.median(samples) for name, samples in times.items()}


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def listing(seconds: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {duration(value)}" for name, value in seconds.items())


def versus(work: str, seconds: Mapping[str, float], *peers: str) -> Result:
    """Our speed as a multiple of the fastest of the peers."""
    return Result(work, listing(seconds), min(seconds[peer] for peer in peers) / seconds[US])


def expect(got: object, want: object, what: str) -> None:
    if got != want:
        raise AssertionError(f"{what}: got {got}, want {want}")


def ours(options: Mapping[str, str] | None = None, threads: int = THREADS) -> dbapi.Connection:
    settings = {"ursus.threads": str(threads)} | dict(options or {})
    return dbapi.connect(driver=str(ROOT / "build" / "libadbc_driver_ursus.so"), db_kwargs=settings, autocommit=True)


def duck(path: str = ":memory:") -> dbapi.Connection:
    """Connect through DuckDB's own ADBC driver."""
    connection: dbapi.Connection = adbc_driver_duckdb.dbapi.connect(path, autocommit=True)
    for setting in (
        f"threads = {THREADS}",
        "autoinstall_known_extensions = false",
        "enable_external_file_cache = false",
    ):
        query(connection, "SET " + setting)
    return connection


def query(connection: dbapi.Connection, sql: str) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetch_arrow_table()


def ingest(connection: dbapi.Connection, name: str, table: Any) -> None:
    with connection.cursor() as cursor:
        cursor.adbc_ingest(name, table, mode="create")


def literal(path: object) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def fingerprint(source: Any, columns: str = "*") -> object:
    """Have DuckDB count and hash the rows of an Arrow table, or of a SQL table expression."""
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        if not isinstance(source, str):
            db.register("arrow_table", source)
            source = "arrow_table"
        return db.execute(f"SELECT count(*), sum(hash(t)) FROM (SELECT {columns} FROM {source}) t").fetchone()


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def run_cli(*args: object) -> tuple[float, float]:
    """Run the CLI, and return its seconds and its peak memory in MB."""
    # A child starts with its parent's peak, so a small Python process stands between.
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)"
    )
    seconds, peak = output(sys.executable, "-c", measure, CLI, "--threads", THREADS, *args).split()
    return float(seconds), float(peak)


def output(*command: object, **env: str) -> str:
    done = subprocess.run(
        [str(word) for word in command], cwd=ROOT, env=os.environ | env, capture_output=True, text=True
    )
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def probe(*args: object) -> str:
    """Run the Go program that measures what Python cannot reach."""
    return output("go", "run", "./bench/probe", *args, GOMAXPROCS=str(THREADS))
