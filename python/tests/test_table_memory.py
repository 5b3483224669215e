"""Tables in memory that outgrow the memory limit: they spill, keep their values, and give the space back."""

import contextlib
import os
import random
import resource
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi
from memory_support import MB, limited, result

SMALL = {"ursus.memory_limit": "8MB"}
NUMBERS = "CREATE OR REPLACE TABLE t AS SELECT range AS i FROM range(2000000)"  # 16 MB

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it finds the scratch file through /proc")


def scratch_sizes(directory):
    """Return the size of each nameless file that the process has open in a directory."""
    sizes = []
    for descriptor in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if os.readlink(descriptor).startswith(f"{directory}/"):
                sizes.append(descriptor.stat().st_size)
    return sizes


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    directory = tmp_path / "scratch"
    directory.mkdir()
    monkeypatch.setenv("TMPDIR", str(directory))
    yield directory
    monkeypatch.undo()
    dbapi.connect().close()  # the library reads TMPDIR when a database opens


def test_a_file_that_expands_becomes_a_table_within_the_limit(tmp_path):
    rows, length = 300_000, 1000
    texts = pa.DictionaryArray.from_arrays([0] * rows, ["a" * length])
    path = tmp_path / "f.parquet"
    pq.write_table(pa.table({"i": range(rows), "s": texts}), path, store_schema=False)
    script = f"""
        CREATE TABLE t AS FROM '{path}';
        UPDATE t SET s = s || 'b' WHERE i % 2 = 0;
        SELECT sum(strlen(s))::BIGINT FROM (FROM t ORDER BY -i OFFSET 1)
    """
    assert result(script)[-1] == [(rows - 1) * length + rows // 2]


def test_a_sort_counts_the_text_that_it_reads_from_a_directory(tmp_path):
    rows, length = 300_000, 1000
    with dbapi.connect(str(tmp_path), autocommit=True) as conn, conn.cursor() as cur:
        cur.execute("CREATE TABLE t (i BIGINT, s TEXT)")
        for _ in range(15):  # in files of 20 MB
            cur.execute(f"INSERT INTO t SELECT range, repeat('a', {length}) FROM range({rows // 15})")
    query = "SELECT sum(strlen(s))::BIGINT AS n FROM (FROM t ORDER BY -i OFFSET 1)"
    assert limited("query", "--db", tmp_path, query) == (0, [{"n": (rows - 1) * length}])


@pytest.mark.parametrize("kind", ["TABLE", "TEMP TABLE"])
def test_changes_to_a_spilled_table_agree_with_duckdb(kind, tmp_path):
    rows = """
        SELECT i, CASE WHEN i % 7 > 0 THEN 'text number ' || i END, i / 4, [i, NULL], {'h': i::HUGEINT * i * i * i},
            ['low', 'high'][1 + i % 2]
    """
    steps = [
        f"""CREATE {kind} t (i BIGINT PRIMARY KEY, s TEXT, d DECIMAL(30, 2), l BIGINT[], r STRUCT(h HUGEINT),
            e ENUM('low', 'high'))""",
        f"INSERT INTO t {rows} FROM range(300000) AS n(i)",
        "UPDATE t SET s = s || '!' WHERE i % 1000 = 1",
        "BEGIN",
        "DELETE FROM t WHERE i % 2 = 0",
        "ROLLBACK",
        "DELETE FROM t WHERE i % 5 = 0",
        *(f"UPDATE t SET d = -d WHERE i = {i}" for i in range(1, 300000, 25001)),
        *(f"INSERT INTO t {rows} FROM (SELECT {-i}::BIGINT AS i)" for i in range(2, 60, 2)),
        "INSERT INTO t (i, s) VALUES (1, 'one'), (5, 'five') ON CONFLICT DO UPDATE SET s = excluded.s",
    ]
    query = "SELECT i, s, d, l, r.h::TEXT AS h, e::TEXT AS e FROM t ORDER BY i"
    options = {**SMALL, "ursus.files.root": str(tmp_path)}
    uri = str(tmp_path / "db") if kind == "TEMP TABLE" else None
    with duckdb.connect() as duck, dbapi.connect(uri, db_kwargs=options, autocommit=True) as conn, conn.cursor() as cur:
        for step in steps:
            duck.execute(step)
            cur.execute(step)
        with pytest.raises(dbapi.IntegrityError):
            cur.execute("INSERT INTO t (i) VALUES (2)")
        got = cur.execute(query).fetch_arrow_table()
        assert got.equals(pa.table(duck.sql(query)).cast(got.schema))


class Owner:
    """Changes its own rows of a table that others change too, and keeps a model of them: each id's version."""

    TEXT = "repeat(chr((97 + {v} % 26)::INTEGER), 2000) || id"

    def __init__(self, conn, number):
        self.cur = conn.cursor()
        self.conn = conn
        self.number = number
        self.random = random.Random(number)
        self.rows = {}
        self.next_id = 0
        self.readers = []

    def insert(self):
        ids = range(self.next_id, self.next_id + self.random.choice([1, 30, 600, 1500]))
        self.next_id = ids.stop
        values = f"{self.number}, id, 0, {self.TEXT.format(v=0)}"
        self.cur.execute(f"INSERT INTO t SELECT {values} FROM range({ids.start}, {ids.stop}) AS r(id)")
        self.rows = self.rows | dict.fromkeys(ids, 0)

    def update(self):
        step = self.random.choice([2, 7, 1000])
        values = f"v = v + 1, s = {self.TEXT.format(v='(v + 1)')}"
        self.cur.execute(f"UPDATE t SET {values} WHERE owner = {self.number} AND id % {step} = 0")
        self.rows = {i: v + (i % step == 0) for i, v in self.rows.items()}

    def delete(self):
        step = self.random.choice([2, 3, 1000])
        remainder = self.random.randrange(step)
        self.cur.execute(f"DELETE FROM t WHERE owner = {self.number} AND id % {step} = {remainder}")
        self.rows = {i: v for i, v in self.rows.items() if i % step != remainder}

    def start_reading(self):
        cur = self.conn.cursor()
        order = self.random.choice(["", "", "ORDER BY -id"])
        cur.execute(f"SELECT id, v, s = {self.TEXT.format(v='v')} AS whole FROM t WHERE owner = {self.number} {order}")
        self.readers.append((cur, self.rows))

    def finish_reading(self):
        cur, expected = self.readers.pop(0)
        with cur:
            assert sorted(cur.fetchall()) == [(i, v, True) for i, v in expected.items()]

    def transact(self):
        before = self.rows
        self.cur.execute("BEGIN")
        for _ in range(self.random.randint(1, 3)):
            self.random.choice([self.insert, self.insert, self.update, self.delete, self.start_reading])()
        if self.random.random() < 0.2:
            self.cur.execute("ROLLBACK")
            self.rows = before
            return
        try:
            self.cur.execute("COMMIT")
        except dbapi.Error as error:
            assert "write conflict" in str(error)
            self.rows = before

    def run(self, transactions):
        for _ in range(transactions):
            self.transact()
            if len(self.readers) > 2:
                self.finish_reading()
        self.start_reading()
        while self.readers:
            self.finish_reading()
        self.cur.close()


def test_threads_that_change_a_spilled_table_agree_with_a_model():
    with contextlib.ExitStack() as stack:
        first = stack.enter_context(dbapi.connect(db_kwargs=SMALL, autocommit=True))
        with first.cursor() as cur:
            cur.execute("CREATE TABLE t (owner INTEGER, id BIGINT, v BIGINT, s TEXT)")
        owners = [Owner(stack.enter_context(first.adbc_clone()), i) for i in range(4)]
        for owner in owners:
            owner.conn.adbc_connection.set_autocommit(True)
        with ThreadPoolExecutor(len(owners)) as pool:
            list(pool.map(lambda owner: owner.run(transactions=20), owners))
        with first.cursor() as cur:
            assert cur.execute("SELECT count(*) FROM t").fetchone() == (sum(len(owner.rows) for owner in owners),)


@linux_only
def test_replacing_a_table_reuses_one_scratch_file(scratch):
    numbers = pa.table({"i": pa.array(range(2_000_000))})
    with dbapi.connect(db_kwargs=SMALL, autocommit=True) as conn, conn.cursor() as cur:
        for _ in range(20):
            cur.adbc_ingest("t", numbers, mode="replace")
            (size,) = scratch_sizes(scratch)
            assert size < 5 * numbers.nbytes
        assert cur.execute("FROM t").fetch_arrow_table().equals(numbers)
        assert not list(scratch.iterdir())
    assert scratch_sizes(scratch) == []


@linux_only
def test_lowering_the_limit_spills_under_an_open_result(scratch):
    with dbapi.connect(autocommit=True) as conn, conn.cursor() as cur, conn.cursor() as reader:
        cur.execute(NUMBERS)
        records = reader.execute("FROM t").fetch_record_batch()
        assert scratch_sizes(scratch) == []
        cur.execute("SET memory_limit = '8MB'")
        assert scratch_sizes(scratch)[0] > 10 * MB
        cur.execute("DROP TABLE t")
        cur.execute("CREATE TABLE other AS SELECT -range FROM range(5000000)")
        assert records.read_all()["i"].equals(pa.chunked_array([range(2_000_000)]))


def test_a_full_disk_fails_the_statement_and_loses_nothing(scratch):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with dbapi.connect(db_kwargs=SMALL, autocommit=True) as conn, conn.cursor() as cur:
        cur.execute(NUMBERS)
        resource.setrlimit(resource.RLIMIT_FSIZE, (40 * MB, before[1]))
        try:
            with pytest.raises(dbapi.OperationalError, match='spilling table "t" to the temporary directory'):
                cur.execute("INSERT INTO t FROM range(10000000)")
            cur.execute("INSERT INTO t FROM range(1000000)")  # in the space that the failed rows had
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
        total = sum(range(2_000_000)) + sum(range(1_000_000))
        assert cur.execute("SELECT count(*), sum(i) FROM t").fetchone() == (3_000_000, total)


def test_a_full_disk_does_not_keep_a_table_from_being_emptied(scratch):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with dbapi.connect(autocommit=True) as conn, conn.cursor() as cur:
        cur.execute(NUMBERS)
        resource.setrlimit(resource.RLIMIT_FSIZE, (MB, before[1]))
        try:
            cur.execute("SET memory_limit = '8MB'")
            cur.execute("DELETE FROM t WHERE i >= 0")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
        assert cur.execute("SELECT count(*) FROM t").fetchone() == (0,)
