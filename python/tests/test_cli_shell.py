"""The shell, on a pseudo-terminal and on a pipe."""

import signal
import stat
import termios
import time

import pytest
from cli_support import Terminal, failure
from support import ENDLESS, cli

UP, CTRL_C = "\x1b[A", "\x03"


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Terminal(home=tmp_path) as terminal:
        yield terminal


def test_statements_over_several_lines(shell):
    assert shell.enter("SELECT 'a;").endswith("...> ")
    assert shell.enter("b' AS s, -- not the end;").endswith("...> ")
    shown = shell.enter("\t6 * 7 AS n; SELECT chr(27) || '[2J' AS t, 1;")
    assert r"a;\nb" in shown and " 42 │" in shown and r"\x1b[2J" in shown and "\x1b[2J" not in shown
    assert 'column "nothing"' in shell.enter("SELECT nothing;")
    assert "zero-length" in shell.enter('SELECT "";')
    assert "standard input" in shell.enter("FROM '-';")
    assert shell.leave() == 0
    assert termios.tcgetattr(shell.fd) == shell.first_mode


def test_ctrl_c_cancels_only_the_query(shell):
    shell.enter("BEGIN; CREATE TEMP TABLE kept AS SELECT 6 * 7 AS n;")
    for _ in range(2):
        shell.type(f"SELECT 1 AS started; {ENDLESS};\r")
        shell.expect("1 row")
        shell.type(CTRL_C)
        assert "interrupted" in shell.prompted()
    shell.enter("SELECT 'never")
    shell.type("ends" + CTRL_C)
    assert shell.prompted().endswith("ursus> ")
    assert " 42 │" in shell.enter("FROM kept; COMMIT;")
    assert shell.leave() == 0


def test_a_signal_at_the_prompt_restores_the_terminal(shell):
    shell.process.send_signal(signal.SIGTERM)
    assert shell.process.wait(60) == 130
    assert termios.tcgetattr(shell.fd) == shell.first_mode


def test_completion(shell):
    shell.enter("""CREATE TABLE orders AS SELECT 11 * 11 AS amount, 12 * 12 AS "Unit price", 13 * 13 AS "order";""")
    shell.enter("CREATE SCHEMA sales; CREATE TABLE sales.regions AS SELECT 14 * 14 AS area;")
    shell.enter("COPY (SELECT 15 * 15 AS height) TO 'f.parquet';")
    for keys, value in {
        "sel\t am\t FROM ord\t;": 121,
        "SELECT uni\t FROM orders;": 144,
        'FROM orders o SELECT o."Unit p\t;': 144,
        "FROM orders SELECT orders.ord\t;": 169,
        "FROM sal\t.\t SELECT a\t;": 196,
        "FROM 'f.parquet' SELECT h\t;": 225,
    }.items():
        assert f" {value} │" in shell.enter(keys), keys


def test_history_is_private_and_keeps_no_passwords(tmp_path):
    history = tmp_path / ".ursusbridge_history"
    history.write_text("".join(f"SELECT {i};\n" for i in range(2500)))
    history.chmod(0o644)
    with Terminal("--param", "password=hunter2", home=tmp_path) as shell:
        shell.enter("CREATE TABLE t (id INT PRIMARY KEY);")
        shell.enter("SELECT 6 -- a comment")
        shell.enter("  * 7;")
        for private in [
            "ATTACH 'hunter3' AS x (TYPE nothing);",
            "SELECT 'postgresql://me:hunter3@db/shop';",
            "SELECT 'host=db password=hunter3';",
            "SELECT 'https://example.com/a.csv?sig=hunter3';",
            "SET ursus.s3.secret_access_key = 'hunter3';",
            "SELECT 'hunter2';",
            " SELECT 'hunter3';",
        ]:
            shell.enter(private)
        assert "│ hunter3 " in shell.enter(UP)
        assert shell.leave() == 0
    kept = history.read_text().splitlines()
    assert len(kept) == 1002 and kept[-2:] == ["CREATE TABLE t (id INT PRIMARY KEY);", "SELECT 6 * 7;"]
    assert stat.S_IMODE(history.stat().st_mode) == 0o600
    with Terminal(home=tmp_path) as shell:
        assert " 42 │" in shell.enter(UP)


def test_each_statement_gets_the_whole_timeout(tmp_path):
    with Terminal("--timeout", "500ms", home=tmp_path) as shell:
        for _ in range(2):
            start = time.monotonic()
            assert "timed out" in shell.enter(f"{ENDLESS};")
            assert time.monotonic() - start >= 0.5  # which a busy machine only makes surer


def test_from_a_pipe(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    script = "-- start\nCREATE TABLE t AS\nSELECT $$a;\n.b$$ AS s;\nFROM t; /* ; */\n.format jsonl\nSELECT $n + 1 AS n"
    assert cli("shell", "--param", "n=1", stdin=script).stdout == 's\n"a;\n.b"\n{"n":2}\n'
    assert cli("shell", stdin="SELECT 1 AS a;\nSELECT b;\nSELECT 3;", status=1).stdout == "a\n1\n"
    assert "add COMMIT" in failure("shell", stdin="BEGIN; CREATE TABLE t (n INT);", status=1)["error"]
    assert "unterminated" in failure("shell", stdin="SELECT 'a;\n", status=1)["error"]
    assert list(tmp_path.iterdir()) == []
