"""Lake tables whose metadata or deletes are large, and datasets that an export reads again, under a memory limit."""

import gzip
import json
import os
import struct

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from delta_support import Log, field
from iceberg_support import their_table
from memory_support import MB, answer, refusal, result
from pyiceberg import manifest
from pyiceberg.typedef import Record


def test_a_delta_checkpoint_that_expands_is_refused(tmp_path):
    table = tmp_path / "t"
    result(f"COPY (SELECT 1 AS i) TO '{table}' (FORMAT delta)")
    log = table / "_delta_log"
    actions = [json.loads(line) for line in (log / f"{0:020}.json").read_text().splitlines()]
    schema = next(a["metaData"]["schemaString"] for a in actions if "metaData" in a)
    metadata = {"schemaString": schema, "format": {"provider": "parquet"}}
    head = [{"protocol": {"minReaderVersion": 1}}, {"metaData": metadata}]
    rows = pa.array([*head, {"add": {"path": "p", "stats": " " * MB}}])
    checkpoint = pa.Table.from_struct_array(pa.chunked_array([rows[:2], *[rows[2:]] * 400]))
    pq.write_table(checkpoint, log / f"{0:020}.checkpoint.parquet")
    assert "_delta_log" in refusal("query", f"FROM delta_scan('{table}')")


def varint(n):
    """Spell a positive number as Avro does."""
    out = bytearray()
    n *= 2
    while n > 127:
        out.append(n & 127 | 128)
        n >>= 7
    return bytes([*out, n])


def test_iceberg_metadata_that_expands_is_refused(tmp_path):
    table = tmp_path / "t"
    result(f"COPY (SELECT 1 AS i) TO '{table}' (FORMAT iceberg)")
    query = f"FROM iceberg_scan('{table}')"
    assert answer(query) == [1]

    padding = gzip.compress(b" " * (10 * MB))
    deflated = padding[10:-8]  # without gzip's header and trailer
    for avro in sorted((table / "metadata").glob("*.avro"), key=lambda path: path.name.startswith("snap-")):
        data = avro.read_bytes()
        marker = data[-16:]
        avro.write_bytes(data + (varint(1) + varint(len(deflated)) + deflated + marker) * 40)
        assert avro.name in refusal("query", query)

    (metadata,) = (table / "metadata").glob("*.metadata.json")
    metadata.write_bytes(gzip.compress(metadata.read_bytes()) + padding * 40)
    assert metadata.name in refusal("query", query)


def lengthen(path, size=300 * MB):
    """Make a file of that size, which takes no room on disk."""
    path.touch()
    os.truncate(path, size)


@pytest.mark.parametrize("pattern", ["*.metadata.json", "snap-*"])
def test_large_iceberg_metadata_is_refused_before_it_is_read(tmp_path, pattern):
    result(f"COPY (SELECT 1 AS i) TO '{tmp_path}' (FORMAT iceberg)")
    (path,) = (tmp_path / "metadata").glob(pattern)
    lengthen(path)
    assert path.name in refusal("query", f"FROM iceberg_scan('{tmp_path}')")


@pytest.mark.parametrize("name", ["_last_checkpoint", f"{0:020}.crc"])
def test_so_are_the_optional_files_of_a_delta_log(tmp_path, name):
    result(f"COPY (SELECT 1 AS i) TO '{tmp_path}' (FORMAT delta)")
    lengthen(tmp_path / "_delta_log" / name)
    assert name in refusal("query", f"FROM delta_scan('{tmp_path}')")


def test_a_large_deletion_vector_is_refused(tmp_path):
    log = Log(tmp_path)
    log.create([field("id", "long")], features=["deletionVectors"])
    path, size = tmp_path / "vector.bin", 50 * MB
    path.write_bytes(b"\1" + struct.pack(">I", size))
    lengthen(path)
    vector = {"storageType": "p", "pathOrInlineDv": f"file:{path}", "offset": 1, "sizeInBytes": size, "cardinality": 1}
    log.commit({"add": log.add(pa.table({"id": [1, 2]})) | {"deletionVector": vector}})
    assert f"a deletion vector of {path}" in refusal("query", f"FROM delta_scan('{tmp_path}')")


class DeleteManifestWriter(manifest.ManifestWriterV2):
    """PyIceberg's writer, for the manifests that it does not write itself."""

    def content(self):
        return manifest.ManifestContent.DELETES

    @property
    def _meta(self):
        return super()._meta | {"content": "deletes"}


def add_deletes(root, content, columns, **details):
    """Add a file of deletes, whose columns are by field id, to the current snapshot of an Iceberg table."""
    table = their_table(root)
    snapshot = table.current_snapshot()
    fields = [pa.field(f"f{id}", c.type, metadata={"PARQUET:field_id": str(id)}) for id, c in columns.items()]
    rows = pa.table(list(columns.values()), pa.schema(fields))
    path = root / "data" / "deletes.parquet"
    pq.write_table(rows, path, use_dictionary=[f.name for f in fields if f.type == pa.string()])
    file = manifest.DataFile.from_args(
        content=content,
        file_path=str(path),
        file_format=manifest.FileFormat.PARQUET,
        partition=Record(),
        record_count=len(rows),
        file_size_in_bytes=path.stat().st_size,
        **details,
    )
    id, later = snapshot.snapshot_id, snapshot.sequence_number + 1
    output = table.io.new_output(str(root / "metadata" / "deletes.avro"))
    with DeleteManifestWriter(table.spec(), table.schema(), output, id, "deflate") as deletes:
        deletes.add(manifest.ManifestEntry.from_args(snapshot_id=id, sequence_number=later, data_file=file))
    manifests = [*snapshot.manifests(table.io), deletes.to_manifest_file()]
    with manifest.write_manifest_list(
        2, table.io.new_output(snapshot.manifest_list), id, None, later, "deflate"
    ) as out:
        out.add_manifests(manifests)


@pytest.fixture
def ten_numbers(tmp_path):
    """Write an Iceberg table, and return a query of its rows."""
    result(f"COPY (SELECT range AS i FROM range(10)) TO '{tmp_path}' (FORMAT iceberg)")
    return f"SELECT i FROM iceberg_scan('{tmp_path}')"


def test_equality_deletes_must_fit(tmp_path, ten_numbers):
    keys = pa.array(np.arange(2, 1_000_000))
    add_deletes(tmp_path, manifest.DataFileContent.EQUALITY_DELETES, {1: keys}, equality_ids=[1])
    assert "loading the equality deletes" in refusal("query", ten_numbers)
    assert result(ten_numbers, limit=64 * MB) == [[0], [1]]


def test_position_deletes_must_fit(tmp_path, ten_numbers):
    file_path_id, position_id = 2147483546, 2147483545
    (task,) = their_table(tmp_path).scan().plan_files()
    positions = pa.array(np.arange(500_000) * 65536 + 3)  # Each takes a container of the bitmap.
    paths = pa.repeat(task.file.file_path, len(positions))
    add_deletes(tmp_path, manifest.DataFileContent.POSITION_DELETES, {file_path_id: paths, position_id: positions})
    assert "deletes.parquet" in refusal("query", ten_numbers)
    assert result(ten_numbers, limit=128 * MB) == [[i] for i in range(10) if i != 3]


def test_an_upsert_reads_the_old_rows_within_the_limit(tmp_path):
    path = tmp_path / "old.parquet"
    pq.write_table(pa.table({"id": [1, 2], "s": ["a" * (120 * MB), "b"]}), path, compression="zstd")
    upsert = f"COPY (SELECT 2::BIGINT AS id, 'c' AS s) TO '{tmp_path}' (UPSERT_BY id)"
    assert 'old.parquet: column "s"' in refusal("query", upsert)
    assert list(tmp_path.glob("*.parquet")) == [path]

    values = pa.DictionaryArray.from_arrays([0] * 300, ["a" * MB])
    pq.write_table(pa.table({"id": range(300), "s": values}), path, store_schema=False)
    result(upsert)
    assert answer(f"SELECT count(*), sum(strlen(s))::BIGINT FROM '{tmp_path}'") == [300, 299 * MB + 1]
