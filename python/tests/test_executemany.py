"""executemany stores each row as execute would."""

import datetime as dt
import random
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from adbc_driver_ursus import dbapi

OSLO, LIMA = ZoneInfo("Europe/Oslo"), ZoneInfo("America/Lima")
NOON = dt.datetime(2024, 1, 1, 12, 30)
MOMENTS = [
    dt.date(2024, 1, 1),
    NOON,
    NOON.replace(microsecond=7, tzinfo=OSLO),
    NOON.replace(hour=23, tzinfo=LIMA),
    NOON.replace(tzinfo=dt.timezone.utc),
    dt.datetime.fromisoformat("2024-01-01T00:15:00+05:30"),
    pd.Timestamp("2024-03-04 05:06:07.123456789"),
    np.datetime64("2024-03-04T05:06:07.123456789"),
    np.datetime64("2024-03-04T05:06:07"),
    "2024-05-06 07:08:09",
]
NUMBERS = [0, -7, 2**53 + 1, True, 2.5, 1.0, Decimal("1.5"), Decimal("1.50"), Decimal("-123.456"), np.int8(3), "12"]
TEXTS = ["é", "", b"ab", bytearray(b"c")]
LISTS = [[], [1, 2], [1.5], [None], [2**53 + 1], (3,), [Decimal("1.25")], [1, 2.5], np.array([4, 5])]
STRUCTS = [{"a": 1, "b": dt.date(2024, 1, 1)}, {"b": NOON, "a": 2.5}, {"a": None, "b": NOON.replace(tzinfo=OSLO)}]
COLUMNS = [
    *[(sql_type, MOMENTS) for sql_type in ["TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMPTZ", "DATE"]],
    *[(sql_type, NUMBERS) for sql_type in ["BIGINT", "DOUBLE", "DECIMAL(38, 2)"]],
    ("VARCHAR", MOMENTS + NUMBERS + TEXTS + LISTS + STRUCTS),
    ("CATEGORICAL", ["x", "y", 1, 1.5]),
    ("BLOB", ["text", b"\xff", bytearray(b"c")]),
    ("BIGINT[]", LISTS),
    ("STRUCT(a DOUBLE, b TIMESTAMP)", STRUCTS),
    ("INTERVAL", [dt.timedelta(days=1, microseconds=2), np.timedelta64(3, "s"), np.timedelta64(3, "ms"), "1 month"]),
]
STATEMENTS = [
    "INSERT INTO t VALUES ($k, $x, $y)",
    "INSERT INTO t VALUES ($k, $x, $y) ON CONFLICT DO NOTHING",
    "INSERT OR REPLACE INTO t VALUES ($k, $x, $y)",
    "INSERT INTO t SELECT $k, $x, $y",
    "INSERT INTO t (k, y, x) VALUES ($k, $y, coalesce($x, $y))",
    "INSERT INTO t (k, x, y) VALUES ($k, $x, (SELECT last(x ORDER BY k) FROM t WHERE $y IS NOT NULL))",
    "UPDATE t SET x = $x, y = coalesce($y, y) WHERE k = $k % 2 - 2",
]


def outcome(cur, sql_type, run):
    """Give the rows affected and the table as text, or None if the statement fails."""
    cur.execute(f"CREATE OR REPLACE TABLE t (k INTEGER PRIMARY KEY, x {sql_type}, y {sql_type})")
    cur.execute("INSERT INTO t (k) VALUES (-1), (-2)")
    try:
        affected = run()
    except dbapi.Error as error:
        assert error.status_code.name != "INTERNAL", error
        return None
    return affected, cur.execute("SELECT k, x::VARCHAR, y::VARCHAR FROM t ORDER BY k").fetchall()


def test_random_rows_are_stored_as_execute_stores_them(mem):
    def compare(seed):
        rng = random.Random(seed)
        sql_type, values = rng.choice(COLUMNS)
        sql = rng.choice(STATEMENTS)
        pool = [None, *rng.sample(values, rng.randint(1, 3))]
        keys = rng.choices(range(4), k=6) if "CONFLICT" in sql or "REPLACE" in sql else range(rng.randint(1, 6))
        rows = [{"k": k, "x": rng.choice(pool), "y": rng.choice(pool)} for k in keys]

        def all_at_once():
            mem.executemany(sql, iter(rows))
            return mem.rowcount

        want = outcome(mem, sql_type, lambda: sum(mem.execute(sql, row).rowcount for row in rows))
        assert outcome(mem, sql_type, all_at_once) == want, (seed, sql_type, sql, rows)
        return want is not None

    succeeded = [compare(seed) for seed in range(400)]
    assert sum(succeeded) > 300


def test_the_first_row_does_not_decide(conn, cur):
    cur.execute("CREATE TABLE t (x TIMESTAMP, kind VARCHAR)")
    values = [None, dt.date(2024, 1, 1), NOON, NOON.replace(tzinfo=OSLO), NOON.replace(tzinfo=LIMA)]
    with conn.cursor() as other:
        other.executemany("INSERT INTO t VALUES ($1, typeof($1))", [(value,) for value in values])
    stored = cur.execute("FROM t").fetchall()
    assert [x for x, _ in stored] == [None, dt.datetime(2024, 1, 1), NOON, NOON, NOON]
    assert [kind for _, kind in stored] == [cur.execute("SELECT typeof(?)", [value]).fetchone()[0] for value in values]


def test_a_clone_has_the_same_cursors(conn):
    with conn.adbc_clone() as clone, clone.execute("CREATE TABLE t (x VARCHAR)") as cur:
        cur.executemany("INSERT INTO t VALUES (?)", [(1,), (1.5,)])
        assert cur.execute("FROM t").fetchall() == [("1",), ("1.5",)]


@pytest.mark.parametrize("sql", ["INSERT INTO t VALUES (?)", "INSERT INTO t SELECT ?"])
@pytest.mark.parametrize("bad", ["three", 1.0, 2**70])
def test_a_bad_row_undoes_only_its_own_call(cur, sql, bad):
    cur.execute("CREATE TABLE t (x INTEGER UNIQUE)")
    cur.execute("INSERT INTO t VALUES (0)")
    with pytest.raises(dbapi.DatabaseError):
        cur.executemany(sql, [(1,), (2.0,), (bad,)])
    assert cur.execute("SELECT x + ? FROM t", [0]).fetchall() == [(0,)]


def test_more_types_than_a_union_holds(mem):
    values = [Decimal("1" * digits).scaleb(-scale) for digits in range(1, 21) for scale in range(digits)]
    mem.execute("CREATE TABLE t (x VARCHAR)")
    mem.executemany("INSERT INTO t VALUES (?)", [(value,) for value in values])
    assert mem.execute("FROM t").fetchall() == [(str(value),) for value in values]


def test_shapes_of_rows(mem):
    def reusing():
        row = {}
        for row["x"] in (1, 2):
            yield row

    mem.execute("CREATE TABLE t (x INTEGER)")
    mem.executemany("INSERT INTO t VALUES ($x)", reusing())
    mem.executemany("INSERT INTO t VALUES ($x)", [{"x": 3, "unused": 0}, {"x": 4.0}])
    mem.executemany("INSERT INTO t VALUES (?)", iter([]))
    mem.executemany("INSERT INTO t VALUES (5)", [(), ()])
    mem.executemany("INSERT INTO t VALUES (?)", pa.table({"x": [6]}))
    mem.executemany("INSERT INTO t VALUES (?)", np.array([[7], [8]]))
    mem.executemany("SELECT ?", [(1,), (None,), ("a",)])
    assert mem.rowcount == 3
    for bad in [[(1,), (1, 2)], [{"x": 1}, (1,)], [{"x": 1}, {"y": 1}], [(1, 2), (1.5, 2)]]:
        with pytest.raises(dbapi.ProgrammingError):
            mem.executemany("INSERT INTO t VALUES ($x)", bad)
    assert [x for (x,) in mem.execute("FROM t")] == [1, 2, 3, 4, 5, 5, 6, 7, 8]


@pytest.mark.parametrize(
    "packed",
    [
        pa.array([1]),
        pa.array([{"0": 1, "1": 2}]),
        *[
            pa.array([value], pa.struct({"0": pa.list_(pa.int32()), "1": pa.list_(pa.int64())}))
            for value in [None, ([], []), ([0], [1, 2]), ([0, 0], [1, 2]), ([0, 2], [1, 2]), ([None], [1]), ([], None)]
        ],
    ],
)
def test_badly_packed_values_are_refused(mem, packed):
    mem.adbc_statement.set_options(**{"ursus.bind.mixed_types": "true"})
    with pytest.raises(dbapi.ProgrammingError, match="not packed"):
        mem.executemany("SELECT ?", pa.record_batch([packed], names=["0"]))
