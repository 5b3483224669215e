"""What pandas, Hugging Face and Spark record in a footer stays true, and so does what we record there."""

import json
import subprocess

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi
from pandas.testing import assert_frame_equal
from support import CLI

pytestmark = pytest.mark.usefixtures("in_tmp_path")

BIG = 2**53 + 1
SPARK_KEY = b"org.apache.spark.sql.parquet.row.metadata"


def copy(cur, query, options=""):
    """Export a query as one file, and return that file's name."""
    cur.execute(f"COPY ({query}) TO 'out.parquet' (OVERWRITE, VERIFY {options})")
    return "out.parquet"


def keys(path):
    return pq.read_metadata(path).metadata


def years(start=2021, stop=2024, step=1):
    index = pd.RangeIndex(start, stop, step, name="year")
    return pd.DataFrame({"n": range(len(index))}, index=index)


def nullable():
    columns = {
        "big": pd.array([BIG, None, 3], "Int64"),
        "flag": pd.array([True, None, False], "boolean"),
        "text": pd.array(["a", None, "c"], "string"),
        "arrow": pd.array([1.5, None, 2.5], "double[pyarrow]"),
        "plain": [1, 2, 1],
    }
    return pd.DataFrame(columns, index=pd.Index(["x", "y", "z"], name="key"))


def labelled(names, labels=(1, 0)):
    """A table as the datasets library describes it."""
    features = {"text": {"dtype": "string", "_type": "Value"}, "label": {"names": names, "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    return pa.table({"text": ["a", "b"], "label": labels}, metadata=metadata)


def features(path):
    return json.loads(keys(path).get(b"huggingface", '{"info": {"features": {}}}'))["info"]["features"]


@pytest.mark.parametrize("ends", [(2021, 2024, 1), (9000, -9000, -7), (-(2**63), 2**63 - 1, 2**61), (5, 5, 1)])
def test_a_named_range_is_a_column(mem, ends):
    frame = years(*ends)
    frame.to_parquet("f.parquet", row_group_size=500, write_page_index=True, data_page_size=64)
    feather.write_feather(pa.Table.from_pandas(frame), "f.arrow", chunksize=500, compression="uncompressed")
    mem.adbc_ingest("t", pa.Table.from_pandas(frame).to_reader(max_chunksize=500))
    rows = list(zip(frame.n, frame.index, strict=True))
    filters = {
        "true": lambda n, year: True,
        "n % 3 = 1 AND n > 700": lambda n, year: n % 3 == 1 and n > 700,
        "year >= 2022": lambda n, year: year >= 2022,
        "year < -5000 AND n % 2 = 0": lambda n, year: year < -5000 and n % 2 == 0,
        "year IN (2023, 5507, 5500, 8)": lambda n, year: year in (2023, 5507, 5500, 8),
        "year IS NULL": lambda n, year: False,
    }
    for source in ("'f.parquet'", "'f.arrow'", "t"):
        for where, test in filters.items():
            want = [row for row in rows if test(*row)]
            assert mem.execute(f"FROM {source} WHERE {where}").fetchall() == want, (source, where)
            assert mem.execute(f"SELECT year FROM {source} WHERE {where}").fetchall() == [row[1:] for row in want]
        assert mem.execute(f"FROM {source} LIMIT 2 OFFSET 1001").fetchall() == rows[1001:1003]


def test_each_file_has_its_own_range(mem):
    years().to_parquet("a.parquet")
    years(1990, 1992).to_parquet("b.parquet")
    years(1, 3).to_parquet("c.parquet", index=True)
    got = pd.read_parquet(copy(mem, "FROM '?.parquet' WHERE year <> 2022"))
    assert_frame_equal(got, pd.concat([years(), years(1990, 1992), years(1, 3)]).drop(2022))


def test_a_range_that_says_nothing_new_or_is_stale_is_no_column(cur):
    tables = {
        "unnamed": pa.Table.from_pandas(years().rename_axis(None)),
        "repeated": pa.Table.from_pandas(years().rename_axis("n")),
        "shorter": pa.Table.from_pandas(years()).slice(1),
        "longer": pa.concat_tables([pa.Table.from_pandas(years())] * 2),
    }
    for name, table in tables.items():
        pq.write_table(table, "f.parquet")
        assert cur.execute("FROM 'f.parquet'").fetch_arrow_table().equals(table), name
        assert cur.adbc_ingest(name, table) == len(table)
        cur.adbc_ingest(name, table, mode="append")
        assert cur.execute(f"FROM {name}").fetch_arrow_table().equals(pa.concat_tables([table] * 2)), name


def test_appending_a_range(cur):
    cur.adbc_ingest("t", years(1, 3))
    cur.adbc_ingest("t", years(7, 8), mode="append")
    cur.adbc_ingest("t", pa.Table.from_pandas(years()).slice(2), mode="append")
    assert cur.execute("FROM t").fetchall() == [(0, 1), (1, 2), (0, 7), (2, None)]
    cur.execute("CREATE TABLE bare (n BIGINT)")
    with pytest.raises(dbapi.Error, match='no column "year"'):
        cur.adbc_ingest("bare", years(), mode="append")
    assert cur.execute("FROM bare").fetchall() == []


FRAMES = {
    "nullable": nullable(),
    "range": years(),
    "unnamed range": years().rename_axis(None),
    "unnamed index": nullable().rename_axis(None),
    "index named as a column": nullable().rename_axis("big"),
    "two levels": nullable().set_index("big", append=True).swaplevel(),
    "zoned index": pd.DataFrame({"n": [1, 2]}, pd.date_range("2020", periods=2, tz="Asia/Tokyo")[[1, 0]]).sort_values(
        "n"
    ),
    "numbers as labels": pd.DataFrame([[1, 2]]),
    "two levels of labels": pd.DataFrame([[1, 2]], columns=pd.MultiIndex.from_tuples([("a", "x"), ("a", "y")])),
    "periods": pd.DataFrame({"p": pd.period_range("2020-01", periods=2, freq="M"), "c": pd.Categorical(["b", "a"])}),
}


@pytest.mark.parametrize("name", FRAMES)
def test_a_copy_is_the_same_frame(mem, name):
    frame = FRAMES[name].copy()
    frame.attrs = {"source": "survey"}
    frame.to_parquet("f.parquet")
    got = pd.read_parquet(copy(mem, "FROM 'f.parquet'"))
    assert_frame_equal(got, pd.read_parquet("f.parquet"))
    assert got.attrs == frame.attrs


def test_notes_follow_their_columns(mem):
    frame = nullable()
    frame.to_parquet("f.parquet")
    got = pd.read_parquet(copy(mem, "SELECT key AS k, big AS b FROM 'f.parquet' WHERE key < 'z' ORDER BY key DESC"))
    assert_frame_equal(got, frame.loc[["y", "x"], ["big"]].rename(columns={"big": "b"}).rename_axis("k"))
    both = pd.read_parquet(copy(mem, "FROM 'f.parquet' UNION ALL FROM 'f.parquet'"))
    assert_frame_equal(both, pd.concat([frame, frame]))
    computed = pd.read_parquet(copy(mem, "SELECT key || '' AS key, plain / 2 AS big, flag FROM 'f.parquet'"))
    assert (list(computed), computed.big.dtype, computed.flag.dtype) == (["key", "big", "flag"], "float64", "boolean")


def test_a_label_from_elsewhere_makes_all_labels_text(mem):
    FRAMES["numbers as labels"].to_parquet("f.parquet")
    assert list(pd.read_parquet(copy(mem, "SELECT *, 3 AS three FROM 'f.parquet'"))) == ["0", "1", "three"]


def test_a_result_has_dtypes_and_only_columns(mem):
    mem.adbc_ingest("t", nullable())
    assert_frame_equal(mem.execute("SELECT key, * EXCLUDE key FROM t").fetch_df(), nullable().reset_index())
    result = mem.execute("FROM t").fetch_arrow_table()
    assert not any(field.metadata for field in result.schema)
    mem.adbc_ingest("again", result)
    assert_frame_equal(pd.read_parquet(copy(mem, "FROM again")), nullable())


def test_a_dtype_that_pandas_could_not_read_is_left_out(mem):
    lists = pd.DataFrame({"v": pd.array([[1]], pd.ArrowDtype(pa.list_(pa.int64())))})
    replaced = pa.Table.from_pandas(nullable()).set_column(0, "big", pa.array(["a", "b", "c"]))
    mem.adbc_ingest("lists", lists)
    mem.adbc_ingest("replaced", replaced)
    assert list(mem.execute("FROM lists").fetch_df().v[0]) == [1]
    assert list(mem.execute("FROM replaced").fetch_df().big) == ["a", "b", "c"]


def test_notes_are_stored_and_partitioned(tmp_path):
    nullable().to_parquet("f.parquet")
    with dbapi.connect(f"ursus://{tmp_path}/db", autocommit=True) as conn, conn.cursor() as cur:
        cur.execute("CREATE TABLE t AS FROM 'f.parquet'")
    with dbapi.connect(f"ursus://{tmp_path}/db", autocommit=True) as conn, conn.cursor() as cur:
        for key in ("plain", "key", "big"):
            cur.execute(f"COPY t TO '{key}' (PARTITION_BY {key})")
            assert_frame_equal(pd.read_parquet(copy(cur, f"FROM '{key}' ORDER BY key")), nullable())
    assert_frame_equal(pd.read_parquet("plain").sort_index().drop(columns="plain"), nullable().drop(columns="plain"))


def test_class_labels(mem):
    label = {"names": ["no", "yes"], "_type": "ClassLabel"}
    pq.write_table(labelled(["no", "yes"]), "a.parquet")
    pq.write_table(labelled(["cat", "dog"]), "b.parquet")
    assert features(copy(mem, "FROM 'a.parquet'")) == features("a.parquet")
    assert features(copy(mem, "SELECT label AS y, 1 - label AS label FROM 'a.parquet' WHERE y = 1")) == {"y": label}
    for mixed in (
        "FROM '?.parquet'",
        "FROM 'a.parquet' UNION FROM 'b.parquet'",
        "SELECT label FROM 'a.parquet' FULL JOIN 'b.parquet' USING (label)",
    ):
        assert "label" not in features(copy(mem, mixed)), mixed
    for change, kept in {
        "INSERT INTO t FROM 'a.parquet'": True,
        "INSERT INTO t VALUES ('c', 0)": True,
        "INSERT INTO t FROM 'b.parquet'": False,
        "ALTER TABLE t ALTER label TYPE BIGINT USING 1 - label": False,
    }.items():
        mem.execute(f"CREATE OR REPLACE TABLE t AS FROM 'a.parquet'; {change}")
        assert ("label" in features(copy(mem, "FROM t"))) == kept, change
    mem.adbc_ingest("u", labelled(["no", "yes"]))
    assert features(copy(mem, "FROM u"))["label"] == label
    mem.adbc_ingest("u", labelled(["cat", "dog"]), mode="append")
    assert "label" not in features(copy(mem, "FROM u"))


def test_nothing_is_said_of_what_was_left_out(mem):
    frame = nullable().assign(SECRET=pd.array([1, 2, 3], "Int8"), c=pd.Categorical(["a", "SECRET", "a"]))
    frame.attrs = {"note": "SECRET"}
    frame.to_parquet("f.parquet")
    query = "SELECT * EXCLUDE SECRET FROM 'f.parquet' WHERE c = 'a'"
    for schema in (pq.read_schema(copy(mem, query)), mem.execute(query).fetch_arrow_table().schema):
        assert b"Int64" in schema.metadata[b"pandas"]
        assert b"SECRET" not in schema.serialize().to_pybytes()
        assert b"num_categories" not in schema.metadata[b"pandas"]


def test_unknown_keys_stay_only_in_a_whole_copy(mem):
    physical = ["org.apache.spark.version", "parquet.avro.schema", "writer.model.name"]
    table = pa.table({"a": [2, 1], "b": [3, 4]}, metadata={"rows": "2"} | dict.fromkeys(physical, "3.5.0"))
    pq.write_table(table, "f.parquet")
    for whole in ("FROM 'f.parquet'", "SELECT a, b FROM (FROM 'f.parquet')"):
        assert keys(copy(mem, whole)).keys() == {b"rows", b"ARROW:schema"}
    assert keys(copy(mem, "FROM 'f.parquet'", ", KV_METADATA {rows: 'two'}"))[b"rows"] == b"two"
    for other in (
        "FROM 'f.parquet' WHERE a = 1",
        "FROM 'f.parquet' LIMIT 1",
        "FROM 'f.parquet' ORDER BY a",
        "SELECT a FROM 'f.parquet'",
        "SELECT a AS b, b AS a FROM 'f.parquet'",
        "SELECT a + 1 AS a, b FROM 'f.parquet'",
        "FROM read_parquet(['f.parquet', 'f.parquet'])",
        "FROM read_parquet('f.parquet', filename = true)",
    ):
        assert keys(copy(mem, other)).keys() == {b"ARROW:schema"}, other
    mem.execute("COPY (FROM 'f.parquet') TO 'parts' (PARTITION_BY a)")
    assert b"rows" not in pq.read_table("parts").schema.metadata


@pytest.mark.parametrize("text", ["", "[]", "{", '{"columns": 1, "info": 2, "fields": [{}], "index_columns": [{}]}'])
def test_a_damaged_key_costs_no_rows(mem, text):
    pq.write_table(
        pa.table({"a": [1]}, metadata=dict.fromkeys(["pandas", "huggingface", SPARK_KEY], text)), "f.parquet"
    )
    path = copy(mem, "FROM 'f.parquet'")
    assert mem.execute(f"FROM '{path}'").fetchall() == [(1,)]


def sorting(path):
    """Return the order that every row group of a file states, after checking that Polars finds it true."""
    file = pq.ParquetFile(path)
    (stated,) = {file.metadata.row_group(i).sorting_columns for i in range(file.num_row_groups)}
    order = [(file.schema.column(c.column_index).path, c.descending, c.nulls_first) for c in stated]
    if order:
        names, descending, nulls_first = zip(*order, strict=True)
        rows = pl.read_parquet(path, columns=names, hive_partitioning=False)
        assert rows.equals(rows.sort(names, descending=descending, nulls_last=[not first for first in nulls_first]))
    return order


SORTABLE = """
    CREATE TABLE t AS SELECT {x: i, y: i} AS s, i % 3 AS k, nullif(i * 7919 % 5003, 7) AS n, 'é' || i % 11 AS text,
        (i % 5)::DOUBLE AS f, if(i = 9, 'nan'::DOUBLE, i) AS nan, ['b', 'a'][i % 2 + 1]::ENUM('b', 'a') AS e
    FROM range(5000) r(i)"""


@pytest.mark.parametrize(
    "query, want",
    [
        ("FROM t ORDER BY text, n DESC NULLS FIRST", [("text", False, False), ("n", True, True)]),
        ("SELECT s, n AS m FROM t ORDER BY n LIMIT 3000", [("m", False, False)]),
        ("SELECT k, count(*) AS c FROM t GROUP BY k ORDER BY 2 DESC", [("c", True, False)]),
        ("FROM t ORDER BY f, nan, n", [("f", False, False)]),
        ("FROM t ORDER BY k, e, n", [("k", False, False)]),
        ("SELECT k, n FROM t ORDER BY k, text, n", [("k", False, False)]),
        ("SELECT -n AS n FROM (FROM t ORDER BY n)", []),
        ("FROM t ORDER BY s, n", []),
        ("FROM t", []),
    ],
)
def test_a_sorted_export_states_its_order(mem, query, want):
    mem.execute(SORTABLE)
    assert sorting(copy(mem, query, ", ROW_GROUP_SIZE 1000")) == want


def test_each_partition_states_its_order(mem, tmp_path):
    mem.execute(f"{SORTABLE}; COPY (FROM t ORDER BY e, n) TO 'parts' (PARTITION_BY e, ROW_GROUP_SIZE 1000)")
    assert [sorting(path) for path in tmp_path.glob("parts/*/*.parquet")] == [[("n", False, False)]] * 2


def test_the_command_line_does_the_same():
    table = pa.Table.from_pandas(nullable())
    pq.write_table(table.replace_schema_metadata(table.schema.metadata | {b"owner": b"us"}), "f.parquet")
    for query, dest in (("FROM 'f.parquet'", "whole.parquet"), ("FROM 'f.parquet' ORDER BY key", "sorted.parquet")):
        subprocess.run([CLI, "export", query, dest], check=True, timeout=60)
        assert_frame_equal(pd.read_parquet(dest), nullable())
    assert keys("whole.parquet")[b"owner"] == b"us"
    assert sorting("sorted.parquet") == [("key", False, False)]


PAIR = pa.list_(pa.float32(), 2)


@pytest.mark.parametrize(
    "kind, values, kept",
    [
        (PAIR, [[1, 2], [3, None]], True),
        (PAIR, [[1, 2], None], False),
        (pa.list_(PAIR, 1), [[[1, 2]], [None]], False),
        (pa.list_(PAIR), [[[1, 2]], [], None], True),
        (pa.list_(PAIR), [[[1, 2]], [None]], False),
        (pa.struct({"v": PAIR, "n": pa.int8()}), [{"v": [1, 2], "n": None}, {"v": [3, 4], "n": 1}], True),
        (pa.struct({"v": PAIR}), [{"v": [1, 2]}, None], False),
    ],
)
def test_a_fixed_size_list_without_nulls_keeps_its_width(mem, kind, values, kept):
    mem.adbc_ingest("t", pa.table({"v": pa.array(values, kind), "other": pa.array([[0, 0]] * len(values), PAIR)}))
    path = copy(mem, "FROM t", ", ROW_GROUP_SIZE 1")
    got = pq.read_table(path)
    assert (got["v"].to_pylist(), got["v"].type == kind) == (values, kept)
    assert pl.read_parquet(path).schema["other"] == pl.Array(pl.Float32, 2)
    assert mem.execute(f"FROM '{path}'").fetch_arrow_table()["v"].type == kind


def test_the_files_of_a_dataset_agree_on_a_list(mem):
    mem.adbc_ingest("t", pa.table({"k": [1, 2], "v": pa.array([[1, 2], None], PAIR)}))
    mem.execute("COPY t TO 'parts' (PARTITION_BY k)")
    assert pq.read_table("parts")["v"].to_pylist() == [[1, 2], None]
