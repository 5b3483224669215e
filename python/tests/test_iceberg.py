"""Iceberg tables by their paths, in both directions with PyIceberg."""

import datetime as dt
import os
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi, write_parquet
from iceberg_support import (
    COMPARISONS,
    comparisons,
    edit_metadata,
    flat_columns,
    nan_rows,
    rows_of,
    sample,
    their_table,
    with_uuid_and_time,
)
from pyiceberg import transforms, types
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import ManifestFile
from seaweed import BUCKET, KEY, SECRET
from support import CLI, cli, code_blocks, run

ROWS = with_uuid_and_time(sample())


@pytest.fixture
def catalog(tmp_path):
    with SqlCatalog("test", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=f"file://{tmp_path}") as catalog:
        catalog.create_namespace("n")
        yield catalog


@pytest.fixture
def cached_manifests(monkeypatch):
    """Have PyIceberg decode each manifest once, and not again for each of hundreds of filters. None ever changes."""
    decode, decoded = ManifestFile.fetch_manifest_entry, {}

    def cached(manifest, io, discard_deleted=True):
        key = manifest.manifest_path, discard_deleted
        if key not in decoded:
            decoded[key] = decode(manifest, io, discard_deleted)
        return decoded[key]

    monkeypatch.setattr(ManifestFile, "fetch_manifest_entry", cached)


def fetch(cursor, sql, *parameters):
    return cursor.execute(sql, parameters or None).fetch_arrow_table()


def check_our_filters(cursor, location, names):
    for name, operator, value, want in comparisons(ROWS, names):
        parameters = pa.record_batch([pa.array([value], ROWS[name].type)], names=["0"])
        found = cursor.execute(f"""SELECT id FROM iceberg_scan('{location}') WHERE "{name}" {operator} ?""", parameters)
        want |= nan_rows(ROWS, name) if operator == ">=" else set()
        assert {i for (i,) in found.fetchall()} == want, (name, operator, value)


def check_their_filters(table, names):
    """Planning is what statistics decide, so the files are looked at and not read."""
    ids = {
        task.file.file_path: pq.read_table(task.file.file_path, partitioning=None)["id"].to_pylist()
        for task in table.scan().plan_files()
    }
    skipped = 0
    for name, operator, value, want in comparisons(ROWS, names):
        if isinstance(value, dt.datetime | dt.time | dt.date):
            value = value.isoformat()
        tasks = table.scan(COMPARISONS[operator][0](name, value)).plan_files()
        assert want <= {i for task in tasks for i in ids[task.file.file_path]}, (name, operator, value)
        skipped += len(ids) - len(tasks)
    assert skipped


def test_we_read_theirs(mem, catalog):
    table = catalog.create_table("n.t", ROWS.schema)
    for start in range(0, 8, 2):
        table.append(ROWS.slice(start, 2))
    read = fetch(mem, f"FROM iceberg_scan('{table.metadata_location}')")
    assert rows_of(read) == rows_of(ROWS)
    assert read["id"].to_pylist() == list(range(8))
    check_our_filters(mem, table.metadata_location, flat_columns(ROWS))


def test_they_read_ours(mem, tmp_path, cached_manifests):
    for start in range(0, 8, 2):
        write_parquet(ROWS.slice(start, 2), tmp_path, format="iceberg", mode="append")
    table = their_table(tmp_path)
    assert table.format_version == 2
    assert rows_of(table.scan().to_arrow()) == rows_of(ROWS)
    check_their_filters(table, flat_columns(ROWS))
    check_our_filters(mem, tmp_path, flat_columns(ROWS))


@pytest.mark.parametrize(
    "partitioning",
    [
        ["flag", "price", "text", "day", "instant", "time", "big"],
        ["bytes", "single", "local", "wide", "point.x"],
        [f"bucket(5, {name})" for name in ("id", "big", "wide", "text", "bytes", "day", "instant", "key", "time")],
        ["truncate(3, id)", "truncate(10, big)", "truncate(50, price)", "truncate(2, text)", "truncate(1, bytes)"],
        ["year(day)", "hour(instant)", "days(local)"],
        ["month(day)", "year(instant)", "month(local)"],
    ],
    ids=lambda words: words[0],
)
def test_partitions_are_those_that_they_compute(mem, tmp_path, cached_manifests, partitioning):
    write_parquet(ROWS.slice(0, 2), tmp_path, format="iceberg", partition_by=partitioning)
    write_parquet(ROWS.slice(0, 6), tmp_path, mode="replace_partitions")
    # The first of these rewrites the manifest that has the empty values, and the second lists it again.
    write_parquet(ROWS.slice(5, 2), tmp_path, upsert_by="id")
    write_parquet(ROWS.slice(7), tmp_path, mode="append")
    table = their_table(tmp_path)
    assert rows_of(table.scan().to_arrow()) == rows_of(ROWS)
    assert rows_of(fetch(mem, f"FROM '{tmp_path}'")) == rows_of(ROWS)
    names = {table.schema().find_column_name(field.source_id) for field in table.spec().fields} - {"point.x"}
    check_their_filters(table, sorted(names))
    check_our_filters(mem, tmp_path, sorted(names))


@pytest.mark.parametrize("version", [1, 2])
def test_evolved_schemas_and_specs(mem, catalog, version):
    point = pa.struct([("x", pa.float32()), ("y", pa.string())])
    schema = pa.schema({"id": pa.int32(), "a": pa.string(), "b": pa.string(), "at": pa.timestamp("us"), "p": point})
    table = catalog.create_table("n.t", schema, properties={"format-version": str(version)})
    with table.update_spec() as spec:
        spec.add_field("id", transforms.BucketTransform(3))
    at = dt.datetime(2024, 5, 6, 7)
    table.append(pa.table([[1, 2], ["a1", "a2"], ["b1", "b2"], [at, None], [{"x": 0.5, "y": "y"}, None]], schema))
    first = table.current_snapshot()
    with table.update_schema() as update:
        update.rename_column("a", "c").delete_column("b").rename_column("p.y", "z").move_first("at")
        update.update_column("id", types.LongType()).update_column("p.x", types.DoubleType())
    with table.update_schema() as update:
        update.add_column("b", types.StringType()).add_column("a", types.StringType())
        update.add_column(("p", "y"), types.LongType())
    with table.update_spec() as spec:
        spec.add_field("at", transforms.DayTransform())
    row = {"at": at, "id": 2**40, "c": "c3", "p": {"x": 0.1, "z": "z", "y": 3}, "b": "b3", "a": "a3"}
    table.append(pa.Table.from_pylist([row], table.schema().as_arrow()))
    scan = f"iceberg_scan('{table.metadata_location}'"
    assert rows_of(fetch(mem, f"FROM {scan})")) == rows_of(table.scan().to_arrow())
    for where, want in [
        ("id = 2", [2]),
        ("id > 2", [2**40]),
        ("\"at\" >= '2024-05-06'", [1, 2**40]),
        ("b IS NULL", [1, 2]),
    ]:
        assert sorted(fetch(mem, f"SELECT id FROM {scan}) WHERE {where}")["id"].to_pylist()) == want
    then = dt.datetime.fromtimestamp(first.timestamp_ms // 1000, dt.UTC) + dt.timedelta(
        milliseconds=first.timestamp_ms % 1000
    )
    for option in (f"snapshot_from_id = {first.snapshot_id}", f"snapshot_from_timestamp = '{then}'"):
        old = fetch(mem, f"FROM {scan}, {option})")
        assert rows_of(old) == rows_of(table.scan(snapshot_id=first.snapshot_id).to_arrow())
    with pytest.raises(dbapi.Error, match="no snapshot as of 2000"):
        mem.execute(f"FROM {scan}, timestamp = '2000-01-01')")


def test_files_without_ids_match_by_the_name_mapping(mem, catalog, tmp_path):
    rows = ROWS.select(["id", "text", "point"])
    pq.write_table(rows, tmp_path / "plain.parquet")
    table = catalog.create_table("n.t", rows.schema)
    table.add_files([str(tmp_path / "plain.parquet")])
    with table.update_schema() as update:
        update.rename_column("text", "words").rename_column("point.x", "east")
    assert rows_of(fetch(mem, f"FROM iceberg_scan('{table.metadata_location}')")) == rows_of(table.scan().to_arrow())


def test_a_catalogs_table_is_not_used_by_its_directory(mem, catalog, tmp_path):
    table = catalog.create_table("n.t", pa.schema({"id": pa.int32()}))
    table.append(ROWS.select(["id"]))
    root = tmp_path / "n" / "t"
    newest = table.metadata_location.removeprefix("file://")
    before = sorted(root.rglob("*"))
    for sql in (f"FROM '{root}'", f"FROM iceberg_scan('{root}')", f"COPY (SELECT 1 id) TO '{root}' (APPEND)"):
        with pytest.raises(dbapi.Error, match=f"only its catalog knows.*the newest is {newest}"):
            mem.execute(sql)
    assert "only its catalog" in cli("vacuum", root, status=1).stderr
    (root / "metadata" / "version-hint.text").write_text(os.path.basename(newest).removesuffix(".metadata.json"))
    assert len(fetch(mem, f"FROM '{root}'")) == 8
    with pytest.raises(dbapi.Error, match="belongs to a catalog"):
        mem.execute(f"COPY (SELECT 1 id) TO '{root}' (OVERWRITE)")
    assert len(sorted(root.rglob("*"))) == len(before) + 1


def test_a_table_that_a_catalog_has_taken_over_is_not_used_by_its_directory(mem, catalog, tmp_path):
    root = tmp_path / "ours"
    mem.execute(f"COPY (SELECT 100 id) TO '{root}' (FORMAT iceberg)")
    table = catalog.register_table("n.t", f"{root}/metadata/v1.metadata.json")
    table.append(ROWS.select(["id"]))
    for sql in (f"FROM '{root}'", f"COPY (SELECT 1 id) TO '{root}' (APPEND)"):
        with pytest.raises(dbapi.Error, match=f"only its catalog knows.*the newest is {table.metadata_location}"):
            mem.execute(sql)
    assert len(fetch(mem, f"FROM '{table.metadata_location}'")) == 9


@pytest.mark.parametrize(
    ("value", "theirs", "back"),
    [
        ("(-128)::TINYINT", "int", "-128"),
        ("65535::USMALLINT", "int", "65535"),
        ("4294967295::UINTEGER", "long", "4294967295"),
        ("18446744073709551615::UBIGINT", "decimal(20, 0)", "18446744073709551615"),
        ("12::HUGEINT", "decimal(38, 0)", "12"),
        ("'[1]'::JSON", "string", "[1]"),
        ("'b'::ENUM('a', 'b')", "string", "b"),
        ("'2020-01-02 03:04:05'::TIMESTAMP_S", "timestamp", "2020-01-02 03:04:05"),
        ("'2020-01-02 03:04:05.123456789'::TIMESTAMP_NS", "timestamp_ns", "2020-01-02 03:04:05.123456789"),
        ("[1, 2]::INT[2]", "list<int>", "[1, 2]"),
    ],
)
def test_types_map_without_loss(mem, tmp_path, value, theirs, back):
    mem.execute(f"COPY (SELECT {value} AS v) TO '{tmp_path}' (FORMAT iceberg)")
    assert str(their_table(tmp_path).schema().fields[0].field_type) == theirs
    assert mem.execute(f"SELECT v::TEXT FROM '{tmp_path}'").fetchall() == [(back,)]


@pytest.mark.parametrize("value", ["42::VARIANT", "'POINT (1 2)'::GEOMETRY", "'POINT (1 2)'::GEOGRAPHY"])
def test_types_of_version_3(mem, tmp_path, value):
    described = "SELECT typeof(v), v::TEXT FROM {}"
    mem.execute(f"COPY (SELECT {value} AS v) TO '{tmp_path}/new' (FORMAT iceberg)")
    want = mem.execute(described.format(f"(SELECT {value} AS v)")).fetchall()
    assert mem.execute(described.format(f"'{tmp_path}/new'")).fetchall() == want
    mem.execute(f"COPY (SELECT 1 id) TO '{tmp_path}/old' (FORMAT iceberg)")
    with pytest.raises(dbapi.Error, match='column "v".*needs version 3'):
        mem.execute(f"COPY (SELECT 1 id, {value} AS v) TO '{tmp_path}/old' (APPEND, MERGE_SCHEMA)")


@pytest.mark.parametrize("value", ["INTERVAL 1 DAY", "{'a': [INTERVAL 1 DAY]}", "'01:02:03.123456789'::TIME_NS"])
def test_other_types_are_refused_by_column(mem, tmp_path, value):
    with pytest.raises(dbapi.Error, match='column "v'):
        mem.execute(f"COPY (SELECT {value} AS v) TO '{tmp_path}/t' (FORMAT iceberg)")
    assert not list(tmp_path.iterdir())


def test_a_uuid_partitions_only_by_its_bucket(tmp_path):
    with pytest.raises(dbapi.NotSupportedError, match=r"use bucket\(N, key\)"):
        write_parquet(ROWS, tmp_path, format="iceberg", partition_by="key")


def test_a_double_starts_no_partitioning(mem, catalog, tmp_path):
    rows = pa.table({"id": [1], "double": [0.1]})
    with pytest.raises(dbapi.NotSupportedError, match='DOUBLE "double".*cast it to a DECIMAL'):
        write_parquet(rows, tmp_path / "ours", format="iceberg", partition_by="double")
    # The reason is that PyIceberg loses these rows, even in a table of its own. Once it does not, allow them.
    table = catalog.create_table("n.t", rows.schema)
    with table.update_spec() as spec:
        spec.add_identity("double")
    table.append(rows)
    assert not table.scan(COMPARISONS["="][0]("double", 0.1)).to_arrow()
    assert fetch(mem, f"""FROM '{table.metadata_location}' WHERE "double" = 0.1""").to_pylist() == rows.to_pylist()


def test_a_gap_after_a_stale_hint_is_an_error(mem, tmp_path):
    append = f"COPY (SELECT 1 id) TO '{tmp_path}' (FORMAT iceberg, APPEND)"
    for _ in range(3):
        mem.execute(append)
    (tmp_path / "metadata" / "version-hint.text").write_text("1")
    (tmp_path / "metadata" / "v2.metadata.json").unlink()
    for sql in (f"FROM '{tmp_path}'", append):
        with pytest.raises(dbapi.Error, match="v2.metadata.json is missing, though the table goes on to .*v3"):
            mem.execute(sql)
    assert "v2.metadata.json is missing" in cli("vacuum", tmp_path, status=1).stderr


def test_vacuum_spares_a_history_that_is_kept_for_ever(tmp_path):
    for i in range(2):
        run(CLI, "export", f"SELECT {i} id", tmp_path, "--format", "iceberg", "--overwrite")

    def age(metadata):
        for entry in metadata["snapshots"] + metadata["snapshot-log"]:
            entry["timestamp-ms"] -= 30 * 24 * 60 * 60 * 1000
        metadata["properties"]["history.expire.max-snapshot-age-ms"] = str(2**63 - 1)

    edit_metadata(tmp_path, age)
    run(CLI, "vacuum", tmp_path)
    assert len(their_table(tmp_path).snapshots()) == 2


def test_merging_adds_and_widens(mem, tmp_path):
    old = "1 id, 0.5::FLOAT f, 1.5::DECIMAL(4,1) d, {'x': 1} p, 'a' \"odd name\""
    new = "{'y': 'y', 'x': 2} p, 3000000000 id, 0.1::DOUBLE f, 123456789012.5::DECIMAL(20,1) d, [1] n"
    mem.execute(f"COPY (SELECT {old}) TO '{tmp_path}' (FORMAT iceberg, PARTITION_BY (id, \"odd name\"))")
    with pytest.raises(dbapi.Error, match="does not match"):
        mem.execute(f"COPY (SELECT {new}) TO '{tmp_path}' (APPEND)")
    mem.execute(f"COPY (SELECT {new}) TO '{tmp_path}' (APPEND, MERGE_SCHEMA)")
    want = [
        (1, 0.5, Decimal("1.5"), {"x": 1, "y": None}, "a", None),
        (3000000000, 0.1, Decimal("123456789012.5"), {"x": 2, "y": "y"}, None, [1]),
    ]
    assert mem.execute(f"FROM '{tmp_path}'").fetchall() == want
    assert rows_of(their_table(tmp_path).scan().to_arrow()) == rows_of(fetch(mem, f"FROM '{tmp_path}'"))
    with pytest.raises(dbapi.Error, match='"odd name" partitions the table'):
        mem.execute(f"COPY (SELECT 1 id) TO '{tmp_path}' (OVERWRITE)")
    mem.execute(f"COPY (SELECT 7 id, 'text' f) TO '{tmp_path}' (OVERWRITE, PARTITION_BY f)")
    assert their_table(tmp_path).scan("f = 'text'").to_arrow().to_pylist() == [{"id": 7, "f": "text"}]


def test_defaults_and_rules(mem, tmp_path):
    mem.execute(f"COPY (SELECT 1 id) TO '{tmp_path}' (FORMAT iceberg)")
    big = 2**53 + 1
    point = {
        "type": "struct",
        "fields": [{"id": 7, "name": "x", "type": "int", "required": True, "initial-default": 4}],
    }

    def add_columns(metadata):
        metadata.update({"format-version": 3, "next-row-id": 0, "last-column-id": 7})
        metadata["schemas"][0]["fields"] += [
            {"id": 2, "name": "n", "type": "long", "required": True, "initial-default": big, "write-default": big + 2},
            {"id": 3, "name": "day", "type": "date", "required": False, "initial-default": "2020-01-02"},
            {"id": 4, "name": "code", "type": "fixed[2]", "required": False, "initial-default": "00ff"},
            {"id": 5, "name": "p", "type": point, "required": False, "initial-default": {}},
            {"id": 6, "name": "u", "type": "unknown", "required": False},
        ]

    edit_metadata(tmp_path, add_columns)
    append = f"COPY (SELECT 2 id, {{}}) TO '{tmp_path}' (APPEND, MERGE_SCHEMA)"
    for column, refusal in [
        ("NULL::BIGINT n", "NOT NULL"),
        ("{'x': NULL::INT} p", "NOT NULL"),
        ("'abc'::BLOB code", "exactly 2 bytes"),
    ]:
        with pytest.raises(dbapi.Error, match=refusal):
            mem.execute(append.format(column))
    mem.execute(append.format("'ab'::BLOB code, 5 extra"))
    assert mem.execute(f"FROM '{tmp_path}'").fetchall() == [
        (1, big, dt.date(2020, 1, 2), b"\0\xff", {"x": 4}, None, None),
        (2, big + 2, None, b"ab", None, None, 5),
    ]
    stored = [pq.read_schema(path) for path in tmp_path.rglob("*.parquet")]
    assert [schema.field("code").type for schema in stored if "code" in schema.names] == [pa.binary(2)]
    edit_metadata(tmp_path, lambda metadata: metadata.update({"format-version": 4}))
    with pytest.raises(dbapi.NotSupportedError, match="format version 4"):
        mem.execute(f"FROM '{tmp_path}'")


def test_vacuum_and_inspect(mem, tmp_path):
    for i in range(4):
        mem.execute(f"COPY (SELECT {i} id) TO '{tmp_path}' (FORMAT iceberg, OVERWRITE)")
    snapshots = [snapshot.snapshot_id for snapshot in their_table(tmp_path).snapshots()]
    described = run(CLI, "inspect", tmp_path)
    assert all(str(number) in described for number in snapshots)
    edit_metadata(tmp_path, lambda metadata: metadata["refs"].update(kept={"snapshot-id": snapshots[1], "type": "tag"}))
    (tmp_path / "data" / "notes.txt").write_text("not the table's")
    before = sorted(tmp_path.rglob("*"))
    run(CLI, "vacuum", tmp_path)
    listed = run(CLI, "vacuum", tmp_path, "--retention", "0s", "--dry-run")
    assert listed.count(".parquet") == 2 and sorted(tmp_path.rglob("*")) == before
    run(CLI, "vacuum", tmp_path, "--retention", "0s")
    assert len(list(tmp_path.glob("data/*"))) == 3
    table = their_table(tmp_path)
    left = [table.scan(snapshot_id=snapshot.snapshot_id).to_arrow()["id"].to_pylist() for snapshot in table.snapshots()]
    assert left == [[1], [3]]
    with pytest.raises(dbapi.Error, match="has expired"):
        mem.execute(f"FROM iceberg_scan('{tmp_path}', version = {snapshots[0]})")


def test_the_example_in_the_docs(mem, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script, _ = code_blocks("docs/lake.md", "sql")
    example, _, want = script[script.index("COPY (SELECT i AS id, DATE") :].partition("-- ")
    assert mem.execute(example).fetchall() == [(int(want),)]


def test_on_s3(s3, tmp_path):
    endpoint, _ = s3
    settings = {"endpoint": endpoint, "region": "us-east-1", "access-key-id": KEY, "secret-access-key": SECRET}
    theirs = {f"s3.{name}": value for name, value in settings.items()}
    ours = {f"ursus.s3.{name.replace('-', '_')}": value for name, value in settings.items()}
    root = f"s3://{BUCKET}/iceberg/ours"
    write_parquet(ROWS.slice(0, 5), root, format="iceberg", partition_by="truncate(3, text)", db_kwargs=ours)
    write_parquet(ROWS.slice(3), root, upsert_by="id", db_kwargs=ours)
    assert rows_of(their_table(root, theirs).scan().to_arrow()) == rows_of(ROWS)
    assert their_table(root, theirs).scan("text = 'a/b c'").to_arrow()["id"].to_pylist() == [1]
    warehouse = f"s3://{BUCKET}/iceberg/theirs"
    with SqlCatalog("test", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=warehouse, **theirs) as catalog:
        catalog.create_namespace("n")
        table = catalog.create_table("n.t", ROWS.schema)
        table.append(ROWS)
        table.delete("id = 7")
    with dbapi.connect(db_kwargs=ours) as connection, connection.cursor() as cursor:
        assert rows_of(fetch(cursor, f"FROM iceberg_scan('{table.metadata_location}')")) == rows_of(ROWS.slice(0, 7))
