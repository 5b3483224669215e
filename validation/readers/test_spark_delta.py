"""Spark and we read each other's Delta tables, and write to them in turn. Each of Spark's statements takes a while."""

import datetime as dt
import json
from decimal import Decimal

import pyarrow as pa
import pytest
from adbc_driver_ursus import dbapi, write_parquet
from tests.support import LIBRARY

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")


@pytest.fixture
def ours(monkeypatch):
    """Run a statement, and return its rows."""
    monkeypatch.setenv("ADBC_DRIVER_URSUS_LIBRARY", str(LIBRARY))
    with dbapi.connect(autocommit=True) as connection, connection.cursor() as cursor:
        yield lambda sql: cursor.execute(sql).fetchall()


@pytest.fixture
def theirs(spark, tmp_path):
    """Run a statement in which $t stands for the test's table."""
    return lambda sql: [tuple(row) for row in spark.sql(sql.replace("$t", f"delta.`{tmp_path}`")).collect()]


def properties(**settings):
    return "TBLPROPERTIES (" + ", ".join(f"'delta.{key}' = '{value}'" for key, value in settings.items()) + ")"


def checkpoint(spark, root):
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.forTable(spark._jsparkSession, str(root)).checkpoint()


def drop_commits_before(root, version):
    for path in (root / "_delta_log").glob("0*"):
        if int(path.name[:20]) < version:
            path.unlink()


def test_a_table_with_every_feature(spark, ours, theirs, tmp_path):
    settings = {
        "columnMapping.mode": "id",
        "enableDeletionVectors": "true",
        "enableTypeWidening": "true",
        "enableRowTracking": "true",
        "enableInCommitTimestamps": "true",
        "checkpointPolicy": "v2",
        "checkpoint.writeStatsAsJson": "false",
    }
    theirs(f"""
        CREATE TABLE $t USING delta PARTITIONED BY (p) {properties(**settings)} AS
        SELECT int(id) id, 'a b/' || id % 2 p, named_struct('old', float(id / 10)) s, smallint(id) n,
               timestamp_ntz'2024-01-02 03:04:05.000006' local, timestamp'1500-01-02 03:04:05' instant,
               parse_json('{{"a":' || id || '}}') v
        FROM range(0, 1000, 1, 1)
    """)
    theirs("DELETE FROM $t WHERE id % 3 = 0")
    theirs("ALTER TABLE $t RENAME COLUMN s.old TO new")
    theirs("ALTER TABLE $t ALTER COLUMN s.new TYPE double")
    checkpoint(spark, tmp_path)
    log = tmp_path / "_delta_log"
    assert all(list(tmp_path.rglob(name)) for name in ("deletion_vector*", "*.checkpoint.*-*", "_sidecars/*"))

    history = sorted(theirs("DESCRIBE HISTORY $t"))
    for (_, local_time, *_), rows in zip(history[:2], [1000, 666], strict=True):
        at = local_time.astimezone(dt.UTC)
        assert ours(f"SELECT count(*) FROM delta_scan('{tmp_path}', timestamp = '{at}')") == [(rows,)]
    drop_commits_before(tmp_path, 3)

    def compare(where):
        same = "id, p, s.new, n, local, year(instant), dayofyear(instant)"
        want = theirs(f"SELECT {same}, to_json(v) FROM $t WHERE {where} ORDER BY id")
        assert ours(f"SELECT {same}, v::JSON::TEXT FROM '{tmp_path}' WHERE {where} ORDER BY id") == want
        return len(want)

    assert compare("id >= 0") == 666

    # Our upsert rewrites a file that has a deletion vector, widens a column and adds one.
    new = "SELECT id, 'a b/0' p, 70000 n, '[1]'::JSON::VARIANT v, 'x' added FROM (VALUES (0), (2)) t(id)"
    ours(f"COPY ({new}) TO '{tmp_path}' (UPSERT_BY id, MERGE_SCHEMA)")
    for i in range(9):
        ours(f"COPY (SELECT {2000 + i} id, 'c' p) TO '{tmp_path}' (APPEND, MERGE_SCHEMA)")
    assert (log / f"{13:020}.checkpoint.parquet").exists()
    drop_commits_before(tmp_path, 13)
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
    assert compare("id >= 0") == 666 + 1 + 9
    assert compare("n > 65536 OR s.new > 99.85") == 2
    assert theirs("SELECT count(DISTINCT _metadata.row_id), count(added) FROM $t") == [(676, 2)]
    theirs("DELETE FROM $t WHERE id IN (2, 2000)")
    assert ours(f"SELECT count(*), count(added) FROM '{tmp_path}'") == [(674, 1)]


def test_a_checkpoint_in_parts_and_shredded_variants(spark, ours, theirs, tmp_path):
    theirs(f"""
        CREATE TABLE $t USING delta PARTITIONED BY (at, bytes) {properties(enableVariantShredding="true")} AS
        SELECT id, timestamp_micros(id) at, binary('b' || id) bytes, parse_json('{{"a":' || id || '}}') v
        FROM range(0, 3, 1, 1)
    """)
    spark.conf.set("spark.databricks.delta.checkpoint.partSize", "2")
    checkpoint(spark, tmp_path)
    spark.conf.unset("spark.databricks.delta.checkpoint.partSize")
    assert len(list(tmp_path.glob("_delta_log/*.checkpoint.*.*.parquet"))) > 1
    (tmp_path / "_delta_log" / f"{0:020}.json").unlink()
    got = ours(f"SELECT id, epoch_us(\"at\"), bytes, v::JSON::TEXT FROM '{tmp_path}' ORDER BY id")
    assert got == [(i, i, b"b%d" % i, json.dumps({"a": i}, separators=",:")) for i in range(3)]


@pytest.mark.usefixtures("ours")
def test_spark_filters_our_table(theirs, tmp_path):
    long = "x" * 40
    table = pa.table(
        {
            "id": range(6),
            "p": pa.array([1, 1, None, None, 2, 2], pa.timestamp("us", "UTC")),
            "a name": [long + "a", long + "😀", "é" * 40, "😀" * 40, None, ""],
            "f": pa.array([0.1, 0.7, 1.0, float("nan"), float("-inf"), None], pa.float32()),
            "d": pa.array([Decimal(10**37 + i) for i in range(6)], pa.decimal128(38, 0)),
            "t": pa.array([-1001, -1, 1, 999, 1001, None], pa.timestamp("us", "UTC")),
            "local": pa.array([-1001, -1, 1, 999, 1001, None], pa.timestamp("us")),
            "s": [{"x": 1}, None, {"x": None}, {"x": 4}, None, None],
            "day": [dt.date(1500, 1, 1), dt.date(2024, 1, 1)] * 3,
        }
    )
    write_parquet(table, tmp_path, format="delta", partition_by="p")
    filters = {
        f"`a name` = '{long}😀'": [1],
        f"`a name` >= '{'😀' * 40}'": [3],
        "f > 2": [3],
        "f = float(0.7)": [1],
        "f < 0": [4],
        f"d = {10**37 + 3}": [3],
        "t = timestamp_micros(999)": [3],
        "t < timestamp_micros(-1000)": [0],
        "local >= timestamp_ntz'1970-01-01 00:00:00.001001'": [4],
        "s.x IS NULL": [1, 2, 4, 5],
        "p = timestamp_micros(2) AND day = date'1500-01-01'": [4],
        "p IS NULL": [2, 3],
    }
    for where, want in filters.items():
        assert sorted(row[0] for row in theirs(f"SELECT id FROM $t WHERE {where}")) == want, where


def test_rules_and_races(ours, theirs, tmp_path):
    theirs(f"CREATE TABLE $t (k STRING NOT NULL, v INT) USING delta {properties(**{'columnMapping.mode': 'name'})}")
    theirs("ALTER TABLE $t ADD CONSTRAINT small CHECK (v BETWEEN 0 AND 9 AND length(k) = 1)")
    with pytest.raises(dbapi.IntegrityError, match="CHECK constraint small"):
        ours(f"COPY (SELECT 'ab' k, 1 v) TO '{tmp_path}' (APPEND)")

    def write(k, v, meanwhile, **options):
        batch = pa.record_batch({"k": [k], "v": [v]})

        def batches():
            yield batch
            theirs(meanwhile)

        write_parquet(pa.RecordBatchReader.from_batches(batch.schema, batches()), tmp_path, **options)

    write("a", 1, "INSERT INTO $t VALUES ('b', 2)", mode="append")
    with pytest.raises(dbapi.Error, match="another writer"):
        write("a", 3, "DELETE FROM $t WHERE k = 'a'", upsert_by="k")
    assert theirs("SELECT * FROM $t") == ours(f"FROM '{tmp_path}'") == [("b", 2)]
