"""Every interval exports, and what was stored before still reads. Release 0.1.0 wrote testdata/intervals."""

import shutil
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tests.support import cli

OLD = Path(__file__).parent / "testdata" / "intervals"


def parts(months=0, days=0, nanoseconds=0):
    return {"months": months, "days": days, "nanoseconds": nanoseconds}


def query(sql, *flags):
    return cli("query", "--format", "csv", *flags, sql).stdout


@pytest.mark.parametrize("flags", [[], ["--partition-by", "k"]])
def test_any_interval_at_any_depth(tmp_path, duck, flags):
    source = """SELECT i, [i, NULL] l, {'i': i} s, MAP {'a': [i]} m, [i, i]::INTERVAL[2] a, 1 k
        FROM (VALUES (INTERVAL '-1 day'), (INTERVAL '1200 hours'), (NULL), (INTERVAL '1 microsecond')) t(i)"""
    out = tmp_path / "out"
    cli("export", source, f"{out}/", "--verify", *flags)
    assert query(f"FROM '{out}'") == query(source)
    assert query(f"SELECT s.i FROM '{out}' WHERE i < INTERVAL 0 DAY") == "i\n-1 day\n"
    want = [parts(days=-1), parts(nanoseconds=1200 * 3600 * 10**9), None, parts(nanoseconds=1000)]
    [file] = out.rglob("*.parquet")
    for table in pq.read_table(file), pl.read_parquet(file).to_arrow(), duck.sql(f"FROM '{file}'").to_arrow_table():
        assert table["i"].to_pylist() == want
        assert table["l"].to_pylist() == [[i, None] for i in want]


def test_a_struct_of_the_same_fields_stays_a_struct(tmp_path):
    out = tmp_path / "out.parquet"
    cli("export", "SELECT {'months': 1, 'days': 2, 'nanoseconds': 3::BIGINT} s, INTERVAL 1 DAY i", out)
    assert query(f"SELECT s.days, i FROM '{out}'") == "days,i\n2,1 day\n"


def test_categories_after_an_interval_keep_their_order(tmp_path, parquetio):
    sizes = pa.DictionaryArray.from_arrays(pa.array([1, 0], pa.int32()), ["small", "large"], ordered=True)
    path = parquetio.write(pa.table({"i": pa.array([(1, 2, 3), None], pa.month_day_nano_interval()), "size": sizes}))
    assert query(f"SELECT size FROM '{path}' ORDER BY size") == "size\nsmall\nlarge\n"


def test_an_old_database_directory(tmp_path):
    db = shutil.copytree(OLD / "db", tmp_path / "db")
    rows = """(1, INTERVAL '1 year -1 day 1 microsecond', [INTERVAL 1 DAY, NULL], {'i': INTERVAL 2 HOUR}),
        (2, NULL, NULL, NULL)"""
    assert query("FROM t", "--db", db) == query(f"FROM (VALUES {rows}) t(n, i, l, s)")
    query(f"INSERT INTO t VALUES {rows}", "--db", db)
    assert query("SELECT n FROM t WHERE i > INTERVAL 1 DAY AND s.i = INTERVAL 2 HOUR", "--db", db) == "n\n1\n1\n"


def test_an_old_dataset_takes_appends_and_stays_readable(tmp_path, duck):
    dataset = shutil.copytree(OLD / "dataset", tmp_path / "dataset")

    def append(interval):
        source = f"SELECT 2 n, INTERVAL '{interval}' i, [i] l, 'b' k"
        return "export", source, dataset, "--partition-by", "k", "--append", "--verify"

    cli(*append("5 days"))
    want = "1 year 2 months 3 days 00:00:04.5", "5 days"
    assert query(f"SELECT i FROM '{dataset}' ORDER BY n").splitlines() == ["i", *want]
    assert duck.sql(f"SELECT l[1]::VARCHAR FROM '{dataset}/*/*.parquet' ORDER BY n").fetchall() == [*zip(want)]

    assert "overwrite the dataset with its own rows" in cli(*append("-1 day"), status=1).stderr
    cli("export", f"FROM '{dataset}'", dataset, "--partition-by", "k", "--overwrite")
    cli(*append("-1 day"))
    assert query(f"SELECT min(i) i FROM '{dataset}'") == "i\n-1 day\n"
