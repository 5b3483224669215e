"""ATTACH of another database directory."""

import json

import pytest
from adbc_driver_ursus import dbapi
from support import cli

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def test_diff_compares_the_tables_of_two_directories():
    cli("query", "--db", "shop", "CREATE TABLE orders AS SELECT range AS id, 'open' AS status FROM range(9)")
    cli("query", "--db", "backup", "--attach", "now=shop", "CREATE TABLE orders AS FROM now.orders")
    compare = ["diff", "--db", "shop", "--attach", "old=backup", "orders", "old.orders", "--key", "id", "--json"]
    assert json.loads(cli(*compare).stdout)["same"] == 9
    cli("query", "--db", "shop", "UPDATE orders SET status = 'paid' WHERE id = 4")
    assert json.loads(cli(*compare, status=5).stdout)["changed"] == 1


def test_each_statement_reads_one_state_beside_a_writer(mem):
    with dbapi.connect("shop", autocommit=True) as conn, conn.cursor() as writer:
        writer.execute("CREATE SCHEMA s; CREATE TABLE s.T AS FROM range(600000); CREATE VIEW v AS SELECT 1")
        mem.execute("ATTACH 'shop' AS shop")
        listed = mem.execute("SELECT table_schema, table_name FROM information_schema.tables ORDER BY ALL")
        assert listed.fetchall() == [("main", "v"), ("s", "T")]
        begun = mem.execute("FROM shop.s.t").fetch_record_batch()
        writer.execute("DELETE FROM s.t WHERE range >= 10")
        assert begun.read_all().num_rows == 600000
        assert mem.execute("SELECT sum(range) FROM shop.s.t").fetchall() == [(45,)]


def test_refusals(mem):
    cli("query", "--db", "shop", "CREATE TABLE t (n INTEGER); CREATE VIEW v AS FROM t")
    mem.execute("ATTACH 'shop' AS shop")
    for sql, words in {
        "INSERT INTO shop.t VALUES (1)": "not supported",
        "FROM shop.v": "is a view",
        "FROM shop.none": "does not exist",
        "FROM t": "written as shop.t",
        "USE shop": "write shop.table",
        "ATTACH 'shop' AS again (READ_WRITE)": "read-only",
        "ATTACH 'hunter2' AS other": "no database directory",
        "ATTACH 'hunter2' AS other (TYPE ursus)": "not a database directory",
    }.items():
        with pytest.raises(dbapi.Error, match=words) as failure:
            mem.execute(sql)
        assert "hunter2" not in str(failure.value)
