"""Each map doubles the arrays that arrow-go makes, so maps past a depth are refused wherever they come from."""

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi

LIMIT = 16
REFUSAL = "nests maps deeper than the limit"


def nested_maps(depth):
    kind, value = pa.int32(), 1
    for _ in range(depth):
        kind, value = pa.map_(pa.int32(), kind), [(1, value)]
    return pa.table({"m": pa.array([value], kind)})


def select_maps(depth):
    return "SELECT " + "MAP {1: " * depth + "1" + "}" * depth + " AS m"


def test_maps_at_the_limit_are_read(mem):
    assert mem.execute(select_maps(LIMIT)).fetch_arrow_table().to_pylist() == nested_maps(LIMIT).to_pylist()


@pytest.mark.parametrize(
    "sql",
    [
        select_maps(LIMIT + 1),
        "CREATE TABLE t AS " + select_maps(LIMIT + 1),
        f"COPY ({select_maps(LIMIT + 1)}) TO 'out.parquet'",
        f"COPY ({select_maps(LIMIT + 1)}) TO 'out.arrow'",
        f"SELECT m, m AS again FROM ({select_maps(LIMIT)})",
        "FROM 'deep.parquet'",
        "FROM 'deep.arrow'",
    ],
    ids=["result", "table", "to parquet", "to arrow", "two columns", "from parquet", "from arrow"],
)
def test_deeper_maps_are_refused(mem, tmp_path, monkeypatch, sql):
    monkeypatch.chdir(tmp_path)
    pq.write_table(nested_maps(LIMIT + 1), "deep.parquet")
    pa.feather.write_feather(nested_maps(LIMIT + 1), "deep.arrow")
    with pytest.raises(dbapi.Error, match=REFUSAL):
        mem.execute(sql).fetchall()


def test_deeper_maps_of_the_host_are_refused(mem):
    with pytest.raises(dbapi.Error, match=REFUSAL):
        mem.adbc_ingest("t", nested_maps(LIMIT + 1))
