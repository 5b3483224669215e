"""What a script needs of the CLI: -f, --param, --timeout and errors in JSON."""

import json
import subprocess

import duckdb
import pyarrow.parquet as pq
import pytest
from cli_support import failure, rows
from support import CLI, ENDLESS, cli

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def test_a_file_of_sql(tmp_path):
    job = "\ufeff-- a job\r\nCREATE TABLE t AS FROM range($n);\r\nSELECT count(*) AS n FROM t;\r\n"
    (tmp_path / "job.sql").write_text(job)
    assert cli("query", "-f", "job.sql", "--param", "n=3").stdout == "n\n3\n"
    assert cli("query", "-f", "-", "--param", "N=4", stdin=job).stdout == "n\n4\n"
    cli("export", "-f", "job.sql", "--param", "n=5", "out.parquet")
    assert pq.read_table("out.parquet").to_pylist() == [{"n": 5}]
    (tmp_path / "bad.sql").write_text("SELECT 1;\n\nSELECT nothing;")
    assert "LINE 3" in cli("query", "-f", "bad.sql", status=1).stderr


@pytest.mark.parametrize(
    "value", ["'; DROP TABLE t; --", "007", "1.50", "", "a=b,c", "$v", "NULL", "2024-13-45", "é\n"]
)
def test_a_parameter_is_its_text(value):
    got = rows(
        "SELECT $v AS v, $v || '!' AS joined, lpad($v, 30, ' ') AS padded, 'x' = $v AS same", "--param", f"v={value}"
    )
    assert got == [{"v": value, "joined": value + "!", "padded": value.rjust(30), "same": False}]


def test_a_parameter_is_the_number_or_date_that_its_use_wants():
    values = {"neg": "-1e-1", "n": "2", "x": "2.5", "day": "2024-01-31", "at": "2024-01-31 10:30:00"}
    literals = values | {"day": f"DATE '{values['day']}'", "at": f"TIMESTAMP '{values['at']}'"}
    items = """i > $x; i * $x; $x + $n; i = $x; i IN ($x, $n); i BETWEEN $x AND 9; coalesce(NULL::INT, $x)
        -$x; i + $neg
        CASE WHEN i > 5 THEN i ELSE $x END; round(1.2345, $n); $x IN (SELECT 3); greatest(i - 1, $x); 1.25 * $x
        d = $day; $day + 1; $day + INTERVAL 1 DAY; d - $day; year($day); d < $at; $at - INTERVAL ($n) HOUR; d + $n
        (SELECT count(*) FROM (FROM range(9) LIMIT $n)); repeat('a', $n); [7, 8, 9][$n]"""
    selected = [item.strip() for line in items.splitlines() for item in line.split(";")]
    sql = "SELECT " + ", ".join(f"({item})::VARCHAR AS c{i}" for i, item in enumerate(selected))
    sql += " FROM (SELECT 3 AS i, DATE '2024-01-31' AS d)"
    [got] = rows(sql, *(f"--param={name}={value}" for name, value in values.items()))
    for name in literals:
        sql = sql.replace(f"${name}", f"({literals[name]})")
    assert dict(zip(selected, got.values(), strict=True)) == dict(
        zip(selected, duckdb.sql(sql).fetchall()[0], strict=True)
    )


def test_a_parameter_is_a_path():
    cli("query", "COPY (SELECT 1 AS n) TO $path", "--param", "path=it's 1.parquet")
    assert rows("FROM read_parquet($1)", "--param", "1=it's 1.parquet") == [{"n": 1}]
    assert rows("FROM read_parquet($name || ' ' || $n || '.parquet')", "--param", "name=it's", "--param", "n=1") == [
        {"n": 1}
    ]


@pytest.mark.parametrize(
    ("arguments", "kind", "status", "words"),
    [
        (["query", "SELECT $a"], "usage", 2, "--param a=VALUE"),
        (["query", "SELECT '$a'", "--param", "a=1"], "usage", 2, "outside any quotes"),
        (["query", "SELECT $a", "--param", "a"], "usage", 2, "NAME=VALUE"),
        (["query", "SELECT $a", "--param", "a=1", "--param", "A=2"], "usage", 2, "already"),
        (["query", "SELECT 1 + $a", "--param", "a=one"], "data", 1, "one"),
        (["query", "-f", "none.sql"], "usage", 2, "none.sql"),
        (["query", "-f", "job.sql", "SELECT 1"], "usage", 2, "not both"),
        (["query", "--nothing"], "usage", 2, "--nothing"),
        (["query", "SELECT 1", "--timeout", "soon"], "usage", 2, "90s"),
        (["query", "SELEC 1"], "syntax", 1, "SELEC"),
        (["query", ENDLESS, "--timeout", "0.05"], "timeout", 124, "timed out after 50ms"),
        (["export", "FROM range(1000000000000)", "out.parquet", "--timeout", "50ms"], "timeout", 124, "timed out"),
        (["export", "SELECT 1"], "usage", 2, "destination"),
        (["inspect", "none.parquet"], "not_found", 1, "none.parquet"),
        (["diff", "none.parquet", "none.parquet"], "not_found", 1, "none.parquet"),
        (["vacuum"], "usage", 2, "one table"),
        (["sync", "nowhere", "dest"], "usage", 2, "PostgreSQL"),
        (["shell", "extra"], "usage", 2, "no arguments"),
        (["nothing"], "usage", 2, "nothing"),
    ],
)
def test_errors_in_json(arguments, kind, status, words, tmp_path):
    error = failure(*arguments, status=status)
    assert error["kind"] == kind and words in error["error"]
    assert list(tmp_path.iterdir()) == []


def test_json_has_notes_and_cannot_steer_a_terminal(tmp_path):
    (tmp_path / "t.csv").write_text("Sales report\n\na,b\n1,2\n3,4\n")
    assert "Sales report" in json.loads(cli("query", "--json", "FROM 't.csv'").stderr)["note"]
    printed = cli("query", "--json", "FROM '\x1b\x9b\u202e.csv'", status=1).stderr
    assert printed.isascii() and "\u202e" in json.loads(printed)["error"]


@pytest.mark.parametrize("arguments", [["-f", "-"], ["FROM '-'"], ["FROM range(1000000000000)"]])
def test_a_stalled_pipe_does_not_outlast_the_timeout(arguments):
    command = [CLI, "query", *arguments, "--timeout", "300ms"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        assert job.wait(60) == 124


def test_vacuum_in_json(tmp_path):
    cli("export", "SELECT 1 AS n", "lake", "--format", "delta")
    [old] = (tmp_path / "lake").glob("*.parquet")
    cli("export", "SELECT 2 AS n", "lake", "--overwrite")
    report = json.loads(cli("vacuum", "lake", "--retention", "0s", "--dry-run", "--json").stdout)
    assert report == {"files": [str(old)], "bytes": old.stat().st_size, "dry_run": True}
