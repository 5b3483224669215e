"""Iceberg tables in both directions with Spark. Its Hadoop catalog keeps tables in directories, as we do."""

import datetime as dt
import json
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tests.iceberg_support import rows_of, sample
from tests.support import CLI, cli


@pytest.fixture(scope="module")
def warehouse(spark, tmp_path_factory):
    root = tmp_path_factory.mktemp("iceberg")
    spark.conf.set("spark.sql.catalog.ice", "org.apache.iceberg.spark.SparkCatalog")
    for key, value in {"type": "hadoop", "warehouse": f"file://{root}", "cache-enabled": "false"}.items():
        spark.conf.set(f"spark.sql.catalog.ice.{key}", value)
    return root / "n"


def ours(query):
    command = [CLI, "query", "--format", "arrow", query]
    return pa.ipc.open_stream(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout).read_all()


def run(spark, script):
    for statement in script.split(";"):
        spark.sql(statement)


def agreed(spark, warehouse, name):
    """Return the ids of a table's rows, once both engines give the same rows."""
    theirs = spark.table(f"ice.n.{name}").toArrow()
    assert rows_of(ours(f"FROM '{warehouse / name}'")) == rows_of(theirs)
    return sorted(theirs["id"].to_pylist())


def metadata_of(root):
    version = (root / "metadata" / "version-hint.text").read_text()
    return json.loads((root / "metadata" / f"v{version}.metadata.json").read_text())


def summary_of(root):
    return metadata_of(root)["snapshots"][-1]["summary"]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_deletes_and_evolution_then_our_changes(spark, warehouse, version):
    name, root = f"v{version}", warehouse / f"v{version}"
    mode = "copy-on-write" if version == 1 else "merge-on-read"
    run(
        spark,
        f"""CREATE TABLE ice.n.{name} (id INT, k STRING, old STRING, p STRUCT<x: FLOAT>)
            USING iceberg PARTITIONED BY (k)
            TBLPROPERTIES ('format-version' = {version}, 'write.delete.mode' = '{mode}',
                'write.delete.granularity' = 'partition');
        INSERT INTO ice.n.{name} SELECT id, id % 2, 'old', named_struct('x', 0.5) FROM range(6);
        ALTER TABLE ice.n.{name} ADD PARTITION FIELD bucket(2, id);
        ALTER TABLE ice.n.{name} DROP PARTITION FIELD k;
        ALTER TABLE ice.n.{name} ALTER COLUMN id TYPE BIGINT;
        ALTER TABLE ice.n.{name} RENAME COLUMN p.x TO y;
        ALTER TABLE ice.n.{name} DROP COLUMN old;
        ALTER TABLE ice.n.{name} ADD COLUMN old INT;
        INSERT INTO ice.n.{name} SELECT id, 'new', NULL, id FROM range(6, 12);
        INSERT INTO ice.n.{name} SELECT id, 'new', NULL, id FROM range(12, 18);
        DELETE FROM ice.n.{name} WHERE id % 5 = 1;
        DELETE FROM ice.n.{name} WHERE id % 7 = 3""",
    )
    assert (int(summary_of(root)["total-position-deletes"]) > 0) == (version > 1)
    assert bool(list(root.rglob("*.puffin"))) == (version == 3)
    live = [i for i in range(18) if i % 5 != 1 and i % 7 != 3]
    assert agreed(spark, warehouse, name) == live
    assert ours(f"SELECT id FROM '{root}' WHERE id IN (3, 4, 12) ORDER BY id")["id"].to_pylist() == [4, 12]
    row = "{} id, 'ours' k, {{'y': 1.5}} p, 0 AS old"
    cli("export", f"SELECT {row.format('unnest([1, 5, 12])')}", root, "--upsert-by", "id")
    cli("export", f"SELECT {row.format(20)}", root, "--append")
    run(spark, f"DELETE FROM ice.n.{name} WHERE id = 5 AND k = 'ours'")
    cli("vacuum", root, "--retention", "0s")
    assert agreed(spark, warehouse, name) == sorted({*live, 1, 20} - {5})
    if version == 3:
        row_ids = spark.sql(f"SELECT _row_id FROM ice.n.{name}").toArrow()["_row_id"]
        assert len(row_ids.drop_null().unique()) == len(row_ids)
    cli("export", f"SELECT {row.format(30)}", root, "--overwrite")
    assert agreed(spark, warehouse, name) == [30]
    assert summary_of(root)["total-delete-files"] == "0"


def delete_by_equality(spark, root, name, values, partition=None):
    """Commit an equality delete through Iceberg's Java API, since Spark's SQL writes none."""
    iceberg = spark._jvm.org.apache.iceberg
    table = iceberg.hadoop.HadoopTables(spark._jsc.hadoopConfiguration()).load(f"file://{root}")
    key = table.schema().select([name])
    ids = spark.sparkContext._gateway.new_array(spark._jvm.int, 1)
    ids[0] = key.findField(name).fieldId()
    builder = getattr(iceberg.data, "GenericFileWriterFactory$Builder")(table)
    factory = builder.equalityFieldIds(ids).equalityDeleteRowSchema(key).build()
    file = table.io().newOutputFile(f"file://{root}/data/{name}-{values[0]}.parquet")
    within = None
    if partition:
        within = iceberg.data.GenericRecord.create(table.spec().partitionType())
        within.set(0, partition)
    output = iceberg.encryption.EncryptedFiles.plainAsEncryptedOutput(file)
    writer = factory.newEqualityDeleteWriter(output, table.spec(), within)
    for value in values:
        record = iceberg.data.GenericRecord.create(key)
        record.setField(name, value)
        writer.write(record)
    writer.close()
    table.newRowDelta().addDeletes(writer.toDeleteFile()).commit()


def test_equality_deletes(spark, warehouse):
    root = warehouse / "keyed"
    run(
        spark,
        "CREATE TABLE ice.n.keyed USING iceberg AS SELECT int(id) id, nullif(string(id % 4), '0') k FROM range(8)",
    )
    delete_by_equality(spark, root, "id", [1, 2])
    delete_by_equality(spark, root, "k", ["3", None])
    run(spark, "INSERT INTO ice.n.keyed VALUES (1, '3'); ALTER TABLE ice.n.keyed ALTER COLUMN id TYPE BIGINT")
    assert agreed(spark, warehouse, "keyed") == [1, 5, 6]
    run(spark, "ALTER TABLE ice.n.keyed DROP COLUMN k")
    assert ours(f"FROM '{root}' ORDER BY id")["id"].to_pylist() == [1, 5, 6]
    cli("export", "SELECT unnest([2, 5]) id", root, "--upsert-by", "id")
    assert ours(f"FROM '{root}' ORDER BY id")["id"].to_pylist() == [1, 2, 5, 6]


def test_an_equality_delete_stays_in_its_partition_unless_it_has_none(spark, warehouse):
    root = warehouse / "scoped"
    run(spark, "CREATE TABLE ice.n.scoped (id INT, k STRING, n INT) USING iceberg PARTITIONED BY (k)")
    run(spark, "INSERT INTO ice.n.scoped SELECT id, if(id < 3, 'a', 'b'), id % 3 FROM range(6)")
    delete_by_equality(spark, root, "n", [0], partition="a")
    run(spark, "ALTER TABLE ice.n.scoped DROP PARTITION FIELD k")
    delete_by_equality(spark, root, "n", [1])
    assert agreed(spark, warehouse, "scoped") == [2, 3, 5]
    assert ours(f"SELECT id FROM '{root}' WHERE k = 'b' ORDER BY id")["id"].to_pylist() == [3, 5]


@pytest.mark.parametrize("partitioning", ["truncate(2, id)", "bucket(3, text),day(instant),price,month(day)"])
def test_spark_filters_our_tables(spark, warehouse, tmp_path, partitioning):
    name, rows = f"filtered{len(partitioning)}", sample()
    pq.write_table(rows, tmp_path / "rows.parquet")
    cli(
        "export",
        f"FROM '{tmp_path}/rows.parquet'",
        warehouse / name,
        "--format",
        "iceberg",
        "--partition-by",
        partitioning,
    )
    assert agreed(spark, warehouse, name) == list(range(8))
    table = spark.table(f"ice.n.{name}")
    for column in ("big", "double", "price", "wide", "text", "bytes", "day", "instant"):
        values = rows[column].to_pylist()
        for i in (1, 3) if column != "text" else (1, 3, 4, 5):
            value = values[i].astimezone(dt.UTC) if column == "instant" else values[i]
            assert [row.id for row in table.where(table[column] == value).select("id").collect()] == [i], column


def test_variants_and_odd_names(spark, warehouse):
    query = """SELECT 1 id, '{"a": [1, "b"]}'::JSON::VARIANT v, 'x' "1 odd-name\""""
    cli("export", query, warehouse / "odd", "--format", "iceberg", "--partition-by", "1 odd-name")
    run(spark, """INSERT INTO ice.n.odd SELECT 2, parse_json('[2.5]'), 'y'""")
    found = spark.sql("SELECT to_json(v) FROM ice.n.odd WHERE `1 odd-name` = 'x'").collect()
    assert [row[0] for row in found] == ['{"a":[1,"b"]}']
    assert ours(f"""SELECT v::JSON::TEXT j FROM '{warehouse}/odd' WHERE "1 odd-name" = 'y'""")["j"].to_pylist() == [
        "[2.5]"
    ]


def test_races_with_spark(spark, warehouse):
    root = warehouse / "raced"
    cli("export", "SELECT range AS id FROM range(3)", root, "--format", "iceberg")
    run(spark, "ALTER TABLE ice.n.raced SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')")

    def race(statement, *flags):
        """Spark commits while our job, which has opened the table, still reads its rows."""
        command = [
            CLI,
            "export",
            "FROM read_csv('-', columns = {id: 'BIGINT'})",
            root,
            *flags,
        ]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
            job.stdin.write("id\n" + "\n" * (1 << 18))  # more than a pipe holds, so the job must have begun to read
            job.stdin.flush()
            run(spark, statement)
            return job.communicate("1\n")[1]

    assert "another writer has deleted rows from" in race("DELETE FROM ice.n.raced WHERE id = 0", "--overwrite")
    assert agreed(spark, warehouse, "raced") == [1, 2]
    race("INSERT INTO ice.n.raced VALUES (3)", "--append")
    assert [row.id for row in spark.sql("SELECT id FROM ice.n.raced WHERE id > 0 ORDER BY id").collect()] == [
        1,
        1,
        2,
        3,
    ]


def test_spark_finds_partitions_of_empty_text_and_reads_uuids(spark, warehouse):
    key = "00000000-0000-0000-0000-00000000000a"
    rows = f"FROM (VALUES (1, '', '{key}'::UUID), (2, 'b', NULL)) t(id, text, key)"
    cli("export", rows, warehouse / "empty", "--format", "iceberg", "--partition-by", "text,bucket(2, key)")
    for where in ("text = ''", "text = 'b' AND key IS NULL"):
        assert spark.sql(f"SELECT id FROM ice.n.empty WHERE {where}").count() == 1
    assert [row.key for row in spark.sql("SELECT key FROM ice.n.empty WHERE id = 1").collect()] == [key]
