"""The types that Polars has beyond Arrow's, or marks in its own way, keep their meaning or are refused by name."""

import datetime as dt
from pathlib import Path

import polars as pl
import polars.testing
import pytest
from adbc_driver_ursus import dbapi, write_parquet

pytestmark = pytest.mark.usefixtures("in_tmp_path")

WIDE = [pl.Int128, pl.UInt128]
GREATEST = 10**38 - 1


def frame_of(values, dtype):
    return pl.DataFrame({"x": pl.Series(values, dtype=dtype)})


def ways_in(cur, frame):
    return [
        lambda: write_parquet(frame, "out.parquet"),
        lambda: cur.adbc_ingest("t", frame),
        lambda: cur.connection.register("t", frame),
        lambda: cur.execute("SELECT ?", frame),
        lambda: cur.executemany("SELECT ?", frame),
    ]


@pytest.mark.parametrize("dtype", WIDE)
def test_wide_integers_in_parquet_are_hugeint(mem, dtype):
    numbers = [1, 256, None, 2**64, GREATEST, 0] + ([-2, -GREATEST] if dtype == pl.Int128 else [])
    frame = frame_of(numbers, dtype).with_columns(l=pl.concat_list("x", "x"), s=pl.struct("x"))
    frame.write_parquet("in.parquet", row_group_size=2)
    assert mem.execute("FROM 'in.parquet'").fetchall() == frame.rows()
    assert mem.execute("SELECT DISTINCT typeof(x), typeof(l) FROM 'in.parquet'").fetchall() == [
        ("HUGEINT", "HUGEINT[]")
    ]
    present = [n for n in numbers if n is not None]
    for n in present:
        assert mem.execute("SELECT x FROM 'in.parquet' WHERE x = ?", [n]).fetchall() == [(n,)]
    assert mem.execute("SELECT min(x), max(x) FROM 'in.parquet'").fetchall() == [(min(present), GREATEST)]
    mem.execute("COPY (FROM 'in.parquet') TO 'out.parquet' (VERIFY)")
    assert pl.read_parquet("out.parquet").rows() == frame.rows()


@pytest.mark.parametrize(("dtype", "number"), [(pl.Int128, -(2**127)), (pl.UInt128, 10**38), (pl.UInt128, 2**128 - 1)])
def test_39_digits_are_refused(mem, dtype, number):
    frame_of([1, number], dtype).with_columns(i=1).write_parquet("in.parquet")
    with pytest.raises(dbapi.DataError, match=r'"x".*does not fit'):
        mem.execute("COPY (FROM 'in.parquet') TO 'out.parquet'")
    assert mem.execute("SELECT sum(i) FROM 'in.parquet'").fetchall() == [(2,)]


def test_a_dataset_gets_no_second_form_of_wide_integers(mem):
    Path("d").mkdir()
    frame_of([-2], pl.Int128).write_parquet("d/0.parquet")
    append = "COPY (SELECT 3::HUGEINT AS x) TO 'd/' (APPEND)"
    with pytest.raises(dbapi.Error, match="128-bit integers of Polars"):
        mem.execute(append)
    mem.execute("COPY (FROM 'd') TO 'd/' (OVERWRITE)")
    mem.execute(append)
    assert sorted(pl.read_parquet("d")["x"]) == [-2, 3]


@pytest.mark.parametrize("dtype", WIDE)
@pytest.mark.parametrize("nested", [False, True])
def test_wide_integers_in_arrow_are_refused(mem, dtype, nested):
    frame = frame_of([[1]], pl.List(dtype)) if nested else frame_of([1], dtype)
    frame.write_ipc("in.arrow")
    frame.write_ipc_stream("in.arrows")
    files = [lambda: mem.execute("FROM 'in.arrow'"), lambda: mem.execute("FROM 'in.arrows'")]
    for way in files + ways_in(mem, frame):
        with pytest.raises(dbapi.NotSupportedError, match='"x": the 128-bit integers of Polars'):
            way()


def test_objects_are_refused(mem):
    frame = frame_of([object()], pl.Object)
    for way in [*ways_in(mem, frame), lambda: write_parquet([frame], "out.parquet")]:
        with pytest.raises(TypeError, match="'x' has Polars's type Object"):
            way()


def test_the_other_types_come_back(mem):
    frame = pl.DataFrame(
        {
            "half": pl.Series([0.1, None], dtype=pl.Float16),
            "enum": pl.Series(["b", None], dtype=pl.Enum(["z", "b", "a"])),
            "categorical": pl.Series(["b", None], dtype=pl.Categorical),
            "time": [dt.time(1, 2, 3, 4), None],
            "null": [None, None],
        }
    )
    write_parquet(frame, "in.parquet")
    pl.testing.assert_frame_equal(pl.read_parquet("in.parquet"), frame)
    frame.write_parquet("polars.parquet")
    frame.write_ipc("polars.arrow")
    mem.adbc_ingest("ingested", frame)
    mem.connection.register("registered", frame)
    for source in ["'polars.parquet'", "'polars.arrow'", "ingested", "registered"]:
        mem.execute(f"COPY (FROM {source}) TO 'out.parquet' (OVERWRITE)")
        pl.testing.assert_frame_equal(pl.read_parquet("out.parquet"), frame.cast({"half": pl.Float32}))
