"""Run the benchmarks, all or those named, and print their tables."""

import argparse
import os
import sys
from pathlib import Path

os.environ.setdefault("POLARS_MAX_THREADS", os.environ.get("BENCH_THREADS") or str(len(os.sched_getaffinity(0))))
checkout = Path(__file__).resolve().parents[1]
os.environ.setdefault("ADBC_DRIVER_URSUS_LIBRARY", str(checkout / "build" / "libadbc_driver_ursus.so"))
sys.path.insert(0, str(checkout / "python"))

import pyarrow as pa  # noqa: E402  Polars reads its thread count when it is imported

from bench import (  # noqa: E402
    adbc,
    cancel,
    delta,
    documents,
    growth,
    iceberg,
    jobs,
    limits,
    mirror,
    parquet,
    postgres,
    read,
    report,
    structs,
    texts,
    tpcds,
    tpch,
    uuids,
    write,
)
from bench.harness import ROOT, THREADS, WORK, probe  # noqa: E402

SECTIONS = {
    section.__name__: section
    for section in (
        *(adbc.stored, tpch.tpch, parquet.shapes, adbc.directory),
        tpcds.tpcds,
        uuids.uuids,
        structs.structs,
        documents.documents,
        texts.texts,
        delta.delta,
        iceberg.iceberg,
        cancel.cancel,
        limits.limits,
        growth.growth,
        *(jobs.jobs, jobs.memory, postgres.postgres, mirror.sync, jobs.dask, jobs.load, jobs.soak),
    )
}
NAMES = ["write", "read", *SECTIONS, "strings"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench ONLY=", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(NAMES)}")
    parser.add_argument("--docs", action="store_true", help="write the results into docs/")
    args = parser.parse_args()
    if unknown := set(args.names) - set(NAMES):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}")
    pa.set_cpu_count(THREADS)
    WORK.mkdir(parents=True, exist_ok=True)

    def publish(page: str, name: str, text: str) -> None:
        print(text, flush=True)
        if args.docs:
            report.replace_block(ROOT / "docs" / page, name, text)

    publish("performance.md", "setting", report.setting())
    for name in args.names or NAMES:
        if name == "strings":
            publish("strings.md", name, probe("strings"))
        elif name == "write":
            text, chart = write.section()
            publish("performance.md", name, text)
            ((ROOT / "docs" if args.docs else WORK) / "performance.svg").write_text(chart)
        elif name == "read":
            publish("performance.md", name, read.section())
        elif results := list(SECTIONS[name]()):
            publish("performance.md", name, report.table(SECTIONS[name].__doc__ or name, results))


main()
