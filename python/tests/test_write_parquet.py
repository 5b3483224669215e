"""write_parquet and read_parquet, judged by pyarrow, pandas and Polars."""

import decimal
import gc
import io
import os
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import seaweed
from adbc_driver_ursus import dbapi, read_parquet, write_parquet
from support import run_python

pytestmark = pytest.mark.usefixtures("in_tmp_path")

ROWS = 40_000  # enough to be validated in pieces


def sample(rows=ROWS):
    return pa.table(
        {
            "n": range(rows),
            "k": [i % 3 for i in range(rows)],
            "text": [None if i % 7 == 0 else f"é{i}" * 4 for i in range(rows)],
            "price": pa.array(range(rows), pa.int32()).cast(pa.decimal128(14, 2)),
            "tags": [[str(i)] * (i % 3) for i in range(rows)],
        }
    )


@pytest.mark.parametrize("cut", [slice(0, None), slice(3, 20_011), slice(0, 0)])
def test_a_table_is_written_and_let_go(cut, tmp_path):
    gc.collect()  # what earlier tests left must not be freed during this one
    before = pa.total_allocated_bytes()
    table = sample()[cut]
    assert write_parquet(table, tmp_path / "t.parquet", verify=True) == len(table)
    # pyarrow's threads would free their buffers some time after the read.
    assert pq.ParquetFile("t.parquet", pre_buffer=False).read(use_threads=False).to_pylist() == table.to_pylist()
    del table
    assert pa.total_allocated_bytes() == before


def test_options():
    odd = """["it's", "odd"]"""
    table = sample(100).rename_columns([odd, "k", "text", "price", "tags"])
    write_parquet(table, "t.parquet", compression="zstd", row_group_size=40, bloom_filters=odd, kv_metadata={odd: odd})
    footer = pq.read_metadata("t.parquet")
    assert (footer.num_row_groups, footer.row_group(0).column(0).compression) == (3, "ZSTD")
    assert footer.metadata[odd.encode()] == odd.encode()
    with pytest.raises(dbapi.Error, match='exists.*mode="overwrite"'):
        write_parquet(table, "t.parquet")
    write_parquet(table[:5], "t.parquet", mode="overwrite", partition_by=[])
    assert pq.read_metadata("t.parquet").num_rows == 5

    write_parquet(table, "set", partition_by="k")
    write_parquet(table, "set", partition_by=["k"], mode="append")
    write_parquet(table[:1], "set", partition_by=["k"], mode="replace_partitions")
    assert pq.read_table("set").num_rows == 2 * 66 + 1


@pytest.mark.parametrize(
    ("data", "options", "error", "words"),
    [
        (sample(1), {"mode": "w"}, ValueError, "mode must be"),
        (sample(1), {"compression": "lzma"}, dbapi.Error, "lzma"),
        (sample(1), {"row_group_size": 0}, dbapi.Error, "ROW_GROUP_SIZE"),
        (sample(1), {"kv_metadata": {"a": 1}}, dbapi.Error, "KV_METADATA"),
        (7, {}, TypeError, "not int"),
        ({"a": [1]}, {}, TypeError, "not dict: use pyarrow.table"),
        ([{"a": 1}], {}, TypeError, "from_pylist"),
        (pd.Series([1]), {}, TypeError, "to_frame"),
        (pl.LazyFrame({"a": [1]}), {}, TypeError, "collect"),
        ("t.csv", {}, TypeError, "the frame first"),
        ([], {}, ValueError, "no frames"),
        ([sample(1), pa.table({"a": [1]})], {}, ValueError, "other columns"),
    ],
)
def test_what_is_refused_leaves_nothing(data, options, error, words):
    with pytest.raises(error, match=words):
        write_parquet(data, "t.parquet", **options)
    assert os.listdir() == []


def test_the_root_confines_a_write(tmp_path):
    os.mkdir("root")
    with pytest.raises(dbapi.Error, match="outside"):
        write_parquet(sample(1), tmp_path / "t.parquet", db_kwargs={"ursus.files.root": "root"})
    assert os.listdir() == ["root"]


def test_s3(s3):
    endpoint, client = s3
    settings = {
        "ursus.s3.endpoint": endpoint,
        "ursus.s3.region": "us-east-1",
        "ursus.s3.access_key_id": seaweed.KEY,
        "ursus.s3.secret_access_key": seaweed.SECRET,
    }
    key = f"{seaweed.BUCKET}/frames/t.parquet"
    write_parquet(sample(9), f"s3://{key}", db_kwargs=settings)
    assert pq.read_table(key, filesystem=client).to_pylist() == sample(9).to_pylist()
    assert read_parquet(f"s3://{key}", db_kwargs=settings).num_rows == 9


def test_a_path_is_not_cut_at_nul():
    with pytest.raises(ValueError, match="NUL"):
        write_parquet(sample(1), "t\0.parquet")


@pytest.mark.parametrize("row", [5, ROWS - 5])
def test_a_bad_value_is_named_in_any_piece(row):
    text = pa.array([b"\xff" if i == row else b"a" for i in range(ROWS)]).view(pa.string())
    with pytest.raises(dbapi.DataError, match=f'column "s", row {row}: .* not valid UTF-8'):
        write_parquet(pa.table({"s": text}), "t.parquet")
    assert os.listdir() == []


@pytest.mark.parametrize("options", [{}, {"file_size_bytes": "1MB"}, {"partition_by": "k"}])
def test_a_generator_streams(options):
    held = []

    def batches():
        before = pa.total_allocated_bytes()
        for i in range(250):  # 200 MB
            held.append(pa.total_allocated_bytes() - before)
            yield pa.record_batch({"k": pa.repeat(i % 2, 50_000), "n": pa.repeat(i, 50_000)})

    write_parquet(batches(), "out", db_kwargs={"ursus.threads": 2}, **options)
    assert max(held) < 80_000_000  # a writer that falls behind holds up to 64 MiB
    counts = pq.read_table("out", columns=["n"])["n"].value_counts().to_pylist()
    assert {c["values"]: c["counts"] for c in counts} == dict.fromkeys(range(250), 50_000)


@pytest.mark.parametrize("options", [{}, {"partition_by": "k"}])
def test_an_exception_in_the_stream_publishes_nothing(options):
    def batches():
        yield from sample().to_batches()
        raise LookupError("my own")

    with pytest.raises(LookupError, match="my own"):
        write_parquet(batches(), "out", **options)
    with pytest.raises(dbapi.OperationalError, match="my own"):
        write_parquet(pa.RecordBatchReader.from_batches(sample(3).schema, batches()), "out", **options)
    assert os.listdir() == []


def test_writes_run_beside_and_inside_each_other():
    def write(i):
        def frames():
            write_parquet(sample(i), f"inner{i}.parquet")
            yield read_parquet(f"inner{i}.parquet")
            write_parquet(sample(i), f"inner{i}.parquet", mode="overwrite")

        return write_parquet(frames(), f"outer{i}.parquet")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write, range(1, 17))) == list(range(1, 17))


def test_ctrl_c():
    script = """
        import itertools, os, signal, time, pyarrow as pa
        from adbc_driver_ursus import dbapi, write_parquet
        signal.signal(signal.SIGINT, signal.default_int_handler)
        batch = pa.record_batch({"n": [1]})
        def interrupt():
            os.kill(os.getpid(), signal.SIGINT)
        def query():
            with dbapi.connect() as conn:
                conn.execute("SELECT 1").close()
        def batches(*steps):
            for step in steps:
                yield batch
                step()
        def reader(batches):
            return pa.RecordBatchReader.from_batches(batch.schema, batches)
        write_parquet(reader(batches(query)), "done.parquet")  # which must leave Ctrl-C working
        waiting = batches(query, interrupt, lambda: time.sleep(600))
        endless = reader(itertools.chain(batches(interrupt), itertools.repeat(batch)))
        for data in [waiting, endless]:
            try:
                write_parquet(data, "t.parquet")
            except KeyboardInterrupt:
                print(os.listdir())
    """
    assert run_python(script) == "['done.parquet']\n" * 2


@pytest.mark.parametrize("index", [pd.RangeIndex(2021, 2024, name="year"), pd.Index(list("xyz"), name="year"), None])
def test_pandas(index):
    size = pd.Categorical(["big", "small", "big"], ["small", "medium", "big"], ordered=True)
    frame = pd.DataFrame({"k": [1, 1, 2], "n": pd.array([1, None, 3], "Int64"), "size": size}, index=index)
    frame.attrs = {"source": "survey"}
    write_parquet(frame, "t.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("t.parquet"), frame)
    assert pd.read_parquet("t.parquet").attrs == frame.attrs
    write_parquet(frame, "set", partition_by="k")
    pd.testing.assert_frame_equal(pd.read_parquet("set")[["n", "size"]], frame[["n", "size"]])


def test_a_range_index_that_does_not_fit_the_rows_is_no_column():
    table = pa.table(pd.DataFrame({"k": [1, 2, 3], "n": 0}, index=pd.RangeIndex(3, name="id")))
    write_parquet(table[:2], "fewer", partition_by="k")
    write_parquet([table] * 3, "more", partition_by="k")
    assert (read_parquet("fewer").shape, read_parquet("more").shape) == ((2, 2), (9, 2))


def test_each_of_many_frames_keeps_its_index():
    frame = pd.DataFrame({"n": [5, 6, 7, 8]}, index=pd.RangeIndex(4, name="id"))
    write_parquet([frame[2:], frame[:2]], "t.parquet")
    assert pd.read_parquet("t.parquet")["n"].to_dict() == {2: 7, 3: 8, 0: 5, 1: 6}


def shuffled():
    return pd.DataFrame({"id": [1, 2, 3], "n": [9, 7, 8]}).sort_values("n")


@pytest.mark.parametrize("options", [{}, {"format": "delta"}, {"partition_by": "id"}])
def test_an_append_names_the_index_of_a_sorted_frame(options):
    write_parquet(shuffled(), "t/", index=False, **options)
    with pytest.raises(dbapi.Error, match="(?s)merge_schema=True.*index=False"):
        write_parquet(shuffled(), "t", mode="append", **options)
    write_parquet(shuffled(), "t", mode="append", index=False, **options)
    assert read_parquet("t").shape == (6, 2)


def test_frames_whose_indexes_differ():
    frames = [shuffled(), shuffled().reset_index(drop=True)]
    with pytest.raises(ValueError, match="index=False"):
        write_parquet(frames, "t.parquet")
    write_parquet(frames, "t.parquet", index=True)
    assert list(pd.read_parquet("t.parquet").index) == [1, 2, 0, 0, 1, 2]


def test_an_index_without_a_name_is_not_lost(conn, cur):
    frame = pd.DataFrame({"n": [9, 7, 8]}, index=[1007, 1001, 1042])
    write_parquet(frame, "one.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("one.parquet"), frame)
    write_parquet(frame, "dataset/")
    conn.register("registered", frame)
    cur.adbc_ingest("ingested", frame)
    for source in "'dataset'", "registered", "ingested":
        assert cur.execute(f"FROM {source}").fetchall() == [(9, 1007), (7, 1001), (8, 1042)]


def test_later_frames_take_the_types_of_the_first():
    text = "i,x,s\n1,0.5,a\n2,1.5,b\n3,2,\n,3,\n"
    write_parquet(pd.read_csv(io.StringIO(text), chunksize=2), "t.parquet")
    want = {"i": [1, 2, 3, None], "x": [0.5, 1.5, 2.0, 3.0], "s": ["a", "b", None, None]}
    assert pq.read_table("t.parquet").to_pydict() == want
    write_parquet([pa.table({"a": [1], "b": ["x"]}), pl.DataFrame({"b": ["y"], "a": [2]})], "order.parquet")
    assert pq.read_table("order.parquet").to_pydict() == {"a": [1, 2], "b": ["x", "y"]}


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (pa.array([1]), pa.array([2.5])),
        (pa.array([1]), pa.array([float("nan")])),
        (pa.array([1]), pa.array([2.0**63])),
        (pa.array([1]), pa.array(["2"])),
        (pa.array([0.5]), pa.array([2**53 + 1])),
        (pa.array([0.5], pa.float32()), pa.array([0.1])),
        (pa.array([0], pa.timestamp("s")), pa.array([1], pa.timestamp("ms"))),
        (pa.array([0], pa.timestamp("s")), pa.array([1], pa.timestamp("s", "UTC"))),
        (pa.array([decimal.Decimal("1.5")]), pa.array([decimal.Decimal("1.25")])),
    ],
)
def test_a_later_frame_loses_nothing(first, later):
    with pytest.raises(ValueError, match="column 'v' is .* in the first frame"):
        write_parquet([pa.table({"v": first}), pa.table({"v": later})], "t.parquet")
    assert os.listdir() == []


def test_habits_from_pandas():
    write_parquet(sample(1), "t.parquet", compression=None)
    assert pq.read_metadata("t.parquet").row_group(0).column(0).compression == "UNCOMPRESSED"
    with pytest.raises(TypeError, match="a condition in SQL"):
        read_parquet("t.parquet", where=[("n", ">", 1)])
    with open("t.parquet", "rb") as file, pytest.raises(TypeError, match="not an open file"):
        read_parquet(file)


def test_polars():
    frame = pl.from_arrow(sample()).with_columns(level=pl.lit("b", pl.Enum(["b", "a"])))
    write_parquet(frame, "t.parquet")
    assert pl.read_parquet("t.parquet").equals(frame)
    assert pl.read_parquet_schema("t.parquet") == frame.schema


def test_reading(tmp_path):
    table = pa.table({'say "n"': [1, 2, 3], "price": [decimal.Decimal("1.5")] * 3})
    names = ["it's.parquet", "b.parquet"]
    for name in names:
        pq.write_table(table, name)
    assert read_parquet(tmp_path / names[0]).equals(table)
    for both in ["*.parquet", names, tmp_path]:
        assert read_parquet(both).num_rows == 6
    got = read_parquet(names[0], ['say "n"'], '"say ""n""" > ? -- a comment', parameters=[1])
    assert got.to_pydict() == {'say "n"': [2, 3]}
    with pytest.raises(dbapi.Error, match="missing"):
        read_parquet("missing.parquet")
