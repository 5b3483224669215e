"""ATTACH of a real PostgreSQL server, which also judges what was loaded."""

import random
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import Error
from adbc_driver_ursus import dbapi
from attach_support import check_pushdown, conditions, rows
from postgres_server import PASSWORD
from support import CLI, cli, code_blocks

OURS = "FROM pg_stat_activity WHERE application_name = 'ursusbridge' AND datname = current_database()"


@pytest.fixture
def db(mem, pg):
    mem.execute(f"ATTACH '{pg.uri}' AS pg (TYPE postgres, READ_WRITE)")
    return mem


def test_tables_are_named_and_listed(db, pg):
    pg.execute("""
        CREATE TABLE orders AS SELECT 1 AS id, 2.5::numeric(6,2) AS total;
        CREATE SCHEMA "Odd""; --"; CREATE VIEW "Odd""; --"."a'b" AS SELECT 7 AS "x"" FROM";
        CREATE TABLE "Twin" AS SELECT 1 AS n; CREATE TABLE twin AS SELECT 2 AS n; CREATE TABLE bare ()""")
    assert rows(db, "FROM pg.public.orders") == rows(db, "FROM PG.Orders") == [(1, Decimal("2.50"))]
    assert rows(db, """FROM pg."odd""; --"."a'b" WHERE "x"" FROM" = 7""") == [(7,)]
    assert rows(db, "FROM pg.Twin a, pg.twin b") == [(1, 2)]
    assert rows(db, "SHOW TABLES FROM pg.public") == [("Twin",), ("bare",), ("orders",), ("twin",)]
    assert len(rows(db, "SHOW ALL TABLES")) == 5
    [catalog] = db.connection.adbc_get_objects(catalog_filter="pg", db_schema_filter="Odd%").read_all().to_pylist()
    [view] = catalog["catalog_db_schemas"][0]["db_schema_tables"]
    assert (view["table_name"], view["table_columns"][0]["column_name"]) == ("a'b", 'x" FROM')
    with pytest.raises(Error, match="does not exist"):
        db.execute("FROM pg.public.missing")
    db.execute("DETACH pg")
    pg.wait_for(f"SELECT count(*) = 0 {OURS}")


def test_a_role_sees_its_columns_and_a_lost_idle_connection_is_replaced(mem, pg):
    role, uri = pg.role()
    pg.execute(f"CREATE TABLE t AS SELECT 1 AS a, 2 AS b; GRANT SELECT (b) ON t TO {role}")
    mem.execute(f"ATTACH '{uri}' AS pg")
    pg.execute(f"SELECT pg_terminate_backend(pid, 10000) {OURS}")
    assert rows(mem, "FROM pg.t") == [(2,)]
    assert rows(mem, "SELECT count(*) FROM pg.t") == [(1,)]
    pg.execute(f"""
        CREATE SCHEMA closed; CREATE TABLE closed."a.b" AS SELECT 3; CREATE VIEW v AS TABLE closed."a.b";
        GRANT SELECT ON v TO {role}""")
    assert rows(mem, "FROM pg.v") == [(3,)]
    assert rows(mem, "SELECT relname FROM pg.pg_catalog.pg_class WHERE relname = 'v'") == [("v",)]


def test_remote_query_only_reads(db, pg):
    pg.execute("CREATE TABLE t AS SELECT generate_series(1, 3) AS i; CREATE SEQUENCE s")
    query = "SELECT i, i::text ~ '[12]' AS low FROM t ORDER BY i DESC;"
    assert rows(db, "SELECT q.i FROM remote_query('pg', ?) q WHERE low", query) == [(2,), (1,)]
    for sql in ["DELETE FROM t RETURNING i", "SELECT nextval('s')", "SELECT 1; DROP TABLE t"]:
        with pytest.raises(Error, match=r"read-only|multiple commands"):
            rows(db, "FROM remote_query('pg', ?)", sql)
    assert pg.execute("SELECT count(*) FROM t") == [(3,)]


TEXTS = ["''", "'a'", "'A'", "'a '", "'b'", "'B'", "'é'", "'z'", "'it''s'", r"'\'", "'now'", "'😀'"]
FLOATS = ["'NaN'", "'Infinity'", "'-Infinity'", "0", "'-0'", "0.1", "16777216", "1e-30"]
MOMENTS = ["'2024-03-31 01:30:00'", "'2024-03-31 01:30:00.000001'", "'0001-01-01'", "'9999-12-31'"]
ENDS = ["'infinity'", "'-infinity'", "'0044-03-15 BC'", "'12000-01-01'"]
NUMBERS = ["-1", "0", "9", "10", "1.5"]
# Each column's type, the values that it holds, and the literals that it is compared with.
COLUMNS = {
    "plain": ("text", TEXTS, [*TEXTS, "chr(0)"]),
    "english": ('varchar(9) COLLATE "en-x-icu"', TEXTS, TEXTS),
    "caseless": ("text COLLATE caseless", TEXTS, TEXTS),
    "padded": ("char(4)", TEXTS, [*TEXTS, "'a   '"]),
    "ci": ("citext", TEXTS, TEXTS),
    "f4": ("real", FLOATS, [*FLOATS, "0.1::DOUBLE", "0.1::FLOAT", "16777217", "16777217::DOUBLE"]),
    "f8": ("float8", FLOATS, [*FLOATS, "0.1::FLOAT"]),
    "small": ("smallint", NUMBERS, [*NUMBERS, "100000"]),
    "price": ("numeric(4,1)", NUMBERS, [*NUMBERS, "1.54"]),
    "cash": ("money", NUMBERS, NUMBERS),
    "exact": ("numeric", [*NUMBERS, "1.50"], ["'9'", "'10'", "'1.5'"]),
    "address": ("inet", ["'9.0.0.1'", "'10.0.0.1'"], ["'9.0.0.1'", "'10'"]),
    "day": ("date", MOMENTS + ENDS, ["'2024-03-31'", "'0001-01-01'", "'9999-12-31'", "'11000-01-01'"]),
    "stamp": ("timestamp", MOMENTS + ENDS, MOMENTS),
    "instant": ("timestamptz", MOMENTS + ENDS, [*MOMENTS, "'2024-03-31 03:30:00+02'"]),
    "clock": ("time", ["'00:00'", "'12:00:00.5'"], ["'00:00'", "'12:00:00.5'"]),
    "span": ("interval", ["'1 month'", "'30 days'"], ["INTERVAL 30 DAY", "INTERVAL 31 DAY"]),
    "mood": ("feeling", ["'sad'", "'ok'", "'glad'"], ["'sad'", "'ok'", "'glad'"]),
    "flag": ("bool", ["true", "false"], ["true", "false"]),
    "bytes": ("bytea", ["''", r"'\x00'", r"'\xff'"], ["''::BLOB", r"'\x00'::BLOB", r"'\xff'::BLOB"]),
    "tag": ("uuid", [f"'{digit * 32}'" for digit in "07f"], [f"'{digit * 32}'::UUID" for digit in "078f"]),
    "pair": ("pair", ["ROW(NULL)", "ROW(1)"], ["{'n': 1}"]),
}


def test_pushdown_changes_no_answer(mem, pg):
    rng = random.Random(17)
    pg.execute(f"""
        CREATE EXTENSION citext;
        CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
        CREATE TYPE mood AS ENUM ('sad', 'ok', 'glad'); CREATE DOMAIN feeling AS mood; CREATE TYPE pair AS (n int);
        ALTER DATABASE {pg.name} SET TimeZone = 'Asia/Kolkata'; ALTER DATABASE {pg.name} SET DateStyle = 'SQL, DMY';
        SET TimeZone = 'UTC';
        CREATE TABLE t (id int, {", ".join(f"{name} {column[0]}" for name, column in COLUMNS.items())})""")
    for number in range(80):
        values = [rng.choice([*held, "NULL"]) for _, held, _ in COLUMNS.values()]
        pg.execute(f"INSERT INTO t VALUES ({number}, {', '.join(values)})")
    mem.execute(f"ATTACH '{pg.uri}' AS pg (INFINITY 'clamp'); SET TimeZone = 'Europe/Paris'")
    mem.execute(f"ATTACH '{pg.uri}' AS whole (INFINITY 'clamp', PUSHDOWN false)")
    tests = [
        *conditions({name: column[2] for name, column in COLUMNS.items()}, seed=17, count=200),
        *(f"{name} LIKE 'a%'" for name in ("english", "caseless", "padded", "ci")),
        *(f"{name} IN (SELECT {name} FROM copied WHERE id < 3)" for name in COLUMNS),
        "pair.n IS NULL",
    ]
    check_pushdown(mem, "pg.t", "whole.t", tests)


def test_the_server_gets_columns_filters_and_limits(db, pg):
    pg.execute("CREATE TABLE t AS SELECT i, 'x' || i AS s, 0 AS unread FROM generate_series(1, 100) i")
    db.execute(f"ATTACH '{pg.uri}' AS whole (PUSHDOWN false); SET threads = 1")

    def sent(sql, want):
        assert rows(db, sql) == want
        return [line for line in pg.server.log.read_text().splitlines() if "COPY (" in line][-1]

    filtered = sent("SELECT s FROM pg.t WHERE i > 98 AND s <= 'x2'", [("x100",)])
    assert all(part in filtered for part in ("'98'", "'x2'", '"C"')) and "unread" not in filtered
    assert "LIMIT 3" in sent("SELECT i FROM pg.t LIMIT 1 OFFSET 2", [(3,)])
    assert "LIMIT" not in sent("SELECT i FROM pg.t WHERE i % 50 = 0 LIMIT 1", [(50,)])
    assert rows(db, "SELECT i FROM (FROM pg.t LIMIT 3) JOIN (VALUES (50), (51)) v(i) USING (i)") == []
    assert "'7'" in sent("SELECT s FROM pg.t WHERE i = 6 UNION ALL SELECT s FROM pg.t WHERE i = 7", [("x6",), ("x7",)])
    assert "WHERE" not in sent("SELECT s FROM whole.t WHERE i = 5", [("x5",)])


def test_text_that_the_databases_encoding_lacks_is_not_pushed(mem, postgres, tmp_path):
    with postgres.database(tmp_path, "ENCODING 'WIN1252' TEMPLATE template0") as pg:
        pg.execute("CREATE TABLE t (s text); INSERT INTO t VALUES ('€'), ('é')")
        mem.execute(f"ATTACH '{pg.uri}' AS pg")
        assert rows(mem, "FROM pg.t WHERE s > 'é'") == rows(mem, "FROM pg.t WHERE s IN ('€', '😀')") == [("€",)]


def test_a_statement_sees_one_snapshot(db, pg):
    pg.execute("""
        CREATE TABLE t AS SELECT 1 AS i;
        CREATE VIEW gated AS SELECT i FROM t, pg_advisory_xact_lock_shared(1); SELECT pg_advisory_lock(1)""")
    db.execute("SET threads = 1")
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(rows, db, "FROM pg.gated UNION ALL FROM pg.t UNION ALL FROM remote_query('pg', 'TABLE t')")
        pg.wait_for(f"SELECT count(*) > 0 {OURS} AND wait_event = 'advisory'")
        pg.execute("UPDATE t SET i = 2")
        pg.execute("SELECT pg_advisory_unlock(1)")
        assert answer.result() == [(1,)] * 3
    assert rows(db, "FROM pg.t") == [(2,)]
    pg.wait_for(f"SELECT count(*) = 0 {OURS} AND state <> 'idle'")


# Our value, and the type and the text that it has in PostgreSQL.
LOADED = [
    ("true", "boolean", "true"),
    ("(-128)::TINYINT", "smallint", "-128"),
    ("18446744073709551615::UBIGINT", "numeric(20,0)", "18446744073709551615"),
    ("-0.05::DECIMAL(5,2)", "numeric(5,2)", "-0.05"),
    ("0.1::FLOAT", "real", "0.1"),
    ("['NaN', '-inf', '5e-324']::DOUBLE[]", "double precision[]", "{NaN,-Infinity,5e-324}"),
    ("'a\t\n\r\\N\n\\.'", "text", "a\t\n\r\\N\n\\."),
    (r"""['', NULL, 'NULL', '"\,}']""", "text[]", r"""{"",NULL,"NULL","\"\\,}"}"""),
    (r"'\x00\x5C'::BLOB", "bytea", r"\x005c"),
    ("DATE '0001-01-01' - 1", "date", "0001-12-31 BC"),
    ("TIME '23:59:59.999999'", "time without time zone", "23:59:59.999999"),
    ("'1969-12-31 23:59:59.5'::TIMESTAMP_NS", "timestamp without time zone", "1969-12-31 23:59:59.5"),
    ("TIMESTAMPTZ '2024-01-02 03:04:05+02'", "timestamp with time zone", "2024-01-02 01:04:05+00"),
    ("INTERVAL '-1 month 2 days -30:00:00.25'", "interval", "-1 mons +2 days -30:00:00.25"),
    ("'00112233-4455-6677-8899-aabbccddeeff'::UUID", "uuid", "00112233-4455-6677-8899-aabbccddeeff"),
    ("""'{"a": 1}'::JSON""", "json", '{"a": 1}'),
]


def test_create_table_as_loads_parquet(db, pg, tmp_path):
    values = ", ".join(f"{ours} AS c{i}" for i, (ours, _, _) in enumerate(LOADED))
    pg.execute(f"SET TimeZone = 'UTC'; ALTER DATABASE {pg.name} SET TimeZone = 'Asia/Tokyo'")
    db.execute(f'COPY (SELECT {values}) TO \'{tmp_path}/in.parquet\'; CREATE SCHEMA pg."new""s"')
    db.execute(f"""CREATE TABLE pg."new""s".t AS FROM '{tmp_path}/in.parquet'""")
    db.execute('INSERT INTO pg."new""s".t (c0) VALUES (NULL)')
    for i, (_, declared, text) in enumerate(LOADED):
        assert pg.execute(f'SELECT c{i}::text FROM "new""s".t') == [(text,), (None,)]
        column = f"""FROM pg_attribute WHERE attrelid = '"new""s".t'::regclass AND attname = 'c{i}'"""
        assert pg.execute(f"SELECT format_type(atttypid, atttypmod) {column}") == [(declared,)]
    db.execute('DROP TABLE pg."new""s".t; DROP TABLE IF EXISTS pg.t; DROP SCHEMA pg."new""s"')
    assert pg.execute("SELECT nspname FROM pg_namespace WHERE nspname ~ '^new'") == []


def test_what_was_read_goes_back_unchanged(db, pg):
    pg.execute(r"""
        CREATE EXTENSION postgis; CREATE TYPE mood AS ENUM ('a b', 'c'); CREATE TYPE pair AS (s text, m mood[]);
        CREATE TABLE t (id serial, n numeric, i inet, m money, e mood, p pair[], j jsonb, g geometry(Point, 3857),
            w geography);
        INSERT INTO t VALUES (DEFAULT, 1e50, '::1/64', -1.5, 'a b',
            ARRAY[ROW('"\', '{"a b"}'), ROW(NULL, '{}')]::pair[],
            '[1]', 'SRID=3857;POINT(1 2)', 'POINT(3 4)')""")
    db.execute("INSERT INTO pg.t BY NAME SELECT * EXCLUDE (id) FROM pg.t; CREATE TABLE pg.u AS SELECT g, w FROM pg.t")
    [(first,), (second,)] = pg.execute("SELECT t::text FROM t ORDER BY id")
    assert second == first.replace("(1,", "(2,", 1)
    assert pg.execute("SELECT g::text, w::text FROM u") == pg.execute("SELECT g::text, w::text FROM t")


def test_a_load_is_one_transaction(db, pg):
    pg.execute("CREATE TABLE t (i int CHECK (i < 70000)); INSERT INTO t VALUES (1)")
    late = "SELECT CASE WHEN i = 60000 THEN 'x' ELSE '1' END::INT AS i FROM range(70000) r(i)"
    for sql, message in {
        "INSERT INTO pg.t FROM range(70001)": "check constraint",
        f"INSERT INTO pg.t {late}": "'x'",
        f"CREATE TABLE pg.u AS {late}": "'x'",
        f"CREATE OR REPLACE TABLE pg.t AS {late}": "'x'",
        "CREATE TABLE pg.t AS SELECT 1": "already exists",
        "CREATE TABLE pg.u AS SELECT '2024-01-01 00:00:00.000000001'::TIMESTAMP_NS AS n": "nanoseconds",
        "CREATE TABLE pg.u AS SELECT chr(0) AS z": "zero byte",
        "CREATE TABLE pg.u AS SELECT [[1]] AS nested": "to_json",
        f"CREATE TABLE pg.{'u' * 64} AS SELECT 1": "63 bytes",
    }.items():
        with pytest.raises(Error, match=message):
            db.execute(sql)
    db.execute("BEGIN")
    with pytest.raises(Error, match="autocommit"):
        db.execute("INSERT INTO pg.t VALUES (2)")
    db.execute(f"ROLLBACK; ATTACH '{pg.uri}' AS ro")
    with pytest.raises(Error, match="READ_WRITE"):
        db.execute("INSERT INTO ro.t VALUES (2)")
    assert pg.execute("SELECT tablename, i FROM pg_tables, t WHERE schemaname = 'public'") == [("t", 1)]

    assert db.adbc_ingest("t", pa.table({"I": [2]}), mode="append", catalog_name="pg") == 1
    db.execute("CREATE OR REPLACE TABLE pg.t AS SELECT sum(i) AS total FROM pg.t")
    assert pg.execute("SELECT total FROM t") == [(3,)]


SLOW_TABLES = """
    CREATE VIEW slow AS SELECT 1 AS i FROM pg_sleep(3600);
    CREATE FUNCTION nap() RETURNS bool LANGUAGE sql AS 'SELECT true FROM pg_sleep(3600)';
    CREATE TABLE t (i int CHECK (nap()))"""


@pytest.mark.parametrize("sql", ["FROM pg.slow", "INSERT INTO pg.t VALUES (1)", "CREATE TABLE pg.u AS FROM pg.slow"])
def test_cancel_reaches_the_server(mem, pg, sql):
    pg.execute(SLOW_TABLES)
    pg.execute(f"ALTER DATABASE {pg.name} SET client_connection_check_interval = 0")  # so hanging up is not enough
    mem.execute(f"ATTACH '{pg.uri}' AS pg (READ_WRITE)")
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(rows, mem, sql)
        pg.wait_for(f"SELECT count(*) > 0 {OURS} AND wait_event = 'PgSleep'")
        mem.adbc_cancel()
        with pytest.raises((Error, OSError), match="cancel"):
            answer.result()
    pg.wait_for(f"SELECT count(*) = 0 {OURS} AND state <> 'idle'")
    assert rows(mem, "SHOW TABLES FROM pg") == [("slow",), ("t",)]


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_signal_reaches_the_server(pg, number, code):
    pg.execute(SLOW_TABLES)
    job = subprocess.Popen([CLI, "query", "--attach", f"pg={pg.uri}", "FROM pg.slow"])
    pg.wait_for(f"SELECT count(*) > 0 {OURS} AND wait_event = 'PgSleep'")
    job.send_signal(number)
    assert job.wait() == code
    pg.wait_for(f"SELECT count(*) = 0 {OURS}")


def test_no_password_is_shown_or_stored(db, pg, tmp_path):
    pg.execute("CREATE TABLE t AS SELECT 1 AS i")
    join = "FROM pg.t, remote_query('pg', 'SELECT 2 AS j')"
    shown = [rows(db, f"EXPLAIN ANALYZE {join}"), db.adbc_execute_partitions(join)[0]]
    for sql in [
        f"ATTACH '{pg.server.uri('missing')}' AS a",
        f"ATTACH '{pg.uri}?port=x' AS a",
        f"ATTACH '{pg.uri}' AS a (PASSWORD '{PASSWORD}')",
        f"ATTACH '{pg.uri}' AS a (TYPE mysql)",
        f"ATTACH '{pg.server.uri('missing')}' AS a (DRIVER 'postgresql')",
        f"FROM remote_query('{pg.uri}', 'SELECT 1')",
        f"ATTACH '{pg.uri}' a b c",
        f"ATTACH '{pg.uri} AS a",
        f'ATTACH "{pg.uri}?port=x" AS a',
        f"ATACH '{pg.uri}' AS a",
        f"DETACH '{pg.uri}'",
        f"FROM '{pg.uri}'",
        f"FROM 'postgresql://127.0.0.1?password={PASSWORD}'",
        f"COPY (SELECT 1) TO '{pg.uri}'",
        f"ATTACH '{pg.uri.replace('postgresql', 'postgresql+psycopg')}' AS a (TYPE postgres)",
        f"ATTACH 'jdbc:{pg.uri}' AS a (TYPE postgres)",
    ]:
        with pytest.raises(Error) as failure:
            db.execute(sql)
        shown.append(failure.value)
    for arguments in [
        ["sync", tmp_path / "mirror", pg.uri],
        ["sync", pg.uri, tmp_path / "mirror", pg.uri],
        ["sync", "--tables", pg.uri, tmp_path / "mirror"],
        ["query", "--attach", pg.uri, "SELECT 1"],
        ["query", "--attach", f"{pg.uri}?sslmode=disable", "SELECT * FROM missing"],
        ["query", "--attach-option", f"pg.password={PASSWORD}", "SELECT 1"],
        ["export", pg.uri, tmp_path / "out.parquet"],
        ["export", "--from-driver", pg.uri, "SELECT 1", tmp_path / "out.parquet"],
        ["export", "--from-uri", pg.uri, "--from-option", f"password={PASSWORD}", "SELECT 1", tmp_path / "out.parquet"],
    ]:
        failed = cli(*arguments, status=(1, 2))
        shown.append(failed.stdout + failed.stderr)
    done = cli("export", f"ATTACH '{pg.uri}' AS pg; {join}", tmp_path / "out", "--partition-by", "j")
    assert pq.read_table(tmp_path / "out").to_pylist() == [{"i": 1, "j": 2}]
    shown += [done.stderr, *(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())]
    assert [text for text in map(repr, shown) if PASSWORD in text] == []


def test_the_file_root_turns_it_off(pg, tmp_path):
    connection = dbapi.connect(db_kwargs={"ursus.files.root": tmp_path})
    with connection, connection.cursor() as cursor, pytest.raises(Error, match="turned off"):
        cursor.execute(f"ATTACH '{pg.uri}' AS pg")


def test_any_adbc_driver_reads_loads_and_cancels(mem, pg):
    pg.execute(SLOW_TABLES)
    mem.execute(f"ATTACH '{pg.uri}?application_name=ursusbridge' AS pg (DRIVER 'postgresql', READ_WRITE)")
    mem.execute("""CREATE TABLE pg."a""b" AS SELECT i, 'x' AS s FROM range(3) r(i)""")
    mem.execute('INSERT INTO pg."a""b" (i) VALUES (3)')
    assert pg.execute('SELECT count(i), count(s) FROM "a""b"') == [(4, 3)]
    assert rows(mem, 'SELECT s FROM pg.public."a""b" WHERE i > 1') == [("x",), (None,)]
    assert rows(mem, "FROM remote_query('pg', 'SELECT 2 ^ 3')") == [(8.0,)]
    assert rows(mem, "SHOW TABLES FROM pg.public") == [('a"b',), ("slow",), ("t",)]
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(rows, mem, "FROM pg.slow")
        pg.wait_for(f"SELECT count(*) > 0 {OURS} AND wait_event = 'PgSleep'")
        mem.adbc_cancel()
        with pytest.raises((Error, OSError), match="cancel"):
            answer.result()
    pg.wait_for(f"SELECT count(*) = 0 {OURS}")


def test_the_page(mem, pg, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pg.execute("CREATE TABLE orders AS SELECT 1 AS customer, 2.5::numeric(6,2) AS total, date '2024-05-01' AS placed")
    pq.write_table(pa.table({"customer": [1], "region": ["north"]}), "regions.parquet")
    script, _ = code_blocks("docs/databases.md", "sql")
    mem.execute(script.replace("postgresql://me@db/shop", pg.uri))
    assert pq.read_table("by_region.parquet").to_pylist() == [{"region": "north", "total": Decimal("2.50")}]
    assert pg.execute("TABLE regions") == [(1, "north")]
