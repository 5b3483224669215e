"""Upserts and appends to plain datasets, as pyarrow, DuckDB and Polars then read them."""

import datetime as dt
import decimal
import json
import uuid

import adbc_driver_ursus as ursus
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from support import CLI, code_blocks, run


def assert_everyone_reads(mem, path, want, order="id"):
    """Each reader gets the dataset with its defaults, as a user who knows nothing of its history would."""
    for got in (
        mem.execute(f"FROM '{path}'").fetch_arrow_table(),
        duckdb.sql(f"FROM '{path}/**/*.parquet'").to_arrow_table(),
        pl.read_parquet(path).to_arrow(),
        ds.dataset(path, partitioning="hive").to_table(),
    ):
        assert sorted(got.to_pylist(), key=lambda row: row[order]) == want


def rows(*triples):
    return [{"id": i, "k": k, "s": s} for i, k, s in triples]


WRITERS = {
    "ours": lambda t, path: ursus.write_parquet(t, path, partition_by="k"),
    "pyarrow": lambda t, path: pq.write_to_dataset(t, path, partition_cols=["k"]),
    "duckdb": lambda t, path: duckdb.sql(f"COPY t TO '{path}' (FORMAT parquet, PARTITION_BY k)"),
    "duckdb, with the column": lambda t, path: duckdb.sql(
        f"COPY t TO '{path}' (FORMAT parquet, PARTITION_BY k, WRITE_PARTITION_COLUMNS)"
    ),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_row_moves_to_another_partition(mem, tmp_path, writer):
    path = tmp_path / "d"
    WRITERS[writer](pa.Table.from_pylist(rows((1, "a", "x"), (2, "a", "x"), (3, "b c", "x"), (4, "d", "x"))), path)
    untouched = set(path.glob("k=d/*"))
    changes = pa.Table.from_pylist(rows((1, "b c", "moved"), (3, "e", "moved"), (5, "a", "new")))
    for _ in range(2):
        assert ursus.write_parquet(changes.select(["s", "k", "id"]), path, upsert_by="id", verify=True) == 3
        want = rows((1, "b c", "moved"), (2, "a", "x"), (3, "e", "moved"), (4, "d", "x"), (5, "a", "new"))
        assert_everyone_reads(mem, path, want)
        assert set(path.glob("k=d/*")) == untouched


KEYS = [
    "i::TINYINT", "i::UBIGINT + 9223372036854775800", "i::HUGEINT", "(i / 4)::DECIMAL(9, 2)", "i::DECIMAL(30, 2)",
    "i::DOUBLE", "'key ' || i", "repeat('long', 2000) || i", "('b' || i)::BLOB", "DATE '2024-01-01' + i::INT",
    "TIMESTAMPTZ '2024-01-01 00:00:00Z' + INTERVAL (i) HOUR", "md5(i::VARCHAR)::UUID", "INTERVAL (i) DAY",
]  # fmt: skip


@pytest.mark.parametrize("key", KEYS)
def test_keys_of_every_kind(mem, tmp_path, key):
    select = f"SELECT {key} AS key, i % 2 = 0 AS even, i, {{}} AS v FROM range(20) t(i)"
    mem.execute(f"COPY ({select.format(0)}) TO '{tmp_path}/' (ROW_GROUP_SIZE 3)")
    mem.execute(f"COPY ({select.format(1)} WHERE i IN (0, 7, 19)) TO '{tmp_path}' (UPSERT_BY (key, even))")
    got = duckdb.sql(f"SELECT i, v FROM '{tmp_path}/*.parquet' ORDER BY i").fetchall()
    assert got == [(i, int(i in (0, 7, 19))) for i in range(20)]


def test_many_keys_prune_by_their_bounds(mem, tmp_path):
    mem.execute(f"COPY (SELECT range id, 0 v FROM range(30000)) TO '{tmp_path}' (FILE_SIZE_BYTES '20KB')")
    before = set(tmp_path.iterdir())
    mem.execute(f"COPY (SELECT range id, 1 v FROM range(9000, 12000)) TO '{tmp_path}' (UPSERT_BY id)")
    got = duckdb.sql(f"SELECT count(*), count(DISTINCT id), sum(v) FROM '{tmp_path}/*.parquet'").fetchall()
    assert got == [(30000, 30000, 3000)]
    assert 1 <= len(before - set(tmp_path.iterdir())) <= 2 < len(before)


def test_a_key_in_a_foreign_directory_matches_by_value(mem, tmp_path):
    pq.write_to_dataset(pa.table({"id": [1, 1], "v": [0, 0], "m": ["01", "02"]}), tmp_path, partition_cols=["m"])
    mem.execute(f"COPY (SELECT 1 id, 7 v, 2 m) TO '{tmp_path}' (UPSERT_BY (m, id))")
    assert duckdb.sql(f"SELECT m::INT, v FROM '{tmp_path}/*/*.parquet' ORDER BY 1").fetchall() == [(1, 0), (2, 7)]


def test_the_command(tmp_path):
    export = [CLI, "export"]
    run(*export, "SELECT range id, 'old' s FROM range(3)", tmp_path, "--upsert-by", "id")
    report = run(*export, "SELECT 2 id, true b", tmp_path, "--upsert-by", "id", "--merge-schema")
    assert "1 row (1 replaced" in report
    got = duckdb.sql(f"FROM '{tmp_path}/*.parquet' ORDER BY id").fetchall()
    assert got == [(0, "old", None), (1, "old", None), (2, None, True)]


ID = "0190a3c0-0000-7000-8000-000000000001"
FITS = [
    ("1::INT", "2147483647::BIGINT", 2147483647, "2147483648"),
    ("1::UTINYINT", "255", 255, "-1"),
    ("1::BIGINT", "2.0::DOUBLE", 2, "2.5::DOUBLE"),
    ("1::DOUBLE", "9007199254740992", 2.0**53, "9007199254740993"),
    ("1::FLOAT", "0.5::DOUBLE", 0.5, "0.1::DOUBLE"),
    ("1::DECIMAL(4, 2)", "12.500", decimal.Decimal("12.5"), "12.505"),
    ("1::DECIMAL(4, 2)", "0.1::DOUBLE", decimal.Decimal("0.1"), "100"),
    ("TIMESTAMP_MS '2024-01-01'", "DATE '2024-01-02'", dt.datetime(2024, 1, 2), "TIMESTAMP '2024-01-01 0:0:0.0001'"),
    ("'a'::ENUM('a', 'b')", "'b'", "b", "'c'"),
    ("gen_random_uuid()", f"'{ID}'", uuid.UUID(ID), "'no id'"),
    ("'1'::JSON", "'[2]'", json.dumps([2]), "'['"),
    ("[1::TINYINT]", "[2, NULL]", [2, None], "[1, 300]"),
    ("MAP {'a': 1::TINYINT}", "MAP {'b': 2}", {"b": 2}, "MAP {'b': 300}"),
    ("{a: 1::TINYINT, b: 'x'}", "{B: 'y', a: 2}", {"a": 2, "b": "y"}, "{a: 300, b: 'y'}"),
    ("'text'", "NULL::DOUBLE", None, "1::DOUBLE"),
]


@pytest.mark.parametrize(("there", "fits", "want", "misfit"), FITS)
def test_an_append_takes_what_fits_exactly(mem, tmp_path, there, fits, want, misfit):
    mem.execute(f"COPY (SELECT 1 id, {there} v) TO '{tmp_path}/'")
    mem.execute(f"COPY (SELECT {fits} AS V, 2::BIGINT id) TO '{tmp_path}' (APPEND, VERIFY)")
    with pytest.raises(Exception, match='column "v", row 0'):
        mem.execute(f"COPY (SELECT 3 id, {misfit} v) TO '{tmp_path}' (APPEND)")
    first, second = map(pq.read_schema, tmp_path.iterdir())
    assert first.equals(second)
    assert duckdb.sql(f"SELECT v FROM '{tmp_path}/*.parquet' WHERE id > 1").fetchall() == [(want,)]


@pytest.mark.parametrize("mode", ["APPEND", "UPSERT_BY id", "REPLACE_PARTITIONS"])
def test_merging_leaves_one_schema(mem, tmp_path, mode):
    old = "SELECT i::TINYINT id, ['a', 'b'][i] k, 1.5 d, {x: 1} s, 'old' gone FROM range(1, 3) t(i)"
    mem.execute(f"COPY ({old}) TO '{tmp_path}' (PARTITION_BY k)")
    copy = f"COPY (SELECT [7] l, 300 id, 'b' k, 10.25 d, {{y: true}} s) TO '{tmp_path}' (PARTITION_BY k, {mode}"
    with pytest.raises(Exception, match='"l" is missing there; .* use MERGE_SCHEMA'):
        mem.execute(copy + ")")
    mem.execute(copy + ", MERGE_SCHEMA, VERIFY)")
    before = {"d": decimal.Decimal("1.5"), "s": {"x": 1, "y": None}, "gone": "old", "l": None}
    added = {"id": 300, "k": "b", "d": decimal.Decimal("10.25"), "s": {"x": None, "y": True}, "gone": None, "l": [7]}
    kept = [{"id": 1, "k": "a", **before}, {"id": 2, "k": "b", **before}]
    assert_everyone_reads(mem, tmp_path, [*kept[: 1 if mode == "REPLACE_PARTITIONS" else 2], added])

    files = set(tmp_path.rglob("*.parquet"))
    mem.execute(f"COPY (SELECT 4 id, 'c' k) TO '{tmp_path}' (PARTITION_BY k, {mode}, MERGE_SCHEMA)")
    assert files < set(tmp_path.rglob("*.parquet"))


def test_merging_mends_files_that_disagree(mem, tmp_path):
    pq.write_table(pa.table({"id": pa.array([1], pa.int8()), "n": [None]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"s": ["x"], "id": [2]}), tmp_path / "b.parquet")
    ursus.write_parquet(pa.table({"id": [3], "n": [0.5]}), tmp_path, mode="append", merge_schema=True)
    want = [{"id": 1, "n": None, "s": None}, {"id": 2, "n": None, "s": "x"}, {"id": 3, "n": 0.5, "s": None}]
    assert_everyone_reads(mem, tmp_path, want)


def test_a_column_of_nulls_gets_its_type(mem, tmp_path):
    pq.write_table(pa.table({"id": [1], "s": [None]}), tmp_path / "a.parquet")
    ursus.write_parquet(pa.table({"id": [2], "s": ["x"]}), tmp_path, mode="append")
    assert_everyone_reads(mem, tmp_path, [{"id": 1, "s": None}, {"id": 2, "s": "x"}])


def test_categories_survive_an_upsert(mem, tmp_path):
    def frame(ids, levels):
        return pl.DataFrame({"id": ids, "e": pl.Series(levels, dtype=pl.Enum(["low", "high"])), "c": levels}).cast(
            {"c": pl.Categorical}
        )

    ursus.write_parquet(frame([1, 2], ["low", "high"]), tmp_path, upsert_by="id")
    ursus.write_parquet(frame([1], ["high"]), tmp_path, upsert_by="id")
    assert_everyone_reads(mem, tmp_path, [{"id": i, "e": "high", "c": "high"} for i in (1, 2)])
    assert mem.execute(f"SELECT DISTINCT typeof(e) FROM '{tmp_path}'").fetchall() == [("ENUM('low', 'high')",)]


def test_the_example_in_the_docs(mem, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    want = [(1, "open", None), (2, "paid", None), (3, "open", None), (4, "paid", 9.5)]
    assert mem.execute(code_blocks("docs/export.md", "sql")[0]).fetchall() == want
