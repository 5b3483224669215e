"""ATTACH through SQLite's real ADBC driver. Python's own sqlite3 writes the input and judges what was loaded."""

import contextlib
import random
import sqlite3
import sys

import adbc_driver_sqlite
import pytest
from adbc_driver_manager import Error
from attach_support import check_pushdown, conditions, rows
from support import cli


@pytest.fixture
def lite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with contextlib.closing(sqlite3.connect("shop.db", isolation_level=None)) as connection:
        yield connection


@pytest.fixture
def db(mem, lite):
    mem.execute("ATTACH 'shop.db' AS s (TYPE adbc, DRIVER 'sqlite', READ_WRITE)")
    return mem


def test_types_do_not_depend_on_the_first_rows(db, lite):
    lite.executescript("""
        CREATE TABLE "a""b'" (i INT, t TEXT, r REAL, b BLOB, d DATE, n NUMERIC, "no type");
        WITH RECURSIVE c(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM c LIMIT 9000)
            INSERT INTO "a""b'" (n, "no type") SELECT 1, 1 FROM c;
        INSERT INTO "a""b'" VALUES (1, '', 2, x'00', 0.1 + 0.2, 1.5, 'x');
        CREATE VIEW broken AS SELECT * FROM gone""")
    [last] = rows(db, """FROM s.main."A""B'" OFFSET 9000""")
    assert last[:4] + last[5:] == (1, "", 2.0, b"\0", 1.5, "x")
    assert float(last[4]) == 0.1 + 0.2
    assert rows(db, '''SELECT count(*) FROM s."a""b'"''') == [(9001,)]
    assert rows(db, """SELECT n FROM s."a""b'" LIMIT 2""") == [(1.0,), (1.0,)]
    assert rows(db, "SHOW TABLES FROM s") == [("a\"b'",), ("broken",)]
    assert len(rows(db, "FROM information_schema.columns WHERE table_catalog = 's'")) == 7


@pytest.mark.parametrize(("declared", "value"), [("INT", 1.5), ("INT", "x"), ("NUMERIC", 2**53 + 1), ("TEXT", b"x")])
def test_a_value_of_another_type_is_never_rounded(db, lite, declared, value):
    lite.execute(f"CREATE TABLE t (odd {declared})")
    lite.execute("INSERT INTO t VALUES (?)", [value])
    with pytest.raises((Error, OSError), match=r'column "odd" of table "t" .* remote_query'):
        rows(db, "FROM s.t")
    assert rows(db, "FROM remote_query('s', 'SELECT odd FROM t')") == [(value,)]


def test_pushdown_changes_no_answer(db, lite):
    texts = ["", "a", "A", "a ", "b", "é", "it's", "9", "10", "1.0", "😀"]
    quoted = ["'{}'".format(text.replace("'", "''")) for text in texts]
    numbers = ["-1", "0", "0.1", "2", "9007199254740992", "9007199254740993"]
    reals = [*numbers, "'NaN'::DOUBLE", "'inf'::DOUBLE", "0.1::FLOAT"]
    columns = {
        "i": ("INTEGER", [-1, 0, 2, 2**53, 2**53 + 1], numbers),
        "r": ("REAL", [-1, 0.1, 2, float("inf")], reals),
        "n": ("NUMERIC", [-1, 0.1, 2, 2**53], reals),
        "plain": ("TEXT", texts, quoted),
        "caseless": ("TEXT COLLATE NOCASE", texts, quoted),
        "trimmed": ("VARCHAR(9) COLLATE RTRIM", texts, quoted),
        "day": ("DATE COLLATE NOCASE", texts, quoted),
        "loose": ("", [*texts, 9, 10, 1.0], quoted),
        "bytes": ("BLOB", [b"", b"a", b"\xff", "a", "b"], ["''::BLOB", "'a'::BLOB", r"'\xff'::BLOB"]),
    }
    rng = random.Random(17)
    lite.execute(f"CREATE TABLE t (id INT, {', '.join(f'{name} {column[0]}' for name, column in columns.items())})")
    lite.execute("CREATE VIEW v AS SELECT * FROM t")
    lite.execute("PRAGMA synchronous = off")
    for number in range(80):
        values = [rng.choice([*held, None]) for _, held, _ in columns.values()]
        lite.execute(f"INSERT INTO t VALUES (?{', ?' * len(values)})", [number, *values])
    db.execute("ATTACH 'shop.db' AS whole (DRIVER 'sqlite', PUSHDOWN false)")
    literals = {name: column[2] for name, column in columns.items()}
    for seed, table in enumerate(["t", "v"]):
        check_pushdown(db, f"s.{table}", f"whole.{table}", conditions(literals, seed, count=150))


def test_sqlite_gets_columns_filters_and_limits(db, lite):
    lite.executescript("CREATE TABLE t (i INT, bad INT); INSERT INTO t VALUES (1, 1), (2, 'x')")
    assert rows(db, "SELECT i FROM s.t") == [(1,), (2,)]
    assert rows(db, "FROM s.t WHERE i < 2") == rows(db, "FROM s.t LIMIT 1") == [(1, 1)]
    db.execute("ATTACH 'shop.db' AS whole (DRIVER 'sqlite', PUSHDOWN false)")
    with pytest.raises((Error, OSError), match='"bad"'):
        rows(db, "FROM whole.t WHERE i < 2")


def test_remote_query_only_reads(db, lite):
    lite.executescript("CREATE TABLE t (i); INSERT INTO t VALUES (1), (2)")
    assert rows(db, "FROM remote_query('s', 'SELECT i, typeof(i) FROM t ORDER BY i DESC;')") == [
        (2, "integer"),
        (1, "integer"),
    ]
    for end in ["; -- it's over;", ";; /* a; */ ;", " -- ;\n;\n-- last"]:
        sql = f"""; SELECT '--;' AS "/*;", 1 AS [a--b] /* ; */ FROM t WHERE i = 1{end}"""
        assert rows(db, "FROM remote_query('s', ?)", sql) == [("--;", 1)]
    for sql in ["DELETE FROM t RETURNING i", "SELECT 1; DROP TABLE t", "VACUUM INTO 'x'", "SELECT load_extension('x')"]:
        with pytest.raises(Error, match=r"only reads|one statement|not authorized"):
            rows(db, "FROM remote_query('s', ?)", sql)
    assert lite.execute("SELECT count(*) FROM t").fetchall() == [(2,)]


def test_loading(db, lite):
    db.execute("""
        COPY (SELECT 1 AS "a""b", true AS t, 0.5::FLOAT AS f, '' AS s, ''::BLOB AS b, 0.10::DECIMAL(30,2) AS d,
            TIMESTAMPTZ '2024-01-02 03:04:05+02' AS z, '00112233-4455-6677-8899-aabbccddeeff'::UUID AS u,
            7::HUGEINT AS h, NULL AS n) TO 'in.parquet';
        CREATE TABLE s.t AS FROM 'in.parquet'; INSERT INTO s.t FROM s.t; CREATE TABLE s.empty (i INT NOT NULL)""")
    want = (1, 1, 0.5, "", b"", "0.10", "2024-01-02 01:04:05+00", "00112233-4455-6677-8899-aabbccddeeff", 7, None)
    assert lite.execute("SELECT * FROM t").fetchall() == [want] * 2
    db.execute("CREATE OR REPLACE TABLE s.t AS SELECT i, repeat('x', 99) FROM s.t, range(20000) r(i)")
    db.execute("INSERT INTO s.t FROM s.t; DROP TABLE s.empty")
    assert lite.execute("SELECT count(*), max(i), max(name) FROM t, sqlite_master").fetchall() == [(80000, 19999, "t")]


def test_a_load_is_one_transaction(db, lite):
    lite.executescript("CREATE TABLE t (i INT CHECK (i <> 20000)); INSERT INTO t VALUES (1)")
    for sql, message in {
        "INSERT INTO s.t FROM range(20001)": "CHECK constraint",
        "INSERT INTO s.t FROM range(30000)": "CHECK constraint",
        "CREATE OR REPLACE TABLE s.t AS SELECT 'NaN'::DOUBLE AS f": "NaN",
        "CREATE TABLE s.u AS SELECT [1] AS list": "to_json",
        "CREATE TABLE s.T AS SELECT 1": "already exists",
    }.items():
        with pytest.raises(Error, match=message):
            db.execute(sql)
    assert lite.execute("SELECT name, i FROM sqlite_master, t").fetchall() == [("t", 1)]


def test_sql_never_loads_a_library_by_path(mem, lite, tmp_path):
    library = adbc_driver_sqlite._driver_path()
    for name in ["mine", "libmine.so", "libadbc_driver_mine.so"]:
        (tmp_path / name).symlink_to(library)
    (tmp_path / "mine.toml").write_text(f"manifest_version = 1\n[Driver]\nshared = '{library}'\n")
    for options in [
        *(f"DRIVER '{name}'" for name in [library, "./mine", "libmine.so", "mine.toml", f"{library}:shop.db"]),
        *(f"DRIVER 'sqlite', \"{key}\" 'x'" for key in ["entrypoint", "PROFILE", "load_flags", "uri"]),
        f"DRIVER 'sqlite', additional_manifest_search_path_list '{tmp_path}'",
        f"DRIVER 'sqlite', \"adbc.sqlite.load_extension.path\" '{library}'",
    ]:
        with pytest.raises(Error, match=r"no path|SQL may give"):
            mem.execute(f"ATTACH 'shop.db' AS s (TYPE adbc, {options})")
    for sql, message in {
        "ATTACH 'shop.db' AS s (DRIVER 'mine')": "not installed",
        "ATTACH 'shop.db' AS s (DRIVER 'z')": "not installed",
        f"ATTACH '{library}' AS s (TYPE adbc)": "needs a DRIVER",
        f"ATTACH 'profile://{tmp_path}/mine.toml' AS s (DRIVER 'sqlite')": "profile",
        f"SET \"ursus.attach.driver_path\" = '{tmp_path}'": "driver_path",
        "ATTACH 'missing.db' AS s (DRIVER 'sqlite')": "no such file",
    }.items():
        with pytest.raises(Error, match=message):
            mem.execute(sql)


def test_sql_cannot_write_a_driver(mem, lite, tmp_path, monkeypatch):
    monkeypatch.setenv("ADBC_DRIVER_PATH", str(tmp_path))
    (tmp_path / "link").symlink_to("mine.toml")
    names = ["mine.toml", "./MINE.TOML", "link", "libadbc_driver_mine.so", "new/libx.so.1.2", "x.dylib", "x.dll"]
    for name in names:
        for options in ["FORMAT csv, HEADER false", "FORMAT jsonl, OVERWRITE", "FORMAT parquet"]:
            with pytest.raises(Error, match="would pass for a driver"):
                mem.execute(f"COPY (SELECT 'manifest_version = 1') TO '{name}' ({options})")
    mem.execute("COPY (SELECT 1) TO 'mine.toml.csv'")
    assert {path.name for path in tmp_path.iterdir()} == {"shop.db", "link", "mine.toml.csv"}


def test_the_cli(lite, monkeypatch):
    lite.executescript("CREATE TABLE t (i INT); INSERT INTO t VALUES (7)")
    by_path = ["--attach", "s=shop.db", "--attach-option", f"s.driver={adbc_driver_sqlite._driver_path()}"]
    assert cli("query", *by_path, "FROM s.t").stdout == "i\n7\n"
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    assert cli("query", "ATTACH 'shop.db' AS s (DRIVER 'sqlite'); FROM s.t").stdout == "i\n7\n"
    assert "turned off" in cli("query", "--files-root", ".", *by_path, "FROM s.t", status=1).stderr
