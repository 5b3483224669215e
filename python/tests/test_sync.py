"""`ursusbridge sync` against a real server: what it transfers, and when it copies a table whole."""

import json
import re
from datetime import date

import duckdb
import postgres_server
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import seaweed
from postgres_server import PASSWORD
from support import cli
from sync_support import FORMATS, Mirror, bag
from test_postgres_types import MAPPED, OWN_TEXT

THOUSAND = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t SELECT g, g FROM generate_series(1, 1000) g"
UNCHANGED = ("unchanged", 0, 0, 0)


@pytest.fixture
def mirror(pg, tmp_path):
    return Mirror(pg, tmp_path / "mirror")


@pytest.mark.parametrize("format", FORMATS)
def test_a_plain_role_gets_inserts_updates_and_deletes(pg, tmp_path, format):
    role, uri = pg.role()
    pg.execute(f"{THOUSAND}; GRANT SELECT ON t TO {role}")
    mirror = Mirror(pg, tmp_path / "mirror", format, uri)
    assert mirror.check() == ("copied", 1000, 0, 0)
    assert mirror.table["path"] == f"{tmp_path}/mirror/public/t"
    assert mirror.check() == UNCHANGED
    pg.execute("INSERT INTO t VALUES (0, 'new'); UPDATE t SET v = NULL WHERE id < 3; DELETE FROM t WHERE id = 500")
    pg.execute("UPDATE t SET id = -7 WHERE id = 7")
    pg.execute("VACUUM FREEZE t")
    assert mirror.check() == ("updated", 2, 2, 2)
    pg.execute("DELETE FROM t")
    assert mirror.check() == ("updated", 0, 0, 1000)
    pg.execute("INSERT INTO t VALUES (1, 'again')")
    assert mirror.check() == ("updated", 1, 0, 0)
    assert not any(PASSWORD.encode() in file.read_bytes() for file in mirror.dest.rglob("*") if file.is_file())


def test_a_transaction_that_commits_late_is_not_missed_and_holds_nothing_back(pg, mirror):
    pg.execute(THOUSAND)
    with psycopg.connect(pg.uri) as late:
        late.execute("UPDATE t SET v = 'top' WHERE id = 1")
        for id in range(2, 102):  # The server lists only 64 subtransactions in memory.
            late.execute(f"SAVEPOINT s; UPDATE t SET v = 'sub' WHERE id = {id}; RELEASE s")
        pg.execute("UPDATE t SET v = 'early' WHERE id > 900")
        assert mirror.check()[0] == "copied"
        assert mirror.check() == UNCHANGED
        pg.execute("UPDATE t SET v = 'between' WHERE id = 800")
        assert mirror.check() == ("updated", 0, 1, 0)
    assert mirror.check() == ("updated", 0, 101, 0)


def test_a_prepared_transaction_is_not_missed(pg, mirror):
    pg.execute(THOUSAND)
    pg.execute("BEGIN; SAVEPOINT s; UPDATE t SET v = 'prepared' WHERE id = 1; PREPARE TRANSACTION 'sync'")
    try:
        pg.execute("UPDATE t SET v = 'later' WHERE id = 2")
        mirror.check()
    finally:
        pg.execute("COMMIT PREPARED 'sync'")
    assert mirror.check() == ("updated", 0, 1, 0)


KEYS = {
    "bigint": ("a bigint", "g::bigint * 4096 - 9e6", "a"),
    "text": ("a text", "repeat('é', g % 20) || g", "a"),
    "char": ("a char(9)", "g", "a"),
    "uuid": ("a uuid", "md5(g::text)::uuid", "a"),
    "several": ("a smallint, b date, c varchar", "g % 3, date '2000-01-01' + g, g / 7", "a, b, c"),
}


@pytest.mark.parametrize("format", FORMATS)
def test_deletes_are_found_among_few_keys(pg, tmp_path, format):
    for name, (columns, values, key) in KEYS.items():
        pg.execute(f'CREATE TABLE "{name}" ({columns}, n int, PRIMARY KEY ({key}))')
        pg.execute(f'INSERT INTO "{name}" SELECT {values}, g FROM generate_series(1, 6000) g')
    mirror = Mirror(pg, tmp_path / "mirror", format)
    mirror.sync()
    for name in KEYS:
        pg.execute(f'DELETE FROM "{name}" WHERE n IN (1000, 3000); UPDATE "{name}" SET n = 0 WHERE n = 2000')
    logged = len(pg.server.log.read_bytes())
    tables = mirror.sync()
    copies = re.findall(r"COPY \((SELECT .*)\) TO STDOUT", pg.server.log.read_bytes()[logged:].decode())
    for name in KEYS:
        table = tables[name]
        assert (table["status"], table["changed"], table["removed"]) == ("updated", 1, 2)
        assert bag(row[-1:] for row in mirror.read(table)[1]) == bag(pg.execute(f'SELECT n FROM "{name}"'))
        assert 0 < sum(len(pg.execute(sql)) for sql in copies if f'"public"."{name}"' in sql) < 600
    mirror.sync("--verify")


@pytest.mark.parametrize("format", FORMATS)
def test_the_oldest_and_the_newest_deletes_need_no_buckets(pg, tmp_path, format):
    pg.execute("CREATE TABLE t (id smallint PRIMARY KEY, v text)")
    mirror = Mirror(pg, tmp_path / "mirror", format)
    for low in (-1000, 0, 1000):  # Each sync writes a file.
        pg.execute(f"INSERT INTO t SELECT generate_series({low}, {low + 999})")
        mirror.sync()
    pg.execute("DELETE FROM t WHERE id IN (-1000, -999, 1997, 1999); UPDATE t SET v = 'new' WHERE id = 999")
    logged = len(pg.server.log.read_bytes())
    assert mirror.check() == ("updated", 0, 1, 4)
    assert b"hashtext" not in pg.server.log.read_bytes()[logged:]


@pytest.mark.parametrize("format", FORMATS)
def test_keys_of_every_kind(pg, tmp_path, format):
    keys = {
        "numeric": ("1.0", "1.00", "2"),  # The first two are one key to the server, and two to us.
        "interval": ("1 day", "24 hours", "1 month"),
        "float8": ("0", "-0", "NaN"),
        "mood": ("sad", "fine", "glad"),
        "numeric(9,2)": ("1", "2", "3"),
        "timestamptz": ("2020-01-01", "2020-01-02", "2020-01-03"),
        "time": ("01:00", "02:00", "03:00"),
        "bytea": ("a", "b", ""),
        "int[]": ("{1}", "{2}", "{}"),
    }
    pg.execute("CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad'); CREATE TYPE pair AS (m mood[], i inet, j jsonb)")
    for i, (type, (first, _, other)) in enumerate(keys.items()):
        pg.execute(f"CREATE TABLE t{i} (k {type} PRIMARY KEY, p pair DEFAULT ROW('{{glad}}', '::1', '[1]'))")
        pg.execute(f"INSERT INTO t{i} VALUES ('{first}'), ('{other}')")
    mirror = Mirror(pg, tmp_path / "mirror", format)
    mirror.sync("--verify")
    for i, (first, second, other) in enumerate(keys.values()):
        pg.execute(f"UPDATE t{i} SET k = '{second}' WHERE k = '{first}'; DELETE FROM t{i} WHERE k = '{other}'")
    tables = mirror.sync("--verify")
    assert [table["status"] for table in tables.values()] == ["updated"] * 8 + ["copied"]
    assert all(mirror.read(table)[1].total() == 1 for table in tables.values())
    assert [key for key, _ in mirror.read(tables["t0"])[1]] == ["1.00"]


@pytest.mark.parametrize("format", FORMATS)
def test_every_type_is_updated_and_verified(pg, tmp_path, format):
    examples = [(type, values[0]) for type, _, values in MAPPED]
    examples += [(type, values[0]) for type, values in OWN_TEXT.items() if not type.startswith(("reg", "acl"))]
    examples += [("interval[]", "{1 day}"), ("geometry", "SRID=4326;POINT(1 2)"), ("money", "1.5"), ("uuid[]", "{}")]
    columns = ", ".join(f'"c {i}" {type} DEFAULT $${value}$$' for i, (type, value) in enumerate(examples))
    pg.execute(f"CREATE EXTENSION postgis; CREATE TABLE t (id int PRIMARY KEY, {columns})")
    pg.execute("INSERT INTO t SELECT generate_series(1, 3)")
    mirror = Mirror(pg, tmp_path / "mirror", format)
    assert list(mirror.sync("--verify", "--exclude", "spatial_*")) == ["t"]
    pg.execute("UPDATE t SET id = 4 WHERE id = 1")
    assert mirror.sync("--verify", "--tables", "t")["t"]["status"] == "updated"
    pg.execute("UPDATE t SET " + ", ".join(f'"c {i}" = NULL' for i in range(len(examples))) + " WHERE id = 4")
    rows = mirror.read(mirror.sync("--verify", "--tables", "t")["t"])[1]
    assert sorted(row.count(None) for row in rows) == [0, 0, len(examples)]


def test_two_keys_that_clamping_makes_one_are_both_kept(pg, mirror):
    pg.execute("CREATE TABLE t (until date PRIMARY KEY); INSERT INTO t VALUES ('infinity')")
    assert "infinity=clamp" in mirror.sync(code=1)["t"]["error"]
    mirror.sync("--from-option", "infinity=clamp")
    pg.execute("INSERT INTO t VALUES ('9999-12-31')")
    table = mirror.sync("--from-option", "infinity=clamp")["t"]
    assert mirror.read(table)[1] == bag([[date.max]] * 2)


CHANGES = {
    "ALTER TABLE {t} ADD extra int DEFAULT 7": "columns",
    "ALTER TABLE {t} DROP v; ALTER TABLE {t} ADD v int": "columns",
    "ALTER TABLE {t} RENAME v TO w": "columns",
    "ALTER TABLE {t} ALTER v TYPE int USING v + 1": "rewritten",
    "ALTER TABLE {t} DROP CONSTRAINT {t}_pkey, ADD PRIMARY KEY (v) DEFERRABLE": "key",
    "ALTER TYPE {t}_mood RENAME VALUE 'sad' TO 'blue'": "types",
    "ALTER TYPE {t}_pair DROP ATTRIBUTE b; ALTER TYPE {t}_pair ADD ATTRIBUTE b int": "types",
    "TRUNCATE {t}": "truncated",
    "CLUSTER {t} USING {t}_pkey": "rewritten",
    "DROP TABLE {t}; ALTER TABLE other.{t} SET SCHEMA public": "replaced",
    "CREATE TABLE other.{t}_child () INHERITS ({t}); INSERT INTO other.{t}_child SELECT * FROM {t}": "inherit",
}


@pytest.mark.parametrize("format", FORMATS)
def test_changes_that_xmin_does_not_show_copy_the_table_whole(pg, tmp_path, format):
    pg.execute("CREATE SCHEMA other")
    for i in range(len(CHANGES)):
        pg.execute(f"""
            CREATE TYPE t{i}_mood AS ENUM ('sad', 'glad'); CREATE TYPE t{i}_moods AS RANGE (subtype = t{i}_mood);
            CREATE TYPE t{i}_pair AS (a int, b int); CREATE DOMAIN t{i}_pairs AS t{i}_pair[];
            CREATE TABLE t{i} (id int PRIMARY KEY, m t{i}_moods, p t{i}_pairs, v int);
            CREATE TABLE other.t{i} (LIKE t{i} INCLUDING ALL);
            INSERT INTO t{i} VALUES (1, '[sad,glad]', '{{"(1,2)"}}', 1); INSERT INTO other.t{i} VALUES (1)""")
    mirror = Mirror(pg, tmp_path / "mirror", format)
    mirror.sync("--exclude", "other.*")
    for i, change in enumerate(CHANGES):
        pg.execute(change.format(t=f"t{i}"))
    tables = mirror.sync("--exclude", "other.*", "--verify")
    for i, reason in enumerate(CHANGES.values()):
        assert reason in tables[f"t{i}"]["reason"]
    assert [row[1] for row in mirror.read(tables["t5"])[1]] == ["[blue,glad]"]


def test_partitions_come_and_go_without_a_full_copy(pg, mirror):
    pg.execute("""
        CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
        CREATE TABLE t_low PARTITION OF t FOR VALUES FROM (0) TO (10);
        CREATE TABLE t_mid PARTITION OF t FOR VALUES FROM (10) TO (20);
        CREATE TABLE t_high (LIKE t INCLUDING ALL);
        INSERT INTO t SELECT generate_series(1, 14); INSERT INTO t_high VALUES (20), (21)""")
    assert list(mirror.sync()) == ["t", "t_high"]
    pg.execute("ALTER TABLE t ATTACH PARTITION t_high FOR VALUES FROM (20) TO (30)")
    pg.execute("ALTER TABLE t DETACH PARTITION t_low; UPDATE t SET id = 25 WHERE id = 10")
    assert mirror.check() == ("updated", 3, 0, 10)
    pg.execute("DELETE FROM t WHERE id = 20")
    assert mirror.check("t_high") == ("updated", 0, 0, 1)
    assert list(mirror.sync("--tables", "t_m*")) == ["t_mid"]


def test_what_has_no_key_or_no_xmin(pg, mirror):
    role, mirror.uri = pg.role()
    pg.execute(f"""
        {THOUSAND}; CREATE TABLE keyless AS SELECT 1 n FROM t; CREATE TABLE allowed AS SELECT 1 id;
        CREATE VIEW seen AS SELECT * FROM allowed; CREATE MATERIALIZED VIEW stored AS SELECT * FROM allowed;
        CREATE TABLE named (id int PRIMARY KEY, r regclass); INSERT INTO named VALUES (1, 'keyless');
        ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (id IN (TABLE allowed));
        GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role};
        CREATE TABLE partly (id int PRIMARY KEY, secret text); INSERT INTO partly VALUES (1, 'x');
        GRANT SELECT (id) ON partly TO {role}""")
    mirror.sync()
    assert mirror.sync()["keyless"]["status"] == "unchanged"
    pg.execute("UPDATE allowed SET id = 2; REFRESH MATERIALIZED VIEW stored; ALTER TABLE keyless RENAME TO renamed")
    tables = mirror.sync("--verify")
    assert {name: list(mirror.read(table)[1].elements())[:2] for name, table in tables.items()} == {
        "allowed": [("2",)],
        "keyless": [("1",), ("1",)],
        "named": [("1", "renamed")],
        "partly": [("1",)],
        "renamed": [("1",), ("1",)],
        "seen": [("2",)],
        "stored": [("2",)],
        "t": [("2", "2")],
    }
    assert tables["keyless"]["status"] == "gone"


def test_a_restored_server_that_has_run_ahead_again_and_a_promoted_standby(tmp_path):
    with postgres_server.serve() as server:
        with server.database(tmp_path) as pg:
            pg.execute(THOUSAND)
        server.restart("cp -a data backup")
        with psycopg.connect(pg.uri, autocommit=True) as pg.connection:
            pg.execute("UPDATE t SET v = 'lost' WHERE id = 1")
            mirror = Mirror(pg, tmp_path / "mirror")
            mirror.check()
        server.restart("rm -r data && mv backup data")
        with psycopg.connect(pg.uri, autocommit=True) as pg.connection:
            for id in range(2, 9):
                pg.execute(f"UPDATE t SET v = 'since' WHERE id = {id}")
            assert mirror.check()[0] == "copied"
            assert "restored" in mirror.table["reason"]
        server.restart("touch data/standby.signal")
        with psycopg.connect(pg.uri, autocommit=True) as pg.connection:
            mirror.check()
            assert mirror.check() == UNCHANGED
            pg.execute("SELECT pg_promote()")
            pg.execute("UPDATE t SET v = 'promoted' WHERE id = 1")
            assert mirror.check() == ("updated", 0, 1, 0)


@pytest.mark.parametrize("limit", [-1, 1])
def test_failing_tables_do_not_stop_the_others(pg, mirror, limit):
    role, mirror.uri = pg.role(f"CONNECTION LIMIT {limit}")
    pg.execute(f"""
        {THOUSAND}; CREATE TABLE a AS SELECT 1 n; CREATE VIEW b AS SELECT 1 / (n - 1) FROM a;
        CREATE TABLE c AS SELECT 'infinity'::date; CREATE TABLE d ();
        GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}; CREATE TABLE e (n int)""")
    tables = mirror.sync(code=1)
    assert [table["status"] for table in tables.values()] == ["copied", *["failed"] * 4, "copied"]
    assert (tables["a"]["added"], tables["a"]["removed"]) == (1, 0)
    assert mirror.read(tables["t"]) == mirror.source("t")
    for words in ("4 of 6 tables failed", "public.b: PostgreSQL: division by zero", "no columns", "may not read"):
        assert words in mirror.message


def test_all_tables_have_one_snapshot_also_after_a_failure(pg, mirror):
    pg.execute(f"""
        {THOUSAND}; CREATE TABLE a AS SELECT 1 n;
        CREATE VIEW b AS SELECT 1 / length(pg_advisory_xact_lock_shared(1)::text); SELECT pg_advisory_lock(1)""")
    before = mirror.source("t")
    job = mirror.start()
    pg.wait_for("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
    pg.execute("DELETE FROM t")
    pg.execute("SELECT pg_advisory_unlock(1)")
    assert mirror.read(mirror.finish(job, code=1)["t"]) == before


def test_a_partition_that_is_made_during_the_sync(pg, mirror):
    pg.execute("""
        CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
        CREATE VIEW a AS SELECT pg_advisory_xact_lock_shared(1)::text; SELECT pg_advisory_lock(1)""")
    job = mirror.start()
    pg.wait_for("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
    pg.execute("CREATE TABLE t2 AS SELECT 2 id; ALTER TABLE t2 ADD PRIMARY KEY (id)")
    pg.execute("ALTER TABLE t ATTACH PARTITION t2 FOR VALUES IN (2)")
    pg.execute("SELECT pg_advisory_unlock(1)")
    assert mirror.read(mirror.finish(job)["t"]) == mirror.source("t")


def test_names_stay_text(pg, mirror):
    names = {"..": "%2E%2E", "../x": "%2E.%2Fx", "a=b": "a%3Db", "_delta_log": "%5Fdelta_log", 'T"\n*': "T%22%0A%2A"}
    names |= {"T": "T", "t": "t", "a.b é": "a.b é", "%2E": "%252E"}
    pg.execute('CREATE SCHEMA "_/"')
    quoted = ['"' + name.replace('"', '""') + '"' for name in names]
    for name in quoted:
        pg.execute(f'CREATE TABLE "_/".{name} ({name} int PRIMARY KEY); INSERT INTO "_/".{name} VALUES (1), (2)')
    mirror.sync()
    for name in quoted:
        pg.execute(f'UPDATE "_/".{name} SET {name} = 3 WHERE {name} = 1')
    tables = mirror.sync("--verify")
    assert {path.name for path in (mirror.dest / "%5F%2F").iterdir()} == set(names.values())
    for name, directory in names.items():
        assert tables[name]["status"] == "updated"
        files = [pq.ParquetFile(file).read() for file in (mirror.dest / "%5F%2F" / directory).glob("*.parquet")]
        assert sorted(pa.concat_tables(files)[name].to_pylist()) == [2, 3]
    assert list(mirror.sync("--tables", "_/.?,..*", "--exclude", "t")) == ["..", "../x", "T"]
    assert mirror.sync("--tables", "missing", code=1) == {}
    assert 'no table matches "missing"' in mirror.message
    mirror.sync("--tables", "", code=2)


def test_it_refuses_what_it_did_not_make(pg, mirror):
    pg.execute(THOUSAND)
    theirs = mirror.dest / "public" / "u" / "theirs.parquet"
    theirs.parent.mkdir(parents=True)
    pq.write_table(pa.table({"n": [1]}), theirs)
    mirror.sync(code=1)
    assert "no sync made it" in mirror.message
    assert [path for path in mirror.dest.rglob("*") if path.is_file()] == [theirs]
    theirs.unlink()
    mirror.sync()
    pq.write_table(pa.table({"n": [1]}), theirs)
    pg.execute("CREATE TABLE u (n int)")
    assert "no sync has published" in mirror.sync(code=1)["u"]["error"]
    assert list(theirs.parent.iterdir()) == [theirs]
    Mirror(pg, mirror.dest, "delta").sync(code=1)


def test_files_that_somebody_changed(pg, mirror):
    pg.execute(THOUSAND)
    mirror.sync("--compression", "none")
    [data] = (mirror.dest / "public" / "t").glob("*[0-9].parquet")
    pg.execute("CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u SELECT id, replace(v, '777', '77x') FROM t")
    mirror.sync("--compression", "none", "--tables", "u")
    [same_size] = (mirror.dest / "public" / "u").glob("*[0-9].parquet")
    data.write_bytes(same_size.read_bytes())
    assert 'column "v" differs' in mirror.sync("--verify", code=1)["t"]["error"]
    assert mirror.check("t", "--full") == ("copied", 1000, 0, 1000)
    [data] = (mirror.dest / "public" / "t").glob("*[0-9].parquet")
    data.unlink()
    assert mirror.check()[0] == "copied"


def test_leftovers_of_a_killed_run_go_even_if_nothing_has_changed(pg, mirror):
    pg.execute(THOUSAND)
    mirror.sync()
    [old] = (mirror.dest / "public" / "t").glob("*[0-9].parquet")
    content = old.read_bytes()
    pg.execute("UPDATE t SET v = NULL WHERE id = 1")
    mirror.sync()
    old.write_bytes(content)
    (old.parent / "_ursus.journal").write_text(json.dumps({"job": "0" * 24, "hidden": [old.name]}))
    assert mirror.check() == UNCHANGED


@pytest.mark.parametrize("format", FORMATS)
def test_small_files_do_not_pile_up(pg, tmp_path, format):
    pg.execute(THOUSAND)
    mirror = Mirror(pg, tmp_path / "mirror", format)
    for id in range(10):
        pg.execute(f"INSERT INTO t VALUES (-{id}, 'new')")
        path = mirror.sync()["t"]["path"]
    shown = cli("inspect", path).stdout
    assert 0 < shown.count(".parquet") <= 4
    assert mirror.check() == UNCHANGED


@pytest.mark.parametrize("format", FORMATS)
def test_on_s3(pg, s3, tmp_path, monkeypatch, format):
    endpoint, client = s3
    settings = {"ACCESS_KEY_ID": seaweed.KEY, "SECRET_ACCESS_KEY": seaweed.SECRET, "ENDPOINT_URL": endpoint}
    for name, value in (settings | {"REGION": "us-east-1"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    pg.execute(f'{THOUSAND}; CREATE TABLE "a/b" (n int)')
    mirror = Mirror(pg, f"s3://{seaweed.BUCKET}/{pg.name}", format)
    mirror.sync()
    pg.execute('UPDATE t SET v = NULL WHERE id = 1; DELETE FROM t WHERE id = 500; DROP TABLE "a/b"')
    assert [table["status"] for table in mirror.sync("--verify").values()] == ["gone", "updated"]
    assert mirror.sync()["t"]["status"] == "unchanged"
    if format == "parquet":
        rows = pq.read_table(f"{seaweed.BUCKET}/{pg.name}/public/t", filesystem=client)
        assert bag(duckdb.from_arrow(rows).fetchall()) == mirror.source("t")[1]
    Mirror(pg, f"s3://{seaweed.BUCKET}", format).sync(code=1)


def test_the_summary_for_people(pg, mirror):
    pg.execute(THOUSAND)
    done = cli("sync", pg.uri, mirror.dest)
    assert done.stderr == "1/1 public.t: copied\n"
    assert "│ public.t │ 1,000 │       0 │       0 │ 1,000 │ copied: it is new │" in done.stdout
