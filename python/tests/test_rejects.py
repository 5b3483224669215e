"""Setting bad rows aside, and the options of CSV that keep rows from being bad."""

import gzip
import json
import os
import random
from datetime import date
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi
from support import CLI, cli, code_blocks, run

pytestmark = pytest.mark.usefixtures("in_tmp_path")

SOURCE = "read_csv('f.csv', rejects = 'bad.parquet')"


def rejected(path="bad.parquet"):
    return [(row["line"], row["text"]) for row in pq.read_table(path).to_pylist()]


@pytest.mark.parametrize("page", ["docs/json.md", "docs/rejects.md"])
def test_page(page):
    script, printed = code_blocks(page, "sh")
    assert run("sh", "-ec", script, env=os.environ | {"PATH": f"{CLI.parent}:{os.environ['PATH']}"}) == printed


@pytest.mark.parametrize(
    ("function", "start", "good", "bad"),
    [
        (
            "read_csv",
            ["n,text"],
            ['%d,"two\nlines, ""quoted"""', "%d,plain words of some length"],
            ['%d,"a ""b""",c', "%d", '%d,"open', '%d,"x"y', "x%d,word", "%d.5,half", "%d0000000000,large"],
        ),
        (
            "read_json",
            [],
            ['{"n": %d, "text": "plain words of some length"}', '{\n  "n": %d\n}'],
            ['{"n": %d', '{"n": %d} {', '{\n  "n": %d\n  "text": {}\n}', '{"n": "x%d"}', '{"n": %d.5}', "[%d]"],
        ),
    ],
)
def test_every_row_is_read_or_set_aside(mem, function, start, good, bad):
    rng = random.Random(2)
    rows, line, kept, lost = list(start), len(start) + 1, [], []
    for n in range(1, 90_000):
        is_bad = n > 5 and rng.random() < 0.002
        rows.append(rng.choice(bad if is_bad else good) % n)
        lost += [(line, rows[-1])] * is_bad
        kept += [n] * (not is_bad)
        line += 1 + rows[-1].count("\n")
    Path("f").write_text("\n".join(rows))
    mem.execute(f"SELECT n FROM {function}('f', types = {{'n': 'INTEGER'}}, rejects = 'bad.parquet')")
    assert mem.fetch_arrow_table()["n"].to_pylist() == kept
    assert rejected() == lost


def test_elements_of_an_array(mem):
    Path("f.json").write_text('[{"a":1}, {"a":"],",}, {"a":2}, {"a":"],",},\n7, {"a":3}]')
    assert mem.execute("FROM read_json('f.json', rejects = 'bad.parquet')").fetchall() == [(1,), (2,), (3,)]
    assert rejected() == [(1, '{"a":"],",}'), (1, '{"a":"],",}'), (2, "7")]


def test_copy_into_a_table(mem):
    Path("f.csv").write_bytes(b"n,day\n1,31/01/2024\n2,never\n007,01/02/2024\n3,caf\xe9\n4.5,\n5,")
    mem.execute("CREATE TABLE t (n INTEGER, day DATE); COPY t FROM 'f.csv' (REJECTS 'bad.parquet')")
    assert mem.execute("FROM t").fetchall() == [(1, date(2024, 1, 31)), (7, date(2024, 2, 1)), (5, None)]
    assert rejected() == [(3, "2,never"), (5, r"3,caf\xE9"), (6, "4.5,")]


@pytest.mark.parametrize(
    "sql",
    [
        f"FROM {SOURCE} LIMIT 0",
        f"SELECT count(*) FROM {SOURCE} JOIN {SOURCE.replace('f.csv', './f.csv')} other USING (a)",
        "FROM read_csv(['f.csv', 'f.csv'], rejects = 'bad.parquet')",
        f"CREATE VIEW v AS FROM {SOURCE}; FROM v; FROM v",
        f"COPY (FROM {SOURCE}) TO 'out.parquet'",
    ],
)
def test_each_row_is_kept_once(mem, sql):
    Path("f.csv").write_text("a,b\n1,2\n3\n3\n4,5\n")
    mem.execute(sql)
    assert rejected() == [(3, "3"), (4, "3")]


def test_rejects_outlive_a_failure_and_need_a_run(mem):
    Path("f.csv").write_text("a,b\n1,2\n3\n")
    mem.adbc_execute_schema(f"FROM {SOURCE}")
    assert os.listdir() == ["f.csv"]
    with pytest.raises(dbapi.Error, match="on purpose"):
        mem.execute(f"SELECT error('on purpose ' || a) FROM {SOURCE}")
    assert rejected() == [(3, "3")]


def test_no_file_is_replaced_unasked(mem):
    Path("f.csv").write_text("a,b\n1,2\n")
    mem.execute(f"FROM {SOURCE}")
    assert rejected() == []
    Path("f.csv").write_text("a,b\n1,2\n3\n")
    mem.execute(f"FROM {SOURCE}")
    Path("f.csv").write_text("a,b\n1,2\n4\n")
    with pytest.raises(dbapi.Error, match="bad.parquet holds other rejected rows"):
        mem.execute(f"FROM {SOURCE}")
    assert rejected() == [(3, "3")]
    mem.execute("FROM read_csv('f.csv', rejects = 'bad.parquet', rejects_overwrite = true)")
    assert rejected() == [(3, "4")]
    mem.execute("COPY (SELECT 1) TO 'data.parquet'")
    for sql, message in {
        "FROM read_csv('f.csv', rejects = 'data.parquet', rejects_overwrite = true)": "not a file of rejects",
        "FROM read_csv('f.csv', rejects = 'bad.csv')": "the path of a Parquet file",
        f"COPY (FROM {SOURCE}) TO './bad.parquet' (OVERWRITE)": "at the export's destination",
        "COPY (FROM read_csv('f.csv', rejects = 'out/bad.parquet')) TO 'out/'": "at the export's destination",
    }.items():
        with pytest.raises(dbapi.Error, match=message):
            mem.execute(sql)


def test_the_command_line_counts_and_confines():
    Path("root").mkdir()
    Path("root/f.csv").write_text("a,b\n1,2\n3\n4\n")
    done = cli("export", "--json", "FROM read_csv('root/f.csv', rejects = 'bad.parquet')", "out.parquet")
    assert json.loads(done.stderr) == {"note": "set aside 2 bad rows in bad.parquet"}
    assert json.loads(done.stdout)["rejected"] == 2
    cli("export", "--overwrite", "FROM read_csv('root/f.csv', rejects = 'bad.parquet')", "bad.parquet", status=1)
    assert len(rejected()) == 2
    outside = Path("outside.parquet").absolute()
    sql = f"FROM read_csv('{Path('root/f.csv').absolute()}', rejects = '{outside}')"
    done = cli("query", "--files-root", "root", sql, status=1)
    assert "ursus.files.root" in done.stderr and not outside.exists()


def test_comments_are_duckdbs(mem):
    rows = "".join(f'{n},"a#b\n#c"\n# it\'s "open, {n}\n{n},word#,"x\n' for n in range(40_000))
    Path("f.csv").write_text("# made; by; a tool\n#\nn,text\n" + rows + "#end")
    sql = "FROM read_csv('f.csv', comment = '#'%s)"
    stated = ", delim = ',', header = true, auto_detect = false, columns = {'n': 'BIGINT', 'text': 'TEXT'}"
    assert mem.execute(sql % "").fetchall() == duckdb.sql(sql % stated).fetchall()


@pytest.mark.parametrize(
    ("separator", "values", "want"),
    [
        (",", "1,250 101,102,103", [1250, 101102103]),
        (",", "-12,34,567.5 8", [-1234567.5, 8]),
        (".", "1.250 2,5", [1250, 2.5]),
        ("_", "1_000 12", [1000, 12]),
        (",", "1,2 3,456", ["1,2", "3,456"]),
    ],
)
def test_thousands(mem, separator, values, want):
    Path("f.csv").write_text("n;k\n" + "".join(f"{value};x\n" for value in values.split()))
    assert [n for n, _ in mem.execute(f"FROM read_csv('f.csv', thousands = '{separator}')").fetchall()] == want


@pytest.mark.parametrize(("header", "line"), [(b"", 1), (b"a\n", 2), (b"a,b\n1,2\n", 3)])
def test_a_row_with_too_many_fields_is_refused_before_its_end(mem, header, line):
    whole = gzip.compress(header + b"," * 30_000_000, 1)
    Path("f.csv.gz").write_bytes(whole[: len(whole) // 4])  # Reading further would give another error.
    with pytest.raises(dbapi.Error, match=f"line {line}: the row has more than the limit of 250,000 fields"):
        mem.execute("FROM 'f.csv.gz'")
