"""Categories, their order and the ordered flag, against pandas, pyarrow, Polars and DuckDB."""

import random

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi
from pandas.testing import assert_frame_equal

LEVELS = ["low", "unused", "mid", "", "it's high"]
USED = ["it's high", None, "low", "mid", "", "low"]


def frame_of(values=USED, levels=LEVELS):
    return pd.DataFrame(
        {
            "i": range(len(values)),
            "o": pd.Categorical(values, levels, ordered=True),
            "u": pd.Categorical(values, levels),
            "nulls": pd.Categorical([None] * len(values), levels, ordered=True),
        }
    )


def assert_in_use(got, frame, in_order=True):
    """Compare with a frame whose unordered column keeps only the categories that its rows hold."""
    want = frame.reset_index(drop=True)
    categories, in_use = list(got.u.cat.categories), list(want.u.cat.remove_unused_categories().cat.categories)
    assert categories == in_use if in_order else sorted(categories) == sorted(in_use)
    assert_frame_equal(got.astype({"u": want.u.dtype}), want)


def check(cur, source, frame, **options):
    for rest, want in [
        ("ORDER BY i", frame),
        ("WHERE i = 3", frame[frame.i == 3]),
        ("WHERE i < 0", frame[:0]),
        ("WHERE o > 'mid' ORDER BY i", frame[frame.o > "mid"]),
        ("WHERE o <= 'mid' AND u = 'low' ORDER BY i", frame[frame.u == "low"]),
        ("ORDER BY o, i", frame.sort_values(["o", "i"])),
    ]:
        assert_in_use(cur.execute(f"FROM {source} {rest}").fetch_df(), want, **options)


def test_tables(tmp_path):
    frame = frame_of()
    for uri in (None, f"ursus://{tmp_path}"):
        with dbapi.connect(uri, autocommit=True) as conn, conn.cursor() as cur:
            frame.to_sql("t", conn, index=False)
            cur.execute("CREATE TABLE copied AS FROM t; CREATE VIEW v AS FROM t; UPDATE t SET o = 'mid' WHERE i = 3")
            check(cur, "t", frame)
    with dbapi.connect(uri) as conn, conn.cursor() as cur:
        for name in ("t", "copied", "v"):
            check(cur, name, frame)


def test_many_categories_in_a_reopened_directory(tmp_path):
    levels = random.Random(1).sample([f"level {i}" for i in range(20000)], 20000) + LEVELS
    frame = frame_of(levels=levels)
    with dbapi.connect(f"ursus://{tmp_path}", autocommit=True) as conn, conn.cursor() as cur:
        cur.adbc_ingest("t", pa.Table.from_pandas(frame).to_reader(max_chunksize=2))
    with dbapi.connect(f"ursus://{tmp_path}") as conn, conn.cursor() as cur:
        check(cur, "t", frame)


def test_files(mem, tmp_path):
    frame = frame_of()
    frame.to_parquet(tmp_path / "in.parquet", row_group_size=2)
    frame.to_feather(tmp_path / "in.arrow", chunksize=2)
    mem.adbc_ingest("t", frame)
    for source in ("t", f"'{tmp_path}/in.parquet'", f"'{tmp_path}/in.arrow'"):
        check(mem, source, frame)
        out = tmp_path / "out.parquet"
        mem.execute(f"COPY (FROM {source} ORDER BY i) TO '{out}' (OVERWRITE, VERIFY)")
        assert_in_use(pd.read_parquet(out), frame)
        mem.execute(f"COPY (FROM {source} WHERE i > 2) TO '{out}' (OVERWRITE, VERIFY)")
        assert_in_use(pd.read_parquet(out), frame[3:])
        assert pl.read_parquet(out)["o"].to_list() == USED[3:]
        assert duckdb.sql(f"SELECT count(DISTINCT o), max(u) FROM '{out}'").fetchall() == [(3, "mid")]


@pytest.mark.parametrize("key", ["i", "o", "u"])
def test_partitioned(mem, tmp_path, key):
    frame = frame_of()
    mem.adbc_ingest("t", frame)
    for rows in ("i < 0", "i < 3", "i >= 3"):
        mem.execute(f"CREATE OR REPLACE TABLE part AS FROM t WHERE {rows}")
        mem.execute(f"COPY part TO '{tmp_path}' (PARTITION_BY {key}, APPEND, VERIFY)")
    check(mem, f"'{tmp_path}'", frame, in_order=False)  # no one file lists all of u
    assert list(mem.execute(f"SELECT o FROM '{tmp_path}'").fetch_df().o.cat.categories) == LEVELS
    mem.adbc_ingest("other", frame_of(levels=LEVELS[::-1]))
    with pytest.raises(Exception, match=r"ENUM\('low'.* there and .*ENUM\('it''s"):
        mem.execute(f"COPY other TO '{tmp_path}' (PARTITION_BY {key}, APPEND)")


def test_partitions_of_a_query(mem, tmp_path):
    frame = frame_of()
    frame.to_parquet(tmp_path / "in.parquet", row_group_size=2)
    descriptors, _ = mem.adbc_execute_partitions(f"FROM '{tmp_path}/in.parquet' WHERE o > 'low'")
    pieces = []
    for descriptor in descriptors:
        mem.adbc_read_partition(descriptor)
        pieces.append(mem.fetch_arrow_table())
    assert_in_use(pa.concat_tables(pieces).to_pandas(), frame[frame.o > "low"], in_order=False)


def test_files_without_one_order_are_not_ordered(mem, tmp_path):
    tables = [pa.table(frame_of(levels=levels)[["o"]]) for levels in (LEVELS, LEVELS[::-1])]
    pq.write_table(tables[0], tmp_path / "plain.parquet", use_dictionary=False)
    with pq.ParquetWriter(tmp_path / "groups.parquet", tables[0].schema) as w:
        for i, table in enumerate(tables):
            w.write_table(table)
            pq.write_table(table, tmp_path / f"glob{i}.parquet")
    for name, copies in (("plain", 1), ("groups", 2), ("glob*", 2)):
        got = mem.execute(f"FROM '{tmp_path}/{name}.parquet' WHERE o IS NOT NULL ORDER BY o").fetch_arrow_table()["o"]
        assert got.to_pylist() == sorted([v for v in USED if v is not None] * copies)
        assert not getattr(got.type, "ordered", False)


def test_text_that_was_filtered_out_is_no_category(mem, tmp_path):
    pq.write_table(pa.table({"s": ["secret", "kept"] * 100}), tmp_path / "in.parquet")
    query = f"SELECT s::CATEGORICAL c FROM '{tmp_path}/in.parquet' WHERE s = 'kept'"
    mem.execute(f"COPY ({query}) TO '{tmp_path}/out.parquet' (COMPRESSION none)")
    assert b"secret" not in (tmp_path / "out.parquet").read_bytes()


@pytest.mark.parametrize(
    "query",
    [
        "FROM t WHERE c = 'kept'",
        "FROM t WHERE false",
        "FROM t LIMIT 1",
        "FROM t ORDER BY c LIMIT 1",
        "FROM t SEMI JOIN (SELECT 0 AS i) USING (i)",
        "SELECT min(i) AS i, min(c) AS c FROM t",
        "SELECT i, CASE WHEN i = 0 THEN c END AS c FROM t",
        "SELECT i, [c] AS c FROM t WHERE i = 0",
    ],
)
@pytest.mark.parametrize("options", ["", ", PARTITION_BY i"])
def test_a_file_does_not_name_the_categories_that_a_query_left_out(mem, tmp_path, query, options):
    mem.adbc_ingest("t", pd.DataFrame({"i": [0, 1], "c": pd.Categorical(["kept", "secret"])}))
    mem.execute(f"COPY ({query}) TO '{tmp_path}/out' (FORMAT parquet, COMPRESSION none{options})")
    written = [path for path in tmp_path.rglob("*") if path.is_file() and path.name != "_SUCCESS"]
    assert written
    for path in written:
        assert b"secret" not in path.read_bytes() + pq.read_schema(path).serialize().to_pybytes()


def test_appends(conn, cur):
    frame = frame_of()[["o", "u"]]
    frame[:0].to_sql("t", conn, index=False)  # Arrow sends no categories without rows
    frame.to_sql("t", conn, index=False, if_exists="append")
    more = pd.DataFrame({"o": pd.Categorical(["mid"], ["low", "mid"], True), "u": pd.Categorical(["b"], ["z", "b"])})
    more.to_sql("t", conn, index=False, if_exists="append")
    cur.adbc_ingest("t", pa.table({"o": ["unused"], "u": ["new"]}), mode="append")
    want = {
        "o": pd.Categorical([*USED, "mid", "unused"], LEVELS, True),
        "u": pd.Categorical([*USED, "b", "new"], [*LEVELS, "z", "b", "new"]),
    }
    for values, message in [
        (pd.Categorical(["low"], ["mid", "low"], True), "another order"),
        (pd.Categorical(["top"], ["low", "top"], True), "'top' does not fit ENUM"),
        (["top"], "'top' does not fit ENUM"),
    ]:
        with pytest.raises(Exception, match=message):
            cur.adbc_ingest("t", pd.DataFrame({"o": values}), mode="append")
    assert_in_use(cur.execute("FROM t").fetch_df(), pd.DataFrame(want))


def test_nested(cur, tmp_path):
    values = pa.array(frame_of()["o"])
    table = pa.table(
        {"l": pa.ListArray.from_arrays([0, 1, 3], values), "s": pa.StructArray.from_arrays([values[:2]], "o")}
    )
    cur.adbc_ingest("t", table)
    cur.connection.commit()
    cur.execute(f"COPY t TO '{tmp_path}/t.parquet'")
    for source in ("t", f"'{tmp_path}/t.parquet'"):
        got = cur.execute(f"SELECT *, list_sort(l) AS sorted FROM {source}").fetch_arrow_table()
        assert got.drop("sorted").to_pylist() == table.to_pylist()
        for leaf in (got["sorted"].chunk(0).values, got["s"].chunk(0).field(0)):
            assert (leaf.type.ordered, leaf.dictionary.to_pylist()) == (True, LEVELS)


QUERIES = [
    "SELECT min(o), max(o), arg_max(o, i), count(DISTINCT o), median(o), list(o ORDER BY o DESC, i) FROM t",
    "SELECT o, count(*), string_agg(o, '-') FROM t GROUP BY o ORDER BY o DESC",
    "SELECT rank() OVER (ORDER BY o), max(o) OVER w, lag(o, 1, 'mid') OVER w FROM t WINDOW w AS (ORDER BY i)"
    " ORDER BY i",
    "SELECT a.i, b.i, greatest(a.o, b.o) FROM t a JOIN t b ON a.o < b.o ORDER BY 1, 2",
    "SELECT a.i, b.i FROM t a JOIN t b ON a.o = b.u ORDER BY 1, 2",
    "SELECT o FROM t ORDER BY o DESC LIMIT 2",
    "SELECT upper(o), o || '!', o LIKE 'l%', length(o), [o]::VARCHAR, {'x': o}::VARCHAR, concat(o, 1) FROM t",
    "SELECT i FROM t WHERE o LIKE 'it%' OR o IN ('low', 'absent') OR o = 'absent' ORDER BY i",
    "SELECT i FROM t WHERE o IN (SELECT u FROM t WHERE i > 2) ORDER BY i",
    "SELECT coalesce(o, 'low'), CASE WHEN i > 2 THEN o ELSE u END, nullif(o, 'low'), o::VARCHAR < 'low' FROM t",
    "SELECT o FROM t UNION SELECT o FROM t ORDER BY o",
    "SELECT o FROM t UNION SELECT u FROM t ORDER BY o",
    "SELECT TRY_CAST(u AS ENUM('mid', 'low')) e, TRY_CAST(o AS ENUM('low')), TRY_CAST(o AS INT) FROM t ORDER BY e, i",
    "SELECT '2'::ENUM('2', '1')::INT, list_contains(list(o), 'mid'), list_max(list(o)) FROM t",
]


def test_an_ordered_categorical_is_duckdbs_enum(mem):
    frame = frame_of()
    mem.adbc_ingest("t", frame)
    oracle = duckdb.connect()
    oracle.execute("CREATE TABLE t AS SELECT i, o, u::VARCHAR u FROM frame")
    for sql in QUERIES:
        assert mem.execute(sql).fetchall() == oracle.execute(sql).fetchall(), sql
    assert mem.execute("SELECT i FROM t WHERE o BETWEEN ? AND ?", ["mid", ""]).fetchall() == [(3,), (4,)]
    assert mem.execute("SELECT coalesce(o, 'none') FROM t WHERE i = 1").fetchall() == [("none",)]
    for condition in ("o < 'absent'", "o < u", "(o, i) < ('mid', 1)", "least(o, u) = ''", "o < u::ENUM('mid', 'low')"):
        with pytest.raises(Exception, match="only against its own categories"):
            mem.execute(f"FROM t WHERE {condition}")
