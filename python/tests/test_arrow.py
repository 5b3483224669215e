"""Arrow data across the C boundary: its values, its addresses and its lifetime."""

import datetime as dt
import gc
import sqlite3
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from adbc_driver_ursus import dbapi
from support import addresses, gauge

LONG = "longer than twelve bytes"
TEXT = ["a", None, "", LONG, "é"] * 5
NUMBERS = [1, None, 0, 100, 7] * 5
LISTS = [[1, None], None, [], [2], [3, 4, 5]] * 5
DECIMALS = [None if n is None else Decimal(-n) / 4 for n in NUMBERS]

# These come back with the type they went in with.
KEPT = [
    pa.nulls(25),
    pa.array([True, None, False, True, True] * 5),
    *(
        pa.array(NUMBERS, t)
        for t in ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64"]
    ),
    pa.array(NUMBERS, pa.date32()),
    *(pa.array(NUMBERS, t) for t in (pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns"))),
    *(pa.array(NUMBERS, pa.duration(unit)) for unit in ("s", "ms", "us", "ns")),
    *(pa.array(NUMBERS, pa.timestamp(unit, zone)) for unit, zone in [("s", None), ("ms", "+05:30"), ("ns", "UTC")]),
    pa.array([(1, -2, 3), None, (0, 0, 0), (4, 5, 6), (7, 8, 9)] * 5, pa.month_day_nano_interval()),
    pa.array(DECIMALS, pa.decimal128(38, 2)),
    pa.array(TEXT),
    pa.array(TEXT, pa.binary()),
    pa.array(TEXT).dictionary_encode(),
    pa.array(LISTS),
    pa.array([[1, None], None, [2, 3], [4, 5], [6, 7]] * 5, pa.list_(pa.int8(), 2)),
    pa.array([None if t is None else {"t": t, "in": {"l": n}} for t, n in zip(TEXT, LISTS[::-1], strict=True)]),
    pa.array([[("k", 1), (LONG, None)], None, [], [("a", 2)], []] * 5, pa.map_(pa.string(), pa.int32())),
    pa.array([None if t is None else '"x"' for t in TEXT], pa.json_()),
]

# These come back in the layout that the engine stores.
CONVERTED = [
    *(pa.array(TEXT, t) for t in (pa.large_string(), pa.string_view(), pa.large_binary(), pa.binary_view())),
    *(pa.array(LISTS, t(pa.int64())) for t in (pa.large_list, pa.list_view, pa.large_list_view)),
    *(pa.array(DECIMALS, t) for t in (pa.decimal32(9, 2), pa.decimal64(18, 2))),
    pa.array(TEXT).dictionary_encode().cast(pa.dictionary(pa.int8(), pa.large_string())),
    pa.DictionaryArray.from_arrays(pa.array([0, None, 1, 1, 0] * 5, pa.uint32()), pa.array([LONG, "b"], "string_view")),
    pa.array(NUMBERS).dictionary_encode(),
    pa.RunEndEncodedArray.from_arrays([4, 5, 25], ["a", None, LONG]),
    pa.array([dt.date(1969, 1, 1), None, dt.date(2001, 1, 1), None, None] * 5, pa.date64()),
    pa.array(np.arange(25, dtype="float16")),
    pa.array([b"abc", None, b"\0\0\0", b"xyz", b"123"] * 5, pa.binary(3)),
    pa.array([None if n is None else uuid.UUID(int=n).bytes for n in NUMBERS], pa.uuid()),
]


def same_values(got, want):
    if isinstance(want.type, (pa.Time64Type, pa.DurationType, pa.TimestampType)):  # Python lacks nanoseconds
        got, want = got.cast("int64"), want.cast("int64")
    return got.to_pylist() == want.to_pylist()


@pytest.mark.parametrize("values", KEPT + CONVERTED, ids=lambda values: str(values.type))
def test_round_trip(cur, values):
    for offset, length in [(0, 25), (3, 9), (11, 14), (25, 0)]:
        want = values.slice(offset, length)
        cur.adbc_ingest("t", pa.record_batch({"v": want}), "replace")
        for tail, part in [("", want), ("LIMIT 5 OFFSET 3", want[3:8])]:
            got = cur.execute(f"SELECT v FROM t {tail}").fetch_arrow_table()["v"]
            got.validate(full=True)
            assert same_values(got, part)
            assert got.type == want.type or not any(values is kept for kept in KEPT)


@pytest.mark.parametrize(
    "values",
    [
        pa.UnionArray.from_sparse(pa.array([0], "int8"), [pa.array([1])]),
        pa.array([Decimal(10**70)], pa.decimal256(76, -1)),
    ],
    ids=["union", "decimal256"],
)
def test_a_type_without_a_mapping_is_refused_by_name(mem, values, request):
    with pytest.raises(dbapi.NotSupportedError, match=request.node.callspec.id):
        mem.adbc_ingest("t", pa.table({"v": values}))


def test_field_metadata_and_unknown_extensions_travel(cur):
    opaque = pa.opaque(pa.int32(), "geometry", "vendor")
    schema = pa.schema([pa.field("a", pa.int8(), metadata={b"unit": b"\0m"}), pa.field("b", opaque)])
    table = pa.table([[1], opaque.wrap_array(pa.array([2], "int32"))], schema=schema)
    cur.adbc_ingest("t", table)
    assert cur.execute("SELECT * FROM t").fetch_arrow_table().equals(table, check_metadata=True)


def test_depth_limit(mem):
    nested = pa.int8()
    for _ in range(1000):
        nested = pa.list_(nested)
    with pytest.raises(dbapi.ProgrammingError, match="nested"):
        mem.adbc_ingest("t", pa.RecordBatchReader.from_batches(pa.schema({"v": nested}), []))


def test_two_fetches_share_their_buffers(conn, cur):
    n = 200_000
    cur.adbc_ingest("t", pa.table({"i": range(n), "s": [None if i % 9 == 0 else str(i) for i in range(n)]}))
    conn.commit()
    first, second = (cur.execute("SELECT * FROM t").fetch_arrow_table() for _ in range(2))
    assert len(addresses(first)) >= 4
    assert addresses(first) == addresses(second)


def test_a_batch_and_a_stream_outlive_everything(uri):
    want = pa.table({"s": [str(i) for i in range(200_000)]})
    with dbapi.connect(uri) as conn, conn.cursor() as cur:
        cur.adbc_ingest("t", want)
        column = cur.execute("SELECT * FROM t").fetch_arrow_table()["s"]
        with conn.cursor() as closed:
            stream = closed.execute("SELECT * FROM t").fetch_arrow()
        cur.execute("DROP TABLE t")
        assert pa.table(stream) == want
    with dbapi.connect() as conn, conn.cursor() as cur:  # enough garbage for several collections
        for _ in cur.execute("SELECT i::VARCHAR FROM range(15000000) t(i)").fetch_record_batch():
            pass
    assert column == want["s"]


def test_ingest_copies(cur):
    values = np.arange(100_000)
    cur.adbc_ingest("t", pa.table({"a": values}))
    values[:] = 0
    assert cur.execute("SELECT max(a) FROM t").fetchone() == (99_999,)


def test_a_result_does_not_point_into_its_parameters(mem):
    values = np.array([7])
    table = mem.execute("SELECT ? AS a", pa.record_batch({"0": values})).fetch_arrow_table()
    values[:] = 0
    assert table["a"].to_pylist() == [7]


def test_everything_is_released(conn):
    def work():
        table = pa.table({"a": range(100_000), "s": ["x"] * 100_000})
        with conn.cursor() as cur:
            cur.adbc_ingest("t", table, "replace")
            cur.adbc_ingest("t", table.to_batches()[0], "append")
            with pytest.raises(dbapi.Error):
                cur.adbc_ingest("t", table, "create")
            cur.execute("SELECT ?", [1]).fetchall()
            cur.execute("SELECT ?", table.select(["a"])).fetchone()
            cur.execute("SELECT * FROM t").fetchone()
            cur.execute("SELECT * FROM t")
            cur.adbc_statement.bind_stream(table)

    gc.collect()
    before = pa.total_allocated_bytes(), gauge(conn, "handles")
    work()
    gc.collect()
    assert (pa.total_allocated_bytes(), gauge(conn, "handles")) == before


def test_a_bound_stream_is_read_on_the_callers_thread(cur):
    source = sqlite3.connect(":memory:")  # refuses every other thread
    batches = (pa.record_batch({"a": source.execute("SELECT ?", [i]).fetchone()}) for i in range(50))
    assert cur.adbc_ingest("t", pa.RecordBatchReader.from_batches(pa.schema({"a": pa.int64()}), batches)) == 50
    source.close()


def test_a_result_can_be_ingested_on_its_own_connection(conn, cur):
    with conn.cursor() as reader:
        cur.adbc_ingest("t", reader.execute("SELECT * FROM range(300000)").fetch_arrow())
    assert cur.execute("SELECT count(*) FROM t").fetchone() == (300_000,)
