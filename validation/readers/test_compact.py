"""Every reader that we test gets the right values from the compact encodings, except fastparquet."""

import random
from decimal import Decimal

import fastparquet
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from test_they_read_ours import readers
from tests.support import cli

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")

ROWS, PAGE = 34_000, 32_768
DELTAS, SPLIT = "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"
LENGTHS, PREFIXES = "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"


@pytest.fixture(scope="module")
def sample():
    """Returns a table of two pages, and the encoding that each of its columns is made to get."""
    r = random.Random(1)

    def wrapping(bits, step, signed=True):
        """A counter that passes the end of its type, so that one difference overflows."""
        return lambda i: (i * step - 1000) % 2**bits - (2 ** (bits - 1) if signed else 0)

    columns = {
        "int8": (DELTAS, pa.int8(), wrapping(8, 1)),
        "uint16": (DELTAS, pa.uint16(), wrapping(16, 3, signed=False)),
        "int32": (DELTAS, pa.int32(), wrapping(32, 7)),
        "uint32": (DELTAS, pa.uint32(), wrapping(32, 2**17 + 1, signed=False)),
        "int64": (DELTAS, pa.int64(), wrapping(64, 7)),
        "uint64": (DELTAS, pa.uint64(), wrapping(64, 2**49 + 1, signed=False)),
        "int32, then noise": (DELTAS, pa.int32(), lambda i: i if i < PAGE else r.getrandbits(32) - 2**31),
        "int64, then noise": (DELTAS, pa.int64(), lambda i: i if i < PAGE else r.getrandbits(64) - 2**63),
        "forty bits": (DELTAS, pa.int64(), lambda i: r.choice([None, r.getrandbits(40)])),
        "then one value": (DELTAS, pa.int64(), lambda i: i if i <= PAGE else None),
        "then nulls": (DELTAS, pa.int64(), lambda i: i if i < PAGE else None),
        "after nulls": (DELTAS, pa.int64(), lambda i: None if i < PAGE else i),
        "date": (DELTAS, pa.date32(), lambda i: i),
        "timestamp": (DELTAS, pa.timestamp("us"), lambda i: 17 * 10**14 + 1000 * i + r.randrange(999)),
        "narrow decimal": (DELTAS, pa.decimal128(9, 2), lambda i: Decimal(i - 500) / 100),
        "decimal": (DELTAS, pa.decimal128(18, 2), lambda i: Decimal(i - 500) / 100),
        "list": (DELTAS, pa.list_(pa.int64()), lambda i: r.choice([None, [], [3 * i, None, 3 * i + 1]])),
        "float32": (SPLIT, pa.float32(), lambda i: 1000 + 20 * r.random()),
        "float64": (SPLIT, pa.float64(), lambda i: r.choice([None, 1000 + r.random()])),
        "vector": (SPLIT, pa.list_(pa.float32()), lambda i: [1000 + 20 * r.random(), 1000 + 20 * r.random()]),
        "random text": (LENGTHS, pa.string(), lambda i: {7: None, 9: ""}.get(i % 9999, f"{r.getrandbits(64):x}")),
        "random bytes": (LENGTHS, pa.binary(), lambda i: r.randbytes(r.randrange(4, 12))),
        "sorted text": (PREFIXES, pa.string(), lambda i: None if i % 50 == 0 else f"é/{i:08}{'èé'[i % 2]}"),
        "text in a list": (PREFIXES, pa.list_(pa.string()), lambda i: [f"key/{2 * i:08}", f"key/{2 * i + 1:08}"]),
    }
    arrays = {name: pa.array(map(value, range(ROWS)), kind) for name, (_, kind, value) in columns.items()}
    return pa.table(arrays), [encoding for encoding, _, _ in columns.values()]


@pytest.fixture(scope="module")
def path(sample, parquetio):
    table, encodings = sample
    path = parquetio.write(table, Encodings="compact")
    group = pq.read_metadata(path).row_group(0)
    assert [table.column_names[i] for i, used in enumerate(encodings) if used not in group.column(i).encodings] == []
    return path


def assert_same(got, want, reader):
    for name in want.column_names:
        assert got[name].cast(want[name].type).equals(want[name]), (reader, name)


def test_values(sample, path, parquetio, duck):
    for reader, read in readers(parquetio, duck).items():
        assert_same(read(path), sample[0], reader)


def test_filtered_scans_skip_the_right_values(sample, path, duck):
    want = sample[0].filter(pc.field("uint16") < 900)
    assert_same(duck.sql(f"FROM '{path}' WHERE uint16 < 900").to_arrow_table(), want, "DuckDB")
    assert_same(pl.scan_parquet(path).filter(pl.col("uint16") < 900).collect().to_arrow(), want, "Polars")


def test_spark(sample, path, spark):
    table, encodings = sample
    deltas = [name for name, used in zip(table.column_names, encodings, strict=True) if used != SPLIT]
    assert_same(spark.read.parquet(str(path)).select(deltas).toArrow(), table.select(deltas), "Spark")
    with pytest.raises(Exception, match="Unsupported encoding: BYTE_STREAM_SPLIT"):
        spark.read.parquet(str(path)).toArrow()
    vectorized = "spark.sql.parquet.enableVectorizedReader"
    spark.conf.set(vectorized, "false")
    try:
        assert_same(spark.read.parquet(str(path)).toArrow(), table, "Spark")
    finally:
        spark.conf.unset(vectorized)


def test_fastparquet_is_why_they_are_not_the_default(parquetio):
    r = random.Random(2)
    table = pa.table({"n": [r.getrandbits(34) for _ in range(1000)]})
    standard, compact = (parquetio.write(table, Encodings=encodings) for encodings in ("standard", "compact"))
    want = table["n"].to_pylist()
    assert fastparquet.ParquetFile(str(standard)).to_pandas()["n"].tolist() == want
    assert fastparquet.ParquetFile(str(compact)).to_pandas()["n"].tolist() != want


@pytest.mark.parametrize("command", ["export", "query"])
def test_the_cli_and_copy_take_the_option(command, tmp_path):
    path = tmp_path / "counter.parquet"
    if command == "export":
        cli("export", "--encodings", "compact", "FROM range(5000)", path)
    else:
        cli("query", f"COPY (FROM range(5000)) TO '{path}' (ENCODINGS compact)")
    assert DELTAS in pq.read_metadata(path).row_group(0).column(0).encodings
