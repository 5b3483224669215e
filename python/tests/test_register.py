"""Frames that are queried in place, and when their memory is let go."""

import decimal
import gc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from adbc_driver_ursus import dbapi
from support import addresses, run_python


def sample():
    rows = range(100)
    return pa.table(
        {
            "n": [None if i % 9 == 0 else i for i in rows],
            "price": [decimal.Decimal(i) / 4 for i in rows],
            "text": [f"the text of row {i}" for i in rows],
            "flag": [i % 2 == 0 for i in rows],
            "tags": [[f"tag {i}"] * (i % 3) for i in rows],
            "pair": [{"x": i, "y": str(i)} for i in rows],
            "kind": pa.array([f"kind {i % 5}" for i in rows]).dictionary_encode(),
        }
    )


def plain():
    return sample().drop_columns("kind")


@pytest.fixture
def held():
    """Counts the bytes that pyarrow has allocated during the test and not freed."""
    gc.collect()  # what earlier tests left must not be freed during this one
    before = pa.total_allocated_bytes()
    return lambda: pa.total_allocated_bytes() - before


def fetch(conn, sql):
    with conn.cursor() as cursor:
        return cursor.execute(sql).fetch_arrow_table()


def test_select_star_gives_the_same_buffers(conn):
    table = pa.concat_tables([plain(), plain()])
    conn.register("t", table)
    got = fetch(conn, "SELECT * FROM t")
    assert got.equals(table)
    assert addresses(got) == addresses(table)
    assert fetch(conn, "SELECT sum(price * 2) AS s FROM t WHERE flag").to_pylist() == [{"s": 2450}]


def test_a_result_outlives_the_table_and_the_database(held):
    conn = dbapi.connect()
    conn.register("t", sample())
    shared = fetch(conn, "SELECT text FROM t")["text"]
    computed = fetch(conn, "SELECT count(*), max(text) FROM t")
    conn.unregister("t")
    conn.close()
    assert held() > 0
    assert shared[99].as_py() == "the text of row 99"
    del shared
    assert held() == 0
    assert computed.num_rows == 1


@pytest.mark.parametrize("end", ["unregister", "replace", "close"])
def test_the_end_of_a_table_lets_go_at_once(end, held):
    conn = dbapi.connect()
    conn.register("t", sample())
    with conn.cursor() as cursor:
        cursor.execute("CREATE VIEW v AS FROM t")
        cursor.execute("EXPLAIN ANALYZE FROM v")
        cursor.adbc_execute_schema("FROM t")
        with pytest.raises(dbapi.Error):
            cursor.execute("SELECT text::INT FROM t")
        cursor.execute("FROM t")  # and never read
    assert held() > 0
    if end == "unregister":
        conn.unregister("T")
    elif end == "replace":
        conn.register("t", pl.DataFrame({"n": [1]}))
    else:
        conn.close()
    assert held() == 0
    conn.close()


def test_a_running_query_goes_on(conn, held):
    conn.register("t", pa.concat_tables([sample()] * 50))
    with conn.cursor() as cursor:
        reader = cursor.execute("SELECT upper(text) FROM t").fetch_record_batch()
        conn.unregister("t")
        assert held() > 0
        assert reader.read_all().num_rows == 5000
        assert held() == 0
        with pytest.raises(dbapi.ProgrammingError, match="does not exist"):
            cursor.execute("SELECT upper(text) FROM t")


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE kept AS FROM t",
        "CREATE TABLE kept AS FROM t LIMIT 0; INSERT INTO kept FROM t",
        "CREATE TABLE kept AS FROM t; UPDATE kept SET flag = t.flag, tags = t.tags, pair = t.pair, kind = t.kind,"
        " text = t.text FROM t WHERE kept.price = t.price",
    ],
)
def test_stored_rows_share_nothing(conn, script):
    table = sample()
    conn.register("t", table)
    with conn.cursor() as cursor:
        cursor.execute(script)
    conn.unregister("t")
    for column in table.columns:
        for buffer in filter(None, column.chunk(0).buffers()):
            np.frombuffer(buffer, np.uint8).fill(0xFF)
    assert fetch(conn, "FROM kept").to_pylist() == sample().to_pylist()


def test_what_is_refused_is_let_go(conn, cur, held):
    cur.execute("CREATE TABLE uncommitted (a INT)")
    with pytest.raises(dbapi.ProgrammingError, match="already exists"):
        conn.register("uncommitted", sample())
    with pytest.raises(dbapi.DataError, match='column "s", row 1'):
        conn.register("t", pa.table({"s": pa.chunked_array([[b"a"], [b"\xff"]]).cast(pa.string(), safe=False)}))
    with pytest.raises(dbapi.ProgrammingError, match="no table is registered"):
        conn.unregister("t")
    assert held() == 0


def test_frames(conn):
    size = pd.Categorical(["small", "big"], ["small", "big"], ordered=True)
    conn.register("p", pd.DataFrame({"size": size}, index=pd.RangeIndex(2021, 2023, name="year")))
    conn.register("q", pl.DataFrame({"year": [2022], "text": ["a value too long to be inline"]}))
    conn.register("empty", sample()[:0])
    got = fetch(conn, "SELECT * FROM p JOIN q USING (year) WHERE size > 'small'")
    assert got.to_pylist() == [{"size": "big", "year": 2022, "text": "a value too long to be inline"}]
    assert fetch(conn, "FROM empty").shape == (0, 7)


def test_a_frame_that_changes_in_place(conn):
    values = np.arange(10)
    codes = np.zeros(10, np.int32)
    conn.register("t", pa.table({"n": values, "kind": pa.DictionaryArray.from_arrays(codes, ["a"])}))
    assert fetch(conn, "SELECT n FROM t WHERE n = 500").num_rows == 0
    values[3] = 500
    assert fetch(conn, "SELECT n FROM t WHERE n = 500").num_rows == 1
    codes[:] = 1 << 30
    for sql in ["SELECT upper(kind) FROM t", "SELECT kind FROM t GROUP BY 1", "CREATE TABLE kept AS FROM t"]:
        with pytest.raises(dbapi.Error):
            fetch(conn, sql)


def test_exit_with_borrowed_memory():
    script = """
        import numpy, pyarrow, threading
        from adbc_driver_ursus import dbapi
        conn = dbapi.connect()
        results = []
        for name in "ab":
            conn.register(name, pyarrow.table({"n": numpy.arange(9)}))
            results.append(conn.execute(f"FROM {name}").fetch_arrow_table())
        conn.unregister("b")
        other = threading.Thread(target=results.pop)
        other.start()
        other.join()
        print(results[0].num_rows)
    """
    assert run_python(script) == "9\n"
