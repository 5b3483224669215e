"""VARIANT: Parquet's reference files, DuckDB's files and answers, Arrow both ways, and damaged values."""

import json
import random
import shutil
import struct
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi
from support import TESTDATA, need

EXTENSION = {"ARROW:extension:name": "arrow.parquet.variant", "ARROW:extension:metadata": ""}
NO_KEYS = b"\x01\x00\x00"
KEY_A = b"\x01\x01\x00\x01a"
DOCUMENT = """'{"a":{"b":7},"n":null,"s":"x, y","t":"12","d":1.5,"l":[1,2,null]}'::JSON::VARIANT"""


def rows(cursor, sql):
    cursor.execute(sql)
    return cursor.fetchall()


def fetch(cursor, sql):
    cursor.execute(sql)
    return cursor.fetch_arrow_table()


def variant_table(**parts):
    """Return a table whose column v is a variant with these arrays as its storage."""
    fields = [pa.field(name, part.type, nullable=name != "metadata") for name, part in parts.items()]
    storage = pa.StructArray.from_arrays(list(parts.values()), fields=fields)
    return pa.table([storage], pa.schema([pa.field("v", storage.type, metadata=EXTENSION)]))


def encoded(metadata, value):
    return variant_table(metadata=pa.array([metadata]), value=pa.array([value], pa.binary()))


def numbers(data, at, width, count):
    return [int.from_bytes(data[at + i * width :][:width], "little") for i in range(count)]


def split_keys(data):
    """Return the keys of the metadata that data starts with, and what follows it."""
    width = (data[0] >> 6) + 1
    (count,) = numbers(data, 1, width, 1)
    offsets = numbers(data, 1 + width, width, count + 1)
    text = data[1 + (count + 2) * width :]
    return [text[offsets[i] : offsets[i + 1]] for i in range(count)], text[offsets[-1] :]


def decode(keys, data):
    """Decode a value by the specification. A primitive keeps its type, but not its width."""
    basic, header = data[0] & 3, data[0] >> 2
    if basic == 1:
        return 16, data[1 : 1 + header]
    if basic == 0:
        if header in (15, 16):
            return header, data[5:][: numbers(data, 1, 4, 1)[0]]
        body = data[1:][: [0, 0, 0, 1, 2, 4, 8, 8, 5, 9, 17, 4, 8, 8, 4, 0, 0, 8, 8, 8, 16][header]]
        if header in (3, 4, 5, 6):
            return "integer", int.from_bytes(body, "little", signed=True)
        if header in (8, 9, 10):
            return "decimal", body[0], int.from_bytes(body[1:], "little", signed=True)
        return header, body
    is_object = basic == 2
    count_width = 4 if header & (16 if is_object else 4) else 1
    id_width = (header >> 2 & 3) + 1 if is_object else 0
    width = (header & 3) + 1
    (count,) = numbers(data, 1, count_width, 1)
    ids = numbers(data, 1 + count_width, id_width, count)
    at = 1 + count_width + count * id_width
    parts = [decode(keys, data[at + (count + 1) * width + offset :]) for offset in numbers(data, at, width, count)]
    return {keys[i]: part for i, part in zip(ids, parts, strict=True)} if is_object else parts


def test_the_reference_files(mem, tmp_path):
    corpus = Path(need("URSUSBRIDGE_CORPUS")) / "shredded_variant"
    cases = json.loads((corpus / "cases.json").read_text())
    assert len(cases) > 50
    for case in cases:
        source, copy = corpus / case["parquet_file"], tmp_path / case["parquet_file"]
        names = case.get("variant_files") or [case["variant_file"]]
        want = [name and decode(*split_keys((corpus / name).read_bytes())) for name in names]
        mem.execute(f"COPY (FROM '{source}') TO '{copy}'")
        for path in source, copy:
            got = fetch(mem, f"SELECT var FROM '{path}'")["var"].to_pylist()
            assert [v and decode(split_keys(v["metadata"])[0], v["value"]) for v in got] == want, path
        text = f"SELECT var::VARCHAR FROM '{copy}'"
        assert rows(mem, text) == duckdb.connect().execute(f"SET TimeZone = 'UTC'; {text}").fetchall() or (
            "TIMESTAMPTZ_NANOS" in case.get("variant", "")  # DuckDB prints only its microseconds.
        ), case


@pytest.mark.parametrize(
    "expression",
    [
        *("v::VARCHAR", "v::JSON::VARCHAR", "v.a.b::INT", "v['a']['b']::DOUBLE", "v.A IS NULL", "v.n IS NULL"),
        *("v.s.x IS NULL", "v[1] IS NULL", "v.l[2]::INT", "v.l[3]::INT", "v.l[4]::INT", "v.s::VARCHAR", "v.t::INT"),
        *("v.s::JSON::VARCHAR", "v.d::INT", "v.l::INT[]", "v.a::STRUCT(b TEXT)", "[v.s, v]::VARCHAR"),
        *("TRY_CAST(v.s AS INT)", "TRY_CAST(v AS DATE)", "v.s = 'x, y'", "v.l[1] = 1::BIGINT::VARIANT"),
        *("'[1]'::VARIANT::JSON::VARCHAR", "NULL::VARIANT::INT", "18446744073709551615::UBIGINT::VARIANT::UBIGINT"),
        "{a: DATE '2020-01-01', b: TIMESTAMP '2020-01-01 01:02:03', c: [1.50], d: TIME '01:02:03'}::VARIANT::VARCHAR",
    ],
)
def test_as_in_duckdb(mem, expression):
    sql = f"SELECT {expression} FROM (SELECT {DOCUMENT} AS v)"
    assert rows(mem, sql) == duckdb.connect().execute(sql).fetchall()


@pytest.mark.parametrize(
    ("expression", "want"),
    [
        ("v::STRUCT(t INT, missing INT)", {"t": 12, "missing": None}),
        ("v.a::MAP(TEXT, INT)::VARCHAR", "{b=7}"),
        ("MAP {'k': v.a}::VARIANT::JSON::VARCHAR", '{"k":{"b":7}}'),
        ("v.metadata IS NULL AND v.value IS NULL", True),
        ("'null'::JSON::VARIANT IS NULL", False),
        ("'null'::JSON::VARIANT::INT", None),
        ("'[0.10, -9223372036854775809, 1e2]'::JSON::VARIANT::VARCHAR", "[0.10, -9223372036854775809, 100.0]"),
        ("""'{"a":{"x":1},"b":3,"a":2}'::JSON::VARIANT = {b: 3, a: 2}::VARIANT""", True),
        ("TRY_CAST('1e999'::JSON AS VARIANT) IS NULL", True),
    ],
)
def test_casts(mem, expression, want):
    assert rows(mem, f"SELECT {expression} FROM (SELECT {DOCUMENT} AS v)") == [(want,)]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("v.s::INT", "cannot cast VARIANT"),
        ("v.l::DATE[]", "cannot cast VARIANT"),
        ("v.l[0]", "counted from 1"),
        ("v.a.b = 7", "without a cast"),
        ("max(v)", "no order"),
        ("(INTERVAL 1 DAY)::VARIANT", "cannot cast"),
        ("[(repeat('[', 1000) || repeat(']', 1000))::JSON]::VARIANT", "nested more than"),
    ],
)
def test_refusals(mem, expression, message):
    with pytest.raises((dbapi.Error, pa.ArrowException), match=message):
        rows(mem, f"SELECT {expression} FROM (SELECT {DOCUMENT} AS v)")


def random_value(rng, depth):
    kind = rng.randrange(7 if depth else 4)
    if kind == 4:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    if kind > 4:
        return {key: random_value(rng, depth - 1) for key in rng.sample(["a", "b", "é", "z z"], rng.randrange(4))}
    return [None, rng.random() < 0.5, rng.randrange(-(2**40), 2**40) >> rng.randrange(40), "é" * rng.randrange(50)][
        kind
    ]


@pytest.mark.parametrize("shredding", ["", ", SHREDDING {v: 'STRUCT(id BIGINT, x STRUCT(a VARCHAR, b BIGINT[]))'}"])
def test_duckdb_both_ways(cur, tmp_path, shredding):
    rng = random.Random(1)
    documents = [{"id": i, "x": random_value(rng, 3)} for i in range(300)]
    duck = duckdb.connect()
    duck.register("texts", pa.table({"i": range(300), "j": [json.dumps(d) for d in documents]}))
    duck.execute(f"""COPY (SELECT i, CASE WHEN i % 7 > 0 THEN j::JSON::VARIANT END AS v FROM texts)
        TO '{tmp_path}/theirs.parquet' (FORMAT parquet{shredding})""")
    cur.execute(f"CREATE TABLE t AS SELECT i, v, [v] AS l, {{x: v}} AS s FROM '{tmp_path}/theirs.parquet'")
    cur.connection.commit()
    cur.execute(f"COPY t TO '{tmp_path}/ours.parquet'")
    types = duck.execute(f"SELECT typeof(v), typeof(l), typeof(s) FROM '{tmp_path}/ours.parquet'").fetchone()
    assert types == ("VARIANT", "VARIANT[]", "STRUCT(x VARIANT)")
    sql = f"SELECT v::JSON::TEXT, l[1]::JSON::TEXT, s.x::JSON::TEXT FROM '{tmp_path}/ours.parquet' ORDER BY i"
    want = [[d if i % 7 else None] * 3 for i, d in enumerate(documents)]
    for got in rows(cur, sql), duck.execute(sql).fetchall():
        assert [[json.loads(text or "null") for text in row] for row in got] == want
    assert rows(cur, f"SELECT i FROM '{tmp_path}/theirs.parquet' WHERE v.id::INT = 8") == [(8,)]
    assert rows(cur, f"SELECT i FROM '{tmp_path}/ours.parquet' WHERE s.x.id::INT = 8") == [(8,)]


def test_a_database_directory_keeps_variants(tmp_path):
    with dbapi.connect(f"ursus://{tmp_path}/db", autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute("CREATE TABLE t (i INT, v VARIANT)")
        cursor.execute("INSERT INTO t VALUES (1, 5), (2, 'five'), (3, NULL), (4, {a: [5]}), (5, 5::BIGINT)")
    with dbapi.connect(f"ursus://{tmp_path}/db") as connection, connection.cursor() as cursor:
        got = rows(cursor, "SELECT v::JSON::TEXT, count(*) FROM t GROUP BY v ORDER BY min(i)")
        assert got == [("5", 2), ('"five"', 1), (None, 1), ('{"a":[5]}', 1)]


def test_arrow_both_ways(cur, tmp_path):
    shredded = variant_table(
        typed_value=pa.array([5, None, None]),
        value=pa.array([None, b"\x05x", None], pa.large_binary()),
        metadata=pa.array([NO_KEYS] * 3).dictionary_encode(),
    )
    # Categories are found by counting leaves, of which a shredded variant has more than a plain one.
    size = pa.DictionaryArray.from_arrays([1, 0, 1], ["small", "large"], ordered=True)
    shredded = shredded.append_column("size", size)
    cur.adbc_ingest("t", shredded)
    cur.execute("INSERT INTO t VALUES (NULL, NULL)")
    out = fetch(cur, "FROM t")
    out.validate(full=True)
    cur.adbc_ingest("t", out, mode="append")
    cur.connection.commit()
    assert rows(cur, "SELECT v::JSON::TEXT FROM t") == [("5",), ('"x"',), ("null",), (None,)] * 2
    assert rows(cur, "SELECT typeof(first(v)), min(size)::TEXT FROM t") == [("VARIANT", "small")]
    pq.write_table(out, tmp_path / "pyarrow.parquet")
    assert rows(cur, f"SELECT typeof(v), v::TEXT FROM '{tmp_path}/pyarrow.parquet' LIMIT 1") == [("VARIANT", "5")]


def test_a_variant_that_only_sparks_schema_names(mem, tmp_path):
    schema = {"type": "struct", "fields": [{"name": "v", "type": "variant"}]}
    table = pa.table({"v": [{"value": b"\x0c\x07", "metadata": NO_KEYS}]})
    table = table.replace_schema_metadata({"org.apache.spark.sql.parquet.row.metadata": json.dumps(schema)})
    pq.write_table(table, tmp_path / "f.parquet")
    assert rows(mem, f"SELECT v::INT FROM '{tmp_path}/f.parquet'") == [(7,)]


@pytest.mark.parametrize("part", ["v.shown", "v.list[1]", "v::STRUCT(shown VARIANT)", "v.list::VARIANT[]"])
def test_a_part_has_no_other_keys(mem, tmp_path, part):
    whole = "{shown: {kept: 1}, list: [{kept: 2}], SECRET: 3}::VARIANT"
    mem.execute(f"COPY (SELECT {part} AS p FROM (SELECT {whole} AS v)) TO '{tmp_path}/f.parquet' (COMPRESSION 'none')")
    written = (tmp_path / "f.parquet").read_bytes()
    assert b"kept" in written
    assert b"SECRET" not in written


def nested_arrays(depth):
    return b"".join(struct.pack("<BBII", 0x0F, 1, 0, 10 * i + 1) for i in reversed(range(depth))) + b"\x00"


def overlapping_objects(depth):
    value = b"\x00"
    for _ in range(depth):
        value = struct.pack("<BBBBHHH", 0x06, 2, 0, 1, 0, 0, len(value)) + value
    return value


def shredded_object(value):
    field = pa.field("a", pa.struct({"typed_value": pa.int64()}), nullable=False)
    typed = pa.array([{"a": {"typed_value": 1}}], pa.struct([field]))
    return variant_table(metadata=pa.array([KEY_A]), value=pa.array([value]), typed_value=typed)


DAMAGED = {
    "no bytes": encoded(b"", b""),
    "no value": encoded(NO_KEYS, b""),
    "another version": encoded(b"\x02\x00\x00", b"\x00"),
    "an unknown type": encoded(NO_KEYS, b"\xfc"),
    "a short integer": encoded(NO_KEYS, b"\x18\x01"),
    "a huge count": encoded(NO_KEYS, b"\x13\xff\xff\xff\xff"),
    "an unknown key": encoded(NO_KEYS, b"\x02\x01\x00\x00\x01\x00"),
    "a key twice": encoded(KEY_A, b"\x02\x02\x00\x00\x00\x01\x02\x00\x00"),
    "no UTF-8": encoded(NO_KEYS, b"\x05\xff"),
    "a scale of 200": encoded(NO_KEYS, b"\x20\xc8\x01\x00\x00\x00"),
    "the least decimal": encoded(NO_KEYS, b"\x28\x00" + bytes(15) + b"\x80"),
    "a negative time": encoded(NO_KEYS, b"\x44" + b"\xff" * 8),
    "too deep": encoded(NO_KEYS, nested_arrays(100_000)),
    "overlapping": encoded(b"\x01\x02\x00\x01\x02ab", overlapping_objects(200)),
    "shredded fields of no object": shredded_object(b"\x00"),
    "a field both ways": shredded_object(b"\x02\x01\x00\x00\x01\x00"),
    "a value both ways": variant_table(
        metadata=pa.array([NO_KEYS]), value=pa.array([b"\0"]), typed_value=pa.array([1])
    ),
    "shredded as unsigned": variant_table(metadata=pa.array([NO_KEYS]), typed_value=pa.array([1], pa.uint32())),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_damage_is_invalid_data(mem, name):
    with pytest.raises(dbapi.DataError, match="invalid VARIANT"):
        mem.adbc_ingest("t", DAMAGED[name])


def test_random_damage_is_refused_or_readable(mem):
    (whole,) = fetch(mem, f"SELECT {DOCUMENT} AS v")["v"].to_pylist()
    rng = random.Random(2)
    refused = 0
    for _ in range(300):
        parts = [bytearray(whole["metadata"]), bytearray(whole["value"])]
        part = rng.choice(parts)
        part[rng.randrange(len(part))] = rng.randrange(256)
        try:
            mem.adbc_ingest("t", encoded(*map(bytes, parts)), mode="replace")
        except dbapi.DataError:
            refused += 1
        else:
            json.loads(rows(mem, "SELECT v::JSON::TEXT, v::TEXT FROM t")[0][0])
    assert 0 < refused < 300


def test_a_required_variant_under_a_null_struct(mem, tmp_path):
    inner = encoded(NO_KEYS, b"\x0c\x07").schema.field("v").with_nullable(False)
    values = pa.array([{"v": {"metadata": NO_KEYS, "value": b"\x0c\x07"}}, None], pa.struct([inner]))
    mem.adbc_ingest("t", pa.table({"s": values}))
    pq.write_table(pa.table({"s": values}), tmp_path / "f.parquet")
    for source in "t", f"'{tmp_path}/f.parquet'":
        assert rows(mem, f"SELECT s.v::INT FROM {source}") == [(7,), (None,)]


def test_variants_that_0_1_0_stored(tmp_path):
    shutil.copytree(TESTDATA / "variants-0.1.0", tmp_path / "db")
    with dbapi.connect(f"ursus://{tmp_path}/db", autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute("INSERT INTO t VALUES (2, [3])")
        got = rows(cursor, "SELECT shredded::JSON::TEXT, listed[1]::JSON::TEXT FROM t ORDER BY 1")
        assert got == [('"x"', '"x"'), ("1", '"x"'), ("2", "3")]
