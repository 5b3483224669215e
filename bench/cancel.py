"""How long a cancellation takes, for each kind of work."""

import contextlib
import os
import select
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
import urllib.parse
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from subprocess import PIPE

import pyarrow as pa
import pyarrow.parquet as pq
from adbc_driver_manager import AdbcStatusCode, dbapi

from bench.harness import CLI, WORK, Result, duration, expect, literal, ours, query, remove
from bench.postgres import postgres_server

DELAYS = (0.05, 0.1, 0.2, 0.4, 0.8)
ROWS = 6_000_000
FILES = 100_000
PAGE_BYTES = 200_000_000
OUT = WORK / "cancelled"
KEYS = {"AWS_ACCESS_KEY_ID": "bench", "AWS_SECRET_ACCESS_KEY": "bench", "AWS_EC2_METADATA_DISABLED": "true"}
ENDLESS = "SELECT i, md5(i::VARCHAR) AS s FROM range(1000000000000) t(i)"

#: Each try gives the seconds from the cancellation to the end of the work.
Tries = Callable[[], Iterator[float]]

QUERIES = {
    "`levenshtein` over 8,000 strings of 1 KB": "SELECT sum(levenshtein(a, b)) FROM texts",
    "A regular expression over rows": "SELECT count(*) FROM texts WHERE regexp_matches(repeat(a, 9), '[ab]{200}c')",
    "A regular expression over 100 MB": "SELECT regexp_matches(repeat('ab', 50000000), '(a|b){200}c')",
    "LIKE over 100 MB": "SELECT repeat('a', 100000000 + i) LIKE '%' || repeat('a_', 500) || 'b%' FROM range(1) t(i)",
    "Sorting one list": "SELECT len(list_sort(list_transform(range(10000000 + i), x -> hash(x)))) FROM range(1) t(i)",
    "Nested lambdas": "SELECT [list_sum([x * y for y in range(50000)]) for x in range(50000 + i)] FROM range(1) t(i)",
    "Parsing 300,000 rows of VALUES": "VALUES " + ",".join(f"({i}, 'x{i}')" for i in range(300_000)),
    "A sort": f"FROM (FROM t UNION ALL FROM t) ORDER BY s OFFSET {2 * ROWS}",
    "A join": "SELECT count(*) FROM t a JOIN t b USING (s) JOIN t c USING (s)",
    "A window": "SELECT max(m) FROM (SELECT median(i) OVER (ORDER BY s ROWS 1000 PRECEDING) AS m FROM t)",
}
EXPORTS = {
    "Parquet with zstd 22": ("a.parquet", "COMPRESSION zstd, COMPRESSION_LEVEL 22"),
    "Parquet with gzip 9": ("a.parquet", "COMPRESSION gzip, COMPRESSION_LEVEL 9"),
    "CSV with zstd 22": ("a.csv.zst", "COMPRESSION_LEVEL 22"),
    "Arrow with zstd 22": ("a.arrow", "COMPRESSION zstd, COMPRESSION_LEVEL 22"),
    "a verified dataset": ("a", "FILE_SIZE_BYTES '4MB', VERIFY"),
    "a Delta table": ("a", "FORMAT delta"),
}


def wait_until_idle() -> None:
    """Let a compressor or a parser that the last try left behind finish, so that each try measures one cancellation."""
    pause = 0.05
    while True:
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 5:
            return


def cancelled(connection: dbapi.Connection, sql: str) -> Iterator[float]:
    def run(cursor: dbapi.Cursor) -> None:
        cursor.execute(sql)
        cursor.fetch_arrow_table()

    for delay in DELAYS:
        wait_until_idle()
        with connection.cursor() as cursor, ThreadPoolExecutor(1) as pool:
            answer = pool.submit(run, cursor)
            time.sleep(delay)
            if answer.done() and delay > DELAYS[0] and not answer.exception():
                return  # the longer delays are past its end
            start = time.perf_counter()
            cursor.adbc_cancel()
            error = answer.exception()
            yield time.perf_counter() - start
        if error:
            expect(getattr(error, "status_code", error), AdbcStatusCode.CANCELLED, sql[:80])
        expect(os.listdir(OUT), [], "what is left")


def signalled(arguments: list[str], stalled: Callable[[], object], code: int = 130, **env: str) -> Iterator[float]:
    """Send the CLI SIGTERM once `stalled` returns. Nobody reads its output, or ends its input."""
    for _ in DELAYS:
        with subprocess.Popen(
            [CLI, *arguments], env=os.environ | KEYS | env, stdin=PIPE, stdout=PIPE, stderr=PIPE
        ) as job:
            stalled()
            start = time.perf_counter()
            job.send_signal(signal.SIGTERM)
            job.wait()
            yield time.perf_counter() - start
        expect(job.returncode, code, " ".join(arguments))
        expect(os.listdir(OUT), [], "what is left")


def after_a_while() -> None:
    time.sleep(0.3)


def engine_work(stack: contextlib.ExitStack) -> Iterator[tuple[str, Tries]]:
    connection = stack.enter_context(ours())
    query(connection, f"CREATE TABLE t AS {ENDLESS} LIMIT {ROWS}")
    texts = "SELECT repeat('a', 1000) || i AS a, repeat('b', 1000) || i AS b FROM range(8000) t(i)"
    query(connection, f"CREATE TABLE texts AS {texts}")
    for name, sql in QUERIES.items():
        yield name, partial(cancelled, connection, sql)
    for name, (dest, options) in EXPORTS.items():
        yield (
            f"Writing {name}",
            partial(cancelled, connection, f"COPY ({ENDLESS}) TO {literal(OUT / dest)} ({options})"),
        )

    small = stack.enter_context(ours({"ursus.memory_limit": "64MB"}))
    yield "A sort that spills", partial(cancelled, small, f"{ENDLESS} ORDER BY s")
    directory = WORK / "cancelled-db"
    remove(directory)
    stack.callback(remove, directory)
    stored = stack.enter_context(ours({"uri": str(directory)}))
    yield "Filling a table in a directory", partial(cancelled, stored, f"CREATE TABLE t AS {ENDLESS}")

    def reading(make: Callable[[], Path], columns: str) -> Iterator[float]:
        return cancelled(connection, f"SELECT {columns} FROM {literal(make())}")

    yield f"Listing and opening {FILES:,} files", partial(reading, many_files, "sum(a)")
    for codec in ("gzip", "zstd"):
        tries = partial(reading, partial(huge_page, codec), "max(length(s))")
        yield f"Reading a {codec} page of {PAGE_BYTES // 10**6} MB", tries


def many_files() -> Path:
    directory = WORK / "many-files"
    last = directory / f"{FILES - 1}.csv"
    if not last.exists():
        directory.mkdir(exist_ok=True)
        for i in range(FILES):
            (directory / f"{i}.csv").write_text("a\n1\n")
    return directory


def huge_page(codec: str) -> Path:
    path = WORK / f"huge-page-{codec}.parquet"
    if not path.exists():
        piece = os.urandom(500_000).hex()
        table = pa.table({"s": [piece * (PAGE_BYTES // len(piece))]})
        pq.write_table(table, path, compression=codec, compression_level=1, write_statistics=False)
    return path


class StallingStore(BaseHTTPRequestHandler):
    """An empty bucket that answers nothing from its first write on."""

    has_stalled: threading.Event

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_PUT(self) -> None:
        self.has_stalled.set()
        self.rfile.read()  # until the client hangs up

    def do_GET(self) -> None:
        if self.has_stalled.is_set():
            self.rfile.read()
            return
        is_listing = "list-type" in self.path
        self.send_response(200 if is_listing else 404)
        self.end_headers()
        if is_listing:
            self.wfile.write(b"<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>")

    do_HEAD = do_GET


def against_stalling_store(dest: str, code: int) -> Iterator[float]:
    has_stalled = threading.Event()
    handler = type("Handler", (StallingStore,), {"has_stalled": has_stalled})
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        try:
            for seconds in signalled(["export", "SELECT 1", dest], has_stalled.wait, code, AWS_ENDPOINT_URL=endpoint):
                has_stalled.clear()
                yield seconds
        finally:
            server.shutdown()


def against_silence(sql: str) -> Iterator[float]:
    with socket.create_server(("127.0.0.1", 0)) as server, contextlib.ExitStack() as peers:
        arguments = ["query", sql.replace("HOST", f"127.0.0.1:{server.getsockname()[1]}")]
        yield from signalled(arguments, lambda: peers.enter_context(server.accept()[0]))


def against_sqlite() -> Iterator[float]:
    path = WORK / "cancelled.db"
    sqlite3.connect(path).close()
    sql = "WITH RECURSIVE c(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM c) SELECT count(*) FROM c"
    arguments = ["export", "--from-driver", "sqlite", "--from-uri", str(path), sql, f"{OUT}/a/"]
    return signalled(arguments, after_a_while, VIRTUAL_ENV=sys.prefix)


def relay(listener: socket.socket, port: int, frozen: threading.Event) -> None:
    """Pass connections on to a port until the listener is shut down. While frozen, drop all that they send."""
    peers: dict[socket.socket, socket.socket] = {}
    with contextlib.suppress(OSError):
        while True:
            for ready in select.select([listener, *peers], [], [])[0]:
                if ready is listener:
                    client, server = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                    peers |= {client: server, server: client}
                elif not (data := ready.recv(65536)):
                    del peers[ready]
                elif not frozen.is_set():
                    peers[ready].sendall(data)


def against_postgres(freezes: bool) -> Iterator[float]:
    frozen = threading.Event()

    def stalled() -> None:
        after_a_while()
        if freezes:
            frozen.set()

    with postgres_server(Path(os.environ["URSUSBRIDGE_POSTGRES"])) as uri:
        port = urllib.parse.urlsplit(uri).port or 0
        with socket.create_server(("127.0.0.1", 0)) as listener:
            threading.Thread(target=relay, args=(listener, port, frozen), daemon=True).start()
            relayed = uri.replace(f":{port}", f":{listener.getsockname()[1]}") if freezes else uri
            sql = f"ATTACH {literal(relayed)} AS pg; FROM remote_query('pg', 'SELECT pg_sleep(60)::text')"
            for seconds in signalled(["query", sql], stalled):
                frozen.clear()
                yield seconds
            listener.shutdown(socket.SHUT_RDWR)


def waiting_work() -> Iterator[tuple[str, Tries]]:
    yield "SIGTERM: a full pipe", partial(signalled, ["query", ENDLESS], after_a_while)
    yield "SIGTERM: an empty pipe", partial(signalled, ["query", "FROM read_csv('-')"], after_a_while)
    yield "SIGTERM: a TLS handshake that stalls", partial(against_silence, "FROM 'https://HOST/a.parquet'")
    catalog = "ATTACH 'sales' AS c (TYPE iceberg, ENDPOINT 'http://HOST')"
    yield "SIGTERM: a silent Iceberg catalog", partial(against_silence, catalog)
    yield "SIGTERM: S3 stalls in a file's commit", partial(against_stalling_store, "s3://lake/a.parquet", 4)
    yield "SIGTERM: S3 stalls in a dataset's lock", partial(against_stalling_store, "s3://lake/a/", 130)
    yield "SIGTERM: SQLite's driver, which cannot cancel", against_sqlite
    if os.environ.get("URSUSBRIDGE_POSTGRES"):
        yield "SIGTERM: `pg_sleep` in PostgreSQL", partial(against_postgres, False)
        yield "SIGTERM: PostgreSQL freezes", partial(against_postgres, True)


def cancel() -> Iterator[Result]:
    """From a cancellation to the end of the work, at worst"""
    remove(OUT)
    OUT.mkdir()
    with contextlib.ExitStack() as stack:
        for name, tries in [*waiting_work(), *engine_work(stack)]:
            if os.environ.get("BENCH_CANCEL", "") in name:
                seconds = list(tries())
                yield Result(name, ", ".join(map(duration, seconds)), 1000 * max(seconds), " ms")
