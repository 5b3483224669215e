"""Delta and Iceberg tables, as their own libraries write them, are neither read nor written as plain folders."""

import deltalake
import pyarrow as pa
import pytest
from adbc_driver_ursus import dbapi
from pyiceberg.catalog.sql import SqlCatalog
from seaweed import BUCKET, KEY, SECRET
from support import cli

ROWS = pa.table({"v": [1, 2, 3], "k": ["a", "a", "b"]})


def make_delta(home):
    root = home / "lake" / "t"
    deltalake.write_deltalake(root, ROWS, partition_by=["k"])
    deltalake.DeltaTable(root).delete("v = 1")
    return root, "a Delta", lambda: deltalake.DeltaTable(root).to_pyarrow_table(engine="datafusion")


def make_iceberg(home):
    catalog = SqlCatalog("test", uri=f"sqlite:///{home}/catalog.db", warehouse=f"file://{home}")
    catalog.create_namespace("lake")
    table = catalog.create_table("lake.t", ROWS.schema, location=f"file://{home}/lake/t")
    table.append(ROWS)
    table.delete("v = 1")
    catalog.close()
    return home / "lake" / "t", "an Iceberg", lambda: table.scan().to_arrow()


@pytest.fixture(params=[make_delta, make_iceberg], scope="module")
def table(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("table"))


def test_reading_is_refused(mem, table):
    root, name, _ = table
    file = next(root.rglob("*.parquet"))
    for path in (root, root.parent, file.parent, root / "**" / "*.parquet", root.parent / "*" / "*" / "*.parquet"):
        by_name = [] if path == root else [f"FROM '{path}'"]  # the root is read as a table
        for query in (*by_name, f"FROM read_parquet('{path}')"):
            with pytest.raises(Exception, match=f"{root} is {name} table"):
                mem.execute(query)
    assert mem.execute(f"SELECT count(*) > 0 FROM '{file}'").fetchone() == (True,)
    assert f"{root} is {name} table" in cli("inspect", file.parent, status=1).stderr


def test_writing_is_refused(mem, table):
    root, name, read = table
    before = sorted(root.parent.rglob("*"))
    file = next(root.rglob("*.parquet"))
    modes = ["FORMAT parquet", "OVERWRITE", "APPEND", "REPLACE_PARTITIONS"]
    writes = [(path, f"PARTITION_BY k, {mode}") for path in (root.parent, file.parent) for mode in modes]
    writes += [(root, "FORMAT parquet, OVERWRITE"), (file.parent, "FORMAT delta"), (root / "new", "FORMAT delta")]
    for path, options in [*writes, (file, "OVERWRITE"), (root / "new.parquet", "FORMAT parquet")]:
        with pytest.raises(Exception, match=f"{root} is {name} table"):
            mem.execute(f"COPY (SELECT 9::BIGINT v, 'a' k) TO '{path}' ({options})")
    assert sorted(root.parent.rglob("*")) == before
    assert sorted(read()["v"].to_pylist()) == [2, 3]


def test_on_s3(s3, table):
    (endpoint, client), (root, name, _) = s3, table
    lake = f"{BUCKET}/{root.parents[1].name}"
    for file in root.rglob("*.*"):
        with client.open_output_stream(f"{lake}/t/{file.relative_to(root)}", compression=None) as out:
            out.write(file.read_bytes())
    inside = f"{lake}/t/{next(root.rglob('*.parquet')).parent.relative_to(root)}"
    options = {
        "ursus.s3.endpoint": endpoint,
        "ursus.s3.region": "us-east-1",
        "ursus.s3.access_key_id": KEY,
        "ursus.s3.secret_access_key": SECRET,
    }
    statements = [f"COPY (SELECT 1 v) TO 's3://{inside}/new.parquet'"]
    for path in (lake, f"{lake}/t", inside):
        statements.append(f"FROM read_parquet('s3://{path}')")
        statements.append(f"COPY (SELECT 1 v) TO 's3://{path}/' (FORMAT parquet, OVERWRITE)")
    with dbapi.connect(db_kwargs=options, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in statements:
            with pytest.raises(Exception, match=f"s3://{lake}/t is {name} table"):
                cursor.execute(statement)
