"""Cancelling work that would never end, since it waits for a server, a pipe or a lock. Nothing here is timed."""

import contextlib
import os
import select
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from adbc_driver_manager import AdbcStatusCode as Status
from adbc_driver_ursus import dbapi
from support import CLI

pytestmark = pytest.mark.usefixtures("in_tmp_path", "drivers")

DEADLINE = 40  # seconds; less than any timeout that the product has for a stalled server
OURS = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'ursusbridge'"
ENDLESS_IN_SQLITE = "WITH RECURSIVE c(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM c) SELECT count(*) FROM c"


@pytest.fixture
def drivers(monkeypatch):
    """Let the CLI find the ADBC drivers that pip installed."""
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)


@pytest.fixture
def server(monkeypatch):
    """A socket that accepts and says nothing. S3 and its source of credentials are there too."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(DEADLINE)
        for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_STS"):
            monkeypatch.setenv(name, f"http://{address_of(listener)}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test-key")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test-secret")
        yield listener


def address_of(server):
    return f"127.0.0.1:{server.getsockname()[1]}"


@contextlib.contextmanager
def started(*command, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def stop(process, number=signal.SIGTERM):
    process.send_signal(number)
    return process.wait(DEADLINE)


def wait_until(condition):
    deadline = time.monotonic() + DEADLINE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    "arguments",
    [
        ["query", "FROM 'http://HOST/a.csv'"],
        ["query", "FROM 'https://HOST/a.parquet'"],
        ["query", "COPY (SELECT 1) TO 's3://lake/a.parquet'"],
        ["query", "ATTACH 'sales' AS c (TYPE iceberg, ENDPOINT 'http://HOST')"],
        ["query", "ATTACH 'sales' AS c (TYPE iceberg, ENDPOINT 'http://HOST', CLIENT_SECRET 's')"],
        ["query", "ATTACH 'postgresql://me@HOST/db' AS c"],
        ["query", "ATTACH 'postgresql://me@HOST/db' AS c (DRIVER 'postgresql')"],
        ["export", "SELECT 1", "s3://lake/t", "--format", "delta"],
        ["export", "FROM 's3://lake/a.parquet'", "out/"],
        ["export", "--from-uri", "postgresql://me@HOST/db", "SELECT 1", "out.parquet"],
        ["sync", "postgresql://me@HOST/db", "s3://lake/mirror"],
        ["diff", "s3://lake/a.parquet", "s3://lake/b.parquet"],
        ["inspect", "s3://lake/a.parquet"],
        ["vacuum", "s3://lake/t"],
    ],
    ids=" ".join,
)
def test_a_signal_while_a_server_says_nothing(server, arguments):
    with started(CLI, *(word.replace("HOST", address_of(server)) for word in arguments)) as job, server.accept()[0]:
        assert stop(job) == 130
        assert os.listdir() == []


@pytest.mark.parametrize(
    "reply",
    [b"200 OK\r\nContent-Length: 1000\r\n\r\na,b\n", b"503 Busy\r\nContent-Length: 0\r\nRetry-After: 30\r\n\r\n"],
    ids=["in the body", "between attempts"],
)
def test_a_signal_after_a_server_has_begun_to_answer(server, reply):
    with started(CLI, "query", f"FROM 'http://{address_of(server)}/a.csv'") as job, server.accept()[0] as peer:
        peer.recv(4096)
        peer.sendall(b"HTTP/1.1 " + reply)
        assert stop(job, signal.SIGINT) == 130


def test_a_signal_while_credentials_are_fetched(server, monkeypatch, tmp_path):
    (tmp_path / "token").write_text("test-token")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(tmp_path / "token"))
    monkeypatch.setenv("AWS_ROLE_ARN", "arn:aws:iam::000000000000:role/test")
    with started(CLI, "inspect", "s3://lake/a.parquet") as job, server.accept()[0] as peer:
        assert peer.recv(4096).startswith(b"POST / ")
        assert stop(job) == 130


@pytest.mark.parametrize("output", ["csv", "arrow", "table"])
def test_a_signal_while_nobody_reads_the_output(output):
    flags = ["--format", output, *(["--max-rows", "0"] if output == "table" else [])]
    reader, writer = os.pipe()
    with started(CLI, "query", "FROM range(30000)", *flags, stdout=writer, stderr=writer) as job:
        wait_until(lambda: not select.select([], [writer], [], 0)[1])
        assert stop(job) == 130
    os.close(reader)
    os.close(writer)


def test_a_signal_while_a_script_waits_in_a_fifo():
    os.mkfifo("script.sql")
    with started(CLI, "query", "-f", "script.sql") as job, open("script.sql", "w"):
        assert stop(job) == 130


@pytest.mark.parametrize(
    "arguments",
    [
        ["query", "ATTACH 'shop.db' AS s (TYPE adbc, DRIVER 'sqlite', READ_WRITE); INSERT INTO s.t VALUES (1)"],
        ["export", "--from-driver", "sqlite", "--from-uri", "shop.db", "INSERT INTO t VALUES (1) RETURNING i", "out/"],
    ],
    ids=["attached", "exported"],
)
def test_a_signal_while_sqlite_cannot_cancel(arguments):
    with contextlib.closing(sqlite3.connect("shop.db")) as lite:
        lite.executescript(f"""
            CREATE TABLE t (i INT);
            CREATE VIEW endless AS {ENDLESS_IN_SQLITE};
            CREATE TRIGGER slow AFTER INSERT ON t BEGIN SELECT * FROM endless; END""")
        with started(CLI, *arguments) as job:
            wait_until(lambda: os.path.exists("shop.db-journal"))
            assert stop(job) == 130
        assert lite.execute("SELECT * FROM t").fetchall() == []
    assert not os.path.exists("out")


@pytest.mark.parametrize(
    "call",
    [
        "write_parquet(iter([table]), 's3://lake/a.parquet')",
        "write_parquet(table, 's3://lake/a.parquet')",
        "read_parquet('s3://lake/a.parquet')",
        "cursor.adbc_prepare(\"FROM 's3://lake/a.parquet' WHERE a = ?\")",
    ],
)
def test_ctrl_c_in_python_while_a_server_says_nothing(server, call):
    script = f"""if True:
        import signal, pyarrow as pa
        from adbc_driver_ursus import dbapi, read_parquet, write_parquet
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with dbapi.connect() as connection, connection.cursor() as cursor:
            table = cursor.execute("SELECT 1 AS a").fetch_arrow_table()
            try:
                {call}
            except (KeyboardInterrupt, dbapi.OperationalError):
                print(cursor.execute("SELECT 42").fetchone())
    """
    with started(sys.executable, "-c", script) as child, server.accept()[0]:
        assert stop(child, signal.SIGINT) == 0
        assert child.stdout.read() == "(42,)\n"


@pytest.mark.parametrize("read", ["list(reader)", "reader.read_all()"])
def test_ctrl_c_in_python_while_a_reader_waits_for_its_batch(read):
    script = f"""if True:
        import os, signal, threading
        from adbc_driver_ursus import dbapi

        def press_ctrl_c():
            while not stopped.wait(0.1):
                os.kill(os.getpid(), signal.SIGINT)

        with dbapi.connect() as connection, connection.cursor() as cursor:
            endless = "SELECT i FROM range(1000000000000000) t(i) WHERE i < 1000000 OR sin(i) > 1"
            reader = cursor.execute(endless).fetch_record_batch()
            heard = []
            signal.signal(signal.SIGINT, lambda *_: heard.append(True))
            stopped = threading.Event()
            presser = threading.Thread(target=press_ctrl_c)
            presser.start()
            try:
                {read}
            except OSError as error:
                print("cancelled" in str(error))
            finally:
                stopped.set()
                presser.join()  # or a last Ctrl-C could cancel the next query
            heard.clear()
            signal.raise_signal(signal.SIGINT)
            print(any(heard), cursor.execute("SELECT 42").fetchone())
    """
    with started(sys.executable, "-c", script) as child:
        assert child.communicate(timeout=DEADLINE) == ("True\nTrue (42,)\n", "")


def test_a_cancellation_between_two_batches_is_named(mem):
    reader = mem.execute("FROM range(1000000000000000)").fetch_record_batch()
    reader.read_next_batch()
    mem.adbc_cancel()
    with pytest.raises(OSError, match="was cancelled"):
        reader.read_next_batch()


def cancelled_while(pg, cursor, sql, state):
    """Return the error of a statement that is cancelled once one of its sessions in PostgreSQL is in a state."""
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(cursor.execute, sql)
        pg.wait_for(f"SELECT pg_stat_clear_snapshot()::text = '' AND count(*) > 0 {OURS} AND {state}")
        cursor.adbc_cancel()
        return answer.exception(DEADLINE)


def test_a_load_that_waits_for_a_lock_is_cancelled_in_the_server(mem, pg):
    pg.execute("CREATE TABLE t (i int)")
    mem.execute(f"ATTACH '{pg.uri}' AS pg (READ_WRITE)")
    with pg.connection.transaction():
        pg.execute("LOCK t IN SHARE MODE")
        error = cancelled_while(pg, mem, "INSERT INTO pg.t VALUES (1)", "wait_event_type = 'Lock'")
        assert error.status_code == Status.CANCELLED
        pg.wait_for("SELECT count(*) = 0 FROM pg_locks WHERE NOT granted")
    assert mem.execute("FROM pg.t").fetchall() == []


@pytest.mark.parametrize("driver", ["", ", DRIVER 'postgresql'"])
def test_a_commit_that_is_not_answered_is_uncertain(mem, pg, driver):
    pg.execute("""
        CREATE TABLE t (i int);
        CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stall()""")
    mem.execute(f"ATTACH '{pg.uri}?application_name=ursusbridge' AS pg (READ_WRITE{driver})")
    error = cancelled_while(pg, mem, "INSERT INTO pg.t VALUES (1)", "wait_event = 'PgSleep'")
    assert isinstance(error, dbapi.OperationalError)
    assert error.sqlstate == "40003"
    assert mem.execute("FROM pg.t").fetchall() == []  # The call that was left behind does not hold this one up.
    pg.execute(f"SELECT pg_terminate_backend(pid) {OURS}")


@pytest.mark.parametrize("driver", ["", ", DRIVER 'postgresql'"])
@pytest.mark.parametrize(
    ("at_commit", "is_uncertain"),
    [("PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(600)", True), ("RAISE check_violation", False)],
    ids=["cut off", "refused"],
)
def test_a_failed_commit_is_uncertain_unless_it_was_refused(mem, pg, driver, at_commit, is_uncertain):
    pg.execute(f"""
        CREATE TABLE t (i int);
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {at_commit}; RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER fail AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fail()""")
    mem.execute(f"ATTACH '{pg.uri}' AS pg (READ_WRITE{driver})")
    with pytest.raises(dbapi.Error) as raised:
        mem.execute("INSERT INTO pg.t VALUES (1)")
    assert (raised.value.sqlstate == "40003") == is_uncertain
