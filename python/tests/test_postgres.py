"""The built-in PostgreSQL client: connecting, reading in parallel, and failing."""

import re
import signal
import threading

import psycopg
import pytest
from postgres_server import PASSWORD

ROWS = 6000
# With a tenth of each page in use, few rows make a table that is worth dividing.
SPARSE = "WITH (fillfactor = 10)"
SERIES = f"SELECT g AS id, g % 10 AS kind, repeat('x', 60) AS pad FROM generate_series(1, {ROWS}) g"
OURS = "pg_stat_activity WHERE application_name = 'ursusbridge' AND datname = current_database()"
# It claims to be immutable, so that a divided scan can be held at a row until the test lets go of the lock.
GATE = """CREATE FUNCTION gate(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql
    AS 'BEGIN IF id % 1000 = 0 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN id; END'"""


@pytest.fixture
def big(pg):
    pg.execute(f"CREATE TABLE t {SPARSE} AS {SERIES}; ANALYZE t; {GATE}")
    return pg


def readers(pg, sql, *flags, **options):
    """Export a query. Return its first column, and how many connections sent rows, according to the server's log."""
    start = pg.server.log.stat().st_size
    table = pg.export(sql, *flags, **options)
    log = pg.server.log.read_bytes()[start:]
    return table[0].to_pylist(), len(set(re.findall(rb"\[(\d+)\] LOG:  statement: COPY", log)))


def check(pg, sql, connections, *flags, uri=None):
    got, used = readers(pg, sql, *flags, uri=uri)
    with psycopg.connect(uri or pg.uri) as judge:
        want = [row[0] for row in judge.execute(sql)]
    assert (sorted(got), used) == (sorted(want), connections), sql


def hold(pg, sql, connections=4):
    """Start an export, and return it once all of its connections wait at the gate."""
    pg.execute("SELECT pg_advisory_lock(1)")
    job = pg.start(sql)
    pg.wait_for(f"SELECT count(*) = {connections} FROM {OURS} AND wait_event = 'advisory'")
    return job


def test_which_queries_are_divided(big):
    big.execute("""
        CREATE VIEW v AS TABLE t; CREATE MATERIALIZED VIEW m WITH (fillfactor = 10) AS TABLE t;
        CREATE FUNCTION clock(t) RETURNS timestamptz STABLE LANGUAGE plpgsql AS 'BEGIN RETURN now(); END'""")
    assert readers(big, "SELECT * FROM t") == (list(range(1, ROWS + 1)), 4)
    for sql in [
        "TABLE m;",
        'select /* ; /* FROM */ */ x.id, upper(pad) from ONLY "public".t AS x where kind = 1 or kind = 2 ; -- end',
        "SELECT id, '::1'::inet, kind IS DISTINCT FROM 1 FROM t WHERE pad <> $a$ ORDER BY ;$a$ AND pad <> E'\\';'",
    ]:
        check(big, sql, 4)
    for sql in [
        "SELECT * FROM v",
        "SELECT count(*) FROM t",
        "SELECT DISTINCT kind FROM t",
        "SELECT row_number() OVER () FROM t",
        "SELECT id FROM t LIMIT 5000",
        "SELECT id FROM t UNION ALL SELECT id FROM t",
        "SELECT t.id FROM t, (SELECT 1) one",
        "SELECT id FROM t WHERE id > (SELECT avg(id) FROM t)",
        "SELECT id FROM t WHERE random() < 2",
        "SELECT id, now() FROM t",
        "SELECT id, CURRENT_TIMESTAMP FROM t",
        "SELECT id, 'now'::timestamp FROM t",
        "SELECT id, t.clock FROM t",
    ]:
        check(big, sql, 1)
    check(big, "TABLE t", 2, "--from-option", "connections=2")
    assert readers(big, "SELECT id, '::1'::inet FROM t ORDER BY id DESC") == (list(range(ROWS, 0, -1)), 1)
    big.execute("CREATE INDEX ON t (id)")
    check(big, "SELECT * FROM t WHERE id = 5", 1)


def test_partitions_and_children(big):
    big.execute(f"""
        CREATE TABLE p (LIKE t) PARTITION BY RANGE (id);
        CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (500) {SPARSE};
        CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (500) TO (9999) {SPARSE};
        INSERT INTO p TABLE t;
        CREATE TABLE late {SPARSE} AS SELECT id + 10000 AS id, kind, pad FROM t;
        CREATE TABLE child () INHERITS (t); INSERT INTO child VALUES (-1)""")
    for sql in ["TABLE p", "SELECT * FROM p WHERE id > 600", "TABLE t", "TABLE ONLY t"]:
        check(big, sql, 4)
    job = hold(big, "SELECT gate(id) FROM p")
    big.execute("ALTER TABLE p ATTACH PARTITION late DEFAULT; SELECT pg_advisory_unlock(1)")
    assert sorted(big.finish(job)[0].to_pylist()) == list(range(1, ROWS + 1))


def test_privileges_row_security_and_limits(big):
    name, uri = big.role()
    assert "permission denied" in big.refuse("TABLE t", uri=uri)
    big.execute(f"GRANT SELECT (id) ON t TO {name}")
    check(big, "SELECT id FROM t", 1, uri=uri)
    big.execute(f"GRANT SELECT ON t TO {name}; ALTER TABLE t ENABLE ROW LEVEL SECURITY")
    big.execute("CREATE POLICY some_kinds ON t USING (kind < 8)")
    check(big, "TABLE t", 4, uri=uri)
    big.execute("ALTER POLICY some_kinds ON t USING (kind < 8 AND now() > '2000-01-01')")
    check(big, "TABLE t", 1, uri=uri)
    _, uri = big.role("CONNECTION LIMIT 1 BYPASSRLS IN ROLE pg_read_all_data")
    assert readers(big, "TABLE t", uri=uri) == (list(range(1, ROWS + 1)), 1)


def test_a_busy_table_gives_each_row_once(big):
    stop = threading.Event()

    def write():
        # Each update moves two rows to other pages, and keeps the sum of the kinds.
        with psycopg.connect(big.uri, autocommit=True) as writer:
            for i in range(10**9):
                low, high = i % 1000 + 1, ROWS - i % 1000
                writer.execute(f"UPDATE t SET kind = kind + sign(id - 3000) WHERE id IN ({low}, {high})")
                if stop.is_set():
                    return

    [(total,)] = big.execute("SELECT sum(kind) FROM t")
    big.execute("CREATE INDEX ON t (id); CREATE INDEX ON t (kind)")
    writer = threading.Thread(target=write)
    writer.start()
    try:
        for _ in range(5):
            table = big.export("TABLE t")
            assert sorted(table["id"].to_pylist()) == list(range(1, ROWS + 1))
            assert sum(table["kind"].to_pylist()) == total
    finally:
        stop.set()
        writer.join()


def test_a_table_that_is_reloaded_meanwhile_is_not_empty(big):
    with psycopg.connect(big.uri) as loader:
        loader.execute("TRUNCATE t; INSERT INTO t VALUES (42)")
        job = big.start("SELECT id FROM t")
        big.wait_for(f"SELECT count(*) = 1 FROM {OURS} AND wait_event = 'relation'")
    assert big.finish(job)["id"].to_pylist() == [42]


@pytest.mark.parametrize(("sql", "connections"), [("SELECT gate(id) FROM t", 4), ("SELECT sum(gate(id)) FROM t", 1)])
def test_a_signal_or_a_lost_connection_stops_everything(big, sql, connections):
    job = hold(big, sql, connections)
    job.send_signal(signal.SIGINT)
    big.failure(job, 130)
    big.wait_for(f"SELECT count(*) = 0 FROM {OURS}")

    job = hold(big, sql, connections)
    big.execute(f"SELECT pg_terminate_backend(max(pid)) FROM {OURS}")
    assert "terminating connection" in big.failure(job)
    big.wait_for(f"SELECT count(*) = 0 FROM {OURS}")


def test_sessions_are_read_only(big):
    big.execute("CREATE SEQUENCE s")
    for sql in [
        "DELETE FROM t RETURNING *",
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT '::1'::inet FROM gone",
        "SELECT nextval('s')",
        "DROP TABLE t",
    ]:
        message = big.refuse(sql, "--from-driver", "postgresql", "--from-uri", big.uri)
        assert "read-only" in message
        assert "--from-driver adbc_driver_postgresql" in message
    assert "multiple commands" in big.refuse("COMMIT; DELETE FROM t")
    assert "syntax error" in big.refuse("SELECT 1) TO STDOUT --")
    assert "division by zero" in big.refuse("SELECT 1 / (5000 - id) FROM t")
    assert big.execute("SELECT count(*) FROM t") == [(ROWS,)]


def test_only_the_connections_own_timeout_applies(pg):
    pg.execute(f"ALTER DATABASE {pg.name} SET statement_timeout = '1h'")
    assert pg.export("SELECT current_setting('statement_timeout')")[0].to_pylist() == ["0"]
    assert "timeout" in pg.refuse("SELECT pg_sleep(60)", env={"PGOPTIONS": "-c statement_timeout=200"})


def test_ways_to_connect(pg, tmp_path):
    port = pg.server.port
    tls = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
    passwords = tmp_path / "pgpass"
    passwords.write_text(f"127.0.0.1:{port}:{pg.name}:me:{PASSWORD}\n")
    passwords.chmod(0o600)
    variables = {"PGHOST": "127.0.0.1", "PGPORT": str(port), "PGUSER": "me", "PGDATABASE": pg.name}
    named = pg.uri.replace("127.0.0.1", "db.test") + f"?hostaddr=127.0.0.1&sslrootcert={pg.server.certificate}"
    driver = ["--from-driver", "postgresql"]
    tuning = ["--from-statement-option", "adbc.postgresql.batch_size_hint_bytes=1000"]
    for encrypted, flags, options in [
        (True, driver, {"env": variables | {"PGPASSWORD": PASSWORD}}),
        (True, [], {"uri": "postgres://", "env": variables | {"PGPASSFILE": str(passwords)}}),
        (True, driver + tuning, {"env": {"URSUSBRIDGE_FROM_URI": pg.uri}}),
        (True, [*driver, "--from-option", f"uri=host=127.0.0.1 port={port} password={PASSWORD}"], {"env": variables}),
        (False, [], {"uri": pg.uri + "?sslmode=disable&keepalives_idle=30&gssencmode=disable"}),
        (True, [], {"uri": named + "&sslmode=verify-full&ssl_min_protocol_version=TLSv1.3"}),
    ]:
        assert pg.export(tls, *flags, **options)["ssl"].to_pylist() == [encrypted]
        assert PASSWORD.encode() not in pg.dest.read_bytes()
    for uri, said in [
        (named.replace("db.test", "other.test") + "&sslmode=verify-full", "certificate"),
        (pg.uri.replace("me:", "you:"), "authentication failed"),
        (pg.uri.replace(PASSWORD, PASSWORD + "%zz"), "not valid"),
        (pg.uri + "?sslmode=maybe", "sslmode"),
        (pg.uri + "?sslcrl=revoked.pem", "sslcrl is not supported"),
        (pg.uri.removesuffix(pg.name), 'database "me" does not exist'),
    ]:
        assert said in pg.refuse("SELECT 1", uri=uri)
    assert "connections and infinity" in pg.refuse("SELECT 1", "--from-option", "speed=high", code=2)
