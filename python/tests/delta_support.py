"""What the tests of Delta tables share."""

import datetime as dt
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder
from seaweed import KEY, SECRET


def sample():
    """Rows that are hard on statistics, two to a file."""
    long, big = "x" * 40, 10**36
    moments = [-1001, -1, 1, 999, 1_700_000_000_123_456, 1_700_000_000_123_999, None, 5]
    decimals = [-big - 3, -big - 1, 1, 2, big + 1, big + 3, None, None]
    return pa.table(
        {
            "id": range(8),
            "tiny": pa.array([-128, -1, 0, None, 5, 127, None, None], pa.int8()),
            "big": [-(2**63), -(2**53) - 1, 0, 1, 2**53 + 1, 2**63 - 1, None, None],
            "flag": [False, False, True, True, True, False, None, None],
            "single": pa.array([-0.1, 0.1, 0.7, 1e30, 1.0, float("nan"), None, 3], pa.float32()),
            "double": [float("-inf"), -0.1, 0.1, 1e300, 1.0, float("nan"), 2.0, float("inf")],
            "price": pa.array([Decimal(n) / 100 for n in range(-3, 4)] + [None], pa.decimal128(9, 2)),
            "wide": pa.array([n and Decimal(f"{n}e-2") for n in decimals], pa.decimal128(38, 2)),
            "text": ["", "a", long + "a", long + "😀", "é" * 70, "😀" * 70, None, 'q"\\'],
            "bytes": [b"", b"\0", b"\xff", b"\xff\xff", None, None, b"a", b"b"],
            "day": [dt.date(year, 1, 2) for year in (1, 1600, 1969, 1970, 2024, 9999)] + [None, None],
            "instant": pa.array(moments, pa.timestamp("us", "UTC")),
            "local": pa.array(moments, pa.timestamp("us")),
            "point": [{"x": i, "y": str(i)} if i % 3 else None for i in range(8)],
            "items": [[1, None], [], None, [2], [3], [4], None, None],
            "pairs": pa.array([[("a", 1)], [], None, [("b", None)]] * 2, pa.map_(pa.string(), pa.int64())),
        }
    )


def literal(value, arrow_type):
    """Spell a value for our SQL and for DataFusion's."""
    if pa.types.is_timestamp(arrow_type):
        return f"'{value.isoformat(' ')}'"
    if pa.types.is_floating(arrow_type):
        return f"CAST('{value}' AS {'FLOAT' if arrow_type.bit_width == 32 else 'DOUBLE'})"
    if pa.types.is_decimal(arrow_type):
        return f"CAST('{value}' AS DECIMAL({arrow_type.precision}, 2))"
    return f"'{value}'" if isinstance(value, str | dt.date) else str(value)


def where_clauses(table, operators=("=", "<", "<=", ">", ">=")):
    """Compare each column of the sample with each of its values."""
    yield from ("point.x = 4", "point.x IS NULL", "point.y > '6'", "point IS NULL", "items IS NOT NULL")
    for name, values in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_nested(values.type):
            continue
        yield from (f'"{name}" IS NULL', f'"{name}" IS NOT NULL')
        for value in values.drop_null().unique().to_pylist():
            if not isinstance(value, bytes):
                yield from (f'"{name}" {operator} {literal(value, values.type)}' for operator in operators)


def rows_of(table):
    """The rows in order, as text, in which a NaN equals itself."""
    return [repr(row).replace("zoneinfo.ZoneInfo(key='UTC')", "UTC") for row in table.sort_by("id").to_pylist()]


def their_rows(root, query="SELECT * FROM t", options=None):
    """What delta-rs finds in a table, which the query calls t."""
    table = DeltaTable(root, storage_options=options)
    return pa.table(QueryBuilder().register("t", table).execute(query).read_all()).to_pylist()


def s3_options(endpoint):
    """The server's settings, as we and as delta-rs take them."""
    settings = {"endpoint": endpoint, "region": "us-east-1", "access_key_id": KEY, "secret_access_key": SECRET}
    ours = {f"ursus.s3.{name}": value for name, value in settings.items()}
    return ours, {f"aws_{name}": value for name, value in settings.items()} | {"aws_allow_http": "true"}


def field(name, delta_type, metadata=None, nullable=True):
    return {"name": name, "type": delta_type, "nullable": nullable, "metadata": metadata or {}}


class Log:
    """A table's log, for what delta-rs does not write."""

    def __init__(self, root):
        self.root = root

    def path(self, version, ending="json"):
        return self.root / "_delta_log" / f"{version:020}.{ending}"

    def versions(self):
        return len(list(self.root.glob("_delta_log/*.json")))

    def actions(self, version, kind):
        lines = map(json.loads, self.path(version).read_text().splitlines())
        return [line[kind] for line in lines if kind in line]

    def commit(self, *actions):
        self.path(self.versions()).write_text("".join(json.dumps(action) + "\n" for action in actions))

    def create(self, fields, features=(), properties=None, partition_by=(), writer_features=(), reader=3):
        self.path(0).parent.mkdir(parents=True)
        protocol = {
            "minReaderVersion": reader,
            "minWriterVersion": 7,
            "readerFeatures": [*features],
            "writerFeatures": [*features, *writer_features],
        }
        metadata = {
            "id": "7f3c9d0e-0000-4000-8000-000000000000",
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps({"type": "struct", "fields": fields}),
            "partitionColumns": [*partition_by],
            "configuration": properties or {},
        }
        self.commit({"protocol": protocol}, {"metaData": metadata})

    def add(self, table, **options):
        """Write a data file, and return its add action."""
        path = self.root / f"{len(list(self.root.glob('*.parquet')))}.parquet"
        pq.write_table(table, path, **options)
        return {
            "path": path.name,
            "partitionValues": {},
            "size": path.stat().st_size,
            "modificationTime": 0,
            "dataChange": True,
            "stats": json.dumps({"numRecords": len(table)}),
        }
