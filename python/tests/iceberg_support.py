"""What the tests of Iceberg tables share."""

import datetime as dt
import json
import uuid
from decimal import Decimal

import pyarrow as pa
from pyiceberg import expressions
from pyiceberg.table import StaticTable


def sample():
    """Rows that are hard on statistics and on partition transforms."""
    long, big = "x" * 40, 10**36
    moments = [-1_000_001, -1, 1, 3_600_000_000, 1_700_000_000_123_456, 1_700_100_000_123_999, None, 5]
    wide = [n and Decimal(f"{n}e-2") for n in (-big - 3, -big - 1, -128, 128, big + 1, big + 3, None, None)]
    return pa.table(
        {
            "id": pa.array(range(8), pa.int32()),
            "big": [-(2**62), -(2**53) - 1, 0, 1, 2**53 + 1, 2**63 - 1, None, None],
            "flag": [False, False, True, True, True, False, None, None],
            "single": pa.array([-0.5, 0.25, 0.75, 2.0**90, 1.0, float("nan"), None, 3], pa.float32()),
            "double": [float("-inf"), -0.1, 0.1, 1e300, 1.0, float("nan"), 2.0, float("inf")],
            "price": pa.array(
                [Decimal(n) / 100 for n in (-129, -128, -1, 0, 127, 128, 256)] + [None], pa.decimal128(9, 2)
            ),
            "wide": pa.array(wide, pa.decimal128(38, 2)),
            "text": ["", "a/b c", long + "a", long + "😀", "é" * 17, "\U0010ffff" * 17, None, 'q"%'],
            "bytes": [b"", b"\0", b"\xff", b"\xff" * 20, None, None, b"a" * 20, b"b"],
            "day": [dt.date(year, 1, 2) for year in (1600, 1601, 1969, 1970, 2024, 9999)] + [None, None],
            "instant": pa.array(moments, pa.timestamp("us", "UTC")),
            "local": pa.array(moments, pa.timestamp("us")),
            "point": [{"x": i, "y": str(i)} if i % 3 else None for i in range(8)],
            "items": [[1, None], [], None, [2], [3], [4], None, None],
            "pairs": pa.array([[("a", 1)], [], None, [("b", None)]] * 2, pa.map_(pa.string(), pa.int64())),
        }
    )


def with_uuid_and_time(table):
    """Add the types that Spark lacks."""
    keys = [uuid.UUID(int=n << 125).bytes for n in range(7)] + [None]
    times = [dt.time(hour, 0, 0, hour) for hour in range(7)] + [None]
    return table.append_column("key", pa.array(keys, pa.uuid())).append_column("time", pa.array(times))


def rows_of(table):
    """The rows by their id, in a form in which a NaN equals itself and zones do not differ."""

    def plain(value):
        if isinstance(value, dt.datetime) and value.tzinfo:
            return value.astimezone(dt.UTC).isoformat()
        return repr(value)

    return [{name: plain(value) for name, value in row.items()} for row in sorted(table.to_pylist(), key=by_id)]


def by_id(row):
    return row["id"]


COMPARISONS = {
    "=": (expressions.EqualTo, lambda a, b: a == b),
    "<": (expressions.LessThan, lambda a, b: a < b),
    ">=": (expressions.GreaterThanOrEqual, lambda a, b: a >= b),
}


def comparisons(table, names):
    """Yield a column, an operator, a value, and the ids of the rows that pass. Rows with a NaN are left out."""
    for name in names:
        values = table[name].to_pylist()
        present = {i: value for i, value in enumerate(values) if value is not None and value == value}
        for value in dict.fromkeys(present.values()):
            for operator, (_, holds) in COMPARISONS.items():
                yield name, operator, value, {i for i, have in present.items() if holds(have, value)}


def flat_columns(table):
    return [field.name for field in table.schema if not pa.types.is_nested(field.type)]


def nan_rows(table, name):
    return {i for i, value in enumerate(table[name].to_pylist()) if value != value}


def their_table(root, properties=None):
    """PyIceberg's view of a table in a directory."""
    return StaticTable.from_metadata(str(root), properties or {})


def edit_metadata(root, change):
    """Change the current metadata of a directory's table in place, for what no peer here writes."""
    version = (root / "metadata" / "version-hint.text").read_text()
    path = root / "metadata" / f"v{version}.metadata.json"
    metadata = json.loads(path.read_text())
    change(metadata)
    path.write_text(json.dumps(metadata))
