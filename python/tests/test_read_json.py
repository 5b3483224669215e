"""Reading JSON files. Python's json, DuckDB and pyarrow write them or judge what we read."""

import gzip
import json
import math
import random
import subprocess
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi
from support import CLI, run

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def read(cur, text, options=""):
    """Return the columns as one string, and the rows."""
    Path("f.json").write_bytes(text if isinstance(text, bytes) else text.encode())
    source = f"read_json('f.json'{options and ', '}{options})"
    columns = ", ".join(f"{name} {kind}" for name, kind, *_ in cur.execute(f"DESCRIBE FROM {source}").fetchall())
    return columns, cur.execute(f"FROM {source}").fetchall()


def random_records(seed, count):
    rng = random.Random(seed)

    def word():
        return "".join(rng.choices('ab "\\/\n\t\x00é😀{}[],:', k=rng.randrange(8)))

    def some(**members):
        keys = rng.sample(sorted(members), rng.randint(1, len(members)))
        return {key: members[key] if rng.random() < 0.9 else None for key in keys}

    def point():
        return some(x=rng.gauss(0, 1) * 10.0 ** rng.randint(-30, 30), names=[word() for _ in range(rng.randrange(3))])

    return [
        some(id=rng.randint(-(2**63), 2**63 - 1), ok=rng.random() < 0.5, text=word(), at=point(), path=[point()] * 2)
        for _ in range(count)
    ]


RECORDS = random_records(1, 9000)
LAYOUTS = {
    "lines": lambda: "".join(json.dumps(r) + "\n" for r in RECORDS).encode(),
    "windows": lambda: "\r\n\r\n".join(json.dumps(r, ensure_ascii=False) for r in RECORDS).encode("utf-8-sig"),
    "utf-16": lambda: "\n".join(json.dumps(r, ensure_ascii=False) for r in RECORDS).encode("utf-16"),
    "joined": lambda: "".join(json.dumps(r) for r in RECORDS).encode(),
    "pretty": lambda: "\n".join(json.dumps(r, indent=0) for r in RECORDS).encode(),
    "array": lambda: gzip.compress(json.dumps(RECORDS).encode(), 1),
    "pretty array": lambda: json.dumps(RECORDS, indent=2).encode(),
    "pages": lambda: "".join(["[]"] + [json.dumps(RECORDS[i : i + 9]) for i in range(0, len(RECORDS), 9)]).encode(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_what_pyarrow_reads_from_lines(mem, layout):
    Path("f.json").write_bytes(LAYOUTS[layout]())
    want = pyarrow.json.read_json(pa.BufferReader(LAYOUTS["lines"]()), pyarrow.json.ReadOptions(block_size=1 << 24))
    mem.execute("COPY (FROM 'f.json') TO 'out.parquet'")
    assert mem.execute("FROM 'f.json'").fetch_arrow_table().equals(want)
    assert pq.read_table("out.parquet").equals(want)


@pytest.mark.parametrize(
    "values",
    [
        "-1 null -5",
        "1 2.5 1e3",
        "true false",
        "18446744073709551615 -1",
        '"2024-01-31" null',
        '"2024-01-31T13:05:00" "2024-02-01T00:00:01"',
        '"13:05:00"',
        '"017f22e2-79b0-7cc3-98c4-dc0c0c07398f"',
        '"2024-01-31" "soon"',
        '"12"',
        '1 "1" [1] {"b":true}',
        "[] [[1],[]] [null]",
        '{} {"b":1} {"c":[2.5]}',
        "{}",
    ],
)
def test_types_and_values_are_duckdbs(mem, values):
    Path("f.jsonl").write_text("".join(f'{{"a":{value}}}\n' for value in values.split()))
    sql = "SELECT typeof(a), a::VARCHAR FROM 'f.jsonl'"
    assert mem.execute(sql).fetchall() == duckdb.sql(sql).fetchall()


@pytest.mark.parametrize(
    ("values", "kind", "want"),
    [
        (f"{10**37} 1", "HUGEINT", None),
        (f"{10**40} 1", "JSON", None),
        ("9007199254740993 0.5", "DECIMAL(38,1)", "9007199254740993.0 0.5"),
        ("0.12345678901234567891", "DECIMAL(38,20)", None),
        ("0.30000000000000004 0.10000000000000001 5e-324", "DOUBLE", "0.30000000000000004 0.1 5e-324"),
        ("1e999 1", "JSON", None),
        ("1e-999 1", "JSON", None),
        ("1.2345678901234567891e5", "JSON", None),
        ("NaN -Infinity -0.0", "DOUBLE", "nan -inf -0.0"),
        ('[NaN,"NaN",-Infinity] 1', "JSON", '["NaN","NaN","-Infinity"] 1'),
        ('"2024-01-31T13:05:00Z" "2024-01-31T13:05:00"', "VARCHAR", "2024-01-31T13:05:00Z 2024-01-31T13:05:00"),
        ('"01/02/2024" "2024-02-30"', "VARCHAR", "01/02/2024 2024-02-30"),
        ('"13:05:00.123456789"', "TIME_NS", "13:05:00.123456789"),
    ],
)
def test_no_digit_is_lost(mem, values, kind, want):
    Path("f.jsonl").write_text("".join(f'{{"a":{value}}}\n' for value in values.split()))
    rows = mem.execute("SELECT typeof(a), a::VARCHAR FROM 'f.jsonl'").fetchall()
    assert rows == [(kind, text) for text in (want or values).split()]


def test_an_offset_gives_an_instant(mem):
    Path("f.jsonl").write_text('{"a":"2024-01-31T00:30:00\\u002B01:00"}')
    assert mem.execute("SELECT a = TIMESTAMPTZ '2024-01-30 23:30:00Z' FROM 'f.jsonl'").fetchall() == [(True,)]


def test_keys(mem):
    columns, rows = read(mem, '{"id":1,"ID":2,"id_1":3,"":4,"s":{"a":1,"A":2}}\nnull\n{"\\u0069d":5}')
    assert columns == "id BIGINT, ID_2 BIGINT, id_1 BIGINT, column3 BIGINT, s STRUCT(a BIGINT, A_1 BIGINT)"
    assert rows == [(1, 2, 3, 4, {"a": 1, "A_1": 2}), (None,) * 5, (5, None, None, None, None)]


def test_objects_become_maps_past_the_threshold(mem):
    def lines(keys):
        return "\n".join(json.dumps({"m": {f"k{i}": {"n": i}}}) for i in range(keys))

    assert read(mem, lines(200))[0].startswith("m STRUCT(k0 STRUCT(n BIGINT), k1")
    columns, rows = read(mem, lines(201))
    assert (columns, rows[200]) == ("m MAP(VARCHAR, STRUCT(n BIGINT))", ([("k200", {"n": 200})],))
    assert read(mem, lines(3), "map_inference_threshold = 2")[0] == columns
    columns, rows = read(mem, "\n".join(f'{{"k{i}":{i}}}' for i in range(10_001)))
    assert (columns, rows[-1]) == ("json MAP(VARCHAR, BIGINT)", ([("k10000", 10_000)],))


def test_sparse_records_are_read_in_small_batches(mem):
    Path("f.jsonl").write_text("\n".join(f'{{"k{i % 500}":{i}}}' for i in range(10_000)))
    table = mem.execute("FROM 'f.jsonl'").fetch_arrow_table()
    assert table["k7"].drop_null().to_pylist() == list(range(7, 10_000, 500))
    assert table["k7"].num_chunks > 1


def test_records_that_are_not_objects(mem):
    assert read(mem, "[1, 2]") == ("json BIGINT", [(1,), (2,)])
    assert read(mem, "[1, 2]\n[3]\n") == ("json BIGINT[]", [([1, 2],), ([3],)])
    assert read(mem, '[{"a":1}]', "format = 'newline_delimited'") == ("json STRUCT(a BIGINT)[]", [([{"a": 1}],)])
    assert read(mem, '{"a": 1}\n2', "records = false") == ("json JSON", [('{"a":1}',), ("2",)])
    assert read(mem, "[ ]\n") == read(mem, "") == ("json JSON", [])


def test_deep_values_stay_json_and_can_be_exported(mem):
    for opening, closing in ("[", "]"), ('{"a":', "}"):
        value = opening * 999 + "1" + closing * 999
        read(mem, f'{{"a":{value}}}', "map_inference_threshold = 0")
        mem.execute("COPY (FROM read_json('f.json', map_inference_threshold = 0)) TO 'out.parquet' (OVERWRITE)")
        assert mem.execute("SELECT to_json(a)::VARCHAR FROM 'out.parquet'").fetchall() == [(value,)]


def test_types_fit_every_file(mem):
    Path("logs").mkdir()
    Path("logs/a.json").write_text('[{"n":1,"s":{"x":1},"v":1}]')
    Path("logs/b.json.gz").write_bytes(gzip.compress(b'{"late":true,"n":1.5,"s":{"y":2},"v":"one"}'))
    want = [(1.0, {"x": 1, "y": None}, "1", None), (1.5, {"x": None, "y": 2}, '"one"', True)]
    assert mem.execute("FROM 'logs/*'").fetchall() == mem.execute("FROM 'logs'").fetchall() == want


def test_given_types(mem):
    text = '{"ID":"7","price":1.10,"tags":[1,2],"user":{"name":"Ada","age":36},"day":"2024-01-31"}'
    columns = "{'id': 'TINYINT', 'price': 'DECIMAL(4,2)', 'tags': 'VARCHAR', 'user': 'STRUCT(name TEXT)', 'x': 'DATE'}"
    assert read(mem, text, f"columns = {columns}")[1] == [(7, Decimal("1.10"), "[1,2]", {"name": "Ada"}, None)]
    assert read(mem, text, "types = {'day': 'VARCHAR'}")[1][0][::4] == ("7", "2024-01-31")
    mem.execute("CREATE TABLE t (price VARCHAR, id INTEGER); COPY t FROM 'f.json'")
    assert mem.execute("FROM t").fetchall() == [("1.10", 7)]
    with pytest.raises(dbapi.Error, match='line 3: in "a": 2.5 does not fit INTEGER'):
        read(mem, '{"a":1}\n{"a":2.0}\n{"a":2.5}\n{"a":3}', "columns = {'a': 'INTEGER'}")
    with pytest.raises(dbapi.Error, match='key "b", which is not a column'):
        read(mem, '{"a":1}', "types = {'b': 'INTEGER'}")


BAD = {
    b'{"a":1': "a comma or } is expected",
    b'{"a":': "a comma or } is expected",
    b'{"a":01}': "a comma or } is expected",
    b'{"a":1,}': "a key in double quotes",
    b'{"a":"x}': "not closed",
    b'{"a":1} x': "a value is expected",
    b'{"a":1,"b":{"c":1,"\\u0063":2}}': 'the key "c" twice',
    b'{"a":"\\ud800"}': "half of a surrogate pair",
    b'{"a":"\\x"}': "bad escape",
    b'{"a":"\t"}': "control character",
    b'{"a":"caf\xe9\\n"}': "not UTF-8",
    b"42": "not an object",
    b'{"a":' + b"[" * 1000 + b"]" * 1000 + b"}": "limit of 1000 levels",
}


@pytest.mark.parametrize(("line", "reason"), BAD.items(), ids=range(len(BAD)))
def test_a_bad_record_names_its_line_or_is_set_aside(mem, line, reason):
    text = b'{"a":1}\n\n' + line + b'\n{"a":2}\n{"a":3}\n'
    with pytest.raises(dbapi.DataError, match=f"f.json, line 3: .*{reason}"):
        read(mem, text)
    assert read(mem, text, "rejects = 'bad.parquet'") == ("a BIGINT", [(1,), (2,), (3,)])
    [row] = pq.read_table("bad.parquet").to_pylist()
    assert (row["file"], row["line"]) == ("f.json", 3) and reason in row["reason"]
    is_escaped = reason == "not UTF-8"
    assert (
        mem.execute("SELECT text::BLOB FROM 'bad.parquet'").fetchone()[0] if is_escaped else row["text"].encode()
    ) == line


def test_an_array_that_is_cut_short_is_an_error(mem):
    for text in '[{"a":1},\n{"a":2}', '[{"a":1},\n{"a":2},\n', '[{"a":1},\n{"a":', '[{"a":1}]\n{"a":2}':
        for options in "", "rejects = 'bad.parquet'":
            with pytest.raises(dbapi.DataError, match="line 2"):
                read(mem, text, options)


def test_a_record_past_the_limit_is_refused(mem):
    with pytest.raises(dbapi.DataError, match="line 2: the record is longer than the limit of 64 MB"):
        read(mem, b'{"a":"x"}\n{"a":"' + b"x" * (64 << 20) + b'"}\n', "rejects = 'bad.parquet'")


@pytest.mark.parametrize("text", ['\ufeff{"a": NaN}\n', '[\n  {"a": NaN}\n]', "a\nNaN\n"])
def test_standard_input(text):
    assert math.isnan(float(run(CLI, "query", "SELECT a FROM '-'", input=text).split()[1]))


def test_a_failure_exits_with_one():
    done = subprocess.run([CLI, "export", "FROM '-'", "out.parquet"], input=b'{"a":1}\n{', capture_output=True)
    assert (done.returncode, Path("out.parquet").exists()) == (1, False) and b"line 2" in done.stderr
