"""Sums of integers: as integers from our cursor, and as BIGINT for everyone with ursus.integer_sums."""

from decimal import Decimal

import adbc_driver_manager.dbapi
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi
from support import CLI, LIBRARY, run

ODD = 2**53 + 1  # the first integer that a float cannot hold
MAX = 2**63 - 1
GROUPS = f"SELECT sum(n) AS s FROM (VALUES (1, {ODD - 1}), (1, 1), (2, NULL), (3, -5)) t(k, n) GROUP BY k ORDER BY k"
TOO_LARGE = f"SELECT sum(n) AS s FROM (VALUES ({MAX}), (1)) t(n)"


def test_rows_have_ints_at_any_depth(mem):
    sql = f"SELECT s, [s, NULL], {{'a': s, 'b': 1.5}}, MAP {{s: [s]}}, s::DECIMAL(38, 0) FROM ({TOO_LARGE})"
    n = MAX + 1
    want = repr((n, [n, None], {"a": n, "b": Decimal("1.5")}, [(n, [n])], Decimal(n)))
    assert repr(mem.execute(sql).fetchone()) == want
    assert repr(mem.execute(sql).fetchmany(5)[0]) == want
    assert repr(next(iter(mem.execute(sql)))) == want
    assert repr(mem.execute(GROUPS).fetchall()) == repr([(ODD,), (None,), (-5,)])
    assert repr(mem.execute("SELECT 7::DECIMAL(38, 0)").fetchall()) == "[(Decimal('7'),)]"


def test_frames_have_integers(mem):
    frame = mem.execute("SELECT sum(i) AS s, sum(i) AS s, sum(i)::DECIMAL(38, 0) AS d FROM range(4) t(i)").fetch_df()
    assert list(map(str, frame.dtypes)) == ["int64", "int64", "object"]
    assert (frame["s"] * 1.5).values.tolist() == [[9.0, 9.0]]
    frame = mem.execute("SELECT sum(i) AS s, sum(i)::DECIMAL(38, 0) AS d FROM range(4) t(i)").fetch_polars()
    assert frame.dtypes == [pl.Int64, pl.Decimal(38, 0)]
    assert mem.execute(GROUPS + " LIMIT 0").fetch_df()["s"].dtype == "int64"
    assert mem.execute(GROUPS + " LIMIT 0").fetch_polars().dtypes == [pl.Int64]


def test_nulls_round_no_sum(mem):
    pd.testing.assert_series_equal(mem.execute(GROUPS).fetch_df()["s"], pd.Series([ODD, None, -5], None, "Int64", "s"))
    assert repr(mem.execute(GROUPS).fetch_polars()["s"].to_list()) == repr([ODD, None, -5])


def test_a_sum_past_int64_stays_exact_in_frames(mem):
    assert mem.execute(TOO_LARGE).fetch_df()["s"].tolist() == [Decimal(MAX + 1)]
    assert mem.execute(TOO_LARGE).fetch_polars()["s"].to_list() == [Decimal(MAX + 1)]


@pytest.fixture
def narrow():
    """A cursor of the plain driver manager, which converts nothing."""
    options = {"ursus.integer_sums": "int64"}
    with adbc_driver_manager.dbapi.connect(driver=str(LIBRARY), db_kwargs=options) as conn, conn.cursor() as cursor:
        yield cursor


@pytest.mark.parametrize(
    "query",
    [
        "SELECT sum(i), sum(i::UTINYINT), sum(i::HUGEINT), sum(DISTINCT i), sum(i > 1), count_if(i > 1) FROM t",
        "SELECT sum(i) FILTER (i > 9), list_sum(list(i)) FROM t",
        "SELECT sum(i) OVER (), sum(i) OVER (ORDER BY i), sum(i) OVER (ORDER BY i ROWS 1 PRECEDING) FROM t",
        "SELECT sum(i) FROM t GROUP BY ROLLUP (i % 2, i % 3) ORDER BY 1",
        "SELECT (SELECT sum(u.i) FROM t u WHERE u.i < t.i) FROM t ORDER BY i",
        "PIVOT t ON i % 2 IN (0, 1) USING sum(i)",
        f"SELECT sum(n) FROM (VALUES ({MAX}), ({MAX}), (-{MAX})) v(n)",
    ],
)
def test_the_option_changes_only_the_type(narrow, mem, query):
    sql = "CREATE TABLE t AS FROM range(6) r(i); " + query
    narrow.execute(sql)
    table = narrow.fetch_arrow_table()
    assert set(table.schema.types) == {pa.int64()}
    assert list(zip(*(column.to_pylist() for column in table.columns), strict=True)) == mem.execute(sql).fetchall()


@pytest.mark.parametrize(
    "query",
    [
        TOO_LARGE,
        f"SELECT sum(n) FROM (VALUES (-{MAX}), (-2)) t(n) GROUP BY n < 0",
        f"SELECT sum(n) OVER (ORDER BY n) FROM (VALUES ({MAX}), (1)) t(n)",
    ],
)
def test_overflow_is_an_error(narrow, query, tmp_path):
    with pytest.raises(dbapi.DataError, match="the sum does not fit BIGINT"):
        narrow.execute(f"COPY ({query}) TO '{tmp_path}/out.parquet'")
    assert list(tmp_path.iterdir()) == []


def test_set_and_partitions(mem):
    with pytest.raises(dbapi.ProgrammingError, match="must be int128 or int64"):
        mem.execute("SET \"ursus.integer_sums\" = 'int32'")
    mem.execute("SET \"ursus.integer_sums\" = 'int64'")
    assert mem.execute("SELECT typeof(sum(1)), typeof(sum(1.5))").fetchall() == [("BIGINT", "DECIMAL(38,1)")]
    (partition,), schema = mem.adbc_execute_partitions(GROUPS)
    with dbapi.connect() as other, other.cursor() as cursor:
        cursor.adbc_read_partition(partition)
        assert cursor.fetch_arrow_table().schema.types == schema.types == [pa.int64()]


def test_the_cli_exports_bigint(tmp_path):
    copy = f"COPY ({GROUPS}) TO 'out.parquet'"
    run(CLI, "query", "--option", "ursus.integer_sums=int64", copy, cwd=tmp_path)
    assert pq.read_table(tmp_path / "out.parquet") == pa.table({"s": [ODD, None, -5]})
