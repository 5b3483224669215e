"""With --compat spark, Spark reads every type, and what it would lose is refused."""

import datetime as dt
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tests.support import cli
from type_matrix import MATRIX, column, shapes, values

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")

COMPAT = "--compat", "spark"
IN_NANOSECONDS = {name: array.type for name, array in MATRIX.items() if "[ns" in name and "time64" not in name}
EXACT = MATRIX | {name: column([-9 * 10**18, -1000, 0, 9 * 10**18], kind) for name, kind in IN_NANOSECONDS.items()}


def clock(nanos):
    seconds, fraction = divmod(nanos, 10**9)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}" + f".{fraction:09}".rstrip("0").rstrip(".")


def as_converted(name):
    if "time32" in name or "time64" in name:
        return clock
    return (lambda raw: str(uuid.UUID(bytes=raw))) if name == "uuid" else (lambda v: v)


def test_spark_reads_every_type(spark, parquetio, tmp_path):
    columns = {}
    for name, array in EXACT.items():
        table = pa.concat_tables([shapes(array)] * 4).slice(0, 14)
        columns |= {f"{shape} {name}": table[shape] for shape in table.column_names}
    out = tmp_path / "out.parquet"
    cli("export", f"FROM '{parquetio.write(pa.table(columns))}'", out, "--verify", *COMPAT)
    frame = spark.read.parquet(str(out))
    got = frame.toArrow()
    for name, want in columns.items():
        assert values(got[name]) == values(want, as_converted(name.split(" ", 1)[1])), name
    assert dict(frame.dtypes)["listed duration[s]"] == "array<interval day to second>"
    stored = pq.read_schema(out)
    assert [str(stored.field(f"plain {name}").type) for name in ("uint8", "uint32", "uint64", "halffloat")] == [
        *("int16", "int64", "decimal128(20, 0)", "float")
    ]


def test_copy_with_partitions(spark, tmp_path):
    key = uuid.UUID(int=7)
    source = f"""SELECT '{key}'::UUID id, TIME '10:00:00.5' t, '007' code, 1.25 price, 255::UTINYINT n,
        TIMESTAMP_NS '2024-01-02 03:04:05.000006' stamp, INTERVAL '-1 day' i, INTERVAL 90 MINUTE::DURATION_S d
        UNION ALL BY NAME SELECT 'x' code"""
    cli("query", f"COPY ({source}) TO '{tmp_path}/d' (COMPAT 'spark', PARTITION_BY (id, t, code, price))")
    [row] = spark.read.parquet(f"{tmp_path}/d").filter("n = 255").toArrow().to_pylist()
    assert row == {
        **{"id": str(key), "t": dt.time(10, 0, 0, 500_000), "code": "007"},
        **{"price": Decimal("1.25"), "n": 255},
        **{"stamp": dt.datetime(2024, 1, 2, 3, 4, 5, 6), "d": dt.timedelta(minutes=90)},
        "i": {"months": 0, "days": -1, "nanoseconds": 0},
    }


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("SELECT 1 k, [TIMESTAMP_NS '2024-01-02 03:04:05.000000006'] v", 'column "v", row 0: 2024-01-02 03:04:05.0000'),
        ("SELECT unnest(['a', '']) k, 1 v", 'column "k", row 1: Spark has no name for a partition of the empty string'),
        ("SELECT unnest(['1', '007']) k, 1 v", 'column "k", row 1: Spark would read the partition value "007"'),
        ("SELECT unnest(['1.5', '1.10']) k, 1 v", 'column "k", row 1: Spark would read the partition value "1.10"'),
        ("SELECT 1234567890.1234567891 k, 1 v", 'column "k", row 0: Spark would read the partition value 1234567890.1'),
        ("SELECT 'a'::BLOB k, 1 v", 'cannot partition by "k" for Spark'),
    ],
)
def test_a_loss_is_refused(tmp_path, source, message):
    assert message in cli("export", source, tmp_path / "d", "--partition-by", "k", *COMPAT, status=1).stderr
    assert not (tmp_path / "d").exists()


def test_names_that_differ_only_in_case_are_refused(tmp_path):
    pq.write_table(pa.table({"s": [{"a": 1, "A": 2}]}), tmp_path / "in.parquet")
    message = cli("export", f"FROM '{tmp_path}/in.parquet'", tmp_path / "out.parquet", *COMPAT, status=1).stderr
    assert 'Spark cannot tell the columns "s.a" and "s.A" apart' in message


def annotated(name, array, extension, parameters=""):
    metadata = {"ARROW:extension:name": extension, "ARROW:extension:metadata": parameters}
    return pa.table([array], pa.schema([pa.field(name, array.type, metadata=metadata)]))


def test_annotated_types(spark, parquetio, tmp_path):
    wide, point = "-" + "9" * 70 + ".000001", bytes.fromhex("0101000000" + "00" * 16)
    tables = [
        pa.table({"wide": pa.array([[Decimal(wide), None]], pa.list_(pa.decimal256(76, 6)))}),
        annotated("utc", pa.array([dt.time(10, 0, 1)]), "parquet.time_utc"),
        annotated("bson", pa.array([b"\5\0\0\0\0"]), "parquet.bson"),
        annotated("period", pa.array([600]), "example.period", "M"),
        annotated("halves", pa.array([[1.5]], pa.list_(pa.float16())), "example.embedding"),
        annotated("point", pa.array([point]), "geoarrow.wkb", "{}"),
    ]
    source = ", ".join(f"'{parquetio.write(table)}'" for table in tables)
    query = f"SELECT *, TIME_NS '10:00:00.123456789' k FROM {source}"
    cli("export", query, tmp_path / "d", "--partition-by", "k", "--verify", *COMPAT)
    assert spark.read.parquet(f"{tmp_path}/d").toArrow().to_pylist() == [
        {"wide": [wide, None], "utc": "10:00:01+00", "bson": b"\5\0\0\0\0", "period": 600}
        | {"halves": [1.5], "point": point, "k": "10:00:00.123456789"}
    ]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (annotated("v", pa.array([1], pa.timestamp("ns")), "example.event"), "cast it to its storage"),
        (annotated("v", pa.array([None], pa.binary()), "geoarrow.wkb", '{"crs": "EPSG:3857"}'), "reference system"),
    ],
)
def test_an_annotation_is_not_dropped(parquetio, tmp_path, table, message):
    refused = cli("export", f"FROM '{parquetio.write(table)}'", tmp_path / "out.parquet", *COMPAT, status=1)
    assert message in refused.stderr


def test_a_variant_stays_a_variant(spark, tmp_path):
    source = "SELECT {'a': 1}::VARIANT v, INTERVAL 1 SECOND::DURATION_MS d, TIME '10:00' t"
    cli("export", source, tmp_path / "out.parquet", *COMPAT)
    frame = spark.read.parquet(str(tmp_path / "out.parquet"))
    assert frame.dtypes == [("v", "variant"), ("d", "interval day to second"), ("t", "string")]
    assert frame.selectExpr("to_json(v)").first()[0] == '{"a":1}'
