"""UUID as a type of SQL, judged by DuckDB and pyarrow."""

import random
import shutil
import uuid

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi
from support import TESTDATA

_random = random.Random(1)
# The first four lie at the ends of the signed order and of the unsigned one.
IDS = [uuid.UUID(int=n) for n in (0, 2**127 - 1, 2**127, 2**128 - 1, *(_random.getrandbits(128) for _ in range(4096)))]
A, B = IDS[4:6]
ROWS = [*IDS[:8], None, A]


def uuids(values):
    return pa.array([value and value.bytes for value in values], pa.uuid())


def table():
    shouted = [value and str(value).upper() for value in ROWS]
    raw = [value and value.bytes for value in ROWS]
    return pa.table({"n": range(len(ROWS)), "u": uuids(ROWS), "s": shouted, "b": raw})


@pytest.fixture(scope="module")
def duck():
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        connection.register("source", table())
        connection.execute("CREATE TABLE t AS FROM source")
        yield connection


SPELLINGS = [f"{{{A}}}", A.hex, f"-{A.hex[:3]}--{A.hex[3:]}-", str(A).upper(), A.urn, f" {A}", f"x{A}y", f"{{{A}", ""]
SPELLINGS += [A.hex[:-1], A.hex[:-2], A.hex + "0", A.hex[:-1] + "g", "{}", "{"]
QUERIES = [
    *(f"SELECT try_cast('{text}' AS UUID)" for text in SPELLINGS),
    f"SELECT UUID '{A}', typeof(uuid()), typeof(uuidv4()), typeof(gen_random_uuid()), typeof(uuidv7())",
    "SELECT count(DISTINCT uuid()), count(DISTINCT uuidv7()) FROM range(3000)",
    "SELECT uuid_extract_version(uuid()), uuid_extract_version(uuidv7()), uuid_extract_version(NULL)",
    "SELECT epoch_ms(uuid_extract_timestamp('017f22e2-79b0-7cc3-98c4-dc0c0c07398f'))",
    "SELECT u, u::VARCHAR, u::BLOB, s::UUID, b::UUID, try_cast(n::VARCHAR::BLOB AS UUID), 'id ' || u FROM t ORDER BY n",
    *(f"SELECT n FROM t WHERE u {op} '{str(A).upper()}' ORDER BY n" for op in ("=", "<>", "<", "<=", ">", ">=")),
    f"SELECT n FROM t WHERE u IN ('{A}', '{B.hex}', NULL) ORDER BY n",
    f"SELECT n FROM t WHERE u NOT IN ('{A}', '{B}') ORDER BY n",
    f"SELECT n FROM t WHERE u BETWEEN '{IDS[1]}' AND '{IDS[3]}' ORDER BY n",
    f"SELECT n FROM t WHERE s = '{A}'::UUID ORDER BY n",
    "SELECT u = s, s <> u, u = b, u IN (s), u IS NOT DISTINCT FROM s, nullif(u, s) FROM t ORDER BY n",
    f"SELECT '{A}'::ENUM('{A}')::VARCHAR::UUID = u FROM t ORDER BY n",
    "SELECT x.n, y.n FROM t x JOIN t y ON x.u = y.s ORDER BY ALL",
    "SELECT x.n, y.n FROM t x JOIN t y ON x.u < y.u ORDER BY ALL",
    "SELECT u, x.n, y.n FROM t x FULL JOIN (FROM t WHERE n > 3) y USING (u) ORDER BY ALL",
    "SELECT n FROM t JOIN (SELECT s AS u FROM t) USING (u) ORDER BY n",
    "SELECT x.n, y.u FROM t x ASOF JOIN t y ON x.u > y.u WHERE x.u IS NOT NULL ORDER BY ALL",
    "SELECT n FROM t WHERE u IN (SELECT u FROM t WHERE n > 5) ORDER BY n",
    *(f"SELECT u FROM t {op} SELECT s FROM t WHERE n > 3 ORDER BY 1" for op in ("UNION", "INTERSECT", "EXCEPT")),
    f"SELECT '{B}' UNION ALL SELECT u FROM t ORDER BY 1",
    "SELECT [s] FROM t WHERE n = 4 UNION SELECT [u] FROM t WHERE n = 4",
    "SELECT u FROM t ORDER BY u DESC LIMIT 3",
    "SELECT u, u::VARCHAR, count(*) FROM t GROUP BY u ORDER BY u",
    "SELECT min(u), max(u)::VARCHAR, count(DISTINCT u), mode(u), median(u), arg_max(n, u), arg_min(u, n) FROM t",
    "SELECT list(u ORDER BY u)::VARCHAR, string_agg(u::VARCHAR, ',' ORDER BY u), first(u ORDER BY n)::VARCHAR FROM t",
    f"SELECT rank() OVER w, lag(u, 1, '{B}') OVER w, max(u) OVER w FROM t WINDOW w AS (ORDER BY u, n) ORDER BY n",
    "SELECT count(*) OVER (PARTITION BY u), (min(u) OVER (ORDER BY n ROWS 1 PRECEDING))::VARCHAR FROM t ORDER BY n",
    f"SELECT coalesce(u, '{B}'), greatest(u, '{A}'), CASE u WHEN '{A}' THEN '{B}' ELSE u END FROM t ORDER BY n",
    f"SELECT [u, '{B}'], {{'id': u}}, {{'id': [u]}}::VARCHAR, list_sort([u, '{B}'])::VARCHAR FROM t ORDER BY n",
    f"SELECT list_contains([u], '{A}'), [s]::UUID[], unnest([u])::VARCHAR, ({{'id': u}}).id FROM t ORDER BY n",
    f"SELECT MAP {{u: n}}::VARCHAR, MAP {{u: n}}['{A}'], '[{A}]'::UUID[] FROM t WHERE u IS NOT NULL ORDER BY n",
    "SELECT to_json({'id': u})::VARCHAR FROM t ORDER BY n",
    "PIVOT (SELECT u, n FROM t WHERE n < 3) ON u USING sum(n)",
    "SELECT column_type, min, max FROM (SUMMARIZE SELECT u FROM t)",
]


@pytest.mark.parametrize("place", ["table", "file"])
def test_queries_agree_with_duckdb(conn, cur, duck, place, tmp_path):
    if place == "table":
        cur.adbc_ingest("t", table())
    else:
        duck.execute(f"COPY t TO '{tmp_path}/t.parquet'")
        cur.execute(f"CREATE VIEW t AS FROM '{tmp_path}/t.parquet'")
    conn.commit()

    def answer(cursor, sql):
        try:
            return cursor.execute(sql).fetchall()
        except dbapi.Error as error:
            return str(error)

    assert {sql: answer(cur, sql) for sql in QUERIES} == {sql: answer(duck, sql) for sql in QUERIES}


@pytest.mark.parametrize(
    "expression", ["u = 'x'", "u = n::VARCHAR", "u < s", "u = n", "upper(u)", "u LIKE '0%'", "'ab'::BLOB::UUID"]
)
def test_what_duckdb_refuses_is_refused(mem, duck, expression):
    mem.adbc_ingest("t", table())
    with pytest.raises(duckdb.Error):
        duck.execute(f"SELECT {expression} FROM t").fetchall()
    with pytest.raises(dbapi.Error, match="UUID"):
        mem.execute(f"SELECT {expression} FROM t").fetchall()


def test_version_7_holds_the_time(mem):
    assert mem.execute("SELECT abs(epoch(uuid_extract_timestamp(uuidv7())) - epoch(now())) < 600").fetchone() == (True,)
    with pytest.raises(dbapi.DataError, match="version 4"):
        mem.execute("SELECT uuid_extract_timestamp(uuid())").fetchall()


def test_changes_and_keys(conn, cur):
    cur.execute("CREATE TABLE k (id UUID PRIMARY KEY DEFAULT uuid(), n INT)")
    cur.execute(f"INSERT INTO k VALUES ('{A}', 1), ('{B.hex}', 2); INSERT INTO k (n) VALUES (3), (4)")
    conn.commit()
    with pytest.raises(dbapi.IntegrityError, match=str(A)):
        cur.execute(f"INSERT INTO k VALUES ('{str(A).upper()}', 5)")
    conn.rollback()
    with pytest.raises(dbapi.DataError, match="sixteen letters!"):
        cur.execute("INSERT INTO k VALUES ('sixteen letters!', 5)")
    conn.rollback()
    cur.execute(f"INSERT INTO k VALUES ('{A}', 6) ON CONFLICT DO UPDATE SET n = excluded.n")
    cur.execute(f"DELETE FROM k WHERE id <> '{A}'")
    conn.commit()
    assert cur.execute("FROM k").fetchall() == [(A, 6)]


def test_parameters(cur):
    cur.execute("CREATE TABLE p (id UUID)")
    forms = [A, str(A), A.hex.upper(), A.bytes]
    cur.executemany("INSERT INTO p VALUES (?)", [(form,) for form in [*forms, None, B]])
    for form in forms:
        for condition in ["id = ?", "id IN (?, NULL)", "? IN (FROM p) AND id <> '" + str(B) + "'"]:
            assert cur.execute(f"FROM p WHERE {condition}", [form]).fetchall() == [(A,)] * len(forms)
    for items in [[B], [str(B)]]:
        assert cur.execute("FROM p WHERE id = ANY(?)", [items]).fetchall() == [(B,)]
    nested = {"ids": [A, None], "n": 1}
    assert cur.execute("SELECT $r", {"r": nested}).fetchall() == [(nested,)]
    cur.execute("CREATE TABLE lists (ids UUID[])")
    rows = [([A, B],), ([],), (None,), ([None, A],)]
    cur.executemany("INSERT INTO lists VALUES (?)", rows)
    assert cur.execute("FROM lists").fetchall() == rows


def test_an_append_parses_text(cur):
    cur.execute("CREATE TABLE p (id UUID)")
    cur.adbc_ingest("p", pa.table({"id": [str(A).upper(), None]}), "append")
    cur.adbc_ingest("p", pa.table({"id": pa.array([B.bytes], pa.binary(16))}), "append")
    assert cur.execute("FROM p").fetchall() == [(A,), (None,), (B,)]
    with pytest.raises(dbapi.DataError, match="nonsense"):
        cur.adbc_ingest("p", pa.table({"id": ["nonsense"]}), "append")


def test_others_read_our_copy(mem, duck, tmp_path):
    nested = "SELECT n, u, s::UUID AS parsed, [u] AS l, {'id': u} AS r FROM t"
    duck.execute(f"COPY ({nested}) TO '{tmp_path}/theirs.parquet'")
    mem.execute(f"COPY (FROM '{tmp_path}/theirs.parquet') TO '{tmp_path}/copied.parquet'")
    mem.adbc_ingest("t", table())
    mem.execute(f"COPY ({nested}) TO '{tmp_path}/made.parquet'")
    for name in ("copied", "made"):
        assert duck.execute(f"FROM '{tmp_path}/{name}.parquet'").fetchall() == duck.execute(nested).fetchall()
        assert pq.read_table(tmp_path / f"{name}.parquet")["parsed"].to_pylist() == ROWS


def write(writer, mem, duck, values, path):
    """Write two row groups with bloom filters. DuckDB writes one only for a column with a dictionary."""
    data = pa.table({"id": uuids(values)})
    options = {mem: "BLOOM_FILTERS (id)", duck: "DICTIONARY_SIZE_LIMIT 100000"}
    cursor = mem if writer == "ursusbridge" else duck
    (mem.adbc_ingest if cursor is mem else duck.register)("ids", data)
    cursor.execute(f"COPY ids TO '{path}' (ROW_GROUP_SIZE 2048, {options[cursor]})")
    assert pq.read_metadata(path).num_row_groups == 2


def destroy_pages(path, group):
    chunk = pq.read_metadata(path).row_group(group).column(0)
    with path.open("r+b") as file:
        file.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
        file.write(b"\xff" * chunk.total_compressed_size)


@pytest.mark.parametrize("writer", ["ursusbridge", "DuckDB"])
@pytest.mark.parametrize("index", ["statistics", "bloom filter"])
def test_row_groups_are_skipped(mem, duck, tmp_path, writer, index):
    path = tmp_path / "ids.parquet"
    values = sorted(IDS[4:]) if index == "statistics" else IDS[4:]
    write(writer, mem, duck, values, path)
    destroy_pages(path, group=0)
    with pytest.raises(dbapi.Error):
        mem.execute(f"FROM '{path}'").fetchall()
    last = values[-1]
    condition = f"id >= '{last}'" if index == "statistics" else f"id = '{last}'"
    for reader in (mem, duck):
        assert reader.execute(f"FROM '{path}' WHERE {condition}").fetchall() == [(last,)]
    assert mem.execute(f"FROM '{path}' WHERE id IN (?, ?) ORDER BY id", [last, str(last)]).fetchall() == [(last,)]


def test_partition_columns(mem, duck, tmp_path):
    mem.adbc_ingest("t", table())
    mem.execute(f"COPY (SELECT u, n FROM t) TO '{tmp_path}/set' (PARTITION_BY (u))")
    files = f"'{tmp_path}/set/*/*.parquet'"
    assert mem.execute(f"SELECT u FROM {files} ORDER BY n").fetchall() == [(value,) for value in ROWS]
    for reader in (mem, duck):
        assert reader.execute(f"SELECT n FROM {files} WHERE u = '{A}' ORDER BY n").fetchall() == [(4,), (9,)]


def read_csv(mem, tmp_path, text, options=""):
    (tmp_path / "f.csv").write_text(text)
    return mem.execute(f"FROM read_csv('{tmp_path}/f.csv'{options})").fetchall()


def test_csv_infers_the_canonical_spelling(mem, tmp_path):
    assert read_csv(mem, tmp_path, f'id,n\n{A},1\n,2\nNULL,3\n"{B}",4\n') == [(A, 1), (None, 2), (None, 3), (B, 4)]
    assert read_csv(mem, tmp_path, f"{A},x\n{B},y\n") == [(A, "x"), (B, "y")]
    assert read_csv(mem, tmp_path, f"gene,{A},{B}\nx,1,2\n") == [("x", 1, 2)]
    assert read_csv(mem, tmp_path, f"id\n{A}\n", ", all_varchar = true") == [(str(A),)]
    assert read_csv(mem, tmp_path, f"id\n{A.hex.upper()}\nNA\n", ", types = {'id': 'UUID'}") == [(A,), (None,)]


@pytest.mark.parametrize("other", [str(B).upper(), B.hex, f"{{{B}}}", B.urn, f"{B} ", str(B)[:-1] + "x", "7"])
def test_csv_keeps_other_spellings_as_text(mem, tmp_path, other):
    assert read_csv(mem, tmp_path, f"id,n\n{A},1\n{other},2\n") == [(str(A), 1), (other, 2)]
    (tmp_path / "1.csv").write_text(f"id,n\n{A},1\n")
    (tmp_path / "2.csv").write_text(f"id,n\n{other},2\n")
    assert mem.execute(f"FROM '{tmp_path}/[12].csv'").fetchall() == [(str(A), 1), (other, 2)]


def test_what_0_1_0_stored(tmp_path):
    """0.1.0 made table t and the dataset of a file of pyarrow's. Table d and view v call uuid(), then text."""
    stored = shutil.copytree(TESTDATA / "uuid-0.1.0", tmp_path / "stored")
    ids = [uuid.UUID(int=1), None, IDS[3]]
    with dbapi.connect(f"ursus://{stored}/db", autocommit=True) as conn, conn.cursor() as cur:
        for source in ("t", f"'{stored}/dataset'"):
            assert cur.execute(f"FROM {source} ORDER BY id").fetchall() == [(ids[i], {"id": ids[i]}) for i in (0, 2, 1)]
            assert cur.execute(f"SELECT s.id FROM {source} WHERE id = '{ids[2]}'").fetchall() == [(ids[2],)]
        cur.execute("INSERT INTO d (n) VALUES (2)")
        assert cur.execute("SELECT length(id) FROM d").fetchall() == [(36,), (36,)]
        assert [value.version for (value,) in cur.execute("FROM v").fetchall()] == [4, 4]
