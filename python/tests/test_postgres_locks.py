"""Locks of other sessions that come between the connections of one statement."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from adbc_driver_manager import Error
from attach_support import rows

WAITING = "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = '{}'"
GATED = """
    CREATE TABLE t AS SELECT 1 AS i;
    CREATE VIEW gated AS SELECT 2 AS i FROM pg_advisory_xact_lock_shared(1); SELECT pg_advisory_lock(1)"""


@pytest.fixture
def db(mem, pg):
    pg.execute(GATED)
    mem.execute(f"ATTACH '{pg.uri}' AS pg (READ_WRITE); ATTACH '{pg.uri}' AS same; SET threads = 1")
    return mem


def alter_at_the_gate(pg):
    """Queue an ALTER TABLE while we wait at the gate, open the gate, and wait for the ALTER to get its turn."""
    pg.wait_for(WAITING.format("advisory"))
    with psycopg.connect(pg.uri) as other, ThreadPoolExecutor() as pool:
        altered = pool.submit(other.execute, "SET lock_timeout = '60s'; ALTER TABLE t ADD added int")
        pg.wait_for(WAITING.format("relation"))
        pg.execute("SELECT pg_advisory_unlock(1)")
        altered.result()


@pytest.mark.parametrize("source", ["pg", "same"])
def test_an_alter_between_a_load_and_its_scan(db, pg, source):
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(rows, db, f"INSERT INTO pg.t FROM {source}.gated UNION ALL FROM {source}.t")
        alter_at_the_gate(pg)
        with pytest.raises(Error, match=r"deadlock.* run the statement again"):
            answer.result()
    assert rows(db, "FROM pg.t") == [(1, None)]


def test_an_alter_between_the_connections_of_an_export(pg):
    pg.execute(f"""{GATED};
        CREATE TABLE big WITH (fillfactor = 10) AS SELECT generate_series(1, 10000) AS id;
        CREATE FUNCTION look(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN
            IF id = 10000 THEN PERFORM FROM gated; END IF;
            IF id IN (1, 10000) THEN PERFORM FROM t; END IF;
            RETURN id;
        END'""")
    job = pg.start("SELECT look(id) FROM big")
    pg.wait_for("SELECT count(*) > 0 FROM pg_locks WHERE relation = 't'::regclass")
    alter_at_the_gate(pg)
    assert "deadlock" in pg.failure(job)


def test_a_lock_of_another_session_is_waited_for(db, pg):
    logged = pg.server.log.stat().st_size
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(rows, db, "INSERT INTO pg.t FROM pg.gated")
        pg.wait_for(f"SELECT pg_read_file('{pg.server.log}', {logged}, 1000000) ~ 'pg_blocking_[p]ids'")
        pg.wait_for("SELECT count(*) = 0 FROM pg_stat_activity WHERE query ~ 'pg_blocking_[p]ids'")
        pg.execute("SELECT pg_advisory_unlock(1)")
        answer.result()
    assert pg.execute("TABLE t") == [(1,), (2,)]


def test_a_table_is_replaced_by_a_scan_of_itself_that_ends_early(db, pg):
    pg.execute("INSERT INTO t SELECT generate_series(2, 100000)")
    db.execute("CREATE OR REPLACE TABLE pg.t AS FROM pg.t WHERE i % 2 = 0 LIMIT 2")
    assert pg.execute("TABLE t") == [(2,), (4,)]
