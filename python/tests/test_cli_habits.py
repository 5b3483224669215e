"""What people type before they have read the manual."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest
from cli_support import failure
from support import cli

pytestmark = pytest.mark.usefixtures("in_tmp_path")

CSV = "n\n1\n2\n"


@pytest.mark.parametrize("name", ["t.csv", "Bo's list (2).csv", "select all.csv"])
def test_a_file_stands_for_its_rows(name):
    Path(name).write_text(CSV)
    cli("export", name, "t.parquet")
    assert pq.read_table("t.parquet").to_pydict() == {"n": [1, 2]}
    assert cli("query", name).stdout == CSV


def test_so_do_datasets_globs_and_tables(pg):
    cli("export", "-", "set/", stdin=CSV)
    cli("query", "--db", "db", "CREATE SCHEMA s; CREATE TABLE t AS FROM 'set'; CREATE TABLE s.u AS FROM t")
    for name in ["set", "set/*.parquet", "t", "s.u"]:
        assert cli("query", "--db", "db", name).stdout == CSV
    pg.execute("CREATE TABLE orders AS SELECT 7 AS n")
    assert pg.export("public.orders").to_pydict() == {"n": [7]}


def test_sql_comes_before_a_file_of_that_name():
    Path("SELECT 1 AS n").write_text("n\n2\n")
    assert cli("query", "SELECT 1 AS n").stdout == "n\n1\n"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["query", "none.csv"], 1, "no such file"),
        (["query", "job.sql"], 2, "write -f job.sql"),
        (["query", "t.csv", "--param", "a=1"], 2, "is not used"),
        (["export", "t.csv", "FROM 'none.csv'"], 2, "the SQL first"),
        (["export", "t.csv", "-o", "t.parquet"], 2, "got 1 argument; -o sets an option"),
        (["export", "t.csv", "--output", "t.parquet"], 2, "second argument"),
        (["export", "t.csv", "t", "--partition_by", "n"], 2, "did you mean --partition-by?"),
        (["export", "t.csv", "t", "--force"], 2, "did you mean --overwrite?"),
        (["query", "--from-uri", "x", "SELECT 1"], 2, "did you mean --attach?"),
        (["convert", "t.csv", "t.parquet"], 2, "export"),
        (["inspect", "t.csv"], 1, "DESCRIBE"),
        (["query", "FROM 't.csv' WHERE n = \"Oslo\""], 1, "text takes single quotes"),
        (["query", "FROM read_csv('t.csv', ignore_errors = true)"], 1, "rejects = "),
    ],
)
def test_a_mistake_gets_its_way_out(arguments, status, words, tmp_path):
    Path("t.csv").write_text(CSV)
    assert words in failure(*arguments, status=status)["error"]
    assert [file.name for file in tmp_path.iterdir()] == ["t.csv"]
