"""Writes files for the reader's tests into a directory, each beside an Arrow file of what it must read as.

foreign.py OUT          files from pyarrow, Polars, DuckDB and pandas
foreign.py OUT CORPUS   only the Arrow files, for every Parquet file below CORPUS
"""

import decimal
import random
import sys
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

OUT = Path(sys.argv[1])
ROWS = 700
rng = random.Random(1)


def expect(path, table=None):
    table = pq.ParquetFile(path).read() if table is None else table
    with pa.ipc.new_stream(OUT / (path.stem + ".arrow"), table.schema) as w:
        w.write_table(table)


def write(name, table, **options):
    path = OUT / f"{name}.parquet"
    pq.write_table(table, path, **{"row_group_size": 450, "data_page_size": 300, "write_batch_size": 37, **options})
    expect(path)


def text():
    return rng.choice(["", "a", "é\0", "shared prefix, "]) + "xyz€"[rng.randrange(4)] * rng.choice(
        [0, 1, 4, 11, 12, 40]
    )


def value(t):
    types = pa.types
    if types.is_null(t):
        return None
    if types.is_boolean(t):
        return rng.random() < 0.5
    if types.is_integer(t):
        low = -(2 ** (t.bit_width - 1)) if types.is_signed_integer(t) else 0
        return rng.choice([low, low + 2**t.bit_width - 1, rng.randrange(100), low + rng.getrandbits(t.bit_width)])
    if types.is_floating(t):
        return rng.choice([0.0, -0.0, float("nan"), float("inf"), rng.randrange(-999, 999) / 8])
    if types.is_decimal(t):
        top = 10**t.precision - 1
        return decimal.Decimal(f"{rng.choice([top, -top, -1, rng.randint(-top, top)])}e{-t.scale}")
    if types.is_temporal(t):
        return rng.randrange(86_400)
    if types.is_fixed_size_binary(t):
        return rng.randbytes(t.byte_width)
    if types.is_map(t):
        return [(value(t.key_type), maybe(t.item_field)) for _ in range(rng.randrange(3))]
    if types.is_fixed_size_list(t):
        return [maybe(t.value_field) for _ in range(t.list_size)]
    if types.is_list(t) or types.is_large_list(t):
        return [maybe(t.value_field) for _ in range(rng.choice([0, 1, 1, 2, 5]))]
    if types.is_struct(t):
        return {f.name: maybe(f) for f in t}
    return text()


def maybe(f):
    return None if f.nullable and rng.random() < 0.2 else value(f.type)


def table_of(types):
    fields = [pa.field(f"c{i}", t, nullable=i % 3 != 1 or t == pa.null()) for i, t in enumerate(types)]
    return pa.table([pa.array([maybe(f) for _ in range(ROWS)], f.type) for f in fields], schema=pa.schema(fields))


def required(t):
    return pa.field("item", t, nullable=False)


INTEGERS = [pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]
TIMES = [pa.date32(), pa.time32("ms"), pa.time64("us"), pa.time64("ns"), pa.duration("s"), pa.duration("ns")]
TIMES += [pa.timestamp("ms"), pa.timestamp("us", "Europe/Paris"), pa.timestamp("ns", "UTC")]
FLOATS = [pa.float16(), pa.float32(), pa.float64()]
DECIMALS = [pa.decimal128(p, 2) for p in (2, 9, 15, 18, 19, 25, 38)] + [pa.decimal64(12, 1)]
DECIMALS += [pa.decimal256(39, 0), pa.decimal256(76, 38)]
BYTES = [pa.string(), pa.binary(), pa.large_string()]
FIXED = [pa.binary(1), pa.binary(5), pa.binary(16)]
OTHERS = [pa.bool_(), pa.bool_(), pa.null(), pa.dictionary(pa.int8(), pa.string())]
POINT = pa.struct([("x", pa.int32()), required(pa.string()), ("z", pa.struct([("d", pa.decimal128(5, 1))]))])
NESTED = [POINT, POINT, pa.list_(pa.int64()), pa.large_list(required(pa.string())), pa.list_(pa.list_(pa.bool_()))]
NESTED += [pa.list_(POINT), pa.map_(pa.string(), pa.list_(pa.duration("ms"))), pa.list_(pa.float32(), 3)]
NESTED += [pa.map_(pa.int32(), pa.map_(pa.string(), POINT)), pa.struct([("l", pa.list_(pa.null()))])]


def from_pyarrow():
    flat, nested = table_of(INTEGERS + TIMES + FLOATS + DECIMALS + BYTES + FIXED + OTHERS), table_of(NESTED)
    for version in ("1.0", "2.0"):
        v, common = f"v{version[0]}", {"data_page_version": version, "write_page_checksum": True}
        write(f"flat_{v}", flat, dictionary_pagesize_limit=200, write_page_index=True, **common)
        write(f"nested_{v}", nested, use_dictionary=version == "1.0", write_page_index=version == "2.0", **common)
        keys = {"key": range(ROWS), "text": [f"{i // 9:04}" for i in range(ROWS)]}
        keyed = pa.table(keys | {name: nested[name] for name in nested.column_names[1:7]})
        write(f"sorted_{v}", keyed, row_group_size=ROWS, write_page_index=True, max_rows_per_page=50, **common)
    write("plain", flat, use_dictionary=False, compression="none", store_decimal_as_integer=True)
    write("dictionary", flat, store_schema=False, compression="none", data_page_size=1 << 20)
    small = table_of([pa.string(), pa.int64(), pa.list_(pa.string())])
    for codec in ("gzip", "brotli", "zstd", "lz4"):
        write(codec, small, compression=codec, use_dictionary=["c1"])
    for encoding, types in {
        "DELTA_BINARY_PACKED": [*INTEGERS, pa.list_(pa.int64())],
        "DELTA_LENGTH_BYTE_ARRAY": [*BYTES, pa.list_(pa.string())],
        "DELTA_BYTE_ARRAY": BYTES + FIXED + DECIMALS + [pa.list_(pa.string())],
        "BYTE_STREAM_SPLIT": INTEGERS + FLOATS + FIXED + DECIMALS,
        "RLE": [pa.bool_(), pa.bool_()],
    }.items():
        write(encoding.lower(), table_of(types), use_dictionary=False, column_encoding=encoding, data_page_size=2000)
    times = table_of([pa.timestamp("ns"), pa.list_(pa.timestamp("ns"))])
    write("int96", times, use_deprecated_int96_timestamps=True, use_compliant_nested_type=False)
    extended = {"u": pa.array([b"0123456789abcdef", None], pa.uuid()), "j": pa.array(["{}", None], pa.json_())}
    extended["b"] = pa.array([1, 0], pa.bool8())
    marked = pa.field("m", pa.int64(), metadata={"ARROW:extension:name": "not.registered", "unit": "km"})
    write("extensions", pa.table(extended).append_column(marked, [[1, 2]]))
    write("no_rows", nested.slice(0, 0))
    write("all_null", pa.table({"s": pa.nulls(9, pa.string()), "i": pa.nulls(9, pa.int32())}), data_page_version="2.0")

    # Long enough for several blocks of levels in a page, and for a row that is longer than a block.
    long = pa.table(
        {
            "runs": [None if i // 2500 == 1 or i % 3001 == 0 else i // 700 for i in range(9000)],
            "words": [rng.choice([None, "x", "a word that is not inline"]) for _ in range(9000)],
            "lists": [list(range(5000 if i % 4000 == 7 else i % 3)) for i in range(9000)],
        }
    )
    write("long", long, row_group_size=9000, data_page_size=1 << 20, write_batch_size=1024)

    # pyarrow cannot read its own null fixed-size lists back, so the source is what to expect.
    fixed = table_of(
        [pa.list_(POINT, 2), pa.list_(pa.list_(pa.list_(pa.string()), 2), 3), pa.list_(pa.list_(pa.int8(), 2))]
    )
    pq.write_table(fixed, OUT / "fixed_lists.parquet", data_page_size=300, write_batch_size=37)
    expect(OUT / "fixed_lists.parquet", fixed)


def from_polars():
    import polars as pl

    types = [*INTEGERS, pa.float64(), pa.string(), pa.duration("us"), pa.decimal128(20, 2), *NESTED[:6], OTHERS[0]]
    frame = pl.from_arrow(table_of(types)).with_columns(category=pl.col("c9").cast(pl.Categorical))
    frame.write_parquet(OUT / "polars.parquet", row_group_size=300, data_page_size=500)
    expect(OUT / "polars.parquet")

    wide = pl.DataFrame(
        {"wide": pl.Series([1, None], dtype=pl.Int128), "d": pl.Series([5, 6], dtype=pl.Duration("ms"))}
    )
    wide.write_parquet(OUT / "polars_int128.parquet")
    stored = {
        "wide": pa.array([1, None], pa.decimal128(38, 0)),
        "d": pa.array([5, 6], pa.duration("ms")),
    }
    expect(OUT / "polars_int128.parquet", pa.table(stored))


def from_duckdb():
    import duckdb

    con = duckdb.connect()
    con.register("source", table_of(INTEGERS + FLOATS[1:] + DECIMALS[:7] + BYTES + TIMES[:3] + NESTED[:6]))
    for version in ("v1", "v2"):
        con.sql(f"COPY source TO '{OUT}/duckdb_{version}.parquet' (PARQUET_VERSION {version})")
        expect(OUT / f"duckdb_{version}.parquet", con.sql(f"FROM '{OUT}/duckdb_{version}.parquet'").to_arrow_table())
    key = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")
    columns = f"'[1]'::JSON j, '{key}'::UUID u, 'b'::ENUM('a', 'b') e, INTERVAL '14 months 3 days 4.5 seconds' i"
    con.sql(f"COPY (SELECT {columns}) TO '{OUT}/duckdb_annotations.parquet'")
    values = {"j": pa.array(["[1]"], pa.json_()), "u": pa.array([key.bytes], pa.uuid()), "e": ["b"]}
    values["i"] = pa.array([(14, 3, 4_500_000_000)], pa.month_day_nano_interval())
    table = pa.table(values)
    nullable = [f.nullable for f in pq.read_schema(OUT / "duckdb_annotations.parquet")]
    schema = pa.schema([f.with_nullable(n) for f, n in zip(table.schema, nullable, strict=True)])
    expect(OUT / "duckdb_annotations.parquet", table.cast(schema))


def from_pandas():
    import pandas as pd

    frame = pd.DataFrame(
        {"d": pd.to_timedelta([1, None, -3], unit="s"), "c": pd.Categorical(["b", "a", None], ordered=True)}
    )
    frame.to_parquet(OUT / "pandas.parquet")
    expect(OUT / "pandas.parquet")


if len(sys.argv) > 2:
    for file in Path(sys.argv[2]).rglob("*.parquet"):
        expect(file)
else:
    from_pyarrow()
    from_polars()
    from_duckdb()
    from_pandas()
