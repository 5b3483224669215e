"""inspect, parquet_metadata and parquet_schema, judged by DuckDB and pyarrow."""

import json
import re
import subprocess
from datetime import date
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_support import failure
from support import CLI, cli, need

pytestmark = pytest.mark.usefixtures("in_tmp_path")

TYPES = """SELECT range::INT - 2 AS i, range::UBIGINT AS u, nullif(range, 1) / 4 AS f, (range / 8)::DECIMAL(4,2) AS d,
    (range / 8)::DECIMAL(30,3) AS wide, 'é' || range AS s, ('\\xFF' || range)::BLOB AS b, range > 2 AS flag,
    DATE '2024-01-01' + range::INT AS day, TIME '01:02:03.5' AS clock, TIMESTAMP '2024-01-01 10:00:00' AS at,
    TIMESTAMPTZ '2024-01-01 10:00:00+00' AS instant, [range, NULL] AS l, {'x': range, 'y': 'a'} AS st,
    MAP {1: range} AS m, '00000000-0000-0000-0000-0000000000ff'::UUID AS id,
    '{}'::JSON AS j, NULL::INT AS nothing FROM range(5)"""


def inspect(*arguments):
    return json.loads(cli("inspect", "--json", *arguments).stdout)


def assert_as_duckdb(path, *, except_for=()):
    for function in ("parquet_metadata", "parquet_schema"):
        sql = f"FROM {function}('{path}')"
        cli("export", sql, "ours.arrow", "--overwrite")
        ours, theirs = pa.ipc.open_file("ours.arrow").read_all(), duckdb.sql(sql).to_arrow_table()
        assert ours.column_names == theirs.column_names
        for name in set(ours.column_names) - set(except_for):
            want = theirs[name].to_pylist()
            if name == "logical_type":  # DuckDB prints the width as the character of that code.
                want = [text and re.sub(r"(?<=bitWidth=).", lambda m: str(ord(m[0])), text) for text in want]
            got = ours[name].to_pylist()
            if name == "duckdb_type":  # We have none for a group inside a column.
                want = [None if mine is None else other for mine, other in zip(got, want, strict=True)]
                assert sum(mine is None for mine in got) < len(got) / 2 + 1
            assert got == want, f"{name} of {path}"


def test_functions_agree_with_duckdb():
    Path("files").mkdir()
    duckdb.sql(f"COPY ({TYPES}) TO 'files/duckdb.parquet' (FIELD_IDS 'auto')")
    table = pq.read_table("files/duckdb.parquet")
    pq.write_table(table, "files/pyarrow.parquet", row_group_size=2, write_page_index=True, compression="zstd")
    cli("export", TYPES, "files/ours.parquet", "--bloom-filter", "s", "--row-group-rows", "3")
    assert_as_duckdb("files/*.parquet")
    duckdb.sql("COPY (SELECT 'POINT Z (1 2 3)'::GEOMETRY AS g) TO 'geo.parquet' (GEOPARQUET_VERSION 'V2')")
    assert_as_duckdb("geo.parquet", except_for=["duckdb_type", "logical_type"])


def test_functions_on_every_file_of_the_corpus():
    """Whatever can be read can be described, and its chunks are those that pyarrow sees."""
    compared = 0
    for path in sorted((Path(need("URSUSBRIDGE_CORPUS")) / "parquet-testing").rglob("*.parquet")):
        try:
            metadata = pq.read_metadata(path)
        except (pa.ArrowException, OSError):
            continue
        command = [CLI, "query", "--json", "FROM parquet_schema($f); FROM parquet_metadata($f)", f"--param=f={path}"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            cli("query", "DESCRIBE FROM read_parquet($f)", f"--param=f={path}", status=1)
            continue
        groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
        got = [json.loads(line)["row_group_num_rows"] for line in done.stdout.split("\n")[:-1]]
        assert got == [g.num_rows for g in groups for _ in range(g.num_columns)], path
        compared += 1
    assert compared > 20


def test_functions_are_confined_and_name_a_bad_file(tmp_path):
    (tmp_path / "root").mkdir()
    (tmp_path / "bad.parquet").write_text("not a Parquet file")
    assert "bad.parquet" in failure("query", "FROM parquet_schema('bad.parquet')", status=1)["error"]
    outside = f"FROM parquet_metadata('{tmp_path}/bad.parquet')"
    assert failure("query", outside, "--files-root", "root", status=1)["kind"] == "denied"


def test_bounds_and_nulls():
    table = pa.table(
        {
            "n": [5, None, -3, 9],
            "f": [float("nan"), 0.5, None, -2.0],
            "s": pa.array(["b", "\x1b[2J", "é", None]).dictionary_encode(),
            "d": [None, None, Decimal("-1.50"), Decimal("2.25")],
            "l": [[date(2024, 1, 2)], [date(2023, 1, 1)]] * 2,
            "none": pa.array([None] * 4, "int8"),
        }
    )
    want = [
        ("n", "-3", "9", 1),
        ("f", "-2.0", "0.5", 1),
        ("s", "\x1b[2J", "é", 1),
        ("d", "-1.50", "2.25", 2),
        ("l.list.element", "2023-01-01", "2024-01-02", 0),
        ("none", None, None, 4),
    ]
    pq.write_table(table, "one.parquet", row_group_size=2)
    Path("set").mkdir()
    pq.write_table(table[:2], "set/1.parquet")
    pq.write_table(table[2:].drop_columns("none"), "set/2.parquet")
    cli("export", "FROM 'one.parquet'", "lake", "--format", "delta")
    for path, kind in {"one.parquet": "file", "set": "dataset", "lake": "delta"}.items():
        if kind == "delta":
            want[1] = ("f", None, None, 1)  # Our writer gives no bounds to a chunk with a NaN.
        report = inspect(path, "--check")
        assert (report["kind"], report["rows"], report["checked"]) == (kind, 4, True)
        assert [tuple(column.values()) for column in report["statistics"]] == want, path
        shown = cli("inspect", path).stdout
        assert re.search(r"n +│ -3 +│ 9 +│ +1 │", shown) and "\x1b" not in shown
    pq.write_table(table, "set/3.parquet", write_statistics=False)
    assert inspect("set")["statistics"][0] == {"column": "n", "min": None, "max": None, "nulls": None}


@pytest.mark.parametrize("destination", ["f.parquet", "set/", "iceberg", "db"])
def test_check_finds_a_damaged_page(destination):
    sql = "SELECT range AS n, md5(range::VARCHAR) AS s FROM range(3000)"
    if destination == "db":
        cli("query", "--db", "db", f"CREATE TABLE t AS {sql}")
    else:
        cli("export", sql, destination, *(["--format", "iceberg"] if destination == "iceberg" else []))
    assert "no damage" in cli("inspect", destination, "--check").stdout
    if destination != "db":
        assert inspect(destination)["statistics"][0] == {"column": "n", "min": "0", "max": "2999", "nulls": 0}
    [path] = Path().rglob("*.parquet")
    last = pq.read_metadata(path).row_group(0).column(1)
    data = bytearray(path.read_bytes())
    data[(last.dictionary_page_offset or last.data_page_offset) + last.total_compressed_size - 9] ^= 1
    path.write_bytes(data)
    assert inspect(destination)["checked"] is False
    error = failure("inspect", destination, "--check", status=1)
    assert error["kind"] == "data" and path.name in error["error"]
