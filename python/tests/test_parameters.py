"""Parameters for which pyarrow or the engine has no type of their own."""

import enum
import uuid
from datetime import UTC, date, datetime, time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from adbc_driver_ursus import dbapi

INTEGERS = [
    (2**63 - 1, "BIGINT"),
    (2**63, "UBIGINT"),
    (2**64 - 1, "UBIGINT"),
    (2**64, "HUGEINT"),
    (-(2**63) - 1, "HUGEINT"),
    (10**38 - 1, "HUGEINT"),
]


@pytest.mark.parametrize(("value", "sql_type"), INTEGERS)
def test_an_integer_is_bound_exactly(mem, value, sql_type):
    want = [(sql_type, str(value), "x")]
    assert mem.execute("SELECT typeof($n), $n::VARCHAR, $s", {"s": "x", "n": value}).fetchall() == want
    assert mem.execute("SELECT typeof($1), $1::VARCHAR, $2", [value, "x"]).fetchall() == want
    assert mem.execute("SELECT ?", [[1, None, value]]).fetchall() == [([1, None, value],)]
    assert mem.execute("SELECT ?", [{"a": [2**62, value]}]).fetchall() == [({"a": [2**62, value]},)]
    assert mem.adbc_execute_schema("SELECT typeof(?) AS t", [value]).names == ["t"]


@pytest.mark.parametrize("sql", ["INSERT INTO t VALUES ($1, typeof($1))", "INSERT INTO t SELECT $1, typeof($1)"])
@pytest.mark.parametrize("rows", [[*INTEGERS, (None, '"NULL"')], INTEGERS[1:3], INTEGERS[3:]])
def test_executemany_binds_integers_as_execute_does(mem, sql, rows):
    mem.execute("CREATE TABLE t (n HUGEINT, sql_type VARCHAR)")
    mem.executemany(sql, [(value,) for value, _ in rows])
    assert mem.execute("FROM t").fetchall() == rows


@pytest.mark.parametrize("value", [10**38, -(10**38), [10**38]])
def test_an_integer_that_no_type_holds_is_refused(mem, value):
    with pytest.raises(dbapi.DataError, match="more than 38 digits"):
        mem.execute("SELECT ?", [value])


def test_a_uuid_is_its_canonical_text_in_varchar(mem):
    ids = [uuid.UUID(int=n * 0x0123456789ABCDEF0123456789ABCDEF) for n in range(5)]
    mem.execute("CREATE TABLE t (id VARCHAR)")
    mem.execute("INSERT INTO t VALUES (?)", [ids[0]])
    mem.executemany("INSERT INTO t VALUES (?)", [(ids[1],), (ids[2],)])
    mem.executemany("INSERT INTO t VALUES (?)", [(ids[3],), (str(ids[4]),)])
    assert mem.execute("FROM t").fetchall() == [(str(each),) for each in ids]
    for condition in ["id = ?", "id IN (?, NULL)", "? IN (FROM t) AND id = (SELECT max(id) FROM t)"]:
        assert mem.execute(f"FROM t WHERE {condition}", [ids[4]]).fetchall() == [(str(ids[4]),)]


def test_a_uuid_stays_a_uuid_elsewhere(mem):
    key = uuid.UUID(int=0x0123456789ABCDEF)
    mem.adbc_ingest("u", pa.table({"id": pa.array([key.bytes], pa.uuid())}))
    mem.execute("INSERT INTO u VALUES (?)", [key])
    assert mem.execute("SELECT id, id::VARCHAR FROM u WHERE id = ?", [key]).fetchall() == [(key, str(key))] * 2
    mem.execute("CREATE TABLE b (id BLOB); INSERT INTO b VALUES (?)", [key])
    assert mem.execute("FROM b").fetchall() == [(key.bytes,)]


def test_values_that_pyarrow_does_not_know(mem):
    status = enum.Enum("Status", {"PAID": "paid"})
    values = [pd.NaT, pd.NA, [1, pd.NA], np.datetime64("2025-01-31"), Path("a.csv"), status.PAID]
    want = [None, None, [1, None], date(2025, 1, 31), "a.csv", "paid"]
    assert [mem.execute("SELECT ?", [value]).fetchone()[0] for value in values] == want
    frame = pd.DataFrame({"t": pd.to_datetime(["2025-01-31", None]), "n": pd.array([None, 2], "Int64")})
    mem.execute("CREATE TABLE t (t TIMESTAMP, n INTEGER)")
    mem.executemany("INSERT INTO t VALUES (?, ?)", frame.itertuples(index=False))
    assert mem.execute("FROM t").fetchall() == [(datetime(2025, 1, 31), None), (None, 2)]


@pytest.mark.parametrize("wrap", [lambda v: v, lambda v: [None, v], lambda v: {"at": [v]}])
def test_a_time_does_not_lose_its_zone(mem, wrap):
    assert mem.execute("SELECT ?", [wrap(time(9))]).fetchall() == [(wrap(time(9)),)]
    zoned = wrap(time(9, tzinfo=UTC))
    with pytest.raises(dbapi.DataError, match="has a zone"):
        mem.execute("SELECT $t", {"t": zoned})
    with pytest.raises(dbapi.DataError, match="has a zone"):
        mem.executemany("SELECT ?", [[None], [zoned]])


@pytest.mark.parametrize(("placeholder", "row"), [("%s", [1]), ("%(n)s", {"n": 1}), (":n", {"n": 1})])
def test_the_placeholders_of_other_drivers_are_explained(mem, placeholder, row):
    mem.execute("CREATE TABLE t (n INTEGER)")
    with pytest.raises(dbapi.ProgrammingError, match="Write a parameter as"):
        mem.execute(f"FROM t WHERE n = {placeholder}", row)
    with pytest.raises(dbapi.ProgrammingError, match="Write a parameter as"):
        mem.executemany(f"INSERT INTO t VALUES ({placeholder})", [row])
