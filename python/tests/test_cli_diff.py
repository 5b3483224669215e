"""diff, judged by counting in Python."""

import json
import random
import uuid
from collections import Counter
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_support import failure
from support import cli

pytestmark = pytest.mark.usefixtures("in_tmp_path")

DIFFERS = 5
NAN = float("nan")


def diff(a, b, *flags, equal=False):
    report = json.loads(cli("diff", a, b, "--json", *flags, status=0 if equal else DIFFERS).stdout)
    assert report["equal"] == equal
    return report


def diff_tables(a, b, *flags, equal=False):
    pq.write_table(pa.table(a), "a.parquet")
    pq.write_table(pa.table(b), "b.parquet")
    return diff("a.parquet", "b.parquet", *flags, equal=equal)


CHOICES = {
    "id": (pa.int32(), [None, *range(60)]),
    'it\'s "x"': (pa.float64(), [None, NAN, 1.5]),
    "list": (pa.list_(pa.float64()), [None, [], [None], [NAN]]),
    "struct": (pa.struct({"s": pa.string()}), [None, {"s": None}, {"s": ""}]),
    "map": (pa.map_(pa.string(), pa.int8()), [None, [("k", None)]]),
    "uuid": (pa.uuid(), [None, uuid.UUID(int=1).bytes]),
}


def table_of(rows):
    """Make a table of rows that are positions in CHOICES."""
    return {n: pa.array([values[row[i]] for row in rows], t) for i, (n, (t, values)) in enumerate(CHOICES.items())}


@pytest.mark.parametrize("seed", range(3))
def test_random_rows(seed):
    rng = random.Random(seed)

    def draw():
        return tuple(rng.randrange(len(values)) for _, values in CHOICES.values())

    a = [draw() for _ in range(60)]
    a += rng.choices(a, k=15)
    shuffled = dict(reversed(table_of(rng.sample(a, len(a))).items()))
    assert diff_tables(table_of(a), shuffled, "--key", "id", equal=True)["same"] == len(a)

    b = [row if rng.random() < 0.6 else (row[0], *draw()[1:]) for row in a[5:]] + rng.choices(a, k=5)
    only_a, only_b = list((Counter(a) - Counter(b)).elements()), list((Counter(b) - Counter(a)).elements())
    report = diff_tables(table_of(a), table_of(b))
    assert (report["same"], report["only_in_a"], report["only_in_b"]) == (
        len(a) - len(only_a),
        len(only_a),
        len(only_b),
    )

    keys_a, keys_b = Counter(row[0] for row in only_a), Counter(row[0] for row in only_b)
    changed = [(x, y) for x in only_a for y in only_b if x[0] == y[0] and keys_a[x[0]] == keys_b[x[0]] == 1]
    columns = Counter(name for x, y in changed for i, name in enumerate(CHOICES) if x[i] != y[i])
    repeated = {key for rows in (a, b) for key, n in Counter(row[0] for row in rows).items() if n > 1}
    report = diff("a.parquet", "b.parquet", "--key", "id")
    assert report["changed"] == len(changed) > 0 and report["repeated_keys"] == len(repeated)
    assert (report["only_in_a"], report["only_in_b"]) == (len(only_a) - len(changed), len(only_b) - len(changed))
    assert {c["name"]: c["rows"] for c in report["changed_columns"]} == columns


def test_the_report_for_people():
    a = {"id": [1, 2, 3], "s": ["x", "\x1b[2J", None], "gone": [1, 2, 3], "n": pa.array([1, 2, 3], "int8")}
    b = {"id": [3, 2, 4], "s": ["NULL", "\x1b[2J", "y"], "\x1bnew": [1, 2, 3], "n": [3, 5, 4]}
    report = diff_tables(a, b, "--key", "ID")
    assert report["columns_only_in_a"] == [{"name": "gone", "type": "BIGINT"}]
    assert report["type_changes"] == [{"name": "n", "a": "TINYINT", "b": "BIGINT"}]
    assert {"key": ["3"], "values": [{"column": "s", "a": None, "b": "NULL"}]} in report["samples"]["changed"]
    assert (report["samples"]["only_in_a"], report["samples"]["only_in_b"]) == ([["1", "x", "1"]], [["4", "y", "4"]])
    assert "NULL │ 'NULL'" in cli("diff", "a.parquet", "b.parquet", "--key", "id", status=DIFFERS).stdout
    shown = cli("diff", "a.parquet", "b.parquet", status=DIFFERS).stdout
    assert "0 same, 3 only in A, 3 only in B" in shown and r"\x1b[2J" in shown and "\x1b" not in shown
    assert '"gone"' in failure("diff", "a.parquet", "b.parquet", "--key", "gone", status=1)["error"]
    assert diff_tables({"a": [1]}, {"b": [1]})["same"] == 1


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (pa.array([2**53, 2**53 + 1]), pa.array([2.0**53, 2.0**53])),
        (pa.array([2**24, 2**24 + 1], "int32"), pa.array([2**24, 2**24], "float32")),
        (pa.array([Decimal("0.10"), Decimal(0), Decimal(7)]), pa.array([0.1, -0.0, 7.5])),
        (pa.array([Decimal(10), Decimal(10**37)]), pa.array([Decimal(10), Decimal("1e-30")])),
        (pa.array([1, 7]), pa.array(["1", "007"])),
        (pa.array([date(2024, 1, 1)] * 2), pa.array([datetime(2024, 1, 1), datetime(2024, 1, 1, 1)])),
        (pa.array([[1], [2]], pa.list_(pa.int8())), pa.array([[1], [300]])),
        (pa.array([{"x": 1, "y": 2}, {"x": 1, "y": 2}]), pa.array([{"y": 2, "x": 1}, {"y": 1, "x": 2}])),
    ],
)
def test_values_of_two_types_are_compared_exactly(a, b):
    """The last values differ, and the others are equal."""
    assert diff_tables({"v": a}, {"v": b}, "--ignore-types")["same"] == len(a) - 1
    diff_tables({"v": a[:-1]}, {"v": b[:-1]}, "--ignore-types", equal=True)
    assert diff("a.parquet", "b.parquet")["only_in_a"] == 0


def test_annotated_values():
    def write(path, last):
        duckdb.sql(f"""COPY (SELECT range AS id, to_json([v]) AS j, v::VARIANT AS v,
            ('POINT(' || v || ' 0)')::GEOMETRY AS g,
            CASE v WHEN 1 THEN INTERVAL 1 MONTH ELSE INTERVAL 30 DAY END AS i
            FROM (SELECT range, CASE range WHEN 0 THEN 0 ELSE {last} END AS v FROM range(2))) TO '{path}'""")

    write("a.parquet", 1)
    write("b.parquet", 2)
    diff("a.parquet", "a.parquet", equal=True)
    assert [c["name"] for c in diff("a.parquet", "b.parquet", "--key", "id")["changed_columns"]] == list("jvgi")
    for name, frequency in [("a", "D"), ("b", "M")]:
        pd.DataFrame({"p": pd.PeriodIndex.from_ordinals([1, 2], freq=frequency)}).to_parquet(f"{name}.parquet")
    diff("a.parquet", "a.parquet", equal=True)
    assert len(diff("a.parquet", "b.parquet")["type_changes"]) == 1


def test_every_kind_of_source(pg):
    sql = """SELECT range::INT AS id, 'k' || range % 2 AS k, (range / 10)::DECIMAL(9,2) AS d, (range / 10)::REAL AS f
        FROM range(9)"""
    for destination in [
        ["it's.parquet"],
        ["t.csv.gz"],
        ["t.arrow"],
        ["set", "--partition-by", "k"],
        ["lake", "--format", "delta"],
    ]:
        cli("export", sql, *destination)
        diff(sql, destination[0], equal=True)
    flags = ["--db", "db", "--attach", f"pg={pg.uri}", "--attach-option", "pg.read_write=true"]
    cli("query", *flags, f"CREATE TABLE t AS {sql}; CREATE TABLE pg.public.t AS {sql} WHERE range > 0")
    diff("t", "lake", "--db", "db", equal=True)
    assert diff("main.t", "pg.public.t", *flags)["only_in_a"] == 1
    assert "LINE" not in failure("diff", "t", "none", "--db", "db", status=1)["error"]


def test_nested_values_against_json_lines():
    sql = "SELECT {'n': 1.50, 'm': 2.0, 's': 'TEXT'} AS s, MAP {'a': 1} AS m, '{\"a\":1}'::JSON AS j"
    cli("export", sql.replace("TEXT", '"1.50'), "t.jsonl")
    diff(sql.replace("TEXT", '"1.50'), "t.jsonl", equal=True)
    diff(sql.replace("TEXT", '"1.5'), "t.jsonl")


def test_more_rows_than_fit_in_memory():
    sql = "SELECT range AS id, md5(range::VARCHAR) || {} AS s, [range] AS l FROM range(600000)"
    a, b = sql.format("''"), sql.format("CASE WHEN range % 1000 = 0 THEN '!' ELSE '' END")
    report = diff(a, b, "--key", "id", "--memory-limit", "32MB")
    assert (report["same"], report["changed"], len(report["samples"]["changed"])) == (599400, 600, 10)
