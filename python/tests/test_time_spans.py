"""The difference of two timestamps is an INTERVAL inside SQL, and leaves as a duration."""

from datetime import timedelta

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

TRIPS = """
    CREATE TABLE t AS SELECT k, a::TIMESTAMP AS a, b::TIMESTAMP AS b FROM (VALUES
        (1, '2024-01-01', '2024-01-02 02:00:00.5'), (2, '2024-03-01', '2024-01-15 06:00'),
        (3, '1500-01-01', '2024-01-01'), (4, NULL, '2024-01-01')) v(k, a, b);
    CREATE VIEW spans AS SELECT k, b - a AS d FROM t;
"""
SPAN = timedelta(days=1, hours=2, milliseconds=500)


@pytest.fixture
def trips(mem):
    return mem.execute(TRIPS)


@pytest.fixture(scope="module")
def duck():
    return duckdb.connect().execute(TRIPS)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT b - a FROM t ORDER BY k",
        "SELECT b - a::DATE FROM t ORDER BY 1 DESC LIMIT 2",
        "SELECT TIMESTAMP '2024-01-03' - TIMESTAMP '2024-01-01 01:00'",
        "SELECT (TIMESTAMP '2024-01-03' - TIMESTAMP '2024-01-01 01:00') * 2",
        "SELECT max(b) - min(a), avg(b - a), min(b - a), median(b - a) FROM t WHERE k < 3",
        "SELECT -d, d * 3, d / 2, d + INTERVAL 1 HOUR, coalesce(d, INTERVAL 0 DAY) FROM spans WHERE k <> 3 ORDER BY k",
        "SELECT CASE WHEN k = 1 THEN d END, greatest(d, INTERVAL 2 DAY), nullif(d, d) FROM spans ORDER BY k",
        "SELECT b - lag(b) OVER w, lag(b - a) OVER w FROM t WINDOW w AS (ORDER BY k) ORDER BY k",
        "SELECT DISTINCT d FROM spans UNION SELECT a - b FROM t ORDER BY 1",
        "WITH c AS MATERIALIZED (FROM spans) SELECT x.d, y.d FROM c x JOIN c y USING (k) ORDER BY k",
        "SELECT (SELECT d FROM spans s WHERE s.k = t.k) FROM t ORDER BY k",
        "SELECT b - a FROM t GROUP BY b - a ORDER BY 1",
    ],
)
def test_a_difference_leaves_as_a_duration(trips, duck, query):
    assert set(trips.execute(query).fetch_arrow_table().schema.types) == {pa.duration("us")}
    assert trips.execute(query).fetchall() == duck.execute(query).fetchall()


def test_sql_computes_on_it_as_duckdb_does(trips, duck):
    query = """
        SELECT extract(day FROM d), extract(hour FROM d), epoch(d), d::VARCHAR, typeof(d), d > INTERVAL 1 MONTH,
            DATE '2024-01-01' + d, (d + INTERVAL 1 MONTH)::VARCHAR FROM {} ORDER BY k
    """
    want = duck.execute(query.format("spans")).fetchall()
    assert trips.execute(query.format("spans")).fetchall() == want
    assert trips.execute("CREATE TABLE stored AS FROM spans;" + query.format("stored")).fetchall() == want


@pytest.mark.parametrize(
    "query",
    [
        "SELECT (b - a)::INTERVAL FROM t",
        "SELECT (TIMESTAMP '2024-01-03' - TIMESTAMP '2024-01-01')::INTERVAL",
        "SELECT b - a + INTERVAL 1 MONTH, b - a + to_months(k), age(b, a), INTERVAL 1 DAY FROM t",
        "SELECT d FROM spans UNION ALL SELECT INTERVAL 1 YEAR",
        "SELECT lag(d, 1, INTERVAL 1 YEAR) OVER (ORDER BY k), arg_max(to_months(k), d) OVER () FROM spans",
    ],
)
def test_other_intervals_stay(trips, query):
    assert set(trips.execute(query).fetch_arrow_table().schema.types) == {pa.month_day_nano_interval()}


def test_frames_and_files(trips, tmp_path):
    trips.execute(f"COPY spans TO '{tmp_path}/spans.parquet'; CREATE TABLE stored AS FROM spans")
    want = pl.read_parquet(tmp_path / "spans.parquet")["d"].to_list()
    assert want[0] == SPAN and want[3] is None
    assert pl.read_database("FROM spans", trips.connection)["d"].to_list() == want
    assert pd.read_sql("FROM spans", trips.connection)["d"][0] == SPAN
    assert trips.execute("FROM stored").fetch_polars()["d"].to_list() == want
    assert trips.execute("FROM stored OFFSET 1").fetch_polars()["d"].to_list() == want[1:]
    assert trips.execute("FROM stored").fetch_df()["d"].dtype == "timedelta64[us]"
    assert trips.execute("FROM stored LIMIT 0").fetch_df()["d"].dtype == "timedelta64[us]"
    assert trips.execute("SELECT INTERVAL 1 MONTH AS d").fetch_df()["d"][0].months == 1


def test_nanoseconds_are_kept(mem):
    query = "SELECT '2024-01-02 00:00:00.000000001'::TIMESTAMP_NS - TIMESTAMP '2024-01-01' AS d"
    want = pd.Timedelta(days=1, nanoseconds=1)
    assert mem.execute(query).fetch_df()["d"][0] == want
    assert mem.execute(f"CREATE TABLE stored AS {query}; FROM stored").fetch_df()["d"][0] == want


def test_a_span_across_a_change_of_clocks_is_the_time_that_passed(mem):
    noons = pd.to_datetime(["2024-03-30 12:00", "2024-03-31 12:00"]).tz_localize("Europe/Paris").as_unit("us")
    mem.adbc_ingest("t", pa.table({"a": noons[:1], "b": noons[1:]}))
    passed = timedelta(hours=23)
    assert mem.execute("SELECT b - a, avg(b - a), extract(day FROM b - a) FROM t GROUP BY a, b").fetchall() == [
        (passed, passed, 1)
    ]
    mem.execute("SET TimeZone = 'Europe/Paris'")
    assert mem.execute("SELECT TIMESTAMPTZ '2024-03-31 12:00' - TIMESTAMPTZ '2024-03-30 12:00'").fetchone() == (passed,)
