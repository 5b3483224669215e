"""A value that only deleted or left-out rows held is in none of the bytes that we write."""

import base64
import json
import random
import shutil
import struct
import subprocess

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi
from pandas.testing import assert_frame_equal
from support import CLI, TESTDATA, addresses


def stream_bytes(table):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def file_bytes(top):
    """Return all the bytes of a file or a tree, with what base64 and compression hide spelled out."""
    parts = []
    for path in filter(lambda path: path.is_file(), [top, *top.rglob("*")]):
        parts.append(path.read_bytes())
        if path.name == "manifest.json":
            parts += [base64.b64decode(o.get("arrow_schema", "")) for o in json.loads(parts[-1])["objects"]]
        elif parts[-1].startswith(b"PAR1"):
            file = pq.ParquetFile(path)
            parts += [base64.b64decode(v) for k, v in file.metadata.metadata.items() if k.endswith(b":schema")]
            parts += [stream_bytes(file.read_row_group(i)) for i in range(file.num_row_groups)]
    return b"".join(parts)


def tenants():
    return pd.DataFrame(
        {"tenant": [1, 2, 1], "c": pd.Categorical(["alice", "SECRET", "zoe"], ["zoe", "SECRET", "alice"])}
    )


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM t WHERE tenant = 2",
        "UPDATE t SET c = 'zoe' WHERE tenant = 2",
        "UPDATE t SET c = NULL WHERE tenant = 2",
        "CREATE TABLE u AS FROM t WHERE tenant = 1; DROP TABLE t; CREATE TABLE t AS FROM u",
        "CREATE VIEW v AS FROM t; DELETE FROM t WHERE tenant = 2",
    ],
)
def test_after_a_change(conn, cur, tmp_path, change):
    cur.adbc_ingest("t", tenants())
    conn.commit()
    cur.execute(change)
    conn.commit()
    cur.execute(f"COPY t TO '{tmp_path}/out.parquet' (COMPRESSION none, BLOOM_FILTERS c)")
    assert b"SECRET" not in file_bytes(tmp_path)
    assert list(pd.read_parquet(tmp_path / "out.parquet").c.cat.categories) == ["zoe", "alice"]
    assert list(cur.execute("FROM t").fetch_df().c.cat.categories) == ["zoe", "alice"]


@pytest.mark.parametrize("key, directory", [("tenant", "tenant=1"), ("c", "c=alice")])
def test_a_partition_names_only_its_own(mem, tmp_path, key, directory):
    mem.adbc_ingest("t", tenants())
    mem.execute(f"COPY t TO '{tmp_path}' (PARTITION_BY {key}, COMPRESSION none)")
    assert b"SECRET" not in file_bytes(tmp_path / directory)
    assert mem.execute(f"SELECT c FROM '{tmp_path}' ORDER BY c").fetchall() == [("SECRET",), ("alice",), ("zoe",)]


def test_an_enum_cast_to_text_drops_its_list(mem, tmp_path):
    mem.adbc_ingest("t", pl.DataFrame({"e": pl.Series(["kept"], dtype=pl.Enum(["kept", "SECRET"]))}))
    for kind in ("VARCHAR", "CATEGORICAL"):
        assert b"SECRET" not in stream_bytes(mem.execute(f"SELECT e::{kind} AS e FROM t").fetch_arrow_table())
        mem.execute(f"ALTER TABLE t ALTER e TYPE {kind}; COPY t TO '{tmp_path}/{kind}.parquet'")
    assert b"SECRET" not in file_bytes(tmp_path)


def test_order_survives_where_values_come_late(conn, cur, tmp_path):
    levels = ["z", "m", "a"]
    frame = pd.DataFrame({"c": pd.Categorical.from_codes([2] * 300_000 + [1] * 300_000 + [0], levels)})
    cur.adbc_ingest("t", frame)
    cur.adbc_ingest("padded", frame.assign(c=frame.c.cat.set_categories(["SECRET", *levels])))
    conn.commit()

    def check(got):
        assert list(got.c.cat.categories) == levels
        assert got.c.cat.codes.equals(frame.c.cat.codes)

    for table in ("t", "padded"):
        check(cur.execute(f"FROM {table}").fetch_df())
        cur.execute(f"COPY {table} TO '{tmp_path}/{table}.parquet' (VERIFY)")
        check(pd.read_parquet(tmp_path / f"{table}.parquet"))
    first, second = (cur.execute("FROM t").fetch_arrow_table() for _ in range(2))
    assert addresses(first) == addresses(second), "a fetch copies nothing"
    assert b"SECRET" not in file_bytes(tmp_path)


def test_a_result_too_large_to_look_through():
    codes = [2] * 900_000 + [0]
    frame = pd.DataFrame({"c": pd.Categorical.from_codes(codes, ["late", "SECRET", "early"])})
    with dbapi.connect(db_kwargs={"ursus.memory_limit": "8MB"}) as conn, conn.cursor() as cur:
        cur.adbc_ingest("t", frame)
        got = cur.execute("FROM t").fetch_arrow_table()["c"]
    assert got.chunks[0].dictionary.to_pylist() == ["early"]
    assert got.chunks[-1].dictionary.to_pylist() == ["early", "late"]
    assert got.cast("string").value_counts().to_pylist() == [
        {"values": "early", "counts": 900_000},
        {"values": "late", "counts": 1},
    ]


def test_order_survives_appends_in_chunks(conn, cur):
    frame = pd.DataFrame({"c": pd.Categorical(list("abc"), list("cab"))})
    for i in range(3):
        cur.adbc_ingest("t", frame[i : i + 1], mode="create_append")
        conn.commit()
    assert_frame_equal(cur.execute("FROM t").fetch_df(), frame)


def test_a_database_of_0_1_0_sheds_at_its_next_commit(tmp_path):
    """0.1.0 made tables t, emptied and a view of tenants(), then deleted tenant 2 of t, and all of emptied."""
    db = shutil.copytree(TESTDATA / "categories-0.1.0", tmp_path / "db")
    want = [(1, "alice"), (1, "zoe")]
    with dbapi.connect(f"ursus://{db}") as conn, conn.cursor() as cur:
        assert b"SECRET" not in stream_bytes(cur.execute("FROM t").fetch_arrow_table())
        assert b"SECRET" in file_bytes(db / "data") and b"SECRET" in file_bytes(db / "manifest.json")
        cur.execute("UPDATE t SET tenant = 1")
        with dbapi.connect(f"ursus://{db}", autocommit=True) as other, other.cursor() as unrelated:
            unrelated.execute("CREATE TABLE unrelated (i INT)")
        assert b"SECRET" not in file_bytes(db / "manifest.json")
        conn.commit()  # the shedding in between is no conflict
    assert b"SECRET" not in file_bytes(db)
    with dbapi.connect(f"ursus://{db}") as conn, conn.cursor() as cur:
        assert cur.execute("FROM t").fetchall() == cur.execute("FROM v").fetchall() == want
        assert list(cur.execute("FROM t").fetch_df().c.cat.categories) == ["zoe", "alice"]


class Rows:
    """A table whose rows share few values. Those of one group are alike, and are found in no other group."""

    def __init__(self, rng, groups):
        self.words = [rng.randbytes(rng.choice([5, 20])).hex() for _ in range(groups)]
        self.numbers = [rng.getrandbits(62) | 1 << 61 for _ in range(groups)]
        self.rng = rng

    def table(self, rows):
        groups = [self.rng.randrange(len(self.words)) for _ in range(rows)]
        text = pa.array([self.words[g] for g in groups])
        category = pa.DictionaryArray.from_arrays(pa.array(groups, pa.int32()), self.words)
        offsets = list(range(rows + 1))
        return pa.table(
            {
                "g": groups,
                "n": [self.numbers[g] for g in groups],
                "s": text,
                "c": category,
                "l": pa.ListArray.from_arrays(offsets, text),
                "lc": pa.ListArray.from_arrays(offsets, category),
                "st": pa.StructArray.from_arrays([category, text], ["c", "s"]),
                "a": pa.FixedSizeListArray.from_arrays(text, 1),
                "m": pa.MapArray.from_arrays(offsets, text, category),
            }
        )

    def groups_in(self, data):
        marks = zip(self.words, self.numbers, strict=True)
        return {g for g, (word, n) in enumerate(marks) if word.encode() in data or struct.pack("<q", n) in data}


COLUMNS = ["g", "n", "s", "c", "l", "lc", "st", "a", "m"]
QUERIES = [
    "FROM t",
    "FROM t WHERE g <> {g}",
    "FROM t LIMIT 2",
    "FROM t LIMIT 2 OFFSET 3",
    "FROM t ORDER BY g DESC LIMIT 3",
    "SELECT " + ", ".join(f"CASE WHEN g <> {{g}} THEN {c} END AS {c}" for c in COLUMNS) + " FROM t",
    "SELECT "
    + ", ".join(f"nullif({c}, (SELECT any_value({c}) FROM t WHERE g = {{g}})) AS {c}" for c in "gnsc")
    + " FROM t",
    "SELECT t.* FROM (VALUES ({g}), (-1)) v(x) LEFT JOIN t ON x = g",
    "SELECT g, c::VARCHAR AS s, s::CATEGORICAL AS c, st.c AS f, lc[1] AS e FROM t WHERE g > {g}",
]


@pytest.mark.parametrize("seed", range(4))
def test_exactly_the_rows_values_are_written(tmp_path, seed):
    rng = random.Random(seed)
    rows, db = Rows(rng, 8), tmp_path / "db"
    options = {"ursus.result.strings": ["utf8", "view"][seed % 2]}

    def groups_of(table):
        return set(table["g"].to_pylist()) - {None}

    for step in range(2):
        with dbapi.connect(f"ursus://{db}", db_kwargs=options, autocommit=True) as conn, conn.cursor() as cur:
            for _ in range(3):
                cur.adbc_ingest("t", rows.table(rng.choice([1, 4, 40])), mode="create_append")
            gone = rng.sample(range(8), 3)
            cur.execute(f"DELETE FROM t WHERE g IN ({gone[0]}, {gone[1]})")
            cur.execute(f"UPDATE t SET {', '.join(c + ' = NULL' for c in COLUMNS)} WHERE g = {gone[2]}")
            frame = cur.execute("SELECT g, c FROM t").fetch_arrow_table()
            assert (
                rows.groups_in(file_bytes(db)) == rows.groups_in(file_bytes(db / "manifest.json")) == groups_of(frame)
            )
            for i, query in enumerate(QUERIES[step::2]):
                query, out = query.format(g=rng.randrange(8)), tmp_path / f"{step}-{i}"
                result = cur.execute(query).fetch_arrow_table()
                result.validate(full=True)
                assert rows.groups_in(stream_bytes(result)) == groups_of(result), query
                cur.execute(f"COPY ({query}) TO '{out}' (COMPRESSION none, PARTITION_BY g, ROW_GROUP_SIZE 20)")
                for g in groups_of(result):
                    assert rows.groups_in(file_bytes(out / f"g={g}")) == {g}, query
                assert rows.groups_in(file_bytes(out)) == groups_of(result), query

    for query in QUERIES[seed::4]:
        command = [CLI, "query", "--db", db, "--format", "arrow", query.format(g=5)]
        stream = subprocess.run(command, capture_output=True, check=True).stdout
        assert rows.groups_in(stream) == groups_of(pa.ipc.open_stream(stream).read_all()), query
