"""Wide rows and large values stay within the memory limit plus 256 MB, through operators and writers."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from cli_support import cli, failure
from memory_support import result

COLUMNS = 2100
ROWS = 8000  # which is 134 MB, and less than one batch of narrow rows
WIDE = f"SELECT {', '.join(f'i + {k} c{k}' for k in range(COLUMNS))} FROM range({ROWS}) t(i)"


def first_column(table):
    """Check that every column is the first plus its number, and return the first."""
    first = table["c0"].to_numpy()
    for k in range(COLUMNS):
        assert np.array_equal(table[f"c{k}"].to_numpy(), first + k)
    return first.tolist()


def test_a_sorted_and_partitioned_export(tmp_path):
    rows = f"SELECT *, c0 % 5 p FROM ({WIDE}) ORDER BY c0 DESC"
    result(f"COPY ({rows}) TO '{tmp_path}' (PARTITION_BY p, COMPRESSION none)")
    for p in range(5):
        (path,) = tmp_path.glob(f"p={p}/*.parquet")
        assert first_column(pq.ParquetFile(path).read()) == list(reversed(range(p, ROWS, 5)))


def test_large_values_as_text(tmp_path):
    values = "SELECT i, repeat(chr(97 + i::INT % 26), 2000000) s FROM range(100) t(i)"
    result(f"COPY ({values}) TO '{tmp_path}/x.jsonl.zst'")
    lines = pa.input_stream(tmp_path / "x.jsonl.zst").read().splitlines()
    assert len(lines) == 100
    assert json.loads(lines[27]) == {"i": 27, "s": "b" * 2_000_000}


def test_a_fetch_gets_short_records(mem):
    mem.execute(WIDE)
    records = list(mem.fetch_record_batch())
    assert max(record.num_rows for record in records) * COLUMNS * 8 <= 16 << 20
    assert first_column(pa.Table.from_batches(records)) == list(range(ROWS))


def test_row_groups_follow_the_limit(tmp_path):
    numbers = "SELECT i a, i b, i c, i d FROM range(1048576) t(i)"  # 32 MiB
    for limit, groups in [("64MB", 2), ("1GB", 1)]:
        cli("export", "--memory-limit", limit, numbers, tmp_path / f"{limit}.parquet")
        assert pq.ParquetFile(tmp_path / f"{limit}.parquet").num_row_groups == groups


def test_a_row_group_that_is_asked_to_pass_the_limit(tmp_path):
    rows = "SELECT repeat(md5(i::TEXT), 100) FROM range(100000) t(i)"
    copy = f"COPY ({rows}) TO '{tmp_path}/x.parquet' (ROW_GROUP_SIZE_BYTES '1GB', COMPRESSION none)"
    assert "smaller row groups" in json.dumps(failure("query", "--memory-limit", "8MB", copy, status=1))
    assert not list(tmp_path.iterdir())


def test_a_row_that_is_too_large_to_store(tmp_path):
    create = "CREATE TABLE t AS SELECT repeat(i::TEXT, 70000000) s FROM range(1) t(i)"
    assert "storing a row" in json.dumps(failure("query", "--db", tmp_path, "--memory-limit", "64MB", create, status=1))
    cli("query", "--db", tmp_path, "--memory-limit", "256MB", create)
