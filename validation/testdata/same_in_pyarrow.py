"""Compare each N.arrows in a directory with N.parquet and N-direct.parquet, as pyarrow reads them."""

import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def plain(scalar, fetched):
    """Spell a value without its unit or layout. `fetched` is the type that the driver gave it."""
    if not scalar.is_valid:
        return None
    kind = scalar.type
    if isinstance(fetched, pa.BaseExtensionType):
        return plain(scalar, fetched.storage_type)
    if isinstance(kind, pa.BaseExtensionType):
        return plain(scalar.value, fetched)
    if pa.types.is_dictionary(kind):
        return plain(scalar.value, fetched)
    if pa.types.is_interval(fetched):
        parts = scalar.as_py()
        return tuple(parts) if pa.types.is_interval(kind) else (parts["months"], parts["days"], parts["nanoseconds"])
    if pa.types.is_struct(kind):
        return [plain(scalar[i], field.type) for i, field in enumerate(fetched)]
    if pa.types.is_map(kind):
        return [plain(entry, fetched.field(0).type) for entry in scalar.values]
    if pa.types.is_nested(kind):
        return [plain(item, fetched.value_type) for item in scalar.values]
    if hasattr(kind, "unit"):
        return scalar.value * NANOS[kind.unit]
    if pa.types.is_date(kind):
        return scalar.cast(pa.date32()).value
    if pa.types.is_floating(kind):
        return repr(float(scalar.as_py()))
    return scalar.as_py()


def columns(table, schema):
    table.validate()
    return {f.name: [plain(value, f.type) for value in table[f.name]] for f in schema}


streams = sorted(Path(sys.argv[1]).glob("*.arrows"))
for stream in streams:
    fetched = pa.ipc.open_stream(stream).read_all()
    want = columns(fetched, fetched.schema)
    for name in (f"{stream.stem}.parquet", f"{stream.stem}-direct.parquet"):
        got = columns(pq.ParquetFile(stream.with_name(name)).read(), fetched.schema)
        for column in want:
            assert got[column] == want[column], (name, fetched.field(column), got[column], want[column])
print(len(streams))
