"""Print the seconds of a Dask export on one worker and on two, each a process with one thread."""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import distributed
import duckdb

ROOT = Path(__file__).resolve().parents[1]


def fingerprint(sql: str) -> object:
    return duckdb.connect().execute(f"SELECT count(*), sum(hash(t)) FROM ({sql}) t").fetchone()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a Parquet file of many row groups, such as TPC-H's lineitem")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()

    # The workers inherit these. GOMAXPROCS keeps a worker's collector off the other core.
    os.environ.setdefault("ADBC_DRIVER_URSUS_LIBRARY", str(ROOT / "build" / "libadbc_driver_ursus.so"))
    os.environ["GOMAXPROCS"] = "1"
    sys.path.insert(0, str(ROOT / "python"))
    from adbc_driver_ursus.dask import export

    sql = "SELECT * FROM '" + str(args.source.resolve()).replace("'", "''") + "'"
    want = fingerprint(sql)
    seconds: dict[int, list[float]] = {1: [], 2: []}
    with ExitStack() as stack:
        dest = Path(stack.enter_context(tempfile.TemporaryDirectory()), "out")
        clients = {
            n: stack.enter_context(
                distributed.Client(n_workers=n, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
            )
            for n in seconds
        }
        for run in range(args.runs + 1):  # the first run warms the workers, and is the one checked
            for n, client in clients.items():
                with client.as_current():
                    start = time.perf_counter()
                    export(sql, dest, db_kwargs={"ursus.threads": 1})
                    elapsed = time.perf_counter() - start
                if run > 0:
                    seconds[n].append(elapsed)
                elif fingerprint(f"SELECT * FROM '{dest}/*.parquet'") != want:
                    sys.exit(f"the export on {n} workers differs from its source")
                shutil.rmtree(dest)

    print(*(statistics.median(seconds[n]) for n in (1, 2)))


if __name__ == "__main__":
    main()
