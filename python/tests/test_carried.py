"""Every Parquet logical type and canonical Arrow extension goes through SELECT, a table and an export as itself."""

import datetime as dt
import json
import shutil
import uuid
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi
from support import TESTDATA

WIDE = ["-" + "9" * 38 + "." + "9" * 38, "1.50"]


def write(path, values, **options):
    """Write the values with pyarrow, at the top and inside a list and a struct."""
    items = pa.ListArray.from_arrays([0] + [len(values)] * len(values), values)
    inside = pa.StructArray.from_arrays([values], ["x"])
    pq.write_table(pa.table({"v": values, "items": items, "inside": inside}), path, **options)
    return path


def patch(path, old, new):
    data = path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new))
    return path


def write_relabelled(path, converted, logical):
    """No writer at hand makes ENUM or BSON, so this changes the two Thrift fields that call a column text."""
    write(path, pa.array(["a", None, "b"]), store_schema=False)
    return patch(path, b"\x25\x00\x4c\x1c", bytes([0x25, converted * 2, 0x4C, logical << 4 | 0x0C]))


def extension(name, parameters, storage):
    """Return a table under an extension type that pyarrow may know, but has no constructor for."""
    marks = {"ARROW:extension:name": name, "ARROW:extension:metadata": parameters}
    return pa.table([storage], schema=pa.schema([pa.field("v", storage.type, metadata=marks)]))


def by_pyarrow(values, kind=None, **options):
    return lambda path: write(path, pa.array([*values, None], kind), **options)


def wrapped(kind, values):
    return lambda path: write(path, kind.wrap_array(pa.array([*values, None], kind.storage_type)))


def by_duckdb(value):
    items = "[1]" if "VARIANT" in value else "[v]"  # DuckDB cannot write a VARIANT inside a list
    return lambda path: duckdb.sql(f"COPY (SELECT v, {items} items FROM (VALUES ({value}), (NULL)) t(v)) TO '{path}'")


def tensors(item):
    kind = pa.fixed_shape_tensor(item, [1, 2], dim_names=["x", "y"])
    return pa.table({"v": kind.wrap_array(pa.array([[1.5, -2.0], [6e-8, 0.0]], kind.storage_type))})


RAGGED = pa.struct({"data": pa.list_(pa.int8()), "shape": pa.list_(pa.int32(), 1)})
OFFSET = pa.struct([("timestamp", pa.timestamp("us", "UTC"), False), ("offset_minutes", pa.int16(), False)])
EXTENSIONS = {
    "arrow.fixed_shape_tensor": tensors(pa.float32()),
    "arrow.fixed_shape_tensor of float16": tensors(pa.float16()),
    "arrow.variable_shape_tensor": extension(
        "arrow.variable_shape_tensor", "{}", pa.array([{"data": [1, 2], "shape": [2]}], RAGGED)
    ),
    "arrow.timestamp_with_offset": extension(
        "arrow.timestamp_with_offset", "", pa.array([{"timestamp": 5, "offset_minutes": -90}], OFFSET)
    ),
    "pandas.period": pa.Table.from_pandas(pd.DataFrame({"v": pd.period_range("2020-01", periods=2, freq="M")})),
}

WRITERS = {
    "STRING": by_pyarrow(["é"]),
    "ENUM": lambda path: write_relabelled(path, converted=4, logical=4),
    "BSON": lambda path: write_relabelled(path, converted=20, logical=13),
    "UUID": wrapped(pa.uuid(), [uuid.UUID(int=5).bytes]),
    "JSON": wrapped(pa.json_(), ['{"a": 1}']),
    "DATE": by_pyarrow([dt.date(2020, 1, 2)]),
    "MAP": by_pyarrow([[("a", 1)]], pa.map_(pa.string(), pa.int32())),
    "UNKNOWN": by_pyarrow([None]),
    **{f"INT {kind}": by_pyarrow([127], kind) for kind in ("int8", "int16", "uint8", "uint16", "uint32", "uint64")},
    **{f"DECIMAL({n})": by_pyarrow([Decimal("-1.5")], pa.decimal128(n, 1)) for n in (9, 18, 38)},
    "DECIMAL(39)": by_pyarrow([10**39 - 1, -1], pa.decimal256(39, 0)),
    "DECIMAL(76)": by_pyarrow(list(map(Decimal, WIDE)), pa.decimal256(76, 38)),
    **{
        f"{kind}, UTC {utc}": by_pyarrow([1000], kind, write_time_adjusted_to_utc=utc)
        for kind in (pa.time32("ms"), pa.time64("us"), pa.time64("ns"))
        for utc in (False, True)
    },
    **{
        f"TIMESTAMP {unit} {zone}": by_pyarrow([1000], pa.timestamp(unit, zone))
        for unit in ("ms", "us", "ns")
        for zone in (None, "UTC")
    },
    "arrow.bool8": wrapped(pa.bool8(), [1, 0]),
    "arrow.opaque": wrapped(pa.opaque(pa.binary(3), "code", "example"), [b"abc"]),
    "arrow.opaque of FLOAT16": wrapped(pa.opaque(pa.float16(), "half", "example"), [1.5]),
    "arrow.opaque of DECIMAL(50)": wrapped(pa.opaque(pa.decimal256(50, 0), "big", "example"), [10**49]),
    **{name: lambda path, table=table: pq.write_table(table, path) for name, table in EXTENSIONS.items()},
}

DUCKDB_VALUES = {
    "TIME": "TIME '01:02:03'",
    "TIMETZ": "TIMETZ '01:02:03+02'",
    "UUID": "'00112233-4455-6677-8899-aabbccddeeff'::UUID",
    "VARIANT": "{'a': 1, 'b': ['x']}::VARIANT",
    "GEOMETRY": "'POINT (1 2)'::GEOMETRY",
    "JSON": "'[1, 2]'::JSON",
}


def copies(uri, source):
    """Return an export of a query of the file, and one of a table of it. A directory is reopened first."""
    direct, stored = source.with_name("direct.parquet"), source.with_name("stored.parquet")
    with dbapi.connect(uri, autocommit=True) as conn, conn.cursor() as cur:
        cur.execute(f"COPY (SELECT * FROM '{source}' WHERE random() < 2) TO '{direct}'")
        cur.adbc_ingest("t", cur.execute(f"FROM '{source}'").fetch_arrow_table())
        if uri is None:
            cur.execute(f"COPY t TO '{stored}'")
    if uri is not None:
        with dbapi.connect(uri, autocommit=True) as conn, conn.cursor() as cur:
            cur.execute(f"COPY t TO '{stored}'")
    return direct, stored


def logical_types(path):
    return [json.loads(column.logical_type.to_json()) for column in pq.ParquetFile(path).schema]


@pytest.mark.parametrize("name", WRITERS)
def test_pyarrow_reads_our_copy_as_it_reads_its_own(name, uri, tmp_path):
    source = tmp_path / "source.parquet"
    WRITERS[name](source)
    want = pq.read_table(source)
    for copy in copies(uri, source):
        assert logical_types(copy) == logical_types(source)
        got = pq.read_table(copy)
        assert got.schema.types == want.schema.types
        assert got.equals(want)


@pytest.mark.parametrize("name", DUCKDB_VALUES)
def test_duckdb_reads_our_copy_as_it_reads_its_own(name, uri, tmp_path):
    def seen(path):
        return duckdb.sql(f"SELECT typeof(v), v::VARCHAR, typeof(items), items::VARCHAR FROM '{path}'").fetchall()

    source = tmp_path / "source.parquet"
    by_duckdb(DUCKDB_VALUES[name])(source)
    for copy in copies(uri, source):
        assert seen(copy) == seen(source)


def test_an_interval_is_exported_as_its_parts(uri, mem, tmp_path):
    source = tmp_path / "source.parquet"
    by_duckdb("INTERVAL '1 month 2 days 3 seconds'")(source)
    for copy in copies(uri, source):
        assert duckdb.sql(f"SELECT v FROM '{copy}'").fetchall()[0] == (
            {"months": 1, "days": 2, "nanoseconds": 3 * 10**9},
        )
        assert mem.execute(f"SELECT items::VARCHAR FROM '{copy}'").fetchone() == ("['1 month 2 days 00:00:03']",)


def test_an_invalid_extension_cannot_damage_a_database(tmp_path):
    source, uri = tmp_path / "f.parquet", f"ursus://{tmp_path}/db"
    pq.write_table(extension("arrow.bool8", "", pa.array([1], "int16")), source)
    with dbapi.connect(uri, autocommit=True) as conn, conn.cursor() as cur:
        with pytest.raises(dbapi.Error, match="invalid extension type"):
            cur.execute(f"CREATE TABLE t AS FROM '{source}'")
        cur.execute(f"CREATE TABLE t AS SELECT v::SMALLINT FROM '{source}'")
    with dbapi.connect(uri) as conn, conn.cursor() as cur:
        assert cur.execute("FROM t").fetchall() == [(1,)]


@pytest.mark.parametrize("name", EXTENSIONS)
def test_an_ingested_extension_is_fetched_as_it_was(name, cur):
    want = pa.table(pa.RecordBatchReader.from_stream(EXTENSIONS[name]))  # pyarrow applies the names that it knows
    cur.adbc_ingest("t", want)
    assert cur.execute("FROM t").fetch_arrow_table().equals(want)


def test_a_bare_float16_is_read_as_float(mem, tmp_path):
    source = write(tmp_path / "f.parquet", pa.array([1.5], pa.float16()))
    assert mem.execute(f"SELECT typeof(v), v * 2 FROM '{source}'").fetchall() == [("FLOAT", 3.0)]


def test_ordinary_times_stay_ordinary(mem, tmp_path):
    times = pa.array([dt.time(1, 2, 3)])
    flagged = {"write_time_adjusted_to_utc": True}
    write(tmp_path / "pyarrow.parquet", times)
    pl.DataFrame({"v": times}).write_parquet(tmp_path / "polars.parquet")
    by_duckdb("TIME '01:02:03'")(tmp_path / "duckdb.parquet")
    release = f"version {pa.cpp_version_info.major}".encode()
    patch(write(tmp_path / "old_pyarrow.parquet", times, **flagged), release, b"version 21")
    # The logical type gets a field id that nobody knows, which leaves the converted type TIME_MICROS.
    patch(write(tmp_path / "legacy.parquet", times, **flagged), b"\x25\x10\x4c\x7c", b"\x25\x10\x9c\x7c")
    for path in tmp_path.glob("*.parquet"):
        assert mem.execute(f"SELECT count(*) FROM '{path}' WHERE v > TIME '01:00:00'").fetchall() == [(1,)], path


def test_a_utc_time_takes_a_cast(mem, tmp_path):
    by_duckdb("TIMETZ '01:02:03+02'")(tmp_path / "f.parquet")
    rows = f"FROM '{tmp_path}/f.parquet' WHERE v IS NOT NULL"
    assert mem.execute(f"SELECT v::VARCHAR, hour(v::TIME) {rows}").fetchall() == [("23:02:03+00", 23)]
    with pytest.raises(dbapi.ProgrammingError, match="cast it to its storage"):
        mem.execute(f"SELECT v = TIME '23:02:03' {rows}")


def test_an_enum_is_text(mem, tmp_path):
    WRITERS["ENUM"](tmp_path / "f.parquet")
    assert mem.execute(f"SELECT upper(v) FROM '{tmp_path}/f.parquet' WHERE v > 'a'").fetchall() == [("B",)]


def test_a_wide_decimal_takes_a_cast(cur):
    values = [Decimal(text) for text in WIDE]
    cur.adbc_ingest("t", pa.table({"v": pa.array(values, pa.decimal256(76, 38))}))
    casts = "SELECT typeof(v), v::VARCHAR, v::DOUBLE, TRY_CAST(v AS DECIMAL(9,2)), TRY_CAST(v AS INT) FROM t"
    assert cur.execute(casts).fetchall() == [
        ("DECIMAL(76,38)", WIDE[0], -1e38, None, None),
        ("DECIMAL(76,38)", "1.5" + "0" * 37, 1.5, Decimal("1.50"), 2),
    ]
    for computed in ("v + 1", "sum(v)", "max(v)", "v > 0", "v = 1.5"):
        with pytest.raises(dbapi.ProgrammingError, match="more than 38 digits"):
            cur.execute(f"SELECT {computed} FROM t")


def test_spark_gets_no_storage_that_it_cannot_read(mem, tmp_path):
    source, copy = tmp_path / "source.parquet", tmp_path / "copy.parquet"
    export = f"COPY (FROM '{source}') TO '{copy}' (COMPAT 'spark', OVERWRITE)"
    WRITERS["DECIMAL(39)"](source)
    mem.execute(export)
    assert pq.read_table(copy)["v"].to_pylist() == ["9" * 39, "-1", None]
    WRITERS["arrow.opaque of FLOAT16"](source)
    mem.execute(export)
    assert [column.physical_type for column in pq.ParquetFile(copy).schema] == ["FLOAT"] * 3
    assert pq.read_table(copy)["v"].to_pylist() == [1.5, None]


def test_a_join_on_wide_decimals_prunes_no_match(uri, tmp_path):
    """Their bytes are little-endian, so bounds on the bytes are not bounds on the numbers."""
    table = pa.table({"v": pa.array(range(-600, 600), pa.decimal256(50, 0))})
    pq.write_table(table, tmp_path / "f.parquet", row_group_size=100)
    with dbapi.connect(uri, autocommit=True) as conn, conn.cursor() as cur:
        cur.adbc_ingest("t", table)
        cur.adbc_ingest("few", table.slice(300, 600))
        for source in ("t", f"'{tmp_path}/f.parquet'"):
            assert cur.execute(f"SELECT count(*) FROM {source} JOIN few USING (v)").fetchall() == [(600,)]


OLD_COLUMNS = "SELECT i, id::VARCHAR, doc::VARCHAR, other::INT, span::VARCHAR, clock::VARCHAR"
OLD_ROWS = [
    (1, str(uuid.UUID(int=1)), '{"a": 1}', 7, "1 month 2 days 00:00:03", "01:02:03"),
    (2, None, None, None, None, "01:02:03"),
    (3, str(uuid.UUID(int=2**128 - 1)), "not json", 9, "-1 day", "01:02:03"),
]


def test_a_database_of_0_1_0_opens_whole_and_takes_writes(tmp_path):
    """0.1.0 stored OLD_ROWS as UUID, JSON, arrow.opaque, INTERVAL and TIME. It did not check JSON."""
    uri = f"ursus://{shutil.copytree(TESTDATA / 'types-0.1.0' / 'db', tmp_path / 'db')}"
    with dbapi.connect(uri, autocommit=True) as conn, conn.cursor() as cur:
        assert cur.execute(f"{OLD_COLUMNS} FROM t ORDER BY i").fetchall() == OLD_ROWS
        fetched = cur.execute("FROM t ORDER BY i").fetch_arrow_table()
        assert fetched.schema.types[1:4] == [pa.uuid(), pa.json_(), pa.opaque(pa.int32(), "level", "example")]
        assert fetched["doc"][2].as_py() == "not json"
        cur.adbc_ingest("t", fetched.slice(0, 1), mode="append")
        cur.execute("UPDATE t SET i = i + 10")  # This writes the invalid text again.
        cur.execute(f"INSERT INTO t (i, id, doc) VALUES (20, '{uuid.UUID(int=2)}', '[]')")
        cur.execute("DELETE FROM t WHERE i = 12")
    want = [(i + 10, *rest) for i, *rest in (OLD_ROWS[0], OLD_ROWS[0], OLD_ROWS[2])]
    want.append((20, str(uuid.UUID(int=2)), "[]", None, None, None))
    with dbapi.connect(uri) as conn, conn.cursor() as cur:
        assert cur.execute(f"{OLD_COLUMNS} FROM t ORDER BY i").fetchall() == want


def test_files_of_0_1_0_open_whole_and_take_appends(mem, tmp_path):
    """0.1.0 exported the same table, without the negative interval, which it could not write."""
    old = shutil.copytree(TESTDATA / "types-0.1.0", tmp_path / "old")
    want = [*OLD_ROWS[:2], (*OLD_ROWS[2][:4], None, "01:02:03")]
    for source in ("file.parquet", "dataset"):
        assert mem.execute(f"{OLD_COLUMNS} FROM '{old / source}' ORDER BY i").fetchall() == want
    mem.execute(f"COPY (FROM '{old}/file.parquet' WHERE i = 1) TO '{old}/dataset' (PARTITION_BY (i), APPEND)")
    assert mem.execute(f"{OLD_COLUMNS} FROM '{old}/dataset' ORDER BY i").fetchall() == [want[0], *want]
