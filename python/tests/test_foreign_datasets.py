"""Reading, and adding to, the datasets of other programs."""

import datetime as dt
import itertools
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from support import CLI, run


def write(directory, keys):
    pq.write_to_dataset(pa.table({"v": range(len(keys)), "k": keys}), directory, partition_cols=["k"])


def test_the_text_null_is_not_null(mem, tmp_path):
    write(tmp_path, ["NULL", None, "", "null"])
    assert mem.execute(f"SELECT k FROM '{tmp_path}' ORDER BY v").fetchall() == [("NULL",), (None,), ("",), ("null",)]


@pytest.mark.parametrize(
    ("there", "here", "message"),
    [
        ("01", "1", 'spelled "01" there and "1" here'),
        ("2.0", "2::DOUBLE", 'spelled "2.0" there and "2" here'),
        (dt.datetime(2020, 1, 1), "TIMESTAMP '2020-01-01'", "spelled"),
        ("NULL", "NULL::VARCHAR", "may be a null or a text"),
        ("x", "1", "not a valid"),
    ],
)
def test_replacing_refuses_another_spelling(mem, tmp_path, there, here, message):
    write(tmp_path, [there])
    with pytest.raises(Exception, match=message):
        mem.execute(f"COPY (SELECT 9::BIGINT v, {here} k) TO '{tmp_path}' (PARTITION_BY k, REPLACE_PARTITIONS)")
    assert mem.execute(f"SELECT v FROM '{tmp_path}'").fetchall() == [(0,)]


@pytest.mark.parametrize(("there", "here", "want"), [("08", "8", 8), (True, "true", True), (1.5, "1.5::DOUBLE", 1.5)])
def test_a_dataset_is_readable_after_an_append(mem, tmp_path, there, here, want):
    write(tmp_path, [there])
    mem.execute(f"COPY (SELECT 9::BIGINT v, {here} k) TO '{tmp_path}' (PARTITION_BY k, APPEND)")
    assert mem.execute(f"SELECT v, k FROM '{tmp_path}' ORDER BY v").fetchall() == [(0, want), (9, want)]


def test_a_directory_includes_files_named_for_their_codec(mem, tmp_path):
    for name in ("a.parquet", "b.parquet.gzip", "c.snappy.parquet"):
        pq.write_table(pa.table({"v": [1]}), tmp_path / name)
    assert mem.execute(f"SELECT count(*) FROM '{tmp_path}'").fetchone() == (3,)


def test_a_scan_and_inspect_agree_on_a_directory(mem, tmp_path):
    for name in ("a.parquet", "part-00000.c000", "b.hive"):
        pq.write_table(pa.table({"v": [1]}), tmp_path / name)
    (tmp_path / "notes.txt").write_text("not data")
    assert mem.execute(f"SELECT count(*) FROM '{tmp_path}'").fetchone() == (3,)
    report = run(CLI, "inspect", tmp_path)
    assert "3 rows, 3 files" in report and "notes.txt" in report.split("not data")[1]


def test_zones_that_differ_give_utc_in_any_order(mem, tmp_path):
    instant = dt.datetime(2024, 1, 1, 20, tzinfo=dt.timezone.utc)
    for name, unit, zone in (("a", "us", "Asia/Tokyo"), ("b", "ms", "America/Lima"), ("c", "us", "Asia/Tokyo")):
        t = pa.array([instant], pa.timestamp(unit, zone))
        nested = {"s": pa.StructArray.from_arrays([t], "t"), "l": pa.ListArray.from_arrays([0, 1], t)}
        entries = pa.MapArray.from_arrays([0, 1], ["k"], t)
        pq.write_table(pa.table({"t": t, "m": entries, **nested}), tmp_path / f"{name}.parquet")

    def days(names):
        paths = [f"{tmp_path}/{name}.parquet" for name in names]
        query = f"SELECT DISTINCT t, t::DATE, s.t::DATE, l[1]::DATE, m['k']::DATE FROM read_parquet({paths})"
        return mem.execute(query).fetchall()

    for names in itertools.permutations("abc"):
        assert days(names) == [(instant, *[dt.date(2024, 1, 1)] * 4)]
    assert days("ac") == [(instant, *[dt.date(2024, 1, 2)] * 4)]


WRITERS = {
    "polars": lambda t, path: pl.from_arrow(t).write_parquet(path, partition_by=["k", "day"]),
    "pyarrow": lambda t, path: pq.write_to_dataset(t, path, partition_cols=["k", "day"]),
    "pandas": lambda t, path: t.to_pandas().to_parquet(path, partition_cols=["k", "day"]),
    "duckdb": lambda t, path: duckdb.sql(f"COPY t TO '{path}' (FORMAT parquet, PARTITION_BY (k, day))"),
    "duckdb, with the columns": lambda t, path: duckdb.sql(
        f"COPY t TO '{path}' (FORMAT parquet, PARTITION_BY (k, day), WRITE_PARTITION_COLUMNS)"
    ),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_everyone_reads_a_dataset_that_we_added_to(mem, tmp_path, writer):
    def rows(*pairs):
        return [{"k": k, "v": v, "day": dt.date(2024, 1, 2), "s": "x"} for k, v in pairs]

    path = tmp_path / "d"
    WRITERS[writer](pa.Table.from_pylist(rows(("b c", 1), ("d", 2), ("e", 3))), path)
    for mode, added in (("APPEND", rows(("a", 4), ("b c", 5))), ("REPLACE_PARTITIONS", rows(("d", 6)))):
        mem.adbc_ingest("added", pa.Table.from_pylist(added), mode="replace")
        mem.execute(f"COPY added TO '{path}' (PARTITION_BY (k, day), {mode}, VERIFY)")
    assert len({tuple(pq.read_schema(file).names) for file in path.rglob("*.parquet")}) == 1
    keys = ds.partitioning(pa.schema({"k": pa.string(), "day": pa.date32()}), flavor="hive")
    schema = pa.Table.from_pylist(added).schema
    for got in (
        mem.execute(f"FROM '{path}'").fetch_arrow_table(),
        duckdb.sql(f"FROM '{path}/**/*.parquet'").to_arrow_table(),
        pl.read_parquet(path).to_arrow(),
        ds.dataset(path, schema, partitioning=keys).to_table(),
    ):
        assert got.sort_by("v").to_pylist() == rows(("b c", 1), ("e", 3), ("a", 4), ("b c", 5), ("d", 6))


def test_a_partition_column_inside_the_files_has_a_type(mem, tmp_path):
    pl.DataFrame({"k": [1], "v": [1]}).write_parquet(tmp_path, partition_by="k")
    with pytest.raises(Exception, match='"k" is BIGINT there and VARCHAR here'):
        mem.execute(f"COPY (SELECT '1' k, 1::BIGINT v) TO '{tmp_path}' (PARTITION_BY k, APPEND)")


@pytest.mark.parametrize("labelled", ["a", "z"])
def test_a_label_needs_every_file(mem, tmp_path, labelled):
    def write_file(name, value, kind, unit):
        column = pa.array([value], kind)
        fields = [pa.field("x", kind, metadata={"unit": unit, "both": "1"})]
        table = pa.table([column], pa.schema(fields)).append_column("s", pa.StructArray.from_arrays([column], "x"))
        pq.write_table(table, tmp_path / f"{name}.parquet")

    write_file(labelled, "{}", pa.json_(), "kg")
    write_file(labelled * 2, "[]", pa.json_(), "kg")
    assert mem.execute(f"FROM '{tmp_path}'").fetch_arrow_table().schema.types == [
        pa.json_(),
        pa.struct({"x": pa.json_()}),
    ]
    write_file("m", "not JSON", pa.string(), "lb")
    schema = mem.execute(f"FROM '{tmp_path}'").fetch_arrow_table().schema
    assert (schema.types, schema[0].metadata) == ([pa.string(), pa.struct({"x": pa.string()})], {b"both": b"1"})


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_uuids_beside_plain_bytes_are_bytes(mem, tmp_path, names):
    ids = [bytes(range(16)), b"not 16 bytes"]
    pq.write_table(pa.table({"id": pa.array(ids[:1], pa.uuid())}), tmp_path / f"{names[0]}.parquet")
    pq.write_table(pa.table({"id": ids[1:]}), tmp_path / f"{names[1]}.parquet")
    assert mem.execute(f"FROM '{tmp_path}' ORDER BY id").fetchall() == [(value,) for value in ids]


def test_types_past_ours_leave_a_file_readable(mem, tmp_path):
    small, large = Decimal("-12345678901234567890.25"), Decimal("1e45")
    wide = {
        "fits": pa.array([small, None], pa.decimal256(76, 38)),
        "large": pa.array([small, large], pa.decimal256(50, 2)),
    }
    pq.write_table(pa.table({"i": [1, 2], **wide}), tmp_path / "wide.parquet")
    source = f"'{tmp_path}/wide.parquet'"
    assert mem.execute(f"FROM {source}").fetchall() == [(1, small, small), (2, None, large)]
    narrowed = f"SELECT large::DECIMAL(38,2) FROM {source}"
    assert mem.execute(f"{narrowed} WHERE i = 1 AND fits::DOUBLE < 0").fetchall() == [(small,)]
    with pytest.raises(Exception, match=r"10{45}\.00 to DECIMAL\(38,2\)"):
        mem.execute(narrowed).fetchall()
