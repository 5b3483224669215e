"""delta-rs and Polars read the Delta tables that we write, and write to them beside us."""

import contextlib
import datetime as dt
import json
import os
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi, write_parquet
from delta_support import Log, field, rows_of, s3_options, sample, their_rows, where_clauses
from deltalake import CommitProperties, DeltaTable, QueryBuilder, write_deltalake
from deltalake.exceptions import CommitFailedError
from seaweed import BUCKET
from support import cli


@pytest.fixture(params=["disk", "s3"])
def place(request, tmp_path):
    """A table's root, with our options for it and those of delta-rs."""
    if request.param == "disk":
        return str(tmp_path / "t"), None, None
    return f"s3://{BUCKET}/{tmp_path.name}", *s3_options(request.getfixturevalue("s3")[0])


def pairs(words):
    return pa.table({"k": [word[0] for word in words.split()], "v": [int(word[1:]) for word in words.split()]})


def their_pairs(root, options=None):
    return " ".join(sorted(f"{row['k']}{row['v']}" for row in their_rows(root, options=options)))


@pytest.fixture(scope="module")
def our_sample(tmp_path_factory):
    root = tmp_path_factory.mktemp("sample")
    for part in sample().to_batches(2):
        write_parquet(part, root, format="delta", mode="append")
    return root


def test_every_type(our_sample):
    assert rows_of(DeltaTable(our_sample).to_pyarrow_dataset().to_table()) == rows_of(sample())


def test_their_filters_lose_no_row(our_sample, tmp_path):
    write_deltalake(tmp_path, sample(), configuration={"delta.dataSkippingNumIndexedCols": "0"})
    session = QueryBuilder().register("ours", DeltaTable(our_sample)).register("unskipped", DeltaTable(tmp_path))

    def ids(query):
        return sorted(pa.table(session.execute(query).read_all())["id"].to_pylist())

    clauses = list(where_clauses(sample(), ["=", ">"]))
    verdicts = ", ".join(f"{where} AS passes{i}" for i, where in enumerate(clauses))
    unfiltered = pa.table(session.execute(f"SELECT id, {verdicts} FROM unskipped").read_all()).to_pylist()
    for i, where in enumerate(clauses):
        want = sorted(row["id"] for row in unfiltered if row[f"passes{i}"])
        assert ids(f"SELECT id FROM ours WHERE {where}") == want, where


def test_filters_of_pyarrow_and_polars(our_sample):
    table, dataset, frame = sample(), DeltaTable(our_sample).to_pyarrow_dataset(), pl.scan_delta(str(our_sample))
    for name in table.column_names[:-3]:
        for value in table[name].drop_null().unique():
            for test in (ds.field(name) == value, ds.field(name) >= value, ds.field(name).is_null()):
                got = dataset.to_table(columns=["id"], filter=test)["id"].to_pylist()
                assert sorted(got) == table.filter(test)["id"].to_pylist(), test
            test = pl.col(name).is_in(pl.from_arrow(pa.array([value])).implode())
            assert sorted(frame.filter(test).collect()["id"]) == list(pl.from_arrow(table).filter(test)["id"]), name


def test_statistics_are_there_and_true(our_sample):
    stats = json.loads(Log(our_sample).actions(1, "add")[0]["stats"])
    assert stats["numRecords"] == 2
    assert (stats["minValues"]["id"], stats["maxValues"]["id"], stats["nullCount"]["point"]) == (2, 3, {"x": 1, "y": 1})
    assert (stats["minValues"]["text"], stats["maxValues"]["text"]) == ("x" * 32, "x" * 31 + "y")
    assert stats["maxValues"]["instant"] == "1970-01-01T00:00:00.001Z"


def test_types_that_delta_lacks(mem, tmp_path):
    key = uuid.uuid4()
    kept = {
        "255::UTINYINT": ("short", 255),
        "18446744073709551615::UBIGINT": ("decimal(20,0)", Decimal(2**64 - 1)),
        f"'{key}'::UUID": ("string", str(key)),
        "'[1]'::JSON": ("string", "[1]"),
        "'b'::ENUM('a', 'b')": ("string", "b"),
        "TIMESTAMP_NS '2024-01-02 03:04:05.000006'": ("timestamp_ntz", dt.datetime(2024, 1, 2, 3, 4, 5, 6)),
        "[1, 2]::INT[2]": ({"type": "array", "elementType": "integer", "containsNull": True}, [1, 2]),
    }
    for i, (value, (delta_type, want)) in enumerate(kept.items()):
        mem.execute(f"COPY (SELECT {value} AS c) TO '{tmp_path}/{i}' (FORMAT delta)")
        assert json.loads(DeltaTable(tmp_path / str(i)).schema().to_json())["fields"][0]["type"] == delta_type
        assert their_rows(tmp_path / str(i)) == [{"c": want}]
    for value in ("TIME '01:02'", "INTERVAL 1 DAY", "[TIME '01:02']", "TIMESTAMP_NS '2024-01-02 03:04:05.000000006'"):
        with pytest.raises(Exception, match='column "lost'):
            mem.execute(f"COPY (SELECT {value} AS lost) TO '{tmp_path}/refused' (FORMAT delta)")
        assert not list(tmp_path.glob("refused/**/*.*"))


def test_variant(mem, tmp_path):
    mem.execute(f"COPY (SELECT 1 id) TO '{tmp_path}' (FORMAT delta)")
    mem.execute(f"""COPY (SELECT 2 id, '{{"a":[1]}}'::JSON::VARIANT v) TO '{tmp_path}' (APPEND, MERGE_SCHEMA)""")
    assert Log(tmp_path).actions(1, "protocol")[0]["writerFeatures"] == ["appendOnly", "invariants", "variantType"]
    assert mem.execute(f"SELECT v::JSON::TEXT FROM '{tmp_path}'").fetchall() == [(None,), ('{"a":[1]}',)]


@pytest.mark.parametrize("name", ["tiny", "big", "flag", "double", "price", "text", "day", "instant", "local"])
def test_partition_values(mem, tmp_path, name):
    table = sample().select(["id", name])[1:]
    if name == "text":
        table = pa.table({"id": range(5), "text": ["a b+c", "x=y/z%20é:", "__HIVE_DEFAULT_PARTITION__", "null", None]})
    write_parquet(table, tmp_path, format="delta", partition_by=name)
    assert rows_of(mem.execute(f"FROM '{tmp_path}'").fetch_arrow_table()) == rows_of(table)
    assert rows_of(pa.Table.from_pylist(their_rows(tmp_path), table.schema)) == rows_of(table)


def test_partitionings_that_are_refused(mem, tmp_path):
    refusals = {
        "SELECT '' p, 1 v": 'partition column "p" holds an empty string',
        "SELECT 'a'::BLOB p, 1 v": 'partition column "p" is a BLOB',
        "SELECT 1 p": "needs a column that it is not partitioned by",
        "SELECT 1 q, 1 v": 'no column "p"',
    }
    for query, message in refusals.items():
        with pytest.raises(Exception, match=message):
            mem.execute(f"COPY ({query}) TO '{tmp_path}' (FORMAT delta, PARTITION_BY p)")


def test_each_mode_is_one_commit(place):
    root, ours, theirs = place
    steps = [
        ("a1 b2", {"format": "delta", "partition_by": "k"}, "a1 b2"),
        ("b3", {"mode": "append"}, "a1 b2 b3"),
        ("b4 c5", {"mode": "replace_partitions"}, "a1 b4 c5"),
        ("a6 d7", {"upsert_by": "k"}, "a6 b4 c5 d7"),
        ("e8", {"mode": "overwrite"}, "e8"),
    ]
    for version, (rows, options, want) in enumerate(steps):
        write_parquet(pairs(rows), root, db_kwargs=ours, **options)
        assert (DeltaTable(root, storage_options=theirs).version(), their_pairs(root, theirs)) == (version, want)
    with pytest.raises(Exception, match="already exists"):
        write_parquet(pairs("z9"), root, db_kwargs=ours)
    table = DeltaTable(root, storage_options=theirs)
    assert [commit["operation"] for commit in table.history()] == ["WRITE", "MERGE", "WRITE", "WRITE", "WRITE"]
    table.restore(3)
    assert their_pairs(root, theirs) == "a6 b4 c5 d7"


def test_schema_changes(mem, tmp_path):
    mem.execute(f"COPY (SELECT 1 id, {{'x': 1}} s) TO '{tmp_path}' (FORMAT delta)")
    mem.execute(f"COPY (SELECT {{'x': 2}} s, 2::BIGINT id) TO '{tmp_path}' (APPEND)")
    assert not Log(tmp_path).actions(1, "metaData")
    mem.execute(f"COPY (SELECT 3 id, {{'y': 'y'}} s, 'n' n) TO '{tmp_path}' (APPEND, MERGE_SCHEMA)")
    assert their_rows(tmp_path, "SELECT * FROM t ORDER BY id")[1:] == [
        {"id": 2, "s": {"x": 2, "y": None}, "n": None},
        {"id": 3, "s": {"x": None, "y": "y"}, "n": "n"},
    ]
    with pytest.raises(Exception, match='"id"'):  # the table has not turned widening on
        mem.execute(f"COPY (SELECT 1::BIGINT << 40 id) TO '{tmp_path}' (APPEND, MERGE_SCHEMA)")
    mem.execute(f"COPY (SELECT 'a' k, 1 v) TO '{tmp_path}' (OVERWRITE, PARTITION_BY k)")
    assert (their_pairs(tmp_path), DeltaTable(tmp_path).metadata().partition_columns) == ("a1", ["k"])


def test_checkpoints(place):
    root, ours, theirs = place
    write_deltalake(root, pairs("a0"), partition_by=["k"], storage_options=theirs)
    for i in range(1, 22):
        write_parquet(pairs(f"b{i}"), root, mode="replace_partitions", db_kwargs=ours)
    if ours is None:
        log = Log(Path(root))
        assert json.loads((log.root / "_delta_log" / "_last_checkpoint").read_text())["version"] == 20
        assert len(pq.read_table(log.path(20, "checkpoint.parquet"))["remove"].drop_null()) == 19
        for version in range(20):
            log.path(version).unlink()
    assert their_pairs(root, theirs) == "a0 b21"
    assert len(DeltaTable(root, storage_options=theirs).vacuum(0, enforce_retention_duration=False)) == 20


@pytest.mark.parametrize("gap", ["after a cleanup", "between commits", "in a fresh copy"])
def test_a_stale_hint_never_leads_a_commit_into_the_past(tmp_path, gap):
    log, hint = Log(tmp_path), tmp_path / "_delta_log" / "_last_checkpoint"

    def checkpoint_as(version):
        """Have delta-rs checkpoint the newest version, and make that a much later one."""
        table = DeltaTable(tmp_path)
        table.create_checkpoint()
        for ending in ("json", "checkpoint.parquet"):
            log.path(table.version(), ending).rename(log.path(version, ending))
        hint.write_text(json.dumps({"version": version, "size": 1}))

    write_deltalake(tmp_path, pairs("a1"))
    checkpoint_as(1000)
    cli("export", "SELECT 'b' k, 2 v", tmp_path, "--append")
    stale = hint.read_text()
    age(tmp_path, 1)
    write_deltalake(tmp_path, pairs("c3"), mode="append")
    checkpoint_as(1500)
    hint.write_text(stale)
    if gap == "after a cleanup":
        log.path(1000).unlink()
        log.path(1001).unlink()
        age(tmp_path, 1)
    elif gap == "in a fresh copy":
        for path in [*hint.parent.iterdir(), hint.parent]:
            path.touch()
    cli("export", "SELECT 'd' k, 4 v", tmp_path, "--append")
    hint.unlink()
    assert their_pairs(tmp_path) == "a1 b2 c3 d4"


def test_a_checkpoint_with_typed_statistics(mem, tmp_path):
    properties = {
        "delta.checkpointInterval": "2",
        "delta.checkpoint.writeStatsAsJson": "false",
        "delta.checkpoint.writeStatsAsStruct": "true",
    }
    Log(tmp_path).create([field("k", "string"), field("v", "long")], [], properties, ["k"])
    for rows in ("a1", "b2", "c3", "d4"):
        write_parquet(pairs(rows), tmp_path, mode="append")
    add = pq.read_table(Log(tmp_path).path(4, "checkpoint.parquet"))["add"].drop_null()[0].as_py()
    assert "stats" not in add
    assert (add["stats_parsed"]["maxValues"], add["partitionValues_parsed"]) == ({"v": 1}, {"k": "a"})
    assert their_pairs(tmp_path) == "a1 b2 c3 d4"
    next(tmp_path.glob("k=a/*")).unlink()
    assert mem.execute(f"SELECT k FROM '{tmp_path}' WHERE v = 2").fetchall() == [("b",)]


def test_check_constraints(mem, tmp_path):
    write_deltalake(tmp_path, pa.table({"v": [1], "Name": ["ab"]}))
    DeltaTable(tmp_path).alter.add_constraint({"positive": "v > 0", "named": "\"Name\" IN ('ab', 'cd') OR v = 7"})
    mem.execute(f"COPY (SELECT 7 v, 'x' AS name) TO '{tmp_path}' (APPEND)")
    for values, name in {"0, 'ab'": "positive", "NULL, 'ab'": "positive", "1, 'x'": "named"}.items():
        row = f"SELECT v::BIGINT v, name FROM (VALUES ({values})) t(v, name)"
        for mode in ("APPEND", "OVERWRITE", "UPSERT_BY name"):
            with pytest.raises(dbapi.IntegrityError, match=f"violates the CHECK constraint {name}"):
                mem.execute(f"COPY ({row}) TO '{tmp_path}' ({mode})")
    refused = cli("export", "SELECT -1 v, 'ab' AS name", tmp_path, "--append", status=1)
    assert "CHECK constraint positive" in refused.stderr
    assert Log(tmp_path).versions() == 3 and len(list(tmp_path.glob("*.parquet"))) == 2


VARCHAR = {"__CHAR_VARCHAR_TYPE_STRING": "varchar(2)"}
INVARIANT = {"delta.invariants": json.dumps({"expression": {"expression": "v < 5"}})}


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"v": field("v", "long", nullable=False)}, "SELECT 1 k, NULL::BIGINT v|APPEND", '"v".*(?i:null)'),
        ({"v": field("v", "long", INVARIANT)}, "SELECT 1 k, 5 v|APPEND", r"\(v = 5\) violates the invariant"),
        ({"v": field("v", "string", VARCHAR)}, "SELECT 1 k, 'abc' v|APPEND", "violates the length of column v"),
        ({"generated": "k * 2"}, "SELECT 1 k, 3 v|APPEND", r"violates the generated column v"),
        ({"generated": "k * 2"}, "SELECT 1 k|APPEND, MERGE_SCHEMA", '"v" is a generated column'),
        ({"generated": "k / 2"}, "SELECT 2 k, 1 v|APPEND", "generated column v .* cannot be enforced"),
        ({"v": field("v", "long", {"delta.identity.start": 1})}, "SELECT 1 k, 1 v|APPEND", "identity column"),
        ({"v": field("v", "long", {"CURRENT_DEFAULT": "4"})}, "SELECT 1 k|APPEND, MERGE_SCHEMA", "has the default 4"),
        ({"delta.appendOnly": "true"}, "SELECT 1 k, 1 v|OVERWRITE", "append-only"),
        ({"delta.appendOnly": "true"}, "SELECT 1 k, 1 v|UPSERT_BY k", "append-only"),
        ({"delta.enableChangeDataFeed": "true"}, "SELECT 1 k, 1 v|UPSERT_BY k", "enableChangeDataFeed"),
        ({"delta.constraints.c": "v > 0"}, "SELECT 1 k|OVERWRITE", "constraint c .* v is no column"),
        ({"feature": "teleportation"}, "SELECT 1 k, 1 v|APPEND", "writer feature that we lack: teleportation"),
        ({"feature": "coordinatedCommits-preview"}, "SELECT 1 k, 1 v|APPEND", "a catalog owns it"),
    ],
)
def test_rules_hold(mem, tmp_path, table, options, message):
    metadata = {"delta.generationExpression": table["generated"]} if "generated" in table else {}
    fields = [field("k", "long"), table.get("v", field("v", "long", metadata))]
    properties = {key: value for key, value in table.items() if key.startswith("delta.")}
    Log(tmp_path).create(fields, [], properties, writer_features=[table.get("feature", "invariants")])
    query, mode = options.split("|")
    with pytest.raises(dbapi.Error, match=message):
        mem.execute(f"COPY ({query}) TO '{tmp_path}' ({mode})")
    assert [path.name for path in tmp_path.rglob("*.*")] == [Log(tmp_path).path(0).name]
    assert mem.execute(f"SELECT count(*) FROM '{tmp_path}'").fetchall() == [(0,)]


def test_appends_race_with_delta_rs(place):
    root, ours, theirs = place
    write_parquet(pairs("a0"), root, format="delta", db_kwargs=ours)
    patient = CommitProperties(max_commit_retries=100)

    def append(i):
        if i % 2:
            write_parquet(pairs(f"b{i}"), root, mode="append", db_kwargs=ours)
        else:
            write_deltalake(root, pairs(f"b{i}"), mode="append", storage_options=theirs, commit_properties=patient)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(append, range(1, 25)))
    assert sorted(row["v"] for row in their_rows(root, options=theirs)) == list(range(25))


def their_append(root):
    write_deltalake(root, pairs("c4"), mode="append")


def their_merge(root):
    merge = DeltaTable(root).merge(pairs("b9"), "s.k = t.k", source_alias="s", target_alias="t")
    merge.when_matched_update_all().when_not_matched_insert_all().execute()


@pytest.mark.parametrize(
    ("options", "meanwhile", "conflict", "want"),
    [
        ({"mode": "append"}, lambda root: DeltaTable(root).delete("v = 2"), None, "a1 b3"),
        ({"upsert_by": "k"}, lambda root: DeltaTable(root).delete("v = 1"), None, "b3"),
        ({"upsert_by": "k"}, their_merge, "another writer", "a1 b9"),
        ({"mode": "overwrite"}, their_append, "added rows", "a1 b2 c4"),
        ({"mode": "append"}, lambda root: DeltaTable(root).alter.add_constraint({"c": "v < 3"}), "changed", "a1 b2"),
    ],
)
def test_delta_rs_commits_first(tmp_path, options, meanwhile, conflict, want):
    write_parquet(pairs("a1 b2"), tmp_path, format="delta", partition_by="k")

    def batches():
        yield from pairs("b3").to_batches()
        meanwhile(tmp_path)

    rows = pa.RecordBatchReader.from_batches(pairs("b3").schema, batches())
    with pytest.raises(dbapi.Error, match=conflict) if conflict else contextlib.nullcontext():
        write_parquet(rows, tmp_path, **options)
    assert their_pairs(tmp_path) == want


def test_delta_rs_sees_that_we_committed_first(tmp_path):
    write_parquet(pairs("a1 b2"), tmp_path, format="delta")
    stale = DeltaTable(tmp_path)
    write_parquet(pairs("b3"), tmp_path, upsert_by="k")
    with pytest.raises(CommitFailedError):
        stale.update({"v": "v + 1"}, predicate="k = 'b'")
    assert their_pairs(tmp_path) == "a1 b3"


def age(root, days):
    then = time.time() - days * 24 * 60 * 60
    for path in root.rglob("*"):
        os.utime(path, (then, then))


def test_vacuum(mem, tmp_path):
    log = Log(tmp_path)
    log.create([field("id", "long")])
    first, second, third, orphan = (log.add(pa.table({"id": [i]})) for i in range(4))
    log.commit({"add": first})
    log.commit({"add": second}, {"remove": {"path": first["path"], "dataChange": True, "deletionTimestamp": 1}})
    (tmp_path / "notes.txt").write_text("not ours")
    write_deltalake(tmp_path / "inner", pairs("a1"))
    age(tmp_path, 8)
    log.commit({"add": third}, {"remove": {"path": second["path"], "dataChange": True}})
    log.add(pa.table({"id": [5]}))  # its job is still running
    before = set(tmp_path.rglob("*"))
    garbage = [tmp_path / first["path"], tmp_path / orphan["path"]]

    assert cli("vacuum", tmp_path, "--retention", "9d").stdout == ""
    assert cli("vacuum", tmp_path, "--dry-run").stdout.split() == [str(path) for path in garbage]
    assert set(tmp_path.rglob("*")) == before
    cli("vacuum", tmp_path)
    assert before - set(tmp_path.rglob("*")) == set(garbage)
    assert mem.execute(f"FROM delta_scan('{tmp_path}', version = 2)").fetchall() == [(1,)]
    cli("vacuum", tmp_path, "--retention", "0s")
    assert [path.name for path in tmp_path.glob("*.parquet")] == [third["path"]]
    assert (their_rows(tmp_path), their_pairs(tmp_path / "inner")) == ([{"id": 2}], "a1")


def test_what_vacuum_refuses_or_spares(tmp_path):
    longer, unknown = Log(tmp_path / "longer"), Log(tmp_path / "unknown")
    longer.create([field("id", "long")], [], {"delta.deletedFileRetentionDuration": "interval 2 weeks"})
    unknown.create([field("id", "long")], writer_features=["teleportation"])
    for log in (longer, unknown):
        log.add(pa.table({"id": [1]}))
    (tmp_path / "plain").mkdir()
    pq.write_table(pairs("a1"), tmp_path / "plain" / "f.parquet")
    age(tmp_path, 10)
    assert cli("vacuum", longer.root).stdout == ""
    assert "teleportation" in cli("vacuum", unknown.root, status=1).stderr
    assert "is not the root of a Delta or Iceberg table" in cli("vacuum", tmp_path / "plain", status=1).stderr
    assert "--retention takes" in cli("vacuum", longer.root, "--retention", "7", status=2).stderr


def test_vacuum_on_s3(s3):
    ours, theirs = s3_options(s3[0])
    root = f"s3://{BUCKET}/delta-vacuum"
    for rows in ("a1 b2", "b3"):
        write_parquet(pairs(rows), root, format="delta", mode="replace_partitions", partition_by="k", db_kwargs=ours)
    flags = [f"--option={key}={value}" for key, value in ours.items()]
    assert cli("vacuum", root, *flags).stdout == ""
    assert cli("vacuum", root, "--retention", "0s", *flags).stdout.count(f"{root}/k=b/") == 1
    assert "2 versions, 2 files" in cli("inspect", root, *flags).stdout
    assert their_pairs(root, theirs) == "a1 b3"
