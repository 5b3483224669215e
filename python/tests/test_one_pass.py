"""An export guesses the types of a text file. Whatever the last row holds, it must write what two passes give."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi
from support import CLI, cli, run

pytestmark = pytest.mark.usefixtures("in_tmp_path")

ROWS = 40_000  # With the padding, these are more than the sample.
PADDING = "x" * 100


def write_csv(usual, last):
    Path("f.csv").write_text("pad,a\n" + f"{PADDING},{usual}\n" * ROWS + f"end,{last}\n")
    return "'f.csv'"


def write_json(usual, last):
    Path("f.jsonl").write_text(f'{{"pad":"{PADDING}","a":{usual}}}\n' * ROWS + f'{{"pad":"end","a":{last}}}\n')
    return "'f.jsonl'"


def exported(cur, sql):
    """Return what COPY writes, which must not depend on the shortcut."""
    tables = []
    for disabled in "one_pass", "":
        cur.execute(f"SET \"ursus.disabled_shortcuts\" = '{disabled}'; COPY ({sql}) TO 'out.parquet' (OVERWRITE)")
        tables.append(pq.read_table("out.parquet"))
    assert tables[0].equals(tables[1])
    return tables[0]


@pytest.mark.parametrize(
    ("write", "usual", "last", "kind"),
    [
        (write_csv, "1", "2", "int64"),
        (write_csv, "1", "2.5", "double"),
        (write_csv, "1", "007", "string"),
        (write_csv, "1", "9223372036854775808", "decimal128(38, 0)"),
        (write_csv, "1.5", "9007199254740993", "decimal128(38, 1)"),
        (write_csv, "1.250", '"1.234,5"', "double"),
        (write_csv, "", "1", "int64"),
        (write_csv, "2024-01-31", "2024-01-31 10:00", "timestamp[us]"),
        (write_csv, "2024-01-31 10:00", "2024-01-31 10:00:00.123456789", "timestamp[ns]"),
        (write_csv, "2024-01-31 10:00", "2024-01-31 10:00Z", "string"),
        (write_csv, "01/02/2024", "01/31/2024", "date32[day]"),
        (write_csv, '"01/02/2024"', "31/01/2024", "date32[day]"),
        (write_json, "1", "2", "int64"),
        (write_json, "1", "2.5", "double"),
        (write_json, "1", '"x"', "extension<arrow.json>"),
        (write_json, "null", "1", "int64"),
        (write_json, '"2024-01-31"', '"x"', "string"),
        (write_json, '{"b":1}', '{"c":true}', "struct<b: int64, c: bool>"),
    ],
)
def test_the_last_row_decides(mem, write, usual, last, kind):
    source = write(usual, last)
    table = exported(mem, f"FROM {source}")
    assert (str(table["a"].type), table.num_rows) == (kind, ROWS + 1)


@pytest.mark.parametrize("write", [write_csv, write_json])
def test_rows_that_the_query_does_not_read_count_too(mem, write):
    source = write("1", "2.5")
    for rest in "LIMIT 1", "WHERE false", "WHERE pad <> 'end'":
        assert exported(mem, f"SELECT a FROM {source} {rest}")["a"].type == pa.float64()
    assert exported(mem, f"SELECT DISTINCT typeof(a) AS t FROM {source}")["t"].to_pylist() == ["DOUBLE"]
    source = write("1", '1,"')
    with pytest.raises(dbapi.DataError, match=r"line 4000\d"):
        mem.execute(f"COPY (FROM {source} LIMIT 1) TO 'never.parquet'")
    assert not Path("never.parquet").exists()


def test_a_key_that_appears_last_can_be_named(mem):
    source = write_json("1", '1,"late":7')
    assert exported(mem, f"SELECT sum(late)::INT AS n FROM {source}")["n"].to_pylist() == [7]


def test_the_command_line_starts_again_but_repeats_no_change():
    source = write_csv("1", "2.5")
    run(CLI, "export", "FROM '-'", "piped", "--partition-by", "pad", input=Path("f.csv").read_text())
    assert pq.read_table("piped")["a"].to_pylist().count(2.5) == 1
    run(CLI, "export", "--db", "db", f"CREATE TABLE t AS SELECT 1; FROM {source}", "script.parquet")
    run(CLI, "export", "--db", "db", f"FROM {source}", "alone.parquet")
    assert pq.read_table("script.parquet").equals(pq.read_table("alone.parquet"))


def test_notes_come_once_the_guess_is_confirmed():
    Path("f.csv").write_text("pad,a\n" + f"{PADDING},1\n" * ROWS + ",\n")
    done = cli("export", "FROM 'f.csv'", "out.parquet")
    assert done.stderr.count(f"line {ROWS + 2}: passed over a row of nothing but separators") == 1
