"""Parquet files that expand: each gives its answer or a clear error, within the memory limit."""

import os
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi
from memory_support import MB, answer, refusal, result


def write(path, columns, **options):
    pq.write_table(pa.table(columns), path, **{"compression": "zstd", "write_statistics": False, **options})
    return path


def test_only_the_columns_in_use_are_decompressed(tmp_path):
    value = pa.array(["a" * (40 * MB)])
    path = write(tmp_path / "f.parquet", {f"c{i}": value for i in range(7)}, use_dictionary=["c0", "c2", "c4"])
    assert answer(f"SELECT count(*) FROM '{path}'") == [1]
    assert answer(f"SELECT strlen(c3), strlen(c4) FROM '{path}'") == [40 * MB] * 2
    assert 'f.parquet: column "c' in refusal("query", f"FROM '{path}'")
    assert 'f.parquet: column "c' in refusal("inspect", path, "--check")
    assert "f.parquet" in refusal("query", f"COPY (FROM '{path}') TO '{tmp_path}/out.parquet'")


def test_row_groups_take_turns(tmp_path):
    values = pa.chunked_array([pa.array(["a" * (20 * MB)])] * 20)
    path = write(tmp_path / "f.parquet", {"s": values, "i": range(20)}, row_group_size=1)
    assert answer(f"SELECT sum(strlen(s))::BIGINT FROM '{path}'") == [400 * MB]
    assert result(f"SELECT i, strlen(s) FROM '{path}'") == [[i, 20 * MB] for i in range(20)]


def test_the_branches_of_a_union_take_turns(tmp_path):
    path = write(tmp_path / "f.parquet", {"s": ["a" * (30 * MB)]})
    union = " UNION ALL ".join(f"SELECT {i} AS i, strlen(s) AS n FROM '{path}'" for i in range(8))
    assert answer(f"SELECT sum(n)::BIGINT FROM ({union})") == [240 * MB]
    assert result(union) == [[i, 30 * MB] for i in range(8)]


def test_an_unread_result_holds_up_no_other_query(tmp_path):
    values = pa.chunked_array([pa.array(["a" * (10 * MB)])] * 12)
    path = write(tmp_path / "f.parquet", {"s": values}, row_group_size=1)
    options = {"ursus.memory_limit": "16MB", "ursus.threads": "32"}
    with dbapi.connect(db_kwargs=options, autocommit=True) as first, first.adbc_clone() as second:
        with first.cursor() as paused, second.cursor() as other:
            records = paused.execute(f"FROM '{path}'").fetch_record_batch()
            rows = sum(len(records.read_next_batch()) for _ in range(3))
            assert other.execute(f"SELECT max(strlen(s)) FROM '{path}'").fetchone() == (10 * MB,)
            assert rows + sum(map(len, records)) == 12


def test_variants_that_share_a_long_value(tmp_path):
    path = tmp_path / "f.parquet"
    result(f"COPY (SELECT repeat('a', {MB})::VARIANT AS v FROM range(1)) TO '{path}'")
    one = pq.read_table(path)
    pq.write_table(pa.concat_tables([one] * 150), path)
    assert answer(f"SELECT sum(strlen(v::TEXT))::BIGINT FROM '{path}'") == [150 * MB]


def test_workers_keep_no_large_dictionary(tmp_path):
    values = pa.DictionaryArray.from_arrays([0] * 8, ["a" * (16 * MB)])
    path = write(tmp_path / "f.parquet", {"s": pa.chunked_array([values] * 20)}, row_group_size=8, store_schema=False)
    assert answer(f"SELECT sum(strlen(s))::BIGINT FROM '{path}'") == [20 * 8 * 16 * MB]


def test_many_queries_at_once_read_an_ordinary_file(tmp_path):
    rows, queries = 200_000, 12
    numbers = pa.array(range(rows))
    path = write(tmp_path / "f.parquet", {f"c{i}": numbers for i in range(8)}, row_group_size=rows // 2)
    options = {"ursus.memory_limit": "1MB", "ursus.threads": "8"}
    with dbapi.connect(db_kwargs=options, autocommit=True) as first:

        def total(_):
            with first.adbc_clone() as connection, connection.cursor() as cursor:
                return cursor.execute(f"SELECT sum(COLUMNS(*))::BIGINT FROM '{path}'").fetchone()

        with ThreadPoolExecutor(queries) as pool:
            assert list(pool.map(total, range(queries))) == [(rows * (rows - 1) // 2,) * 8] * queries


@pytest.mark.parametrize(
    "options", [{}, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}], ids=["dictionary", "prefix"]
)
def test_a_long_value_in_many_rows_makes_short_batches(tmp_path, options):
    lists = pa.chunked_array([pa.array([["a" * MB]])] * 400)
    path = write(tmp_path / "f.parquet", {"l": lists}, **options)
    assert answer(f"SELECT sum(strlen(l[1]))::BIGINT FROM '{path}'") == [400 * MB]


def test_one_huge_list_is_refused(tmp_path):
    elements = 20 * MB
    nulls = pa.ListArray.from_arrays([0, elements], pa.nulls(elements, pa.int8()))
    path = write(tmp_path / "f.parquet", {"l": nulls, "i": [7]})
    assert 'column "l' in refusal("query", f"SELECT len(l) FROM '{path}'")
    assert answer(f"SELECT i FROM '{path}'") == [7]


def test_wide_nulls_make_short_batches(tmp_path):
    nulls = pa.chunked_array([pa.nulls(1, pa.binary(MB))] * 400)
    path = write(tmp_path / "f.parquet", {"b": nulls})
    assert answer(f"SELECT count(*), count(b) FROM '{path}'") == [400, 0]


def test_the_pages_of_a_wide_table_need_not_fit(tmp_path):
    columns, rows = 1500, 12_000  # which is 144 MB, and more than a reader may hold
    numbers = pa.array(range(rows))
    table = {f"c{i}": numbers for i in range(columns)}
    path = write(tmp_path / "f.parquet", table, compression="snappy", use_dictionary=False)
    sums = answer(f"SELECT sum(COLUMNS(*))::BIGINT FROM '{path}' WHERE c5 % 3 > 0")
    assert sums == [sum(i for i in range(rows) if i % 3)] * columns


def test_a_huge_footer_is_refused(tmp_path):
    path = tmp_path / "f.parquet"
    pq.write_table(pa.table({"i": [1]}).replace_schema_metadata({"note": "a" * (25 * MB)}), path)
    assert "f.parquet: reading the footer" in refusal("query", f"FROM '{path}'")
    assert "f.parquet: reading the footer" in refusal("query", f"FROM parquet_metadata('{path}')")


def test_the_footers_of_many_files_need_not_fit(tmp_path):
    first = write(tmp_path / "0.parquet", {f"c{i}": range(100) for i in range(20)}, row_group_size=1)
    for i in range(1, 400):
        os.link(first, tmp_path / f"{i}.parquet")
    assert answer(f"SELECT count(*) FROM '{tmp_path}/*.parquet'") == [40_000]
    assert answer(f"SELECT sum(c3)::BIGINT FROM '{tmp_path}/1*.parquet' WHERE c0 >= 98") == [111 * 197]
