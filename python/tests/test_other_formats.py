"""CSV, JSON lines and Arrow from export and COPY, as other programs read them."""

import csv
import gzip
import json
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from support import CLI, cli, need, run

pytestmark = pytest.mark.usefixtures("in_tmp_path")

TEXTS = ["plain", "", None, "\\.", "a,b", 'say "hi"', "two\nlines", "cr\r\nlf", " pad ", "NA", "\\N", "a\tb", "é;|"]
BLOBS = [bytes(range(256)), b"", None, b"\\x00", b"\x0012", b"\\.", b"\\134", b'",\n']
MANY = "SELECT i, 'row ' || i AS s, i % 3 AS k FROM range(150000) t(i) ORDER BY i"


def export(sql, dest, *flags):
    run(CLI, "export", sql, dest, *flags)


def refused(sql, dest, *flags):
    return cli("export", sql, dest, *flags, status=(1, 2)).stderr


def ours(sql):
    return [json.loads(line) for line in run(CLI, "query", "--format", "jsonl", sql).splitlines()]


def source(**columns):
    pq.write_table(pa.table(columns), "source.parquet")
    return "FROM 'source.parquet'"


def psql_copy(pg, columns, options=""):
    pg.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t ({columns})")
    psql = Path(need("URSUSBRIDGE_POSTGRES")) / "psql"
    run(psql, "-X", pg.uri, "-c", f"\\copy t FROM 'out.csv' (FORMAT csv, HEADER{options})")
    return pg.execute("SELECT * FROM t")


def test_postgres_loads_texts_blobs_and_nulls(pg):
    blobs = BLOBS + [None] * (len(TEXTS) - len(BLOBS))
    sql = source(s=TEXTS, b=blobs)
    for flags, options in [([], ""), (["--delimiter", ";", "--null", "NA"], ", DELIMITER ';', NULL 'NA'")]:
        export(sql, "out.csv", "--overwrite", *flags)
        assert psql_copy(pg, "s text, b bytea", options) == list(zip(TEXTS, blobs, strict=True))
    export("SELECT s " + sql, "out.csv", "--overwrite")
    assert psql_copy(pg, "s text") == [(text,) for text in TEXTS]


def test_a_late_row_of_nulls_stays_one(pg):
    export("SELECT nullif(i, 200000) AS i, nullif(i, 200000)::VARCHAR AS s FROM range(200001) t(i)", "out.csv")
    assert psql_copy(pg, "i bigint, s text")[-1] == (None, None)
    assert ours("SELECT count(*) AS n, count(s) AS s FROM 'out.csv'") == [{"n": 200001, "s": 200000}]


LONE_VALUES = [
    "7",
    "1.250",
    "'nan'::DOUBLE",
    "true",
    "DATE '2024-01-02'",
    "TIME '01:02:03.5'",
    "'01:02:03.123456789'::TIME_NS",
    "'2024-01-02 03:04:05.123456789'::TIMESTAMP_NS",
    "'2024-01-02 03:04:05+02'::TIMESTAMPTZ",
    "uuid()",
]


def nulls_in(cur, path):
    return [null for (null,) in cur.execute(f"SELECT a IS NULL FROM '{path}'").fetchall()]


@pytest.mark.parametrize("value", LONE_VALUES)
def test_no_reader_loses_the_nulls_of_one_column(mem, value):
    mem.execute(f"COPY (SELECT if(i % 2 = 1, {value}, NULL) AS a FROM range(5) t(i)) TO 'out.csv'")
    nulls = [True, False, True, False, True]
    assert nulls_in(mem, "out.csv") == nulls
    assert len(pd.read_csv("out.csv")) == len(pa.csv.read_csv("out.csv")) == len(pl.read_csv("out.csv")) == 5
    assert [row["a"] == "" for row in csv.DictReader(Path("out.csv").read_text().splitlines())] == nulls
    assert [null for (null,) in duckdb.sql("SELECT a IS NULL FROM 'out.csv'").fetchall()] == nulls


def test_the_nulls_of_one_column_in_postgres_and_polars(pg):
    export("FROM (VALUES (1), (NULL)) t(a)", "out.csv")
    with pytest.raises(AssertionError, match="invalid input syntax"):
        psql_copy(pg, "a int")
    assert psql_copy(pg, "a int", ", FORCE_NULL (a)") == [(1,), (None,)]
    assert pl.read_csv("out.csv", null_values="")["a"].to_list() == [1, None]


def test_a_late_value_of_one_column(mem):
    mem.execute("COPY (SELECT if(i = 200000, i, NULL) AS a FROM range(200001) t(i)) TO 'out.csv'")
    assert len(pa.csv.read_csv("out.csv")) == 200001
    assert mem.execute("SELECT count(*), count(a) FROM 'out.csv'").fetchall() == [(200001, 1)]


@pytest.mark.parametrize("last", ["NULL::INT", "7", "DATE '12000-01-01'"])
@pytest.mark.parametrize("command", ["export", "query"])
def test_any_number_of_leading_nulls_in_one_column_stay_null(mem, last, command):
    sql = f"SELECT if(i = 300000, {last}, NULL) AS a FROM range(300001) t(i)"
    if command == "export":
        export(sql, "out.csv")
    else:
        Path("out.csv").write_text(cli("query", "--format", "csv", sql).stdout)
    counts = "SELECT count(*), count(a) FROM 'out.csv'"
    expected = [(300001, int(last != "NULL::INT"))]
    assert mem.execute(counts).fetchall() == expected
    assert duckdb.sql(counts).fetchall() == expected


def test_leading_nulls_in_one_column_fill_files_of_the_size_asked_for(mem):
    export(
        "SELECT if(i = 300000, 7, NULL) AS a FROM range(300001) t(i)",
        "parts",
        "--format",
        "csv",
        "--file-size",
        "100KB",
    )
    parts = list(Path("parts").glob("*.csv"))
    assert max(part.stat().st_size for part in parts) < 125_000
    assert sum(len(pa.csv.read_csv(part)) for part in parts) == 300001
    assert mem.execute("SELECT count(*), count(a) FROM 'parts/*.csv'").fetchall() == [(300001, 1)]


@pytest.mark.parametrize("value", ["''", "'x'", "[1]", "INTERVAL 1 DAY", "DATE '12000-01-01'", "NULL::INT"])
def test_one_column_that_reads_back_as_text_keeps_its_nulls(mem, value):
    mem.execute(f"COPY (FROM (VALUES (NULL), ({value})) t(a)) TO 'out.csv'")
    assert nulls_in(mem, "out.csv") == [True, value == "NULL::INT"]


def test_blobs_come_back_into_a_table(mem):
    sql = source(i=range(len(BLOBS)), b=BLOBS)
    mem.execute(f"COPY ({sql}) TO 'out.csv'; CREATE TABLE t (i INT, b BLOB); COPY t FROM 'out.csv'")
    assert [b for (b,) in mem.execute("SELECT b FROM t ORDER BY i").fetchall()] == BLOBS


@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("out.tsv", "\t")])
def test_readers_tell_null_from_empty_text(name, delimiter):
    export(source(i=range(len(TEXTS)), s=TEXTS), name)
    with open(name, newline="") as file:
        assert [row["s"] for row in csv.DictReader(file, delimiter=delimiter)] == [text or "" for text in TEXTS]
    assert pl.read_csv(name, separator=delimiter)["s"].to_list() == TEXTS
    rows = duckdb.sql(f"SELECT s FROM read_csv('{name}', allow_quoted_nulls = false)").fetchall()
    assert [s for (s,) in rows] == TEXTS
    parse = pa.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True)
    convert = pa.csv.ConvertOptions(null_values=[""], strings_can_be_null=True, quoted_strings_can_be_null=False)
    assert pa.csv.read_csv(name, parse_options=parse, convert_options=convert)["s"].to_pylist() == TEXTS


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.zst", "a.jsonl.gz", "a.json.zst"])
def test_compressed_text_keeps_its_order(name):
    export(MANY, name, "--verify")
    assert duckdb.sql(f"FROM '{name}'").fetchall() == duckdb.sql(MANY).fetchall()
    read = pl.read_csv if ".csv" in name else pl.read_ndjson
    assert read(name)["i"].to_list() == list(range(150000))
    assert pa.input_stream(name).read().count(b"\n") == 150000 + (".csv" in name)


def test_copy_options_and_query_share_the_writer(mem):
    sql = "FROM (VALUES (1, NULL), (2, '-')) t(a, b)"
    mem.execute(f"COPY ({sql}) TO 'out' (FORMAT csv, DELIMITER '|', HEADER false, NULL '-', COMPRESSION gzip)")
    printed = run(CLI, "query", sql, "--delimiter", "|", "--header=false", "--null", "-")
    assert gzip.decompress(Path("out").read_bytes()).decode() == printed == '1|-\n2|"-"\n'
    export(source(s=TEXTS), "out.ndjson")
    assert [json.loads(line)["s"] for line in Path("out.ndjson").read_text().splitlines()] == TEXTS
    export("SELECT 1 AS a WHERE false", "none.jsonl.gz")
    assert Path("none.jsonl.gz").stat().st_size > 0
    assert gzip.decompress(Path("none.jsonl.gz").read_bytes()) == b""


def test_for_spreadsheet():
    texts = ["=1+1", "+x", "-1+2", "@SUM(A1)", "\t=1", "-5", "a;=1", "plain"]
    export(source(**{"=name": texts, "n": [-1.5] * len(texts)}), "out.csv", "--for-spreadsheet")
    assert Path("out.csv").read_text().splitlines() == [
        "\ufeff'=name,n",
        *(f"{cell},-1.5" for cell in ["'=1+1", "'+x", "'-1+2", "'@SUM(A1)", '"\'\t=1"', "-5", '"a;=1"', "plain"]),
    ]


@pytest.mark.parametrize("codec", ["none", "zstd", "lz4"])
def test_an_arrow_file_has_one_dictionary(codec):
    parts = [pa.table({"c": pa.array(values).dictionary_encode()}) for values in (["b", "a"], ["z", None, "a"])]
    with pa.ipc.new_stream("source.arrows", parts[0].schema) as writer:
        for part in parts:
            writer.write_table(part)
    export("SELECT c, [c] AS l, 1.50 AS d FROM 'source.arrows'", "out.feather", "--compression", codec)
    table = pa.ipc.open_file("out.feather").read_all()
    assert pa.types.is_dictionary(table["c"].type)
    assert table["c"].to_pylist() == pl.read_ipc("out.feather")["c"].to_list() == ["b", "a", "z", None, "a"]
    assert table["l"].to_pylist() == [["b"], ["a"], ["z"], [None], ["a"]]
    assert ours("SELECT count(c) AS n FROM 'out.feather'") == [{"n": 4}]


@pytest.mark.parametrize(("ours_name", "theirs"), [("csv", "csv"), ("jsonl", "json"), ("arrow", "ipc")])
def test_datasets_in_every_mode(ours_name, theirs):
    def write(rows, *flags):
        export(f"FROM (VALUES (0, 0), {rows}) t(k, v) WHERE v > 0", "d", *layout, *flags)
        table = ds.dataset("d", format=theirs, partitioning="hive").to_table()
        return sorted((row["k"], row["v"]) for row in table.to_pylist())

    layout = ["--format", ours_name, "--partition-by", "k"]
    export("SELECT 1 AS k, 1 AS v WHERE false", "d", *layout)
    assert write("(1, 1), (2, 2)", "--append") == [(1, 1), (2, 2)]
    assert write("(1, 3)", "--append") == [(1, 1), (1, 3), (2, 2)]
    assert write("(1, 4)", "--replace-partitions") == [(1, 4), (2, 2)]
    assert write("(5, 5)", "--overwrite") == [(5, 5)]
    assert "cannot add Parquet" in refused("SELECT 1 AS k, 1 AS v", "d", "--partition-by", "k", "--append")
    assert "partition columns" in refused("SELECT 1 AS k, 1 AS v", "d", "--format", ours_name, "--append")
    if ours_name != "jsonl":
        assert "other columns" in refused("SELECT 1 AS k, 1 AS w", "d", *layout, "--append")
    assert ours("FROM 'd'") == [{"v": 5, "k": 5}]
    Path("d/mine.csv").write_text("a\n1\n")
    assert "mine.csv" in refused("SELECT 1 AS k, 1 AS v", "d", *layout, "--overwrite")


def test_files_are_cut_at_a_size():
    export(MANY, "d.csv", "--file-size", "500KB")
    sizes = [path.stat().st_size for path in sorted(Path("d.csv").glob("*.csv"))]
    assert len(sizes) > 3
    assert all(350_000 < size < 650_000 for size in sizes[:-1]), sizes
    assert duckdb.sql("SELECT count(DISTINCT i), count(*) FROM 'd.csv/*.csv'").fetchall() == [(150000, 150000)]
