"""Arrow, CSV, JSON and other databases are read within the memory limit, or refused with 53200.

The limit here is tiny, so that small inputs pass it. Readers then have only their allowance of about 100 MB.
"""

import json
import sqlite3

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import Error
from adbc_driver_ursus import dbapi
from cli_support import cli, failure
from memory_support import answer

pytestmark = pytest.mark.usefixtures("in_tmp_path")

LIMIT = "1MB"
MB = 1 << 20


@pytest.fixture
def tight():
    """Return the one row of a query that runs under the limit, on many threads."""
    options = {"ursus.memory_limit": LIMIT, "ursus.threads": "32"}
    with dbapi.connect(autocommit=True, db_kwargs=options) as connection, connection.cursor() as cursor:

        def row(sql):
            cursor.execute(sql)
            return cursor.fetchone()

        yield row


def refused(row, sql, cause):
    with pytest.raises(Error, match=cause) as caught:
        row(sql)
    assert caught.value.sqlstate == "53200"


def write_arrow(path, columns, compression="zstd"):
    table = pa.table(columns)
    new = pa.ipc.new_stream if path.endswith("s") else pa.ipc.new_file
    with new(path, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table)


def write_text(path, *pieces):
    with pa.output_stream(path) as out:
        for piece in pieces:
            out.write(piece)


@pytest.mark.parametrize(("path", "codec"), [("z.arrow", "zstd"), ("z.arrows", "lz4")])
def test_a_batch_that_is_larger_than_the_limit(tight, path, codec):
    rows = 8_000_000
    zeros = pa.array(np.zeros(rows, np.int64))
    write_arrow(path, {f"c{i}": zeros for i in range(5)}, codec)
    assert tight(f"SELECT count(*), max(c0) FROM '{path}'") == (rows, 0)
    assert answer(f"SELECT max(c0 + c1 + c2 + c3 + c4) FROM '{path}'", limit=MB) == [0]


@pytest.mark.parametrize("codec", [None, "zstd"])
def test_pieces_of_a_batch_keep_every_value(tight, codec):
    numbers = np.arange(300_001)
    ints = pa.array(numbers, mask=numbers % 7 == 0)
    texts = ints.cast(pa.string())
    ends = pa.array(np.minimum(numbers * 3 // 2, len(numbers)), pa.int32())
    columns = {
        "ints": ints,
        "flags": pa.array(numbers % 3 == 0, mask=numbers % 5 == 0),
        "texts": texts,
        "views": pc.binary_repeat(texts, 3).cast(pa.string_view()),
        "lists": pa.ListArray.from_arrays(pa.concat_arrays([pa.array([0], pa.int32()), ends]), texts),
        "structs": pa.StructArray.from_arrays([ints, texts.dictionary_encode()], ["i", "t"]),
        "runs": pc.run_end_encode(pa.array(numbers // 1000)),
    }
    write_arrow("in.arrow", columns, codec)
    tight("COPY (FROM 'in.arrow') TO 'out.parquet'")
    got = pq.read_table("out.parquet").combine_chunks()
    columns["runs"] = pa.array(numbers // 1000)
    columns["structs"] = pa.StructArray.from_arrays([ints, texts], ["i", "t"])
    for name, want in columns.items():
        assert got[name].chunk(0).cast(want.type).equals(want), name


@pytest.mark.parametrize("codec", ["uncompressed", "zstd"])
def test_strings_from_polars_that_are_larger_than_the_limit(codec):
    rows, repeats = 16_000, 500
    frame = pl.DataFrame({"n": range(rows), "s": [f"{n:08}" * repeats for n in range(rows)]})
    frame.write_ipc("p.arrow", compression=codec)
    sql = f"SELECT count(*) FROM 'p.arrow' WHERE s = repeat(lpad(n::VARCHAR, 8, '0'), {repeats})"
    assert answer(sql, limit=MB) == [rows]


def test_only_the_columns_in_use_are_decompressed(tight):
    giant = pa.array([bytes(110 * MB)])
    labels = pa.DictionaryArray.from_arrays([0], giant.view(pa.string()))
    write_arrow("g.arrow", {"n": [7], "giant": giant, "label": labels})
    assert tight("SELECT count(*), max(n) FROM 'g.arrow'") == (1, 7)
    refused(tight, "SELECT octet_length(giant) FROM 'g.arrow'", 'column "giant": reading an Arrow batch needs')
    refused(tight, "SELECT length(label) FROM 'g.arrow'", "reading an Arrow batch needs")


def test_arrays_that_grow_when_they_are_converted(tight):
    long, many = 20_000_000, 2000
    elements = pa.array(np.ones(10_000, np.int64))
    one_list = pa.ListArray.from_arrays([0, len(elements)], elements)
    starts = pa.array(np.zeros(many, np.int32))
    cases = [
        (pa.nulls(long), "count(*) - count(c)", long),
        (pa.RunEndEncodedArray.from_arrays([long], [1]), "count(c)", long),
        (pa.RunEndEncodedArray.from_arrays([many], one_list), "sum(len(c))", long),
        (pa.DictionaryArray.from_arrays(starts, one_list), "sum(len(c))", long),
        (pa.ListViewArray.from_arrays(starts, np.full(many, len(elements), np.int32), elements), "sum(len(c))", long),
    ]
    for array, aggregate, want in cases:
        write_arrow("c.arrows", {"c": array})
        assert tight(f"SELECT {aggregate} FROM 'c.arrows'") == (want,), array.type
    write_arrow("c.arrows", {"c": pa.ListArray.from_arrays([0, 10 * long], pa.nulls(10 * long))})
    refused(tight, "SELECT len(c) FROM 'c.arrows'", "converting a batch of c.arrows needs")


@pytest.mark.parametrize("options", ["", ", delim = ','", ", rejects = 'bad.parquet'", ", null_padding = true"])
@pytest.mark.parametrize(("start", "field"), [(b"", b","), (b"a,b\n" + b"1,2\n" * 99_999, b'"",')], ids=["top", "late"])
def test_too_many_fields_are_refused_before_the_row_is_read(tight, start, field, options):
    write_text("wide.csv.zst", start, field * 30_000_000)
    with pytest.raises(Error, match="more than the limit of 250,000 fields"):
        tight(f"SELECT count(*) FROM read_csv('wide.csv.zst'{options})")


@pytest.mark.parametrize(
    ("path", "start"),
    [("f.csv.zst", b""), ("f.csv.zst", b"a,b\n" + b"1,2\n" * 99_999 + b'1,"'), ("f.json.zst", b'{"a": "')],
    ids=["no line break", "open quote", "json"],
)
def test_a_row_that_does_not_fit(tight, path, start):
    write_text(path, start, b"x" * 60 * MB)
    refused(tight, f"SELECT count(*) FROM '{path}'", f" of {path} needs")


def test_long_rows_are_read_one_at_a_time(tight):
    long, short = 12 * MB, 200_000
    write_text("f.csv.zst", b"a,b\n", b"x,1\n" * 50, *[b"x" * long + b",1\n"] * 3, b"x,1\n" * short)
    assert tight("SELECT sum(length(a)), sum(b) FROM 'f.csv.zst'") == (3 * long + short + 50, short + 53)
    write_text("f.json.zst", *[b'{"a":"' + b"x" * long + b'"}\n'] * 3, b"{}\n" * short)
    assert tight("SELECT sum(length(a)), count(*) FROM 'f.json.zst'") == (3 * long, short + 3)


def test_json_that_grows_when_it_is_parsed(tight):
    wide = json.dumps({f"k{i}": 1 for i in range(200)}).encode()
    write_text("sparse.json", b'{"a":[' + wide + b"]}\n", (b'{"a":[' + b"{}," * 1999 + b"{}]}\n") * 50)
    assert tight("SELECT sum(len(a)) FROM 'sparse.json'") == (100_001,)
    write_text("empty.json", b'{"a":[' + wide + b",{}" * 100_000 + b"]}")
    write_text("nulls.json", b'{"a":[' + b"null," * 3_000_000 + b"1]}")
    write_text("keys.json", b'{"a":{' + b"".join(b'"%d":1,' % i for i in range(500_000)) + b'"z":1}}')
    for path in ("empty.json", "nulls.json", "keys.json"):
        refused(tight, f"SELECT count(a) FROM '{path}'", f"reading the records of {path} needs")


def test_a_zstd_window(tight):
    write_text("w.csv", b"\x28\xb5\x2f\xfd\x00\x90" + b"\x21\x00\x00a\n1\n")  # a window of 256 MiB, and one raw block
    refused(tight, "FROM 'w.csv'", "the window of a zstd frame needs 269 MB")


def test_long_rows_from_postgres(tight, pg):
    pg.execute("""
        CREATE TYPE pair AS (a numeric(30, 2), b text);
        CREATE TABLE t AS SELECT i, CASE WHEN i % 2000 = 0 THEN repeat('x', 20000000) END AS s
        FROM generate_series(1, 6000) i""")
    tight(f"ATTACH '{pg.uri}' AS pg (TYPE postgres)")
    assert tight("SELECT count(i), sum(length(s)) FROM pg.public.t") == (6000, 60_000_000)
    for value in ("repeat(''x'', 40000000)", "array_fill(NULL::pair, ARRAY[2000000])"):
        refused(tight, f"FROM remote_query('pg', 'SELECT {value}')", "receiving a row from PostgreSQL needs")

    pg.execute("INSERT INTO t VALUES (0, repeat('x', 40000000))")
    export = ["export", "--from-uri", pg.uri, "SELECT * FROM t WHERE i = 0", "t.parquet", "--memory-limit", LIMIT]
    assert "receiving a row from PostgreSQL needs 120 MB" in failure(*export, status=1)["error"]
    pg.execute("DELETE FROM t WHERE i > 0")
    assert "receiving a row" in cli("sync", pg.uri, "mirror", "--memory-limit", LIMIT, status=1).stderr


def test_a_large_record_from_a_driver(tight):
    connection = sqlite3.connect("f.db", isolation_level=None)
    connection.execute("""
        CREATE VIEW t AS WITH RECURSIVE c(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM c LIMIT 120)
        SELECT zeroblob(1000000) AS b FROM c""")
    connection.close()
    tight("ATTACH 'f.db' AS s (TYPE adbc, DRIVER 'sqlite')")
    assert tight("SELECT sum(octet_length(b)) FROM remote_query('s', 'SELECT b FROM t')") == (120_000_000,)
