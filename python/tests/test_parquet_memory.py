"""Parquet files and lake tables that expand: each gives its answer or a clear error, within the memory limit."""

import gzip
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi
from support import CLI

MB = 1_000_000
LIMIT = 16 * MB
# The promise is 256 MB beyond the limit.
BOUND = LIMIT + 256 * MB

# A child inherits the peak of its parent, so a small process starts the command.
MEASURE = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def run(*arguments):
    """Return what the command printed, as rows or as an error, once its peak has been checked."""
    command = [sys.executable, "-S", "-c", MEASURE, CLI, *arguments, "--json", "--memory-limit", str(LIMIT)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)
    *lines, peak = done.stdout.splitlines()
    assert int(peak) < BOUND, done.stderr
    return json.loads(done.stderr) if done.stderr else [json.loads(line) for line in lines]


def answer(sql, *flags):
    result = run("query", sql, *flags)
    assert isinstance(result, list), result
    (row,) = result
    return list(row.values())


def assert_refused(error, cause):
    assert isinstance(error, dict), error
    assert error["kind"] == "memory", error
    assert cause in error["error"]
    assert "ursus.memory_limit" in error["error"]


def write(path, columns, **options):
    pq.write_table(pa.table(columns), path, **{"compression": "zstd", "write_statistics": False, **options})
    return path


@pytest.mark.parametrize("dictionary", [True, False])
def test_only_the_columns_in_use_are_decompressed(tmp_path, dictionary):
    value = pa.array(["a" * (40 * MB)])
    path = write(tmp_path / "f.parquet", {f"c{i}": value for i in range(7)}, use_dictionary=dictionary)
    assert answer(f"SELECT count(*) FROM '{path}'") == [1]
    assert answer(f"SELECT length(c3) FROM '{path}'") == [40 * MB]
    assert_refused(run("query", f"FROM '{path}'"), 'f.parquet: column "c')
    assert_refused(run("inspect", path, "--check"), 'f.parquet: column "c')
    assert_refused(run("query", f"COPY (FROM '{path}') TO '{tmp_path}/out.parquet'"), "f.parquet")


@pytest.mark.parametrize("threads", ["1", "32"])
def test_row_groups_take_turns(tmp_path, threads):
    values = pa.chunked_array([pa.array(["a" * (20 * MB)])] * 20)
    path = write(tmp_path / "f.parquet", {"s": values, "i": range(20)}, row_group_size=1)
    assert answer(f"SELECT sum(strlen(s))::BIGINT FROM '{path}'", "--threads", threads) == [400 * MB]
    rows = run("query", f"SELECT i, strlen(s) AS n FROM '{path}'", "--threads", threads)
    assert rows == [{"i": i, "n": 20 * MB} for i in range(20)]


def test_workers_keep_no_large_dictionary(tmp_path):
    values = pa.DictionaryArray.from_arrays([0] * 8, ["a" * (16 * MB)])
    path = write(tmp_path / "f.parquet", {"s": pa.chunked_array([values] * 20)}, row_group_size=8, store_schema=False)
    assert answer(f"SELECT sum(strlen(s))::BIGINT FROM '{path}'", "--threads", "32") == [20 * 8 * 16 * MB]


def test_many_queries_at_once_read_an_ordinary_file(tmp_path):
    rows, queries = 400_000, 12
    numbers = pa.array(range(rows))
    path = write(tmp_path / "f.parquet", {f"c{i}": numbers for i in range(8)}, row_group_size=rows // 4)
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
    assert_refused(run("query", f"SELECT len(l) FROM '{path}'"), 'column "l')
    assert answer(f"SELECT i FROM '{path}'") == [7]


def test_wide_nulls_make_short_batches(tmp_path):
    nulls = pa.chunked_array([pa.nulls(1, pa.binary(MB))] * 400)
    path = write(tmp_path / "f.parquet", {"b": nulls})
    assert answer(f"SELECT count(*), count(b) FROM '{path}'") == [400, 0]


def test_the_pages_of_a_wide_table_need_not_fit(tmp_path):
    columns, rows = 2400, 12_000
    numbers = pa.array(range(rows))
    table = {f"c{i}": numbers for i in range(columns)}
    path = write(tmp_path / "f.parquet", table, compression="snappy", use_dictionary=False)
    sums = answer(f"SELECT sum(COLUMNS(*))::BIGINT FROM '{path}' WHERE c5 % 3 > 0")
    assert sums == [sum(i for i in range(rows) if i % 3)] * columns


def test_a_huge_footer_is_refused(tmp_path):
    path = tmp_path / "f.parquet"
    pq.write_table(pa.table({"i": [1]}).replace_schema_metadata({"note": "a" * (25 * MB)}), path)
    assert_refused(run("query", f"FROM '{path}'"), "f.parquet: reading the footer")
    assert_refused(run("query", f"FROM parquet_metadata('{path}')"), "f.parquet: reading the footer")


def test_the_footers_of_many_files_need_not_fit(tmp_path):
    first = write(tmp_path / "0.parquet", {f"c{i}": range(100) for i in range(20)}, row_group_size=1)
    for i in range(1, 600):
        os.link(first, tmp_path / f"{i}.parquet")
    assert answer(f"SELECT count(*) FROM '{tmp_path}/*.parquet'") == [60_000]
    assert answer(f"SELECT sum(c3)::BIGINT FROM '{tmp_path}/1*.parquet' WHERE c0 >= 98") == [111 * 197]


def test_a_delta_checkpoint_that_expands_is_refused(tmp_path):
    table = tmp_path / "t"
    run("query", f"COPY (SELECT 1 AS i) TO '{table}' (FORMAT delta)")
    log = table / "_delta_log"
    actions = [json.loads(line) for line in (log / f"{0:020}.json").read_text().splitlines()]
    schema = next(a["metaData"]["schemaString"] for a in actions if "metaData" in a)
    metadata = {"schemaString": schema, "format": {"provider": "parquet"}}
    head = [{"protocol": {"minReaderVersion": 1}}, {"metaData": metadata}]
    rows = pa.array([*head, {"add": {"path": "p", "stats": " " * MB}}])
    checkpoint = pa.Table.from_struct_array(pa.chunked_array([rows[:2], *[rows[2:]] * 400]))
    pq.write_table(checkpoint, log / f"{0:020}.checkpoint.parquet")
    assert_refused(run("query", f"FROM delta_scan('{table}')"), "_delta_log")


def varint(n):
    """Spell a positive number as Avro does."""
    out = bytearray()
    n *= 2
    while n > 127:
        out.append(n & 127 | 128)
        n >>= 7
    return bytes([*out, n])


def test_iceberg_metadata_that_expands_is_refused(tmp_path):
    table = tmp_path / "t"
    run("query", f"COPY (SELECT 1 AS i) TO '{table}' (FORMAT iceberg)")
    query = f"FROM iceberg_scan('{table}')"
    assert answer(query) == [1]

    padding = gzip.compress(b" " * (10 * MB))
    deflated = padding[10:-8]  # without gzip's header and trailer
    for avro in sorted((table / "metadata").glob("*.avro"), key=lambda path: path.name.startswith("snap-")):
        data = avro.read_bytes()
        marker = data[-16:]
        avro.write_bytes(data + (varint(1) + varint(len(deflated)) + deflated + marker) * 40)
        assert_refused(run("query", query), avro.name)

    (metadata,) = (table / "metadata").glob("*.metadata.json")
    metadata.write_bytes(gzip.compress(metadata.read_bytes()) + padding * 40)
    assert_refused(run("query", query), metadata.name)
