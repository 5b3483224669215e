"""Annotated types against their storage."""

import random
import uuid
from collections.abc import Callable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from bench.harness import WORK, Result, expect, ingest, listing, literal, ours, query, race, remove

ROWS = 2_000_000
WIDTH = 16
UUID, BINARY = "UUID", "16-byte binary"


def uuids() -> Iterator[Result]:
    """UUIDs against 16-byte binary"""
    data = pa.py_buffer(random.Random(1).randbytes(ROWS * WIDTH))
    binary = pa.FixedSizeBinaryArray.from_buffers(pa.binary(WIDTH), ROWS, [None, data])
    columns = {UUID: pa.ExtensionArray.from_storage(pa.uuid(), binary), BINARY: binary}
    tables = {UUID: "uuids", BINARY: "blobs"}
    inputs = {name: WORK / f"{table}.parquet" for name, table in tables.items()}
    output = WORK / "ids.parquet"
    wanted = binary[ROWS // 2].as_py()
    constants = {UUID: literal(uuid.UUID(bytes=wanted)), BINARY: f"unhex('{wanted.hex()}')"}

    def check_export(name: str, _: pa.Table) -> None:
        expect(pq.read_table(output)["id"].combine_chunks().cast(binary.type), binary, name)

    def check_filter(name: str, answer: pa.Table) -> None:
        expect(answer.column(0).to_pylist(), [1], name)

    def result(work: str, seconds: dict[str, float]) -> Result:
        return Result(work, listing(seconds), seconds[BINARY] / seconds[UUID])

    with ours() as connection:
        for name, column in columns.items():
            ingest(connection, tables[name], pa.table({"id": column}))
            pq.write_table(pa.table({"id": column}), inputs[name])

        def contestants(statements: dict[str, str]) -> dict[str, Callable[[], pa.Table]]:
            return {name: partial(query, connection, sql) for name, sql in statements.items()}

        for place, sources in {"a table": tables, "a file": {name: literal(inputs[name]) for name in inputs}}.items():
            exports = {name: f"COPY (FROM {sources[name]}) TO {literal(output)}" for name in sources}
            seconds = race(contestants(exports), check_export, reset=lambda _: remove(output))
            yield result(f"Export {ROWS:,} from {place}", seconds)
            filters = {name: f"SELECT count(*) FROM {sources[name]} WHERE id = {constants[name]}" for name in sources}
            yield result(f"Find one of {ROWS:,} in {place}", race(contestants(filters), check_filter))
