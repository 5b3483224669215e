"""Living in the host's process: threads, signals, fork and the environment."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pyarrow as pa
import pytest
import seaweed
from adbc_driver_manager import AdbcStatusCode as Status
from adbc_driver_ursus import dbapi
from postgres_server import PASSWORD
from support import ENDLESS, LIBRARY, run_python


@pytest.mark.parametrize("through", ["cursor", "connection"])
@pytest.mark.parametrize("partition", [False, True])
def test_cancel_from_another_thread(mem, through, partition):
    def work():
        if partition:
            mem.adbc_read_partition(mem.adbc_execute_partitions(ENDLESS)[0][0])
        else:
            mem.execute(ENDLESS)
        mem.fetchall()

    cancel = mem.adbc_cancel if through == "cursor" else mem.connection.adbc_cancel
    with ThreadPoolExecutor() as pool:
        query = pool.submit(work)
        while not query.done():
            time.sleep(0.05)
            try:
                cancel()
            except dbapi.ProgrammingError as error:
                assert error.status_code == Status.INVALID_STATE  # it has not begun yet
    assert query.exception().status_code == Status.CANCELLED
    assert mem.execute("SELECT 1").fetchall() == [(1,)]


def test_cancel_reaches_only_its_own_statement(mem):
    sql = "SELECT * FROM range(3000000)"
    with mem.connection.cursor() as other:
        other.execute(sql)
        mem.execute(sql).adbc_cancel()
        with pytest.raises(dbapi.OperationalError, match="CANCELLED"):
            mem.fetch_arrow_table()
        assert other.fetch_arrow_table().num_rows == 3_000_000
        with pytest.raises(dbapi.ProgrammingError, match="nothing to cancel"):
            other.adbc_cancel()


def test_any_thread_may_advance_a_stream(mem):
    reader = mem.execute("SELECT * FROM range(1000000)").fetch_record_batch()
    sizes = []
    while sum(sizes) < 1_000_000:
        count = len(sizes)
        thread = threading.Thread(target=lambda: sizes.append(reader.read_next_batch().num_rows))
        thread.start()
        thread.join()
        assert len(sizes) == count + 1
    assert len(sizes) > 1


def start_endless_query(setup=""):
    script = f"""if True:
        import signal
        from adbc_driver_ursus import dbapi
        {setup}
        with dbapi.connect() as conn, conn.cursor() as cur:
            cur.execute("SELECT 1").fetchall()
            try:
                print("ready", flush=True)
                cur.execute({ENDLESS!r}).fetchall()
            except (KeyboardInterrupt, dbapi.OperationalError):
                print("usable", cur.execute("SELECT 42").fetchone())
    """
    child = subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True)
    assert child.stdout.readline() == "ready\n"
    # A signal is lost if it comes as the driver manager starts the call. Only the query can use this much time.
    process = psutil.Process(child.pid)
    running = process.cpu_times().user + 0.3
    while child.poll() is None and process.cpu_times().user < running:
        time.sleep(0.01)
    return child


@pytest.mark.parametrize(
    ("number", "output", "code"), [(signal.SIGINT, "usable (42,)\n", 0), (signal.SIGTERM, "", -signal.SIGTERM)]
)
def test_a_signal_during_a_query(number, output, code):
    child = start_endless_query("signal.signal(signal.SIGINT, signal.default_int_handler)")
    try:
        child.send_signal(number)
        assert (child.communicate(timeout=60)[0], child.returncode) == (output, code)
    finally:
        child.kill()


def test_host_callbacks_see_the_hosts_signal_mask(mem):
    masks = []

    def batches():
        masks.append(signal.pthread_sigmask(signal.SIG_BLOCK, []))
        yield pa.record_batch({"a": [1]})

    original = signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGUSR1])
    mem.adbc_ingest("t", pa.RecordBatchReader.from_batches(pa.schema({"a": pa.int64()}), batches()))
    masks.append(signal.pthread_sigmask(signal.SIG_SETMASK, original))
    assert masks == [{signal.SIGUSR1}] * 2


def test_fork():
    """The child gets an error from every door, releases what it inherited, and leaves the parent whole."""
    output = run_python(
        """
        import gc, os, signal, pyarrow as pa
        from adbc_driver_ursus import dbapi
        conn = dbapi.connect()
        cur = conn.cursor()
        table = cur.execute("SELECT * FROM range(100000)").fetch_arrow_table()
        stream = pa.RecordBatchReader.from_stream(cur.execute("SELECT * FROM range(100000)").fetch_arrow())
        if os.fork() == 0:
            signal.alarm(60)
            for call in (dbapi.connect, conn.cursor, lambda: cur.execute("SELECT 1"), stream.read_next_batch):
                try:
                    call()
                except Exception as error:
                    print("spawn" in str(error), flush=True)
            print(table[0][-1], flush=True)
            del table, stream
            gc.collect()
            conn.close()
            os._exit(0)
        print(os.wait()[1], stream.read_all().num_rows)
        """
    )
    assert output.split() == ["True"] * 4 + ["99999", "0", "100000"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_go_threads_leave_the_hosts_signals_alone():
    """Handlers without SA_ONSTACK would overflow a goroutine's stack, so Go's threads must never take them."""
    output = run_python(
        """
        import ctypes, pathlib, re, signal, sys, time
        def blocked():
            statuses = [p.read_text() for p in pathlib.Path("/proc/self/task").glob("*/status")]
            return [int(re.search(r"SigBlk:\\s*(\\w+)", s)[1], 16) >> (signal.SIGINT - 1) & 1 for s in statuses]
        ctypes.CDLL(sys.argv[1])
        while len(blocked()) < 4:
            time.sleep(0.01)
        time.sleep(0.2)
        print(blocked().count(0), len(signal.pthread_sigmask(signal.SIG_BLOCK, [])))
        """,
        LIBRARY,
    )
    assert output.split() == ["1", "0"]


def test_credentials_set_after_loading_are_seen(s3, monkeypatch):
    endpoint, client = s3
    sql = f"COPY (SELECT 1 AS a) TO 's3://{seaweed.BUCKET}/environment.parquet'"
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", seaweed.KEY)
    with dbapi.connect(db_kwargs={"ursus.s3.endpoint": endpoint}) as conn, conn.cursor() as cur:
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
        with pytest.raises(dbapi.Error):
            cur.execute(sql)
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        with pytest.raises(dbapi.Error, match="only one is set"):
            cur.execute(sql)
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", seaweed.KEY)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", seaweed.SECRET)
        cur.execute(sql)
    assert client.get_file_info(f"{seaweed.BUCKET}/environment.parquet").size > 0


def test_other_variables_set_after_loading_are_seen(pg, mem, monkeypatch, tmp_path):
    monkeypatch.setenv("PGUSER", "me")
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    mem.execute(f"ATTACH 'postgresql://127.0.0.1:{pg.server.port}/{pg.name}' AS pg")
    assert mem.execute("FROM remote_query('pg', 'SELECT current_user::text')").fetchall() == [("me",)]
    (tmp_path / "at_home.csv").write_text("n\n7\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert mem.execute("FROM '~/at_home.csv'").fetchall() == [(7,)]
