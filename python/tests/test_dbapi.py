"""The DB-API, call by call as adbc_driver_manager sends it."""

import datetime as dt
from decimal import Decimal

import adbc_driver_ursus
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import AdbcStatusCode as Status
from adbc_driver_ursus import dbapi
from support import need


def rows(cur, sql, parameters=None):
    return cur.execute(sql, parameters).fetchall()


def test_module():
    assert (dbapi.apilevel, dbapi.paramstyle) == ("2.0", "qmark")
    assert all(hasattr(dbapi, name) for name in dbapi.__all__)


def test_main_job(cur, tmp_path):
    flights = need("URSUSBRIDGE_CORPUS") + "/flights/flights-3m.parquet"
    sql = f"SELECT origin, count(*) n, sum(delay) s FROM '{flights}' WHERE delay > 15 GROUP BY origin ORDER BY n DESC"
    table = cur.execute(sql).fetch_arrow_table()
    assert [tuple(r.values()) for r in table[:2].to_pylist()] == [("ORD", 41079, 2298634), ("DFW", 34012, 1717405)]
    assert table.schema.field("s").type == pa.decimal128(38, 0)
    assert table.schema.field("s").metadata == {b"ursus:type": b"Int128"}
    cur.execute(f"COPY ({sql}) TO '{tmp_path}/out.parquet'")
    assert pq.read_table(tmp_path / "out.parquet").sort_by("origin") == table.sort_by("origin")


def test_fetching(cur):
    cur.execute("SELECT i, 'r' || i AS s FROM range(5) t(i)")
    assert [(d[0], d[1]) for d in cur.description] == [("i", pa.int64()), ("s", pa.string())]
    assert cur.fetchone() == (0, "r0")
    assert cur.fetchmany(2) == [(1, "r1"), (2, "r2")]
    assert cur.fetchall() == [(3, "r3"), (4, "r4")]
    assert cur.fetchone() is None
    assert cur.execute("SELECT 1 AS a WHERE false").fetch_arrow_table().schema.names == ["a"]


def test_execute_runs_ddl_and_dml_without_a_fetch(cur):
    cur.execute("CREATE TABLE t (a INTEGER)")
    assert cur.execute("INSERT INTO t VALUES (1), (2), (3)").rowcount == 3
    assert cur.execute("UPDATE t SET a = a * 10 WHERE a > 1").rowcount == 2
    assert cur.execute("DELETE FROM t WHERE a = 30").rowcount == 1
    assert rows(cur, "SELECT a FROM t ORDER BY a") == [(1,), (20,)]


def test_autocommit_is_off_and_close_discards(conn, cur):
    cur.execute("CREATE TABLE t (a INTEGER)")
    conn.commit()
    with conn.adbc_clone() as other, other.cursor() as writer:
        writer.execute("INSERT INTO t VALUES (1)")
        other.rollback()
        writer.execute("INSERT INTO t VALUES (2)")
        other.commit()
        writer.execute("INSERT INTO t VALUES (3)")
    assert rows(cur, "SELECT a FROM t") == [(2,)]
    cur.execute("DROP TABLE t")  # the closed connection holds nothing that could conflict
    conn.commit()


def test_directory_keeps_what_was_committed(tmp_path):
    with dbapi.connect(tmp_path / "db") as conn, conn.cursor() as cur:
        cur.execute("CREATE TABLE t AS SELECT 1 AS a")
        conn.commit()
        cur.execute("INSERT INTO t VALUES (2)")
    with dbapi.connect(f"ursus://{tmp_path}/db") as conn, conn.cursor() as cur:
        assert rows(cur, "SELECT a FROM t") == [(1,)]


def test_repeated_text_sees_a_changed_catalog(conn, cur):
    with conn.cursor() as ddl:
        ddl.execute("CREATE TABLE t AS SELECT 1 AS a")
        assert rows(cur, "SELECT * FROM t") == [(1,)]
        ddl.execute("DROP TABLE t")
        with pytest.raises(dbapi.ProgrammingError, match="NOT_FOUND"):
            cur.execute("SELECT * FROM t")
        ddl.execute("CREATE TABLE t AS SELECT 'x' AS b, true AS c")
        assert rows(cur, "SELECT * FROM t") == [("x", True)]


@pytest.mark.parametrize(
    "value",
    [
        None,
        True,
        -(2**63),
        1.5,
        "'; DROP TABLE t; -- é\0",
        b"\0\xff",
        Decimal("-12.345"),
        dt.date(1969, 12, 31),
        dt.time(23, 59, 59, 999999),
        dt.datetime(2001, 2, 3, 4, 5, 6, 7),
        dt.datetime(2001, 2, 3, tzinfo=dt.timezone.utc),
        dt.timedelta(days=-1, microseconds=5),
        [1, None, 3],
    ],
    ids=repr,
)
def test_a_parameter_is_a_value(mem, value):
    assert rows(mem, "SELECT ?", [value]) == [(value,)]


def test_parameter_styles(mem):
    assert rows(mem, "SELECT $2 - $1, $1", (1, 10)) == [(9, 1)]
    assert rows(mem, "SELECT $a - $b", {"b": 1, "a": 10}) == [(9,)]
    assert rows(mem, "SELECT ? - ?", (10, 1)) == [(9,)]
    assert rows(mem, "SELECT ? + 1", (None,)) == [(None,)]
    assert rows(mem, "SELECT ? + 1", (1,)) == [(2,)]
    assert rows(mem, "SELECT ? + 1", (1.5,)) == [(2.5,)]
    assert rows(mem, "SELECT ? * 2", pa.record_batch({"0": [1, 2, 3]})) == [(2,), (4,), (6,)]
    with pytest.raises(dbapi.ProgrammingError):
        mem.execute("SELECT ?, ?", (1,))


def test_executemany(cur):
    cur.execute("CREATE TABLE t (a INTEGER, b VARCHAR)")
    cur.executemany("INSERT INTO t VALUES (?, ?)", [(i, None) for i in range(1000)])
    assert cur.rowcount == 1000
    cur.executemany("UPDATE t SET b = $b WHERE a = $a", [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}])
    assert cur.rowcount == 2
    assert rows(cur, "SELECT count(*), count(b), max(b) FROM t") == [(1000, 2, "y")]


def test_a_view_over_a_file_can_be_prepared(mem, tmp_path):
    pq.write_table(pa.table({"a": [1]}), tmp_path / "f.parquet")
    mem.execute(f"CREATE VIEW v AS FROM '{tmp_path}/f.parquet'")
    assert rows(mem, "SELECT a FROM v") == [(1,)]


def test_executescript(cur):
    cur.executescript("CREATE TABLE t (s VARCHAR); INSERT INTO t VALUES ('a;b'); -- done;\n")
    assert rows(cur, "SELECT s FROM t") == [("a;b",)]


def test_ingest_modes(cur):
    data = pa.table({"a": [1, 2]})
    assert cur.adbc_ingest("t", data) == 2
    with pytest.raises(dbapi.ProgrammingError, match="ALREADY_EXISTS"):
        cur.adbc_ingest("t", data)
    with pytest.raises(dbapi.ProgrammingError, match="NOT_FOUND"):
        cur.adbc_ingest("u", data, "append")
    for mode, count in [("append", 4), ("create_append", 6), ("replace", 2)]:
        cur.adbc_ingest("t", data.to_batches()[0], mode)
        assert rows(cur, "SELECT count(*) FROM t") == [(count,)]


def test_ingest_state_ends_with_the_next_query(cur):
    cur.execute("CREATE SCHEMA s")
    cur.adbc_ingest("t", pa.table({"a": [1]}), db_schema_name="s")
    assert rows(cur, "SELECT a FROM s.t") == [(1,)]
    cur.adbc_ingest("t", pa.table({"a": [2]}))
    cur.adbc_ingest("scratch", pa.table({"a": [3]}), temporary=True)
    assert rows(cur, "SELECT a FROM main.t UNION ALL SELECT a FROM scratch ORDER BY a") == [(2,), (3,)]


def test_a_stream_that_fails_midway_changes_nothing(cur):
    batch = pa.record_batch({"a": [1]})

    def batches():
        yield batch
        raise ValueError("100% broken %s")

    cur.adbc_ingest("t", batch)
    with pytest.raises(dbapi.OperationalError, match="100% broken %s"):
        cur.adbc_ingest("t", pa.RecordBatchReader.from_batches(batch.schema, batches()), "append")
    assert rows(cur, "SELECT count(*) FROM t") == [(1,)]


def test_strings_are_utf8_unless_asked(conn, cur):
    table = cur.execute("SELECT 'b' AS s UNION ALL SELECT 'a'").fetch_arrow_table()
    assert table.filter(pc.field("s") != "c").sort_by("s")["s"].to_pylist() == ["a", "b"]
    for layout, want in [("view", pa.string_view()), ("large_utf8", pa.large_string())]:
        with conn.cursor(adbc_stmt_kwargs={"ursus.result.strings": layout}) as other:
            for where, count in [("true", 1), ("false", 0)]:
                got = other.execute(f"SELECT 'longer than twelve bytes' AS s WHERE {where}").fetch_arrow_table()
                got.validate(full=True)
                assert (got["s"].type, got["s"].to_pylist()) == (want, ["longer than twelve bytes"] * count)


def test_metadata(conn, cur):
    cur.execute("CREATE TABLE t AS SELECT i::INTEGER AS a FROM range(3) r(i)")
    info = conn.adbc_get_info()
    assert "ursus" in info["vendor_name"]
    assert info["driver_adbc_version"] == 1_001_000
    assert conn.adbc_get_table_schema("t") == pa.schema({"a": pa.int32()})
    assert len(conn.adbc_get_table_types()) >= 2
    assert conn.adbc_current_db_schema == "main"

    def tables(**filters):
        objects = conn.adbc_get_objects(**filters).read_all()
        objects.validate(full=True)
        return [t for c in objects.to_pylist() for s in c["catalog_db_schemas"] for t in s["db_schema_tables"]]

    (table,) = tables(table_name_filter="_")
    assert [c["column_name"] for c in table["table_columns"]] == ["a"]
    assert tables(table_types_filter=["no such type", table["table_type"]]) == [table]
    assert tables(table_types_filter=["no such type"]) == []
    assert tables(table_name_filter="SELECT '%' FROM t\\") == []  # pandas.read_sql asks this, and wants lists

    statistics = conn.adbc_get_statistics(table_name_filter="t", approximate=False).read_all()
    statistics.validate(full=True)
    found = [x for c in statistics.to_pylist() for s in c["catalog_db_schemas"] for x in s["db_schema_statistics"]]
    assert [x["statistic_value"] for x in found if x["statistic_key"] == 6] == [3]
    assert conn.adbc_get_statistic_names().schema.names == ["statistic_name", "statistic_key"]


def test_schemas_without_running(cur):
    cur.execute("CREATE TABLE t (a SMALLINT, b VARCHAR)")
    parameters = cur.adbc_prepare("INSERT INTO t VALUES (?, ?)")
    assert parameters.types == [pa.int16(), pa.string()]
    assert parameters.names in (["0", "1"], ["$1", "$2"])  # R's adbi takes no other names
    assert cur.adbc_execute_schema("SELECT b, a FROM t").types == [pa.string(), pa.int16()]


def test_partitions(conn, cur):
    cur.execute("CREATE TABLE t AS SELECT * FROM range(10) r(i)")
    conn.commit()
    descriptors, schema = cur.adbc_execute_partitions("SELECT i FROM t WHERE i < ?", (3,))
    assert schema.names == ["i"]
    found = []
    for descriptor in descriptors:
        cur.adbc_read_partition(descriptor)
        found += cur.fetchall()
    assert found == [(0,), (1,), (2,)]
    with pytest.raises(dbapi.ProgrammingError):
        cur.adbc_read_partition(b"nonsense")


def test_options():
    options = {adbc_driver_ursus.DatabaseOptions.THREADS.value: 3, "ursus.memory_limit": "512MB"}
    with dbapi.connect(db_kwargs=options, conn_kwargs={"ursus.result.strings": "view"}) as conn:
        database = conn.adbc_database
        assert (database.get_option_int("ursus.threads"), database.get_option("ursus.threads")) == (3, "3")
        database.set_options(**{"ursus.threads": 1})
        assert database.get_option_float("ursus.threads") == 1.0
        assert conn.adbc_connection.get_option("ursus.result.strings") == "view"
        for handle in (database, conn.adbc_connection):
            for get in (handle.get_option, handle.get_option_bytes, handle.get_option_int, handle.get_option_float):
                with pytest.raises(dbapi.Error, match="NOT_FOUND"):
                    get("no.such")
            for value in ("x", b"x", 1, 1.5):
                with pytest.raises(dbapi.NotSupportedError, match="no.such"):
                    handle.set_options(**{"no.such": value})
    with pytest.raises(dbapi.NotSupportedError, match="no.such"):
        dbapi.connect(db_kwargs={"no.such": 1})
    with pytest.raises(dbapi.NotSupportedError, match="no.such"):
        dbapi.connect(conn_kwargs={"no.such": "1"})


@pytest.mark.parametrize(
    ("sql", "status", "text"),
    [
        ("SELECT FROM WHERE", Status.INVALID_ARGUMENT, "^"),
        ('SELECT * FROM "100%s %d"', Status.NOT_FOUND, "100%s %d"),
        ("SELECT * FROM 'no such file.parquet'", Status.NOT_FOUND, "no such file.parquet"),
        ("SELECT 'x%n'::INTEGER", Status.INVALID_DATA, "x%n"),
        # This one fails well into the stream, where C has only an errno for the status.
        ("SELECT (i * 10000)::INTEGER FROM range(1000000) t(i)", Status.INVALID_DATA, "INTEGER"),
        ("SELECT " + "(" * 100_000, Status.INVALID_ARGUMENT, ""),
        (b"a Substrait plan", Status.NOT_IMPLEMENTED, ""),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors(mem, sql, status, text):
    with pytest.raises(dbapi.Error) as caught:
        mem.execute(sql).fetch_arrow_table()
    assert caught.value.status_code == status
    assert len(caught.value.sqlstate) == 5
    assert text in str(caught.value)
    assert rows(mem, "SELECT 1") == [(1,)]
