"""Writes the samples beside this file. They are tiny, since tests flip each of their bits in turn."""

from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
LONG = "more than twelve bytes"


def ipc(name: str, *batches: dict[str, pa.Array], **options: Any) -> None:
    """Writes a stream if the name ends in .arrows, and else a file."""
    records = [pa.record_batch(columns, metadata={"k": "v"}) for columns in batches]
    new = pa.ipc.new_stream if name.endswith(".arrows") else pa.ipc.new_file
    with new(HERE / name, records[0].schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        for record in records:
            writer.write_batch(record, custom_metadata={"m": "n"})


def parquet(name: str, columns: dict[str, pa.Array], **options: Any) -> None:
    defaults = {"compression": "none", "use_dictionary": False, "store_schema": False, "data_page_version": "1.0"}
    pq.write_table(pa.table(columns), HERE / f"{name}.parquet", **(defaults | options))


def categories(*values: str) -> pa.Array:
    return pa.array(values).dictionary_encode()


ints = pa.array([1, None, 300])
text = pa.array(["a", None, LONG])
nested = {
    "l": pa.array([[1, None], None, []], pa.list_(pa.int16())),
    "m": pa.array([[("k", True)], None, []], pa.map_(pa.string(), pa.bool_())),
    "f": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.int8(), 2)),
    "s": pa.array([{"x": 1.5}, None, {"x": None}]),
}
typed = {
    "t": pa.array([1, None, 3], pa.timestamp("ms", "Europe/Oslo")),
    "d": pa.array([Decimal("1.5"), None, Decimal("-2.5")], pa.decimal128(20, 1)),
    "c": pa.array([1, 2, 3], pa.time32("ms")),
    "u": pa.array([b"0123456789abcdef", None, None], pa.uuid()),
}
rare = {
    "n": pa.nulls(2),
    "r": pa.RunEndEncodedArray.from_arrays([2], ["a"]),
    "v": pa.array([[1], None], pa.list_view(pa.int8())),
}
deltas = [{"c": categories("a", "b")}, {"c": categories("a", "b", "c")}]
view_deltas = [{"c": pa.DictionaryArray.from_arrays([0], text[:n].cast(pa.string_view()))} for n in (1, 3)]
list_views = pa.array([[1, None], None, [2]], pa.list_view(pa.int16()))
list_deltas = [{"c": pa.DictionaryArray.from_arrays([0], list_views[:n])} for n in (1, 3)]

five = pa.table({f"c{i}": [i] for i in range(5)})
with pa.ipc.new_stream(HERE / "five.arrows", five.schema) as stream:
    stream.write_table(five)
ipc("nested.arrows", nested)
ipc("typed.arrows", typed)
ipc("rare.arrows", rare)
ipc("union.arrows", {"u": pa.UnionArray.from_sparse(pa.array([0, 0, 0], pa.int8()), [ints])})
ipc("views.arrows", {"v": text.cast(pa.string_view())})
ipc("legacy.arrows", {"s": text}, use_legacy_format=True, metadata_version=pa.ipc.MetadataVersion.V4)
ipc("lz4.arrows", {"s": text}, compression="lz4")
ipc("zstd.arrow", {"s": text}, compression="zstd")
ipc("deltas.arrow", *deltas, emit_dictionary_deltas=True)
ipc("view_deltas.arrows", *view_deltas, emit_dictionary_deltas=True)
ipc("list_deltas.arrows", *list_deltas, emit_dictionary_deltas=True)

parquet("plain", {"i": ints, "s": text, "b": pa.array([True, None, False])})
parquet("nested", nested, store_schema=True, write_statistics=False)
parquet("typed", typed, store_schema=True, data_page_version="2.0")
parquet("dictionary", {"c": categories("a", "b", "a"), "i": ints}, use_dictionary=True, store_schema=True)
parquet("indexed", {"i": ints}, write_page_index=True, max_rows_per_page=2, bloom_filter_options={"i": {"ndv": 3}})
parquet("int96", {"t": typed["t"]}, use_deprecated_int96_timestamps=True)
encodings = {
    "i": "DELTA_BINARY_PACKED",
    "l": "DELTA_LENGTH_BYTE_ARRAY",
    "p": "DELTA_BYTE_ARRAY",
    "f": "BYTE_STREAM_SPLIT",
    "b": "RLE",
}
encoded = {"i": ints, "l": text, "p": text, "f": pa.array([1.5, None, 2.5]), "b": pa.array([True, None, False])}
parquet("encodings", encoded, column_encoding=encodings, write_statistics=False, data_page_version="2.0")
count = range(150)
long = {
    "i": pa.array([n**3 for n in count], pa.int32()),
    "l": pa.array(["x" * (n % 3) for n in count]),
    "p": pa.array([b"%03d" % n for n in count], pa.binary(3)),
    "f": pa.array([n / 2 if n % 9 == 0 else None for n in count], pa.float32()),
    "b": pa.array([n % 7 == 0 for n in count]),
    "d": pa.array([["ab"[n % 2]] * (n % 3) for n in count]),
}
parquet("long", long, column_encoding=encodings, use_dictionary=["d.list.element"], write_statistics=False)
for codec in ["snappy", "gzip", "brotli", "zstd", "lz4"]:
    parquet(codec, {"s": pa.array([LONG] * 3)}, compression=codec, write_statistics=False)
