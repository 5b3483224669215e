"""PostgreSQL's types through the built-in client. The server says what each value is, and others read our file."""

import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import cli

UUID = "00112233-4455-6677-8899-aabbccddeeff"
FLOATS = ["NaN", "Infinity", "-Infinity", "-0"]

# PostgreSQL's type, DuckDB's for our column, and values.
MAPPED = [
    ("bool", "BOOLEAN", ["t", "f"]),
    ("int2", "SMALLINT", [-(2**15), 2**15 - 1]),
    ("int4", "INTEGER", [-(2**31), 2**31 - 1]),
    ("int8", "BIGINT", [-(2**63), 2**63 - 1]),
    ("float4", "FLOAT", [*FLOATS, "3.4028235e38", "1e-45"]),
    ("float8", "DOUBLE", [*FLOATS, "1.7976931348623157e308", "5e-324"]),
    ("numeric(12,2)", "DECIMAL(12,2)", ["-9999999999.99", "0", "0.01", "10000"]),
    ("numeric(38,0)", "DECIMAL(38,0)", ["9" * 38, "-" + "9" * 38, "1e37"]),
    ("numeric(38,38)", "DECIMAL(38,38)", ["-." + "9" * 38, "1e-38"]),
    ("numeric(2,-3)", "DECIMAL(5,0)", ["99000", "-1000"]),
    ("numeric(2,5)", "DECIMAL(5,5)", ["0.00099"]),
    ("text", "VARCHAR", ["", "é\n\t\\🐻", "x" * 100_000]),
    ("varchar(3)", "VARCHAR", ["abc"]),
    ("name", "VARCHAR", ["n" * 63]),
    ("bytea", "BLOB", ["", "abc"]),
    ("uuid", "UUID", [UUID, "f" * 32]),
    ("json", "JSON", ['{"a":  1, "a": 1e400}', "null"]),
    ("jsonb", "JSON", ['{"b": [1.10, "é"]}', '""']),
    ("date", "DATE", ["0001-01-01", "1999-12-31", "5874897-12-31"]),
    ("time", "TIME", ["00:00", "23:59:59.999999"]),
    ("timestamp", "TIMESTAMP", ["0001-01-01", "1969-12-31 23:59:59.999999", "294247-01-10 04:00:54.775806"]),
    ("timestamptz", "TIMESTAMP WITH TIME ZONE", ["0001-01-02 00:00+00", "2024-01-02 03:04:05.678901+02"]),
]

OWN_TEXT = {
    "numeric": ["NaN", "Infinity", "-1.50", "1e131071", "1e-16383"],
    "numeric(39,1)": ["9" * 38 + ".9"],
    "char(3)": ["a"],
    '"char"': ["a", r"\377"],
    "timetz": ["24:00-15:59", "00:00+15:59"],
    "inet": ["10.0.0.1", "::1/64"],
    "cidr": ["10/8"],
    "macaddr": ["ff:ff:ff:ff:ff:ff"],
    "macaddr8": ["08:00:2b:01:02:03:04:05"],
    "bit(3)": ["101"],
    "varbit": ["", "1" * 65],
    "point": ["(0.30000000000000004,NaN)"],
    "line": ["{1,2,3}"],
    "lseg": ["[(0,0),(1,1)]"],
    "box": ["(1,1),(0,0)"],
    "path": ["[(0,0),(1,1)]"],
    "polygon": ["((0,0),(1,1),(1,0))"],
    "circle": ["<(0,0),1e308>"],
    "xml": ["<a>é</a>"],
    "jsonpath": ["$.a[*]"],
    "tsvector": ["a:1 b:2A"],
    "tsquery": ["a & !b"],
    "int4range": ["empty", "(,)"],
    "int8range": ["[1,9223372036854775807)"],
    "numrange": ["[1.0,2.50]"],
    "daterange": ["[2020-02-01,infinity)"],
    "tsrange": ["[2020-02-01,)"],
    "tstzrange": ["[2020-02-01 00:00+02,)"],
    "int4multirange": ["{[1,2),[5,6)}"],
    "int8multirange": ["{}"],
    "nummultirange": ["{(,1.5]}"],
    "datemultirange": ["{[2020-02-01,)}"],
    "tsmultirange": ["{(,)}"],
    "tstzmultirange": ["{(,)}"],
    "oid": [2**32 - 1],
    "xid": [2**32 - 1],
    "xid8": [2**64 - 1],
    "cid": [7],
    "tid": ["(4294967295,65535)"],
    "pg_lsn": ["FFFFFFFF/FFFFFFFF"],
    "pg_snapshot": ["10:20:10,14"],
    "txid_snapshot": ["10:20:"],
    "aclitem": ["me=r/me"],
    "refcursor": ["c"],
    "int2vector": ["1 2"],
    "oidvector": ["1 2"],
    "regclass": ["pg_class"],
    "regcollation": ['"C"'],
    "regconfig": ["english"],
    "regdictionary": ["simple"],
    "regnamespace": ["public"],
    "regoper": ["||/"],
    "regoperator": ["+(int,int)"],
    "regproc": ["now"],
    "regprocedure": ["abs(int)"],
    "regrole": ["me"],
    "regtype": ["int"],
}

ODD_SETTINGS = "-c DateStyle=German -c extra_float_digits=-15 -c client_encoding=LATIN1 -c bytea_output=escape"


def fill(pg, values_by_type):
    """Make a table t with a column c0, c1 and so on for each type. Nulls follow each column's values."""
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(values_by_type))
    pg.execute(f"CREATE TABLE t ({columns})")
    for row in range(max(map(len, values_by_type.values())) + 1):
        cells = [f"$${values[row]}$$" if row < len(values) else "NULL" for values in values_by_type.values()]
        pg.execute(f"INSERT INTO t VALUES ({', '.join(cells)})")


def shown(pg, sql):
    """Return the columns of a query as psql would show them."""
    result = pg.connection.execute(sql).pgresult
    cells = [[result.get_value(row, i) for row in range(result.ntuples)] for i in range(result.nfields)]
    return [[cell if cell is None else cell.decode() for cell in column] for column in cells]


def test_the_cases_cover_every_built_in_type(pg):
    tested = [name for name, _, _ in MAPPED] + [*OWN_TEXT, "money", "interval"]
    untested = pg.execute(f"""
        SELECT typname FROM pg_type WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype IN ('b', 'r', 'm')
        AND typarray <> 0 AND oid NOT IN (SELECT to_regtype(unnest(ARRAY{tested})))""")
    assert untested == [("gtsvector",)]  # It exists only inside indexes.


def test_mapped_types_and_their_arrays(pg):
    fill(pg, {name: values for name, _, values in MAPPED})
    arrays = ", ".join(f"ARRAY[c{i}] AS a{i}" for i in range(len(MAPPED)))
    pg.export(f"SELECT *, {arrays} FROM t", env={"PGOPTIONS": ODD_SETTINGS, "PGTZ": "Asia/Tokyo"})
    pg.execute("SET bytea_output = escape")
    db = duckdb.connect()
    for i, ((name, theirs, _), texts) in enumerate(zip(MAPPED, shown(pg, "TABLE t"), strict=True)):
        got = db.execute(f"SELECT typeof(c{i}), c{i}::text, a{i}[1]::text FROM '{pg.dest}'").fetchall()
        want = db.execute(f"SELECT unnest(?::text[])::{theirs}::text", [texts]).fetchall()
        assert got == [(theirs, text, text) for (text,) in want], name


def test_other_types_and_their_arrays_are_postgresqls_own_text(pg):
    fill(pg, OWN_TEXT)
    arrays = ", ".join(f"ARRAY[c{i}] AS a{i}" for i in range(len(OWN_TEXT)))
    table = pg.export(f"SELECT *, {arrays} FROM t", env={"PGOPTIONS": ODD_SETTINGS})
    for i, (name, want) in enumerate(zip(OWN_TEXT, shown(pg, "TABLE t"), strict=True)):
        assert table[f"c{i}"].to_pylist() == want, name
        if not name.endswith("vector") or name == "tsvector":  # ARRAY takes the others for a second dimension.
            assert table[f"a{i}"].to_pylist() == [[text] for text in want], name


def test_pseudo_types(pg):
    sql = "SELECT ROW(1, NULL) r, pg_sleep(0) v, NULL n, 'x' u, ARRAY[ROW(1, 'a b')] a"
    assert pg.export(sql).to_pylist() == [{"r": "(1,)", "v": "", "n": None, "u": "x", "a": ['(1,"a b")']}]
    assert pg.export("TABLE pg_stats").num_rows == pg.execute("SELECT count(*) FROM pg_stats")[0][0]


def test_random_decimals(pg):
    rng = random.Random(17)
    types = {}
    for precision in range(1, 39):
        scale = rng.randint(0, precision)
        lengths = [rng.randint(1, precision) for _ in range(30)]
        types[f"numeric({precision},{scale})"] = [
            f"{rng.choice('+-')}{rng.randrange(10**n)}e{rng.randint(0, precision - n) - scale}" for n in lengths
        ]
    fill(pg, types)
    assert [tuple(row.values()) for row in pg.export("TABLE t").to_pylist()] == pg.execute("TABLE t")


def test_money_intervals_and_the_first_day(pg):
    table = pg.export("""
        SELECT m::money, i::interval, '4714-11-24 BC'::date d, '4714-11-24 BC'::timestamp ts FROM (VALUES
        ('-92233720368547758.08', '-178956970 years -8 months 2147483647 days -2562047:47:16.854775'),
        ('92233720368547758.07', '1 month -1 day 1 microsecond')) v(m, i)""")
    assert table["m"].to_pylist() == [Decimal("-92233720368547758.08"), Decimal("92233720368547758.07")]
    intervals = [tuple(parts.values()) for parts in table["i"].to_pylist()]
    assert intervals == [(-(2**31), 2**31 - 1, -9223372036854775000), (1, -1, 1000)]
    [(days,)] = pg.execute("SELECT '4714-11-24 BC'::date - '1970-01-01'")
    assert (table["d"][0].value, table["ts"][0].value) == (days, days * 86_400_000_000)


def test_enums_domains_and_composites(pg):
    pg.execute("""
        CREATE TYPE mood AS ENUM ('sad', 'glad'); ALTER TYPE mood ADD VALUE '' BEFORE 'glad';
        CREATE DOMAIN price AS numeric(6, 2); CREATE DOMAIN dear AS price; CREATE DOMAIN hosts AS inet[];
        CREATE DOMAIN pair AS int[];
        CREATE TYPE plain AS (gone int, p dear, m mood); ALTER TYPE plain DROP ATTRIBUTE gone;
        CREATE TYPE mixed AS ("a ""b" hosts, inside plain)""")
    pg.execute(r"""
        CREATE TABLE t (m mood, ms mood[], d dear, ds dear[], p plain, x mixed, xs mixed[], pairs pair[]);
        INSERT INTO t VALUES ('glad', '{sad,NULL}', 1.5, '{2}', '(3,sad)', '({::1},"(4,glad)")',
            ARRAY[NULL, '(,)', '({},)']::mixed[], '{"{1,2}","{3}"}');
        INSERT INTO t (m, p, x, xs) VALUES ('', '(,)', '(,)', '{}'); INSERT INTO t DEFAULT VALUES""")
    table = pg.export("SELECT * FROM t")
    nothing = {'a "b': None, "inside": None}
    assert table.to_pydict() == {
        "m": ["glad", "", None],
        "ms": [["sad", None], None, None],
        "d": [Decimal("1.50"), None, None],
        "ds": [[Decimal("2.00")], None, None],
        "p": [{"p": Decimal("3.00"), "m": "sad"}, {"p": None, "m": None}, None],
        "x": [{'a "b': ["::1"], "inside": {"p": Decimal("4.00"), "m": "glad"}}, nothing, None],
        "xs": [[None, nothing, nothing | {'a "b': []}], [], None],
        "pairs": [[[1, 2], [3]], None, None],
    }
    assert table["m"].type.ordered
    assert table["m"].chunk(0).dictionary.to_pylist() == ["sad", "", "glad"]
    assert pg.export("SELECT * FROM t WHERE false").schema.names == table.schema.names


def test_a_value_that_its_column_cannot_hold(pg):
    pg.execute("CREATE TYPE span AS (until date)")
    for name, value, said in [
        ("date", "infinity", "--from-option infinity=clamp"),
        ("timestamp", "-infinity", "has -infinity"),
        ("timestamptz[]", "{infinity}", "has infinity"),
        ("span", "(infinity)", "has infinity"),
        ("timestamp", "294247-01-10 04:00:54.775807", "after 294247"),
        ("numeric(5,2)", "NaN", "has NaN"),
        ("time", "24:00", "has 24:00"),
        ("interval", "2562048 hours", "justify_hours"),
        ("int[]", "{{1,2},{3,4}}", "more than one dimension"),
        ("inet[]", "{{::1},{::2}}", "more than one dimension"),
        ("int[]", "[0:1]={1,2}", "first index"),
        ("inet[]", "[2:2]={::1}", "first index"),
    ]:
        pg.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT 1 AS id, '{value}'::{name} AS odd")
        message = pg.refuse("SELECT * FROM t")
        assert 'column "odd" of table public.t' in message
        assert said in message
        assert 'select "odd"::text' in message
    assert 'column "x" of the query on public.t' in pg.refuse("SELECT odd || odd AS x FROM t")
    assert pg.export('SELECT "odd"::text, odd[:] AS renumbered FROM t').to_pylist() == [
        {"odd": "[2:2]={::1}", "renumbered": ["::1"]}
    ]


def test_infinities_can_be_clamped(pg):
    sql = "SELECT v::date d, v::timestamp t, v::timestamptz z FROM unnest('{-infinity,infinity}'::text[]) v"
    assert pg.export(sql, "--from-option", "infinity=clamp").to_pydict() == {
        "d": [date.min, date.max],
        "t": [datetime.min, datetime.max],
        "z": [datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)],
    }


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_other_encodings(postgres, tmp_path, encoding):
    with postgres.database(tmp_path, f"TEMPLATE template0 ENCODING {encoding}") as pg:
        sql = "SELECT chr(233) AS e"
        if encoding == "LATIN1":
            assert pg.export(sql)["e"].to_pylist() == ["é"]
        else:
            assert "invalid byte sequence" in pg.refuse(sql)


def test_postgis(pg):
    pg.execute("""
        CREATE SCHEMA gis; CREATE EXTENSION postgis SCHEMA gis;
        CREATE TABLE t (declared gis.geometry(Geometry, 3857), free gis.geometry, globe gis.geography);
        INSERT INTO t VALUES (NULL, NULL, NULL),
            ('SRID=3857;POINT(1 2)', 'SRID=4326;MULTIPOINT ZM (1 2 3 4)', 'LINESTRING(0 0, 10 10)'),
            ('SRID=3857;POLYGON EMPTY', 'SRID=4326;GEOMETRYCOLLECTION(POINT(1 2))', NULL)""")
    table = pg.export("TABLE t")
    for name in table.column_names:
        want = [wkb for (wkb,) in pg.execute(f"SELECT gis.ST_AsBinary({name}) FROM t")]
        assert table[name].cast(pa.binary()).to_pylist() == want
    # A system that GeoParquet's key cannot describe is in Parquet's own type. Its default is longitude and latitude.
    file = pq.ParquetFile(pg.dest)
    assert json.loads(file.schema.column(0).logical_type.to_json())["crs"] == "EPSG:3857"
    described = json.loads(file.metadata.metadata[b"geo"])["columns"]
    assert "crs" not in described["free"] or described["free"]["crs"]["id"]["code"] == 4326
    assert described["globe"]["edges"] == "spherical"
    assert duckdb.sql(f"SELECT declared::text FROM '{pg.dest}'").fetchall()[1] == ("POINT (1 2)",)
    assert "a curve" in pg.refuse("SELECT 'CIRCULARSTRING(0 0, 1 1, 2 0)'::gis.geometry")
    pg.execute("INSERT INTO t (free) VALUES ('SRID=3857;POINT(1 2)')")
    assert 'column "free" of table public.t has a geometry with the SRID 3857' in pg.refuse("TABLE t")


def test_a_load_replaces_no_srid(pg):
    pg.execute("CREATE EXTENSION postgis")
    point = "unhex('0101000020110F0000000000000000F03F0000000000000040')"  # EWKB with the SRID 3857
    load = f"ATTACH '{pg.uri}' AS p (READ_WRITE); CREATE OR REPLACE TABLE p.t AS SELECT {point}::%s AS g"
    assert "has the SRID 3857" in cli("query", load % "GEOMETRY('EPSG:4326')", status=(1, 2)).stderr
    for name in ["GEOMETRY", "GEOMETRY('EPSG:3857')"]:
        cli("query", load % name)
        assert pg.execute("SELECT ST_AsEWKT(g) FROM t") == [("SRID=3857;POINT(1 2)",)]
