"""Reading, and adding to, the datasets of other programs."""

import datetime as dt

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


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
