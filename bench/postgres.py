"""From a PostgreSQL server on the same machine to Parquet, beside psql, ConnectorX and the ADBC driver."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import adbc_driver_postgresql.dbapi
import connectorx
import pyarrow.parquet as pq

from bench.harness import (
    ROUNDS,
    THREADS,
    US,
    WORK,
    Result,
    expect,
    fingerprint,
    listing,
    literal,
    race,
    remove,
    run_cli,
    versus,
)

ROWS = 3_000_000
DRAIN = "psql, only draining"
CONNECTORX = "ConnectorX and Polars"
ADBC = "ADBC and pyarrow"
OUT = {name: WORK / f"postgres-{i}.parquet" for i, name in enumerate((US, CONNECTORX, ADBC))}

# DuckDB gives the same rows for this SQL, and so judges the files.
ORDERS = f"""
    SELECT g::bigint AS id, (g::bigint * 7919 % 100003)::int AS customer,
        ((g::bigint * 31 % 1000000) * 0.01)::numeric(12, 2) AS amount, g::float8 / 7 AS score,
        (ARRAY['new', 'paid', 'shipped', 'returned'])[g % 4 + 1] AS status, md5(g::text) AS note,
        timestamp '2024-01-01' + g * interval '1 second' AS placed, g % 3 = 0 AS gift
    FROM generate_series(1, {ROWS}) AS t(g)"""
COLUMNS = "id, customer, amount::DECIMAL(12, 2), score, status, note, placed::TIMESTAMP, gift"


@contextmanager
def postgres_server(programs: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as directory, socket.socket() as finder:
        finder.bind(("127.0.0.1", 0))
        port, user = finder.getsockname()[1], "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        finder.close()
        if user:
            shutil.chown(directory, user)
        run = partial(subprocess.run, check=True, user=user, cwd=directory, stdout=subprocess.DEVNULL)
        run([programs / "initdb", "-D", "data", "-U", "bench", "-A", "trust", "-E", "UTF8", "--no-sync"])
        settings = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        run([programs / "pg_ctl", "-D", "data", "-l", "log", "-o", settings, "-w", "start"])
        try:
            yield f"postgresql://bench@127.0.0.1:{port}/postgres"
        finally:
            run([programs / "pg_ctl", "-D", "data", "-m", "immediate", "stop"])


def psql(programs: Path, uri: str, sql: str) -> None:
    subprocess.run([programs / "psql", "-Xq", "-c", sql, uri], check=True, stdout=subprocess.DEVNULL)


def export(uri: str, table: str) -> tuple[float, float]:
    return run_cli("export", "--from-uri", uri, f"SELECT * FROM {table}", OUT[US], "--overwrite")


def through_connectorx(uri: str) -> None:
    frame = connectorx.read_sql(
        uri,
        "SELECT * FROM orders",
        return_type="polars",
        partition_on="id",
        partition_num=THREADS,
        partition_range=(1, ROWS),
    )
    frame.write_parquet(OUT[CONNECTORX], compression="snappy")


def through_adbc(uri: str) -> None:
    with adbc_driver_postgresql.dbapi.connect(uri) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT * FROM orders")
        batches = cursor.fetch_record_batch()
        with pq.ParquetWriter(OUT[ADBC], batches.schema) as writer:
            for batch in batches:
                writer.write_batch(batch)


def speed(programs: Path, uri: str) -> Iterator[Result]:
    want = fingerprint(f"({ORDERS})", COLUMNS)

    def check(who: str, _: object) -> None:
        if who in OUT:
            expect(fingerprint(literal(OUT[who]), COLUMNS), want, who)

    seconds = race(
        {
            US: partial(export, uri, "orders"),
            CONNECTORX: partial(through_connectorx, uri),
            ADBC: partial(through_adbc, uri),
            DRAIN: partial(psql, programs, uri, "COPY orders TO STDOUT (FORMAT binary)"),
        },
        check,
        rounds=min(ROUNDS, 3),
    )
    drained = {US: seconds[US], DRAIN: seconds.pop(DRAIN)}
    yield versus("3M rows of eight mixed columns to Parquet", seconds, CONNECTORX, ADBC)
    yield Result("The same, beside a binary COPY that is thrown away", listing(drained), drained[DRAIN] / drained[US])


def memory(programs: Path, uri: str) -> Result:
    psql(programs, uri, "CREATE UNLOGGED TABLE tenfold AS SELECT orders.* FROM generate_series(1, 10), orders")
    _, small = export(uri, "orders")
    _, large = export(uri, "tenfold")
    expect(pq.read_metadata(OUT[US]).num_rows, 10 * ROWS, US)
    measured = f"3M rows {small:.0f} MB, 30M rows {large:.0f} MB"
    return Result("Peak memory, and ten times the rows", measured, max(small, large), " MB")


def postgres() -> Iterator[Result]:
    """PostgreSQL on the same machine"""
    if not os.environ.get("URSUSBRIDGE_POSTGRES"):
        print("URSUSBRIDGE_POSTGRES is not set, so PostgreSQL is left out", file=sys.stderr)
        return
    programs = Path(os.environ["URSUSBRIDGE_POSTGRES"])
    with postgres_server(programs) as uri:
        psql(programs, uri, f"CREATE UNLOGGED TABLE orders AS {ORDERS}")
        psql(programs, uri, "VACUUM ANALYZE orders")
        yield from speed(programs, uri)
        yield memory(programs, uri)
    for path in OUT.values():
        remove(path)
