"""Write files of several formats and schemas into a directory, with pyarrow and Polars."""

import gzip
import os
import sys
from decimal import Decimal
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq

os.chdir(sys.argv[1])
for name in ("mixed/_staging", "csv"):
    os.makedirs(name)

narrow = {"id": pa.array([1], pa.int32()), "price": [Decimal("12.34")], "s": [{"a": 1}]}
wide = {"note": ["n"], "s": [{"b": "x", "a": 2}], "PRICE": [Decimal("1234.56")], "id": [5_000_000_000]}
pq.write_table(pa.table(narrow), "mixed/a.parquet")
pq.write_table(pa.table(wide), "mixed/b.parquet")
for name in ("clash.parquet", "mixed/.hidden.parquet", "mixed/_tmp.parquet", "mixed/_staging/c.parquet"):
    pq.write_table(pa.table({"id": ["one"]}), name)
Path("mixed/README.md").write_text("not data")

pq.write_table(pa.table([[1, 2], ["x", "y"], [3, 4]], names=["a", "b", "a"]), "twins.parquet")

keyed = pa.table({"v": [1, 2, 3], "year": [2020, 2021, 2020], "zip": ["007", "a/b", None]})
pq.write_to_dataset(keyed, "hive", partition_cols=["year", "zip"])

Path("csv/a.csv").write_text("zip,n\n10001,1\n")
Path("csv/b.csv.gz").write_bytes(gzip.compress(b"n;zip\n2,5;00501\n"))
Path("empty.csv").touch()

table = pa.table(
    {"n": [1, None], "c": pa.array(["x", "y"]).dictionary_encode(), "s": ["a string longer than twelve", None]}
)
for name, new in (("file.arrow", pa.ipc.new_file), ("stream.arrows", pa.ipc.new_stream)):
    with new(name, table.schema) as writer:
        writer.write_table(table, max_chunksize=1)
pyarrow.feather.write_feather(table, "lz4.feather", compression="lz4")
pl.from_arrow(table).write_ipc("polars.arrow")
pl.from_arrow(table).write_ipc("polars_zstd.arrow", compression="zstd")
Path("file.arrow.gz").write_bytes(gzip.compress(Path("file.arrow").read_bytes()))
