"""pyarrow, DuckDB and Polars read what we write, with the right values, whole and filtered."""

import operator
import random
import uuid
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from type_matrix import FLAT, MATRIX, NANOS, documented_types, shapes, values

INTERVAL = "month_day_nano_interval"
COMPARISONS = {"=": operator.eq, "<": operator.lt, ">": operator.gt, "<>": operator.ne}


def readers(parquetio, duck):
    return {
        "ursusbridge": parquetio.read,
        "pyarrow": lambda path: pq.read_table(path, page_checksum_verification=True),
        "pyarrow, in one piece": lambda path: pq.ParquetFile(path).read(),
        "DuckDB": lambda path: duck.sql(f"FROM '{path}'").to_arrow_table(),
        "Polars": lambda path: pl.read_parquet(path).to_arrow(),
    }


def as_seen_by(reader, name):
    """Returns what becomes of a value in a reader that lacks its type."""
    kind = MATRIX[name].type
    if reader == "DuckDB" and pa.types.is_duration(kind):
        return lambda nanos: nanos // NANOS[kind.unit]
    if reader == "DuckDB" and name == "uuid":
        return lambda raw: str(uuid.UUID(bytes=raw))
    return lambda v: v


@pytest.mark.parametrize("name", MATRIX)
def test_values(name, parquetio, duck):
    whole = shapes(MATRIX[name])
    for table, options in [
        (whole, {}),
        (whole.slice(1, len(whole) - 2), {"Compression": "zstd", "RowGroupRows": 2}),
        (pa.concat_tables([whole] * 9), {"Compression": "gzip"}),  # repeats, and so dictionary pages
        (whole.slice(0, 1), {"Compression": "none"}),  # only a null
        (whole.slice(0, 0), {}),
    ]:
        path = parquetio.write(table, **options)
        for reader, read in readers(parquetio, duck).items():
            got = read(path)
            assert got.column_names == table.column_names
            for column in table.column_names:
                assert values(got[column]) == values(table[column], as_seen_by(reader, name)), (reader, column, options)


def filterable(name, parquetio):
    """Writes a column in row groups of two, so that a wrong bound or bloom filter loses a row."""
    table = pa.table({"row": range(len(FLAT[name])), "v": FLAT[name]})
    return parquetio.write(table, RowGroupRows=2, BloomFilters=[] if name in ("bool", "halffloat") else ["v"])


# Each reader's filtered scan must agree with its own filter over the rows in memory.
ORDERED = [name for name in FLAT if name not in ("null", INTERVAL)]


@pytest.mark.parametrize("name", [name for name in ORDERED if name not in ("halffloat", "uuid", "json")])
def test_pyarrow_filters(name, parquetio):
    path = filterable(name, parquetio)
    table, v = pq.read_table(path), pc.field("v")
    conditions = [compare(v, bound) for bound in table["v"].drop_null() for compare in COMPARISONS.values()]
    for condition in [*conditions, v.is_null(), v.is_valid()]:
        assert pq.read_table(path, filters=condition)["row"] == table.filter(condition)["row"], condition


@pytest.mark.parametrize("name", [*ORDERED, INTERVAL])
def test_duckdb_filters(name, parquetio, duck):
    path = filterable(name, parquetio)
    duck.execute(f"CREATE OR REPLACE TABLE loaded AS FROM '{path}'")
    kind = duck.table("loaded").types[1]
    bounds = duck.execute("SELECT DISTINCT v::VARCHAR FROM loaded WHERE v IS NOT NULL").fetchall()
    conditions = [(f"v {sign} ?::{kind}", bound) for bound in bounds for sign in COMPARISONS]
    for condition, bound in [*conditions, ("v IS NULL", ()), ("v IS NOT NULL", ())]:
        got = duck.execute(f"SELECT row FROM '{path}' WHERE {condition}", bound).fetchall()
        kept = duck.execute(f"SELECT row, {condition} FROM loaded", bound).fetchall()
        assert got == [(row,) for row, keep in kept if keep], (condition, bound)


@pytest.mark.parametrize("name", [name for name in ORDERED if name != "json"])
def test_polars_filters(name, parquetio):
    path = filterable(name, parquetio)
    frame, v = pl.read_parquet(path), pl.col("v")
    column = frame["v"].drop_nulls()
    bounds = [pl.lit(x, column.dtype) for x in (column.to_physical() if column.dtype.is_temporal() else column)]
    conditions = [compare(v, bound) for bound in bounds for compare in COMPARISONS.values()]
    for condition in [*conditions, v.is_null(), v.is_not_null()]:
        got = pl.scan_parquet(path).filter(condition).collect()
        assert got["row"].to_list() == frame.filter(condition)["row"].to_list(), condition


def test_many_pages(parquetio, duck):
    """Chunks of several pages: with a dictionary, without, leaving it midway, and with an empty one."""
    n, page, r = 80_000, 32_768, random.Random(1)
    table = pa.table(
        {
            "sorted": range(n),
            "runs": [i // 14 for i in range(n)],
            "few": [r.choice([None, "a", "bb", "a longer string than a view holds"]) for _ in range(n)],
            "overflow": ["x" if i < page else f"{i:0100}" for i in range(n)],
            "late": [None if i < page else r.random() for i in range(n)],
            "never": pa.nulls(n, pa.string()),
            "wide": pa.array([Decimal(r.randrange(-50, 50)) for _ in range(n)], pa.decimal128(38, 0)),
            "lists": [r.choice([None, [], [i, None], [i] * 5]) for i in range(n)],
            "flags": [r.choice([None, True, False]) for _ in range(n)],
        }
    )
    path = parquetio.write(table, BloomFilters=["sorted", "overflow"])
    chunk = pq.read_metadata(path).row_group(0).column(0)
    assert chunk.has_offset_index and chunk.has_column_index
    for reader, read in readers(parquetio, duck).items():
        assert read(path).cast(table.schema).equals(table), reader
    wanted = table["overflow"][70_001].as_py()
    assert duck.execute(f"SELECT sorted FROM '{path}' WHERE overflow = '{wanted}'").fetchall() == [(70_001,)]
    assert pl.scan_parquet(path).filter(pl.col("runs") == 5000).collect()["sorted"].min() == 70_000
    probe = f"SELECT bloom_filter_excludes FROM parquet_bloom_probe('{path}', 'sorted', ?::BIGINT)"
    assert [duck.execute(probe, [v]).fetchall() for v in (77, -77)] == [[(False,)], [(True,)]]


def test_checksums_catch_a_flipped_bit(parquetio):
    path = parquetio.write(pa.table({"v": ["needle"]}), Compression="none")
    path.write_bytes(path.read_bytes().replace(b"needle", b"oeedle", 1))
    with pytest.raises(OSError, match="CRC"):
        pq.read_table(path, page_checksum_verification=True)


def test_metadata(parquetio, duck):
    field = pa.field("v", pa.decimal128(38, 0), nullable=False, metadata={"ursus:type": "Int128"})
    table = pa.table([pa.array([10**30], field.type)], pa.schema([field], metadata={"from": "schema"}))
    path = parquetio.write(table, Metadata={"and": "option"})
    want = table.schema.with_metadata({"and": "option", "from": "schema"})
    assert pq.read_schema(path).equals(want, check_metadata=True)
    assert parquetio.read(path).schema.equals(want, check_metadata=True)
    assert pl.read_parquet_metadata(path)["and"] == "option"
    assert (b"and", b"option") in duck.execute(f"SELECT key, value FROM parquet_kv_metadata('{path}')").fetchall()


def test_pandas_gets_its_frame_back(parquetio):
    sizes = pd.Categorical(["large", None, "small"], categories=["small", "medium", "large"], ordered=True)
    frame = pd.DataFrame({"size": sizes, "n": pd.array([1, None, 3], "Int64")}, index=pd.Index([*"abc"], name="key"))
    pd.testing.assert_frame_equal(pd.read_parquet(parquetio.write(pa.Table.from_pandas(frame))), frame)


def test_the_table_in_the_docs(parquetio, duck):
    """Each row names a type of the matrix, and then the type that each reader makes of it."""
    for name, claims in documented_types().items():
        path = parquetio.write(pa.table({"v": MATRIX[name]}))
        seen = {
            "Read here": parquetio.read(path).schema[0].type,
            "pyarrow": pq.read_schema(path)[0].type,
            "DuckDB": duck.sql(f"FROM '{path}'").types[0],
            "Polars": pl.read_parquet_schema(path)["v"],
        }
        for reader, kind in seen.items():
            assert str(kind).startswith(name if claims[reader] == "same" else claims[reader]), (name, reader)
