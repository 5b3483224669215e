"""Spark reads what we write, and we read what Spark writes: types, and the names of partitions."""

import datetime as dt
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from tests.support import cli
from type_matrix import FLAT, MATRIX, NANOS, documented_types, shapes, values

# Spark opens no file with one of these.
BEYOND_SPARK = [
    *(name for name in MATRIX if "time32" in name or "time64" in name or name.startswith("timestamp[ns")),
    *("halffloat", "uuid"),
]
READABLE = [name for name in MATRIX if name not in BEYOND_SPARK]

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")


def side_by_side(names, rows=30):
    """Returns every shape of these types as one table, since each of Spark's jobs is slow to start."""
    columns = {}
    for name in names:
        table = pa.concat_tables([shapes(MATRIX[name])] * rows).slice(0, rows)
        columns |= {f"{shape} {name}": table[shape] for shape in table.column_names}
    return pa.table(columns)


def as_seen_by_spark(column):
    kind = MATRIX[column.split(" ", 1)[1]].type
    return (lambda nanos: nanos // NANOS[kind.unit]) if pa.types.is_duration(kind) else (lambda v: v)


@pytest.mark.parametrize("options", [{}, {"Compression": "zstd", "RowGroupRows": 7}])
def test_spark_reads_our_values(spark, parquetio, options):
    table = side_by_side(READABLE)
    got = spark.read.parquet(str(parquetio.write(table, **options))).toArrow()
    assert got.column_names == table.column_names
    for column in table.column_names:
        assert values(got[column]) == values(table[column], as_seen_by_spark(column)), column


@pytest.mark.parametrize("name", BEYOND_SPARK)
def test_spark_refuses_the_other_types(spark, parquetio, name):
    with pytest.raises(Exception, match="PARQUET_TYPE_ILLEGAL|PARQUET_TYPE_NOT_SUPPORTED|UNSUPPORTED_TIME_TYPE"):
        spark.read.parquet(str(parquetio.write(pa.table({"v": MATRIX[name]}))))


def test_the_column_in_the_docs(spark, parquetio):
    claims = {name: row["Spark"] for name, row in documented_types().items()}
    table = side_by_side([name for name in claims if name in READABLE])
    seen = dict(spark.read.parquet(str(parquetio.write(table))).dtypes)
    for name, claim in claims.items():
        kind = seen.get(f"plain {name}", "not read")
        assert kind.split("(")[0].split("<")[0] == claim, name


def test_spark_finds_what_it_recorded_about_a_column(spark, parquetio, tmp_path):
    """Spark trusts its key over the file's schema, so the key must also be right about every other column."""
    from pyspark.ml.linalg import Vectors

    rows = [(1, dt.timedelta(days=1), Vectors.dense([1.0, 2.0]), "SECRET")]
    frame = spark.createDataFrame(rows, ["n", "span", "vector", "hidden"])
    frame = frame.withMetadata("n", {"comment": "a count"}).withMetadata("hidden", {"comment": "SECRET"})
    frame.coalesce(1).write.parquet(str(tmp_path / "theirs"))
    others = parquetio.write(side_by_side([name for name in READABLE if name != "null"], rows=5))
    copy = tmp_path / "copy.parquet"
    cli("export", f"SELECT n AS m, span, vector, o.* FROM '{tmp_path}/theirs/*.parquet', '{others}' o", copy)
    cli("export", f"SELECT * EXCLUDE (m, span, vector) FROM '{copy}'", tmp_path / "inferred.parquet")

    got = spark.read.parquet(str(copy))
    assert got.schema["m"].metadata == {"comment": "a count"}
    assert tuple(got.select("m", "span", "vector").first()) == rows[0][:3]
    assert "SECRET" not in str(pq.read_metadata(copy).metadata)
    assert pq.read_metadata(tmp_path / "inferred.parquet").metadata.keys() <= {b"ARROW:schema", b"ursus:schema"}
    assert got.dtypes[3:] == spark.read.parquet(str(tmp_path / "inferred.parquet")).dtypes


@pytest.mark.parametrize("name", ["int64", "uint32", "string", "binary", "decimal128(38, 20)", "date32[day]"])
def test_spark_filters(spark, parquetio, name):
    """Spark prunes by bounds, the page index and bloom filters, so a wrong one loses a row."""
    table = pa.table({"row": range(len(FLAT[name])), "v": FLAT[name]})
    frame = spark.read.parquet(str(parquetio.write(table, RowGroupRows=2, BloomFilters=["v"])))
    bound = table["v"][3]
    for theirs, right in [(frame.v == bound.as_py(), pc.equal), (frame.v > bound.as_py(), pc.greater)]:
        got = [row.row for row in frame.filter(theirs).select("row").collect()]
        assert got == table.filter(right(table["v"], bound))["row"].to_pylist()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"spark.sql.parquet.writeLegacyFormat": "true", "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS"},
    ],
)
def test_we_read_sparks_values(spark, parquetio, tmp_path, settings):
    frame = spark.read.parquet(str(parquetio.write(side_by_side(READABLE))))
    for key, value in settings.items():
        spark.conf.set(key, value)
    frame.write.parquet(str(tmp_path / "d"))
    for key in settings:
        spark.conf.unset(key)
    [file] = (tmp_path / "d").glob("*.parquet")
    got, want = parquetio.read(file), frame.toArrow()
    assert got.column_names == want.column_names
    for column in want.column_names:
        assert values(got[column]) == values(want[column]), column


def test_sparks_own_types_are_read_as_they_are_stored(spark, parquetio, tmp_path):
    query = """SELECT TIMESTAMP '2024-01-02 03:04:05+01:00' instant,
        INTERVAL '1-2' YEAR TO MONTH months, INTERVAL '1 00:00:01' DAY TO SECOND micros"""
    spark.sql(query).write.parquet(str(tmp_path / "d"))
    [file] = (tmp_path / "d").glob("*.parquet")
    instant = dt.datetime(2024, 1, 2, 2, 4, 5, tzinfo=dt.timezone.utc)
    want = {"instant": instant, "months": 14, "micros": 86_401_000_000}
    assert parquetio.read(file).to_pylist() == [want]


# Every character of ASCII that Spark can write, and some beyond.
SPELLED_ALIKE = [
    *("Zürich", "Zu\u0308rich", "東京", "😀", "\x85\xa0", "a b+c", " a", "%41", "Z%C3%BCrich", "../a", "a=b", None),
    "".join(chr(c) for c in range(1, 32)),
    "".join(chr(c) for c in range(32, 128) if chr(c) not in "<>|"),
]
SPELLED_OTHERWISE = ["<a|b>", "Inc.", "a ", "NULL", "a._COPYING_"]
KEY = "größe (m²)"


def keyed(keys):
    return pa.table({"v": range(len(keys)), KEY: pa.array(keys, pa.string())})


def export(table, directory, *flags):
    source = directory.with_suffix(".parquet")
    pq.write_table(table, source)
    cli("export", f"FROM '{source}'", directory, "--partition-by", ",".join(table.column_names[1:]), *flags)


def read_here(directory):
    out = directory.with_suffix(".out.parquet")
    cli("export", "--overwrite", f"FROM '{directory}' ORDER BY v", out)
    return pq.read_table(out).to_pylist()


def read_by_spark(spark, directory):
    return spark.read.parquet(str(directory)).toArrow().sort_by("v").to_pylist()


def partitions(directory):
    return sorted(path.name for path in directory.iterdir() if path.is_dir())


def test_all_four_read_our_partition_names(spark, tmp_path):
    table, path = keyed(SPELLED_ALIKE + SPELLED_OTHERWISE), tmp_path / "d"
    export(table, path)
    assert read_by_spark(spark, path) == table.to_pylist()
    for got in (
        ds.dataset(path, partitioning="hive").to_table(),
        duckdb.sql(f"FROM '{path}/**/*.parquet'").to_arrow_table(),
        pl.read_parquet(path).to_arrow(),
    ):
        assert got.sort_by("v").to_pylist() == table.to_pylist()


def test_we_read_and_spell_sparks_partition_names(spark, tmp_path):
    table, ours, theirs = keyed(SPELLED_ALIKE), tmp_path / "ours", tmp_path / "theirs"
    export(table, ours)
    spark.read.parquet(str(ours.with_suffix(".parquet"))).write.partitionBy(KEY).parquet(str(theirs))
    assert partitions(ours) == partitions(theirs)
    assert read_here(theirs) == table.to_pylist()


def test_we_and_spark_replace_each_others_partitions(spark, tmp_path):
    path = tmp_path / "d"

    def spark_replaces(rows):
        frame = spark.sql(f"SELECT v::BIGINT v, k `{KEY}` FROM VALUES {rows} t(v, k)")
        frame.write.mode("overwrite").partitionBy(KEY).parquet(str(path))

    spark_replaces("(7, 'Zürich'), (8, 'Inc.')")
    export(keyed(["Zürich", "Inc.", "São Paulo"]), path, "--replace-partitions")
    assert read_by_spark(spark, path) == keyed(["Zürich", "Inc.", "São Paulo"]).to_pylist()
    spark_replaces("(3, 'Inc.'), (4, 'São Paulo')")
    assert [tuple(row.values()) for row in read_here(path)] == [(0, "Zürich"), (3, "Inc."), (4, "São Paulo")]


def test_typed_partitions(spark, tmp_path):
    row = {"v": 1, "n": -5, "day": dt.date(2024, 2, 29), "at": dt.datetime(2024, 1, 2, 3, 4, 5), "x": Decimal("1.50")}
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    export(pa.Table.from_pylist([row]), ours)
    assert read_by_spark(spark, ours) == [row | {"at": row["at"].replace(tzinfo=dt.timezone.utc), "x": 1.5}]
    spark.read.parquet(str(ours.with_suffix(".parquet"))).write.partitionBy(*[*row][1:]).parquet(str(theirs))
    assert read_here(theirs) == [row | {"x": "1.50"}]


def test_spark_refuses_an_empty_partition_value(spark, tmp_path):
    """No name gives Spark the empty string. This one at least fails, where Spark's own would read as null."""
    export(keyed([""]), tmp_path / "d")
    with pytest.raises(Exception, match="(?i)empty.partition.column.value"):
        spark.read.parquet(str(tmp_path / "d"))


@pytest.mark.parametrize("shredded", [False, True])
def test_variants_both_ways(spark, tmp_path, shredded):
    documents = ['{"a":{"b":1},"c":[1.5,"x",null]}', '{"a":{"b":2,"z":true},"c":[]}', '{"a":3}', "null", None]
    texts = ", ".join(f"({i}, {'NULL' if text is None else repr(text)})" for i, text in enumerate(documents))
    frame = spark.sql(f"""SELECT i, v, array(v) AS l, named_struct('x', v) AS s, map('k', v) AS m
        FROM (SELECT i, parse_json(j) AS v FROM VALUES {texts} t(i, j))""")
    spark.conf.set("spark.sql.variant.writeShredding.enabled", shredded)
    spark.conf.set("spark.sql.variant.inferShreddingSchema", shredded)
    frame.coalesce(1).write.parquet(str(tmp_path / "theirs"))
    (theirs,) = (tmp_path / "theirs").glob("*.parquet")
    assert ("typed_value" in str(pq.read_metadata(theirs).schema)) == shredded

    # The first copy keeps Spark's own schema, and the second has only Parquet's.
    cli("export", f"FROM '{theirs}'", tmp_path / "whole.parquet")
    remade = "SELECT i + 0 AS i, v, [v] AS l, {x: v} AS s, MAP {'k': v} AS m"
    cli("export", f"{remade} FROM (SELECT i, s.x::JSON::VARIANT AS v FROM '{theirs}')", tmp_path / "remade.parquet")
    for name in "whole", "remade":
        ours = spark.read.parquet(str(tmp_path / f"{name}.parquet"))
        assert ours.dtypes == frame.dtypes
        got = ours.orderBy("i").selectExpr("to_json(v)", "to_json(l[0])", "to_json(s.x)", "to_json(m['k'])").collect()
        assert [list(row) for row in got] == [[text] * 4 for text in documents]
