"""pandas and Polars, through their own database functions."""

import datetime as dt
from decimal import Decimal

import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pytest


@pytest.fixture
def pandas_frame():
    return pd.DataFrame(
        {
            "Int": [1, 2, 3],
            "float": [1.5, float("nan"), -0.0],
            "text": ["a", None, "é" * 20],
            "category": pd.Categorical(["x", "y", None]),
            "zoned": pd.to_datetime(["2001-01-01", None, "2001-07-01"]).tz_localize("Asia/Kolkata"),
            "seconds": pd.to_timedelta([1, None, -5], unit="s").astype("timedelta64[s]"),
            "nothing": [None, None, None],
        }
    )


@pytest.fixture
def polars_frame():
    return pl.DataFrame(
        {
            "Int": pl.Series([1, None, 3], dtype=pl.UInt8),
            "text": ["a", None, "longer than twelve bytes"],
            "bytes": [b"\0", None, b"\xff" * 20],
            "category": pl.Series(["x", "y", None], dtype=pl.Categorical),
            "list": [["a"], None, []],
            "array": pl.Series([[1, 2], None, [3, None]], dtype=pl.Array(pl.Int16, 2)),
            "struct": [{"a": 1, "b": "x"}, None, {"a": None, "b": "y"}],
            "decimal": [Decimal("1.25"), None, Decimal("-3.50")],
            "time": [dt.time(23, 59, 59), None, dt.time()],
            "zoned": pl.Series([0, None, 1], dtype=pl.Datetime("ns", "America/Lima")),
            "duration": pl.Series([1, None, -1], dtype=pl.Duration("ms")),
            "nothing": [None, None, None],
        }
    )


def in_utc(frame):
    """pandas.read_sql moves a zoned column to UTC, whatever the driver says."""
    return frame.assign(zoned=frame["zoned"].dt.tz_convert("UTC"))


def test_pandas_round_trip(conn, cur, pandas_frame):
    assert pandas_frame.to_sql("T", conn, index=False) == 3
    pd.testing.assert_frame_equal(cur.execute("SELECT * FROM t").fetch_df(), pandas_frame)
    pd.testing.assert_frame_equal(pd.read_sql('SELECT * FROM "T"', conn), in_utc(pandas_frame))
    pd.testing.assert_frame_equal(pd.read_sql("T", conn), in_utc(pandas_frame))
    assert pd.read_sql_table("T", conn, columns=["text"], index_col="Int").index.tolist() == [1, 2, 3]


@pytest.mark.parametrize(("mode", "copies"), [("replace", 1), ("append", 2), ("delete_rows", 1)])
def test_pandas_if_exists(conn, pandas_frame, mode, copies):
    for _ in range(2):
        pandas_frame.to_sql('a "T"', conn, index=False, if_exists=mode)
    want = pd.concat([pandas_frame] * copies, ignore_index=True)
    pd.testing.assert_frame_equal(pd.read_sql_table('a "T"', conn), in_utc(want))
    with pytest.raises(ValueError, match="already exists"):
        pandas_frame.to_sql('a "T"', conn, if_exists="fail")


def test_pandas_schema_and_empty_frame(conn, cur, pandas_frame):
    cur.execute("CREATE SCHEMA s")
    pandas_frame[:0].to_sql("t", conn, schema="s", index=False)
    assert pd.read_sql("SELECT * FROM s.t", conn).columns.tolist() == pandas_frame.columns.tolist()


def test_polars_round_trip(conn, polars_frame):
    assert polars_frame.write_database("t", conn, engine="adbc") == 3
    pl.testing.assert_frame_equal(pl.read_database("SELECT * FROM t", conn), polars_frame)


@pytest.mark.parametrize(("mode", "copies"), [("replace", 1), ("append", 2)])
def test_polars_if_table_exists(conn, polars_frame, mode, copies):
    for _ in range(2):
        polars_frame.write_database("t", conn, engine="adbc", if_table_exists=mode)
    pl.testing.assert_frame_equal(pl.read_database("SELECT * FROM t", conn), pl.concat([polars_frame] * copies))
    with pytest.raises(Exception, match="exists"):
        polars_frame.write_database("t", conn, engine="adbc", if_table_exists="fail")


def test_polars_own_c_export(cur, polars_frame):
    """Without pyarrow between, Polars sends views, and a Null column that has a buffer."""
    cur.adbc_ingest("t", polars_frame[1:])
    pl.testing.assert_frame_equal(cur.execute("SELECT * FROM t").fetch_polars(), polars_frame[1:])


def test_polars_uri(tmp_path, polars_frame):
    uri = f"ursus://{tmp_path}/db"
    polars_frame.write_database("t", uri, engine="adbc")
    pl.testing.assert_frame_equal(pl.read_database_uri("SELECT * FROM t", uri, engine="adbc"), polars_frame)


def test_polars_parameters_and_batches(conn):
    sql = "SELECT * FROM range(200000) t(i) WHERE i >= ?"
    batches = pl.read_database(sql, conn, iter_batches=True, batch_size=1000, execute_options={"parameters": [5]})
    assert pa.table(pl.concat(batches))["i"].to_pylist() == list(range(5, 200000))


def test_polars_enum_loses_no_value(mem, tmp_path):
    """Polars reads a value that the column's metadata does not list as null."""
    frames = [pl.DataFrame({"x": pl.Series([v, None], dtype=pl.Enum(["z", "", v]))}) for v in ("é;", "b")]
    mem.adbc_ingest("t", frames[0])
    mem.execute("INSERT INTO t VALUES ('z')")
    assert mem.execute("FROM t").fetch_polars().schema == frames[0].schema
    for sql in ("INSERT INTO t VALUES ('new')", "UPDATE t SET x = 'new'"):
        with pytest.raises(Exception, match="'new' to ENUM"):
            mem.execute(sql)
    mem.execute("ALTER TABLE t ALTER x TYPE VARCHAR; INSERT INTO t VALUES ('new')")
    assert mem.execute("FROM t").fetch_polars()["x"].to_list() == ["é;", None, "z", "new"]
    for i, frame in enumerate(frames):
        frame.write_parquet(tmp_path / f"{i}.parquet")
    assert mem.execute(f"FROM '{tmp_path}'").fetch_polars()["x"].to_list() == ["é;", None, "b", None]


def test_polars_reads_its_nested_categoricals_back(mem, tmp_path):
    frame = pl.DataFrame({"x": pl.Series([["a"], None], dtype=pl.List(pl.Categorical))})
    mem.adbc_ingest("t", frame)
    mem.execute(f"COPY t TO '{tmp_path}/t.parquet'")
    pl.testing.assert_frame_equal(pl.read_parquet(tmp_path / "t.parquet"), frame)
