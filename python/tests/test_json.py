"""The JSON type, with DuckDB as the judge."""

import itertools
import json
import random
import shutil
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi
from support import TESTDATA

DOCUMENTS = [
    r'{"a": [1, 2.50, {"b": null}, 1e2], "s": "x\u00e9\/\n\u001f\ud83d\ude00","a.b":1,"0":7, "": 3, "a": 2, "*": 4}',
    r' {"b" : {"b": [true, false], "a": {}}, "q\"": "\\", "a/b": [], "m~n": -0, "\u0073": "]}"} ',
    "[[1, [2]], -1.5E-7, 1e21, 0.000001, 18446744073709551615, -9223372036854775808, 123456789012345678901234567890]",
    *("[ ]", "{ }", "null", "true", '"a"', '""', " 12 ", "-0.0"),
]
PATHS = [
    *("$", "", "/", "a", "b", "s", "a.b", "0", "*", 'q"', "/a/0", "/a/-", "/a/01", "/0", "/0/1/0", "/a~1b", "/m~0n"),
    *("$.a", "$.s", "$.a[1]", "$.a[2].b", "$.a[9]", "$.a[-1]", "$.a[#-2]", "$.a[-9]", "$.a[#]", "$.a[-0]", "$[0][1]"),
    *("$.b.b[0]", '$."a.b"', '$."*"', r'$."q\""', "$[5]", "$[6]"),
]
WILDCARDS = ["$.*", "$[*]", "$.a[*]", "$.a[*].b", "$..b", "$..a[0]", "$.**", "$.**.b", "$..*", "$.z[*]", "$[*][*]"]
BAD_PATHS = ["$.", "$a", "$[a]", "$[", "$[1", "$[]", '$.""', '$."a', "$.a.[0]", "$.a[ 1]", "$..", "$[#1]"]
FUNCTIONS = ["json_extract", "json_extract_string", "json_type", "json_keys", "json_array_length"]
INVALID = [
    "",
    " ",
    "not json",
    "{",
    "[1 2]",
    "1 2",
    "01",
    "1.",
    '{"a"}',
    "{'a': 1}",
    r'"\x"',
    r'"\ud800"',
    r'"\udc00a"',
]


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def answer(connection, sql):
    try:
        return connection.execute(sql).fetchall()
    except (dbapi.InternalError, duckdb.InternalException):
        raise
    except (dbapi.Error, duckdb.Error):
        return "an error"


@pytest.fixture
def compare(mem):
    """Return a function that wants DuckDB's rows from each query, with the documents in the table t."""
    duck = duckdb.connect()
    rows = ", ".join(f"({i}, {quoted(document)})" for i, document in enumerate(DOCUMENTS))
    for connection in (mem, duck):
        connection.execute(f"CREATE TABLE t (i INT, j JSON); INSERT INTO t VALUES {rows}, (99, NULL)")

    def run(queries):
        answers = [(sql, answer(mem, sql), answer(duck, sql)) for sql in queries]
        differences = [f"{sql}\n  {ours}\n  {theirs}" for sql, ours, theirs in answers if ours != theirs]
        if differences:
            pytest.fail("\n".join(differences))
        assert any(theirs != "an error" for _, _, theirs in answers)

    return run


def typed(expression, rest=""):
    return f"SELECT typeof(x), x::VARCHAR FROM (SELECT {expression} AS x {rest})"


def of_each(expression):
    return f"SELECT i, typeof({expression}), {expression} FROM t ORDER BY i"


def test_paths(compare):
    paths = [*map(quoted, PATHS + WILDCARDS + BAD_PATHS), "['$.a', '/0', '$.a[2].b']", "['$.*']"]
    compare(of_each(f"{name}(j, {path})") for name in FUNCTIONS for path in paths)
    compare(of_each(f"(j {arrow} {path})") for arrow in ("->", "->>") for path in ["0", "-1", "9", "(i - 1)", "'a'"])
    compare(of_each(f"{name}(j)") for name in ["json", "to_json", "json_valid", *FUNCTIONS[2:]])
    varying = ", ".join(f"({quoted(path)})" for path in PATHS if path)
    compare([f"SELECT i, p, j -> p, j ->> p FROM t, (VALUES {varying}) v(p) ORDER BY i, p"])


def test_random_documents(compare):
    r = random.Random(1)

    def value(depth):
        match r.randrange(6 if depth else 4):
            case 0:
                return r.choice([None, True, False, r.randrange(-(2**63), 2**64)])
            case 1:
                return r.uniform(-1, 1) if r.random() < 0.5 else float(f"{r.randrange(999)}e{r.randrange(-30, 30)}")
            case 2 | 3:
                return "".join(r.choices('ab"\\/[{,: \n\té😀', k=r.randrange(6)))
            case 4:
                return [value(depth - 1) for _ in range(r.randrange(4))]
        return {key: value(depth - 1) for key in r.sample("abcé", r.randrange(5))}

    texts = [json.dumps({"a": value(4), "b": [value(3), value(3)]}, indent=r.choice([None, 1])) for _ in range(300)]
    rows = ", ".join(f"({i}, {quoted(text)})" for i, text in enumerate(texts))
    paths = ["$", "$.a", "$.a.é", "$.b[-1]", "/b/0/0", "$..c", "$.b[*].*"]
    compare(f"SELECT {f}(j, '{p}') FROM (VALUES {rows}) v(i, j) ORDER BY i" for f in FUNCTIONS for p in paths)


def test_casts(compare):
    scalars = ["null", "true", "0", "-7", "300", "2.5", "3.5", "1e2", '"12"', '"x"', '"2020-01-02"', "[1]", "{}"]
    types = ["BOOLEAN", "TINYINT", "UBIGINT", "HUGEINT", "DOUBLE", "DECIMAL(9,2)", "DATE", "TIMESTAMP", "VARCHAR"]
    cases = list(itertools.product(scalars, types))
    lists = ["null", "[]", "[1, null]", '[1, "x"]', "[[1], [], null]", '[{"a": 1}]', "1"]
    cases += itertools.product(lists, ["INT[]", "VARCHAR[]", "JSON[]", "INT[2]", "INT[][]"])
    objects = ["null", '{"a": 1, "b": "x"}', '{"b": null, "a": 2}', '{"a": 1}', '{"a": 1, "b": 2, "c": [3]}']
    cases += itertools.product(objects, ["STRUCT(a INT, b VARCHAR)", "STRUCT(a JSON, b JSON)", "MAP(VARCHAR, VARCHAR)"])
    cases += [('{"1": [2]}', "MAP(INT, INT[])"), ('[{"a": {"b": [1]}}, null]', "STRUCT(a STRUCT(b INT[]))[]")]
    cases += [('"00112233-4455-6677-8899-aabbccddeeff"', "UUID"), ('"ab"', "BLOB"), ('"10:00:01"', "TIME")]
    compare(typed(f"{cast}({quoted(text)}::JSON AS {to})") for text, to in cases for cast in ("CAST", "TRY_CAST"))
    compare(typed(f"{cast}({quoted(text)} AS JSON)") for text in DOCUMENTS + INVALID for cast in ("CAST", "TRY_CAST"))
    compare(f"SELECT json_valid({quoted(text)})" for text in INVALID)
    compare([typed(""" '{"a": 1, "a": 2}'::JSON::""" + to) for to in ("STRUCT(a INT)", "MAP(VARCHAR, INT)", "JSON")])


def test_building(compare):
    values = [
        *("1", "true", "1.5", "0.25::DOUBLE", "'[1]'", "'a\"' || chr(10)", "NULL::INT", "DATE '2020-01-02'"),
        *(
            "[1, NULL]",
            "{'a': ['x'], 'b': {'c': NULL}}",
            "MAP {1: 'x'}",
            "'[1, 2]'::JSON",
            "['{}'::JSON]",
        ),
        "170141183460469231731687303715884105727",
    ]
    forms = ["to_json({})", "({})::JSON", "json_array({}, NULL)", "json_object('k', {}, 'k', 2)"]
    compare(typed(form.format(value)) for form in forms for value in values)
    compare(typed(form.format("""['{"a": 1}'::JSON, NULL]""")) for form in ("{}", "to_json({})"))
    others = ["json_array()", "json_object()", "json_object('a')", "json_object(1, 2)", "json_object(NULL::TEXT, 2)"]
    compare(map(typed, [*others, """'[1, "a", {"b": "c,]"}]'::JSON[]""", "{'a': '[1, 2]'::JSON}"]))


def test_queries(compare):
    compare(
        [
            "SELECT j FROM t ORDER BY j",
            "SELECT min(j), max(j), typeof(min(j)), count(DISTINCT j) FROM t",
            "SELECT i FROM t WHERE j = 'true' OR j IN ('null', '[ ]') ORDER BY i",
            "SELECT i FROM t WHERE j < '[]' ORDER BY i",
            "SELECT i FROM t WHERE j = 'not json'",
            "SELECT i FROM t WHERE (j -> '0') = 7",
            "SELECT i FROM t WHERE j -> 'b' -> 'b' ->> 0 = 'true' AND i > 0",
            "SELECT a.i, b.i FROM t a JOIN t b USING (j) ORDER BY 1",
            "SELECT a.i, b.i FROM t a JOIN (SELECT i, j::VARCHAR s FROM t) b ON j = s ORDER BY 1",
            "SELECT j -> 'a', count(*) FROM t GROUP BY j -> 'a' ORDER BY 1",
            "SELECT j.b.b, j['a'][0], j[0], j.\"a.b\" FROM t ORDER BY i",
            "SELECT coalesce(j -> 'a', '0'), nullif(j, j -> 'a'), length(j), j || 'x', j LIKE '{%' FROM t ORDER BY i",
            "SELECT list_transform([j], lambda x: x -> 'a' ->> 0) FROM t ORDER BY i",
            "SELECT " + ", ".join(f"j -> {k} AS c{k}" for k in range(200)) + " FROM t ORDER BY i",
        ]
    )


def test_arrows_are_still_lambdas(mem):
    docs = """['{"a": {"b": 1}}']"""
    sql = f"SELECT list_transform([1], x -> x + 1), apply({docs}, x -> x -> 'a' ->> 'b'), '[1]' -> 0, '[1]' ->> 0"
    assert mem.execute(sql).fetchall() == [([2], ["1"], "1", "1")]
    names = [column[0] for column in mem.description]
    assert "(lambda x: (x + 1))" in names[0] and names[2:] == ["('[1]' -> 0)", "('[1]' ->> 0)"]
    assert mem.execute("SELECT l.filter(x -> x > 1) FROM (SELECT [1, 2] l)").fetchall() == [([2],)]
    with pytest.raises(dbapi.Error, match="use brackets"):
        mem.execute("SELECT '{}' -> 'a' IS NULL")


def test_large_numbers_stay_exact(mem):
    numbers = ["9007199254740993", "1" + "0" * 36 + "1", "0.1234567890123456789012", "1e400", "1e-400"]
    document = quoted("[" + ", ".join(numbers) + "]")
    assert mem.execute(f"SELECT {document} ->> '$[*]'").fetchall() == [(numbers,)]
    sql = f"SELECT j[0]::BIGINT, j[1]::HUGEINT, j[2]::DECIMAL(38,22) FROM (SELECT {document}::JSON j)"
    assert mem.execute(sql).fetchone() == tuple(map(Decimal, numbers[:3]))


def test_depth(mem):
    def nested(depth):
        return f"(repeat('[', {depth}) || repeat(']', {depth}))"

    assert mem.execute(f"SELECT len({nested(1000)}::JSON -> '$.**')").fetchall() == [(999,)]
    assert mem.execute("""SELECT json_valid('"' || repeat('[', 5000) || '"')""").fetchall() == [(True,)]
    assert mem.execute("SELECT json_valid(repeat('[', 20000000))").fetchall() == [(False,)]
    deepest = f"{nested(1000)}::JSON"
    for sql in [f"{nested(1001)}::JSON", f"{nested(10**6)} -> 0", f"json_array({deepest})", f"[{deepest}]::JSON"]:
        with pytest.raises(dbapi.Error, match="limit of 1000 levels"):
            mem.execute(f"SELECT {sql}").fetchall()
    with pytest.raises(dbapi.Error, match="too many times"):
        mem.execute(f"SELECT {deepest} -> '$.**.**.**.**'").fetchall()


def test_parameters_and_keys(cur):
    cur.execute("CREATE TABLE t (j JSON PRIMARY KEY)")
    cur.executemany("INSERT INTO t VALUES (?)", [('{"a": 1}',), ({"a": 2},), ([3],)])
    cur.executemany("INSERT INTO t VALUES (?)", pa.table({"j": pa.array(["4"], pa.json_())}))
    cur.adbc_ingest("t", pa.table({"j": ["5"]}), mode="append")
    cur.connection.commit()
    want = pa.chunked_array([pa.array(["4", "5", "[3]", '{"a": 1}', '{"a":2}'], pa.json_())])
    assert cur.execute("FROM t ORDER BY j").fetch_arrow_table()["j"].equals(want)
    assert cur.execute("SELECT j ->> ? FROM t WHERE j = ?", ("a", '{"a": 1}')).fetchall() == [("1",)]
    with pytest.raises(dbapi.IntegrityError):
        cur.execute("INSERT INTO t VALUES ('4')")


def test_invalid_text_is_never_written(mem, tmp_path):
    bad = pa.table({"j": pa.array(["1", "not json"], pa.json_())})
    source, nested, out = (tmp_path / f"{name}.parquet" for name in ("bad", "nested", "out"))
    pq.write_table(bad, source)
    pq.write_table(pa.table({"l": pa.ListArray.from_arrays([0, 2], bad["j"].chunk(0))}), nested)
    mem.execute("CREATE TABLE t (k INT UNIQUE, j JSON); INSERT INTO t VALUES (1, '0')")
    last = f"(SELECT max(j) FROM '{source}')"
    for sql in [
        "INSERT INTO t (j) VALUES ('not json')",
        f"INSERT INTO t (j) FROM '{source}'",
        f"INSERT INTO t SELECT 1, {last} ON CONFLICT DO UPDATE SET j = excluded.j",
        f"INSERT INTO t SELECT 2, {last} ON CONFLICT DO UPDATE SET j = excluded.j",
        f"UPDATE t SET j = {last}",
        f"CREATE TABLE u AS FROM '{nested}'",
        f"COPY (FROM '{source}') TO '{out}'",
        f"SELECT j ->> 'a' FROM '{source}'",
    ]:
        with pytest.raises((dbapi.Error, pa.ArrowException), match="not json.* is not valid JSON"):
            mem.execute(sql).fetchall()
    with pytest.raises(dbapi.DataError, match="not valid JSON"):
        mem.executemany("SELECT ?", bad)
    with pytest.raises(dbapi.DataError, match="not valid JSON"):
        mem.adbc_ingest("t", bad, mode="append")
    with pytest.raises(dbapi.DataError, match="not json"):
        mem.adbc_ingest("t", pa.table({"j": ["not json"]}), mode="append")
    assert mem.execute("FROM t").fetchall() == [(1, "0")] and not out.exists()
    mem.execute(f"COPY (SELECT j::VARCHAR AS j FROM '{source}') TO '{out}'")
    assert pq.read_table(out).equals(pa.table({"j": ["1", "not json"]}))


def test_invalid_text_of_0_1_0_opens_and_is_repaired(tmp_path):
    """0.1.0 ingested the table t with an arrow.json column, and made the view v of to_json(i)."""
    db = shutil.copytree(TESTDATA / "json-0.1.0", tmp_path / "db")
    with dbapi.connect(f"ursus://{db}", autocommit=True) as conn, conn.cursor() as cur:
        assert cur.execute("FROM t").fetchall() == [(1, '{"a": 1}'), (2, "not json"), (3, None)]
        assert cur.execute("FROM v").fetchall() == [("1",), ("2",), ("3",)]
        cur.execute("UPDATE t SET i = i + 1; ALTER TABLE t ADD COLUMN k INT; INSERT INTO t (j) VALUES ('[]')")
        cur.execute("UPDATE t SET j = to_json(j::VARCHAR) WHERE NOT json_valid(j)")
        assert cur.execute("SELECT j ->> '$' FROM t ORDER BY i").fetchall() == [
            ('{"a":1}',),
            ("not json",),
            (None,),
            ("[]",),
        ]


@pytest.mark.parametrize("options", ["", "(PARTITION_BY (i))"])
def test_a_copy_of_duckdbs_file_is_json(mem, tmp_path, options):
    source, copy = tmp_path / "source.parquet", tmp_path / "copy.parquet"
    columns = "j, [j] AS l, {'j': j} AS s, MAP {'k': j} AS m"
    rows = """(VALUES (1, '{"a": 1}'::JSON), (2, NULL), (3, '"é"')) v(i, j)"""
    duckdb.sql(f"COPY (SELECT {columns}, i FROM {rows}) TO '{source}'")
    mem.execute(f"COPY (FROM '{source}') TO '{copy}' {options}")
    read = "SELECT typeof(COLUMNS('^[jlsm]$')), j, l, s, m FROM '{}' ORDER BY i"
    want = duckdb.sql(read.format(source)).fetchall()
    assert want[0][:2] == ("JSON", "JSON[]")
    assert duckdb.sql(read.format(f"{copy}/*/*.parquet" if options else copy)).fetchall() == want
    assert pq.read_table(copy).schema.field("j").type == pa.json_()


def test_statistics_and_bloom_filters_skip_row_groups(mem, tmp_path):
    path = tmp_path / "f.parquet"
    mem.execute(f"COPY (SELECT to_json(2 * i) AS j FROM range(50, 400) t(i)) TO '{path}' (BLOOM_FILTERS (j))")
    assert mem.execute(f"FROM '{path}' WHERE j = '200' OR j > '796'").fetchall() == [("200",), ("798",)]
    assert mem.execute(f"FROM '{path}' WHERE j = '200'").fetchall() == [("200",)]
    # With its pages wiped, the file answers only the queries that read none.
    chunk = pq.read_metadata(path).row_group(0).column(0)
    data = bytearray(path.read_bytes())
    data[4 : 4 + chunk.total_compressed_size] = bytes(chunk.total_compressed_size)
    wiped = tmp_path / "wiped.parquet"
    wiped.write_bytes(data)
    for condition in ["j > '9'", "j = '201'"]:
        assert mem.execute(f"FROM '{wiped}' WHERE {condition}").fetchall() == []
    with pytest.raises((dbapi.Error, pa.ArrowException, OSError)):
        mem.execute(f"FROM '{wiped}' WHERE j = '200'").fetchall()
