"""We read what pyarrow, DuckDB, Polars and pandas write, with the values that they meant."""

import datetime as dt
import random
import uuid
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from type_matrix import MATRIX, NANOS, column, shapes, values


def assert_same(got, want, leaf=lambda v: v):
    assert got.column_names == want.column_names
    for name in want.column_names:
        assert values(got[name], leaf) == values(want[name]), name


def all_but(*names):
    return [name for name in MATRIX if name not in names]


# What each writer cannot write, at least inside a list.
BEYOND_PYARROW = ("month_day_nano_interval", "run ends", "dictionary of time32[s]", "string_view", "binary_view")
BEYOND_DUCKDB = ("halffloat", "decimal256(30, 3)", *(f"duration[{unit}]" for unit in NANOS))  # negative ones
BEYOND_POLARS = ("month_day_nano_interval", "run ends", "list_view", "large_list_view", "decimal256(30, 3)", "json")

# DuckDB writes Parquet's own INTERVAL, which holds only such values.
PARQUET_INTERVALS = column(
    [(0, 0, 0), (14, 3, 5 * 10**6), (2**31 - 1, 2**31 - 1, (2**32 - 1) * 10**6)], pa.month_day_nano_interval()
)


@pytest.mark.parametrize("name", all_but(*BEYOND_PYARROW))
def test_pyarrow(name, parquetio, tmp_path):
    whole, path = shapes(MATRIX[name]), tmp_path / "f.parquet"
    for table, options in [
        (whole, {}),
        (whole, {"data_page_version": "2.0", "use_dictionary": False, "compression": "zstd", "row_group_size": 2}),
        (whole, {"store_decimal_as_integer": True, "use_compliant_nested_type": False, "compression": "lz4"}),
        (whole.slice(0, 0), {}),
    ]:
        pq.write_table(table, path, write_page_checksum=True, write_page_index=True, **options)
        assert_same(parquetio.read(path), table)


@pytest.mark.parametrize("name", all_but(*BEYOND_DUCKDB))
def test_duckdb(name, parquetio, duck, tmp_path):
    path = tmp_path / "f.parquet"
    array = PARQUET_INTERVALS if name == "month_day_nano_interval" else MATRIX[name]
    duck.register("source", pa.concat_tables([shapes(array)] * 3))
    for options in ["PARQUET_VERSION v1", "PARQUET_VERSION v2, COMPRESSION brotli, DICTIONARY_SIZE_LIMIT 0"]:
        duck.execute(f"COPY source TO '{path}' ({options})")
        want = duck.sql(f"FROM '{path}'").to_arrow_table()
        assert_same(parquetio.read(path), want, lambda v: str(uuid.UUID(bytes=v)) if name == "uuid" else v)


@pytest.mark.parametrize("name", all_but(*BEYOND_POLARS))
def test_polars(name, parquetio, tmp_path):
    frame, path = pl.from_arrow(shapes(MATRIX[name])), tmp_path / "f.parquet"
    for part in (frame, frame.head(0)):
        part.write_parquet(path)
        assert_same(parquetio.read(path), part.to_arrow())


def test_polars_own_types(parquetio, tmp_path):
    frame = pl.DataFrame(
        {
            "enum": pl.Series(["b", None], dtype=pl.Enum(["a", "b"])),
            "array": pl.Series([[1, 2], None], dtype=pl.Array(pl.Int8, 2)),
            "duration": [dt.timedelta(days=-1), None],
        }
    )
    # Arrow has no such type, so with it arrow-go cannot decode the stored schema.
    frame.with_columns(wide=pl.Series([-1, None], dtype=pl.Int128)).write_parquet(tmp_path / "wide.parquet")
    wide = parquetio.read(tmp_path / "wide.parquet")
    assert wide["enum"].to_pylist() == ["b", None] and wide["wide"].to_pylist() == [-1, None]
    frame.write_parquet(tmp_path / "f.parquet")
    assert_same(parquetio.read(tmp_path / "f.parquet"), frame.to_arrow())


def test_pandas(parquetio, tmp_path):
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 3], "Int64"),
            "ratio": [0.5, float("nan"), -1.0],
            "name": ["é", None, ""],
            "size": pd.Categorical(["large", None, "small"], categories=["small", "large"], ordered=True),
            "when": pd.to_datetime(["2001-01-01 00:00:00.000000001", None, "1969-12-31 23:00:00.0"], utc=True),
            "took": pd.to_timedelta([1, None, -5], unit="s"),
            "price": [Decimal("1.50"), None, Decimal("-0.01")],
            "items": [[1, 2], None, []],
        },
        index=pd.Index([*"abc"], name="key"),
    )
    frame.to_parquet(tmp_path / "f.parquet")
    got = parquetio.read(tmp_path / "f.parquet")
    assert_same(got, pq.read_table(tmp_path / "f.parquet"))
    pd.testing.assert_frame_equal(got.to_pandas(), pd.read_parquet(tmp_path / "f.parquet"))


def test_many_pages(parquetio, duck, tmp_path):
    n, r, path = 50_000, random.Random(2), tmp_path / "f.parquet"
    table = pa.table(
        {
            "number": [r.choice([None, i, r.getrandbits(62)]) for i in range(n)],
            "text": [r.choice([None, "a", f"https://example/{i}"]) for i in range(n)],
            "lists": [r.choice([None, [], [r.random(), None]]) for _ in range(n)],
        }
    )
    duck.register("source", table)
    delta = {"number": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY", "lists.list.element": "BYTE_STREAM_SPLIT"}
    for write in [
        lambda: pq.write_table(table, path, data_page_size=4096, dictionary_pagesize_limit=20_000),
        lambda: pq.write_table(table, path, data_page_size=4096, use_dictionary=False, column_encoding=delta),
        lambda: duck.execute(f"COPY source TO '{path}' (ROW_GROUP_SIZE 20000, PARQUET_VERSION v2)"),
        lambda: pl.from_arrow(table).write_parquet(path, data_page_size=4096, row_group_size=20_000),
    ]:
        write()
        assert parquetio.read(path).cast(table.schema).equals(table)
