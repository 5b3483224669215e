"""We read the Delta tables that delta-rs writes, and logs that are written here as the protocol describes them."""

import datetime as dt
import os
import random
import struct
import zlib
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi
from delta_support import Log, field, rows_of, s3_options, sample, their_rows, where_clauses
from deltalake import DeltaTable, write_deltalake
from seaweed import BUCKET
from support import cli


def column(mem, query):
    return [row[0] for row in mem.execute(query).fetchall()]


def test_every_type_and_every_filter(mem, tmp_path):
    table = sample()
    for part in table.to_batches(2):
        write_deltalake(tmp_path, part, mode="append")
    assert rows_of(mem.execute(f"FROM '{tmp_path}'").fetch_arrow_table()) == rows_of(table)
    mem.adbc_ingest("t", table)
    for where in where_clauses(table):
        want = column(mem, f"SELECT id FROM t WHERE {where} ORDER BY id")
        assert column(mem, f"SELECT id FROM '{tmp_path}' WHERE {where} ORDER BY id") == want, where


@pytest.mark.parametrize(
    "values",
    [
        pa.array(["a b", "x=y/z%20+é:", None]),
        pa.array([-1, 2**40, None]),
        pa.array([True, False, None]),
        pa.array([1.5, float("inf"), None]),
        pa.array([Decimal("1.20"), Decimal("30.05"), None]),
        pa.array([dt.date(1, 1, 1), dt.date(2024, 2, 29), None]),
        pa.array([0, 1_700_000_000_123_456, None], pa.timestamp("us", "UTC")),
        pa.array([0, 1_700_000_000_123_456, None], pa.timestamp("us")),
    ],
    ids=lambda values: str(values.type),
)
def test_partition_values(mem, tmp_path, values):
    table = pa.table({"p": values, "id": [0, 1, 2]})
    write_deltalake(tmp_path, table, partition_by=["p"])
    assert rows_of(mem.execute(f"FROM '{tmp_path}'").fetch_arrow_table()) == rows_of(table)
    assert column(mem, f"SELECT id FROM '{tmp_path}' WHERE p IS NULL") == [2]


def test_files_that_cannot_match_are_not_opened(mem, tmp_path):
    for i in range(3):
        rows = {"id": [10 * i, 10 * i + 5], "p": [str(i)] * 2, "s": [{"x": i}] * 2}
        write_deltalake(tmp_path, pa.table(rows), mode="append", partition_by=["p"])
    DeltaTable(tmp_path).create_checkpoint()
    for file in tmp_path.glob("p=[02]/*.parquet"):
        file.unlink()
    for where in ("p = '1'", "id BETWEEN 6 AND 19", "id IN (10, 15)", "s.x = 1"):
        assert column(mem, f"SELECT id FROM '{tmp_path}' WHERE {where}") == [10, 15]
    with pytest.raises(Exception, match=r"p=[02]/.*\.parquet"):
        column(mem, f"SELECT id FROM '{tmp_path}'")


@pytest.fixture
def history(tmp_path):
    """Five versions, a day apart, with a checkpoint at version 2."""
    for i in range(4):
        write_deltalake(tmp_path, pa.table({"id": [i]}), mode="append")
        if i == 2:
            DeltaTable(tmp_path).create_checkpoint()
    DeltaTable(tmp_path).delete("id = 1")
    for version in range(5):
        time = dt.datetime(2024, 1, 1 + version, tzinfo=dt.UTC).timestamp()
        os.utime(Log(tmp_path).path(version), (time, time))
    return tmp_path


def test_versions_and_times(mem, history):
    def ids(option):
        return column(mem, f"SELECT id FROM delta_scan('{history}', {option}) ORDER BY id")

    assert [ids(f"version = {v}") for v in range(5)] == [[0], [0, 1], [0, 1, 2], [0, 1, 2, 3], [0, 2, 3]]
    assert ids("timestamp = '2024-01-02'") == ids("timestamp = TIMESTAMPTZ '2024-01-03 00:30:00+01'") == [0, 1]
    assert ids("timestamp = '2100-01-01'") == [0, 2, 3]
    refusals = {
        "version = 5": "its newest is 4",
        "version = -1": "its oldest is 0",
        "version = 'x'": "must be a whole number",
        "timestamp = '2023-01-01'": "its oldest, 0, is from 2024-01-01",
        "timestamp = 'soon'": "must be a timestamp",
        "version = 1, timestamp = '2024-01-02'": "not both",
    }
    for option, message in refusals.items():
        with pytest.raises(Exception, match=message):
            ids(option)
    for version in (0, 1):
        Log(history).path(version).unlink()
    assert ids("version = 3") == [0, 1, 2, 3]
    with pytest.raises(Exception, match="its oldest is 2"):
        ids("version = 1")


def test_inspect(history):
    shown = cli("inspect", history).stdout
    assert "a Delta table of 5 versions, 3 files" in shown
    assert all(word in shown for word in ("BIGINT", "2024-01-05 00:00:00.000Z", "DELETE", f"{history}/part-"))


DAMAGE = {
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-20]),
    "empty": lambda path: path.write_bytes(b""),
    "zeros": lambda path: path.write_bytes(bytes(path.stat().st_size)),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["3.json", "4.json", "2.checkpoint.parquet"])
def test_a_damaged_log_names_the_file(mem, history, name, damage):
    path = history / "_delta_log" / ("0" * 19 + name)
    DAMAGE[damage](path)
    for statement in (f"FROM '{history}'", f"COPY (SELECT 9 id) TO '{history}' (APPEND)"):
        with pytest.raises(Exception, match=path.name):
            mem.execute(statement)


def test_missing_commits(mem, history):
    log = Log(history)
    log.path(3).unlink()
    for statement in (f"FROM '{history}'", f"COPY (SELECT 9 id) TO '{history}' (APPEND)"):
        with pytest.raises(Exception, match=f"{log.path(3)} is missing"):
            mem.execute(statement)
    for path in (log.path(4), log.path(2), log.path(2, "checkpoint.parquet")):
        path.unlink()
    with pytest.raises(Exception, match=f"{log.path(2)} is missing, though .*_last_checkpoint"):
        mem.execute(f"FROM '{history}'")


def test_a_commit_of_ours_that_is_cut_between_lines(mem, tmp_path):
    mem.execute(f"COPY (SELECT 1 id) TO '{tmp_path}' (FORMAT delta)")
    path = Log(tmp_path).path(0)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(Exception, match=f"{path} is damaged: it has only 3 of its 4 lines"):
        mem.execute(f"FROM '{tmp_path}'")


@pytest.mark.parametrize("hint", ["", "{", '{"version": 1}', '{"version": "x"}'])
def test_the_last_checkpoint_is_only_a_hint(mem, history, hint):
    (history / "_delta_log" / "_last_checkpoint").write_text(hint)
    assert column(mem, f"SELECT id FROM '{history}' ORDER BY id") == [0, 2, 3]


def test_random_damage_never_passes_for_a_bug(mem, history):
    generator = random.Random(1)
    log = Log(history)
    for path in (log.path(4), log.path(2, "checkpoint.parquet")):
        whole = path.read_bytes()
        for _ in range(100):
            data = bytearray(whole)
            data[generator.randrange(len(data))] = generator.randrange(256)
            path.write_bytes(data)
            try:
                mem.execute(f"FROM '{history}' WHERE id > 0").fetchall()
            except dbapi.Error as error:
                assert str(history) in str(error) and "INTERNAL" not in str(error)
        path.write_bytes(whole)


def test_checkpoint_in_parts(mem, history):
    log = Log(history)
    rows = pq.read_table(log.path(2, "checkpoint.parquet"))
    for path in (log.path(2, "checkpoint.parquet"), log.path(0), log.path(1)):
        path.unlink()
    for part, piece in enumerate([rows[:2], rows[2:]], 1):
        pq.write_table(piece, log.path(2, f"checkpoint.{part:010}.{2:010}.parquet"))
    pq.write_table(rows[:2], log.path(3, f"checkpoint.{1:010}.{2:010}.parquet"))  # its writer died
    assert column(mem, f"SELECT id FROM '{history}' ORDER BY id") == [0, 2, 3]


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        ({"features": ["timestampNtz", "teleportation"]}, "reader feature that we lack: teleportation"),
        ({"features": ["catalogManaged"]}, "a catalog owns it .*catalogManaged"),
        ({"reader": 4}, "reader version 4"),
    ],
)
def test_unknown_reader_features(mem, tmp_path, protocol, message):
    Log(tmp_path).create([field("id", "long")], **protocol)
    with pytest.raises(dbapi.NotSupportedError, match=message):
        mem.execute(f"FROM '{tmp_path}'")


Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"


def z85(data):
    words = struct.iter_unpack(">I", data + bytes(-len(data) % 4))
    return "".join(Z85[word // 85**power % 85] for (word,) in words for power in range(4, -1, -1))


def bitmap(positions):
    """A deletion vector with one bucket, which has one container of the array kind."""
    header = struct.pack("<IQIIIHHI", 1681511377, 1, 0, 12346, 1, 0, len(positions) - 1, 16)
    return header + struct.pack(f"<{len(positions)}H", *positions)


@pytest.fixture(params=["inline", "uuid", "path"])
def with_vector(request, tmp_path):
    """A table of the numbers below 3,000 as text, from which a vector deletes the rows that are no numbers."""
    deleted = [0, 3, *range(1000, 2000), 2999]
    log = Log(tmp_path)
    log.create([field("id", "long"), field("text", "string")], features=["deletionVectors"])
    texts = ["gone" if i in deleted else str(i) for i in range(3000)]
    add = log.add(pa.table({"id": range(3000), "text": texts}), row_group_size=700)
    log.commit({"add": add})
    data = bitmap(deleted)
    file = tmp_path / "ab" / "deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin"
    file.parent.mkdir()
    file.write_bytes(b"\1pad" + struct.pack(">I", len(data)) + data + struct.pack(">I", zlib.crc32(data)))
    vector = {
        "inline": {"storageType": "i", "pathOrInlineDv": z85(data)},
        "uuid": {"storageType": "u", "pathOrInlineDv": "ab^-aqEH.-t@S}K{vb[*k^", "offset": 4},
        "path": {"storageType": "p", "pathOrInlineDv": f"file:{file}", "offset": 4},
    }[request.param] | {"sizeInBytes": len(data), "cardinality": len(deleted)}
    log.commit({"add": add | {"deletionVector": vector}}, {"remove": {"path": add["path"], "dataChange": True}})
    return tmp_path, sorted(set(range(3000)) - set(deleted)), None if request.param == "inline" else file


def test_deletion_vectors(mem, with_vector):
    root, live, file = with_vector
    assert column(mem, f"SELECT id FROM '{root}'") == live
    assert column(mem, f"SELECT count(*) FROM '{root}'") == [len(live)]
    assert column(mem, f"SELECT id FROM '{root}' LIMIT 3") == live[:3]
    assert column(mem, f"SELECT id FROM '{root}' WHERE id > 1990 AND text::INT % 2 = 0") == list(range(2000, 2999, 2))
    assert column(mem, f"SELECT count(*) FROM delta_scan('{root}', version = 1)") == [3000]
    cli("vacuum", root, "--retention", "0s")
    assert column(mem, f"SELECT count(*) FROM '{root}'") == [len(live)]
    if file:
        file.write_bytes(file.read_bytes()[:-6] + bytes(6))
        with pytest.raises(Exception, match=f"{file} is damaged"):
            column(mem, f"SELECT id FROM '{root}'")


def test_an_upsert_keeps_deleted_rows_deleted(mem, with_vector):
    root, live, _ = with_vector
    mem.execute(f"COPY (FROM (VALUES (3, 'back'), (4, 'new')) v(id, text)) TO '{root}' (UPSERT_BY id)")
    got = their_rows(root, "SELECT * FROM t ORDER BY id")
    assert [row["id"] for row in got] == sorted([*live, 3])
    assert [row["text"] for row in got[:5]] == ["1", "2", "back", "new", "5"]


def test_result_partitions_keep_their_version(mem, with_vector):
    root, live, _ = with_vector
    mem.adbc_statement.set_options(**{"ursus.partitions": 3})
    descriptors, _ = mem.adbc_execute_partitions(f"SELECT id FROM '{root}' WHERE id > 800")
    assert len(descriptors) == 3
    ids = []
    with dbapi.connect(autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute(f"COPY (SELECT 1::BIGINT id, 'x' AS text) TO '{root}' (OVERWRITE)")
        for descriptor in descriptors:
            cursor.adbc_read_partition(descriptor)
            ids += cursor.fetch_arrow_table()["id"].to_pylist()
    assert ids == [i for i in live if i > 800]


@pytest.mark.parametrize("mode", ["name", "id"])
def test_column_mapping_and_widening_at_depth(mem, tmp_path, mode):
    def stored(number, arrow_type):
        name = f"col-{number}" if mode == "name" else f"other-{number}"
        return pa.field(name, arrow_type, metadata={"PARQUET:field_id": str(number)})

    def mapped(name, number, delta_type):
        ids = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"col-{number}"}
        return field(name, delta_type, ids)

    point = pa.struct([stored(3, pa.int16()), stored(4, pa.float32()), stored(5, pa.string())])
    schema = pa.schema([stored(1, pa.date32()), stored(2, pa.list_(point)), stored(7, pa.decimal128(4, 1))])
    values = [[dt.date(2024, 1, 2), None], [[(1, 0.5, "dropped"), None], None], [Decimal("-1.5"), None]]
    inner = [mapped("y", 4, "double"), mapped("x", 3, "decimal(12,2)"), mapped("again", 6, "string")]
    points = {"type": "array", "elementType": {"type": "struct", "fields": inner}, "containsNull": True}
    columns = [mapped("price", 7, "decimal(30,3)"), mapped("points", 2, points), mapped("at", 1, "timestamp_ntz")]
    log = Log(tmp_path)
    features = ["columnMapping", "typeWidening", "timestampNtz"]
    log.create([*columns, mapped("p", 8, "integer")], features, {"delta.columnMapping.mode": mode}, ["p"])
    log.commit({"add": log.add(pa.table(values, schema=schema)) | {"partitionValues": {"col-8": "7"}}})
    assert mem.execute(f"FROM '{tmp_path}'").fetchall() == [
        (Decimal("-1.500"), [{"y": 0.5, "x": Decimal("1.00"), "again": None}, None], dt.datetime(2024, 1, 2), 7),
        (None, None, None, 7),
    ]


def test_a_file_that_does_not_suit_the_table(mem, tmp_path):
    log = Log(tmp_path)
    log.create([field("id", "integer")])
    log.commit({"add": log.add(pa.table({"id": [2**40]}))})
    with pytest.raises(Exception, match="0.parquet.*1099511627776 does not fit the table's type INTEGER"):
        mem.execute(f"FROM '{tmp_path}'").fetchall()


def test_the_log_cannot_lead_out_of_the_files_root(tmp_path):
    log = Log(tmp_path / "inside" / "t")
    log.create([field("id", "long")])
    add = log.add(pa.table({"id": [1]}))
    (log.root / add["path"]).rename(tmp_path / "outside.parquet")
    log.commit({"add": add | {"path": "../../outside.parquet"}})
    with dbapi.connect(db_kwargs={"ursus.files.root": str(tmp_path / "inside")}) as connection:
        with connection.cursor() as cursor, pytest.raises(Exception, match="outside ursus.files.root"):
            cursor.execute("FROM 't'").fetchall()


def test_on_s3(s3):
    ours, theirs = s3_options(s3[0])
    root = f"s3://{BUCKET}/delta-read"
    for i in range(3):
        rows = pa.table({"id": [i, i + 10], "p": ["a b", "c/d"]})
        write_deltalake(root, rows, mode="append", partition_by=["p"], storage_options=theirs)
    table = DeltaTable(root, storage_options=theirs)
    table.create_checkpoint()
    table.delete("id = 11")
    with dbapi.connect(db_kwargs=ours, autocommit=True) as connection, connection.cursor() as cursor:
        assert column(cursor, f"SELECT id FROM '{root}/' WHERE p = 'c/d' ORDER BY id") == [10, 12]
        assert column(cursor, f"SELECT count(*) FROM delta_scan('{root}', version = 1)") == [4]
        assert column(cursor, f"SELECT count(*) FROM delta_scan('{root}', timestamp = '2100-01-01')") == [5]
