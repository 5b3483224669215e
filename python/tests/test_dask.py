"""A real cluster of two worker processes. pyarrow writes the sources and reads the results."""

import os
import signal
import uuid
from dataclasses import dataclass

import adbc_driver_ursus.dask
import distributed
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
import seaweed
from adbc_driver_ursus import dbapi
from adbc_driver_ursus.dask import export, read_sql
from delta_support import s3_options, their_rows
from deltalake import DeltaTable
from iceberg_support import their_table

FILES, ROWS_EACH = 4, 400_000
ROWS = FILES * ROWS_EACH


@pytest.fixture(scope="module")
def cluster():
    with distributed.Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        yield client


@pytest.fixture(autouse=True)
def client(cluster):
    cluster.wait_for_workers(2)
    return cluster


@pytest.fixture(scope="module")
def table():
    i = np.arange(ROWS)
    return pa.table({"i": i, "k": (i % 3).astype("int32"), "sparse": pa.array(i, mask=i == ROWS - 1)})


def write_source(table, directory, filesystem):
    filesystem.create_dir(directory)
    for n in range(FILES):
        part = table.slice(n * ROWS_EACH, ROWS_EACH)
        pq.write_table(part, f"{directory}/{n}.parquet", filesystem=filesystem, row_group_size=100_000)


@pytest.fixture(scope="module")
def source(table, tmp_path_factory):
    directory = tmp_path_factory.mktemp("source")
    write_source(table, str(directory), pyarrow.fs.LocalFileSystem())
    return f"'{directory}/*.parquet'"


@dataclass
class Place:
    """An empty directory or S3 prefix."""

    filesystem: pyarrow.fs.FileSystem
    root: str
    scheme: str
    options: dict

    @property
    def dest(self):
        return f"{self.scheme}{self.root}/it's out"

    def read(self):
        return pq.read_table(f"{self.root}/it's out", filesystem=self.filesystem)

    def files(self):
        found = self.filesystem.get_file_info(pyarrow.fs.FileSelector(self.root, recursive=True, allow_not_found=True))
        return sorted(f.path.removeprefix(self.root + "/") for f in found if f.is_file and f.base_name != "_SUCCESS")


@pytest.fixture(params=["disk", "s3"])
def place(request, tmp_path):
    if request.param == "disk":
        (tmp_path / "place").mkdir()
        return Place(pyarrow.fs.LocalFileSystem(), f"{tmp_path}/place", "", {})
    endpoint, filesystem = request.getfixturevalue("s3")
    options = {"endpoint": endpoint, "access_key_id": seaweed.KEY, "secret_access_key": seaweed.SECRET}
    root = f"{seaweed.BUCKET}/{uuid.uuid4()}"
    return Place(filesystem, root, "s3://", {f"ursus.s3.{key}": value for key, value in options.items()})


def test_read_sql(source, table):
    frame = read_sql(
        f"SELECT *, k::VARCHAR::CATEGORICAL AS c FROM {source} WHERE k <> ?", parameters=[1], npartitions=8
    )
    assert frame.npartitions == 8
    got = frame.compute()
    assert got.dtypes.astype(str).tolist() == frame.dtypes.astype(str).tolist()
    want = table.filter(pc.field("k") != 1)
    assert pa.table(got.drop(columns="c").reset_index(drop=True)) == want
    assert got["c"].value_counts().to_dict() == {"0": (ROWS + 2) // 3, "2": ROWS // 3}


def test_a_query_that_does_not_split(source):
    frame = read_sql(f"SELECT k, max(i) AS top FROM {source} GROUP BY k ORDER BY top DESC LIMIT 2")
    assert frame.npartitions == 1
    assert frame.compute()["top"].tolist() == [ROWS - 1, ROWS - 2]


def test_no_rows(source, place):
    sql = f"SELECT i FROM {source} WHERE i < 0"
    assert read_sql(sql).compute().shape == (0, 1)
    assert export(sql, place.dest, db_kwargs=place.options).rows == 0
    assert place.read().shape == (0, 1)


def test_database_directory_beside_its_writer(source, tmp_path):
    with dbapi.connect(tmp_path / "db", autocommit=True) as conn, conn.cursor() as cur:
        cur.execute(f"CREATE TABLE t AS SELECT * FROM {source}")
        frame = read_sql("SELECT i FROM t", tmp_path / "db")
        assert frame.npartitions > 1
        assert frame["i"].sum().compute() == ROWS * (ROWS - 1) // 2
        assert export("SELECT * FROM t WHERE k = 0;", tmp_path / "out", uri=tmp_path / "db").rows == (ROWS + 2) // 3


def test_relative_paths_are_the_clients(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(table[:10], "in.parquet")
    export("SELECT * FROM 'in.parquet'", "out")
    assert pq.read_table(tmp_path / "out") == table[:10]


def test_export_keeps_the_order(table, place):
    write_source(table, f"{place.root}/in", place.filesystem)
    sql = f"SELECT * FROM '{place.scheme}{place.root}/in/*.parquet'"
    result = export(sql, place.dest, options={"compression": "zstd", "row_group_size": 50_000}, db_kwargs=place.options)
    assert place.read() == table
    parts = [f"{place.root}/{name}" for name in place.files() if not name.startswith("in/")]
    assert result.files == len(parts) > 1
    assert (result.rows, result.bytes) == (ROWS, sum(f.size for f in place.filesystem.get_file_info(parts)))
    group = pq.read_metadata(parts[0], filesystem=place.filesystem).row_group(0)
    assert (group.num_rows, group.column(0).compression) == (50_000, "ZSTD")


def test_modes(source, place):
    def counts(where, **arguments):
        export(f"SELECT * FROM {source} WHERE {where}", place.dest, "k", db_kwargs=place.options, **arguments)
        return {row["values"]: row["counts"] for row in place.read()["k"].value_counts().to_pylist()}

    assert counts("i < 9") == {0: 3, 1: 3, 2: 3}
    with pytest.raises(dbapi.ProgrammingError, match="ALREADY_EXISTS"):
        counts("true")
    assert counts("i < 2", mode="append") == {0: 4, 1: 4, 2: 3}
    assert counts("i = 1", mode="replace_partitions") == {0: 4, 1: 1, 2: 3}
    assert counts("i = 2", mode="overwrite") == {2: 1}
    with pytest.raises(ValueError, match="mode"):
        counts("true", mode="upsert")
    with pytest.raises(dbapi.Error, match="(?i)no such"):
        counts("true", mode="overwrite", options={"no such": "x"})


def die_after_staging(marker):
    """Make the first worker that writes a part die before it can report it."""
    step = adbc_driver_ursus.dask._step

    def step_then_die(*arguments, **options):
        result = step(*arguments, **options)
        try:
            os.mkdir(marker)
        except FileExistsError:
            return result
        os.kill(os.getpid(), signal.SIGKILL)

    adbc_driver_ursus.dask._step = step_then_die


def test_a_killed_worker_duplicates_nothing(client, source, table, place, tmp_path):
    client.run(die_after_staging, tmp_path / "died")
    result = export(f"SELECT * FROM {source}", place.dest, ["k"], db_kwargs=place.options)
    assert (tmp_path / "died").exists()
    assert result.rows == ROWS
    assert place.read().select(["i", "sparse"]).sort_by("i") == table.select(["i", "sparse"])
    assert len(place.files()) == result.files


def test_a_failed_job_publishes_nothing(source, place):
    failing = f"SELECT (CASE WHEN i = {ROWS - 1} THEN i * i ELSE i END)::INTEGER AS i FROM {source}"
    with pytest.raises(dbapi.DataError, match="INTEGER"):
        export(failing, place.dest, db_kwargs=place.options)
    assert place.files() == []

    export("SELECT 7 AS i", place.dest, db_kwargs=place.options)
    before = place.files()
    with pytest.raises(dbapi.DataError, match="INTEGER"):
        export(failing, place.dest, mode="overwrite", db_kwargs=place.options)
    assert place.files() == before
    assert place.read()["i"].to_pylist() == [7]


def test_a_changed_source_is_an_error(table, tmp_path):
    pq.write_table(table[:10], tmp_path / "in.parquet")
    frame = read_sql(f"SELECT * FROM '{tmp_path}/in.parquet'")
    pq.write_table(table[:20], tmp_path / "in.parquet")
    with pytest.raises(dbapi.Error, match="changed"):
        frame.compute()


def test_export_commits_once_to_a_delta_table(source, place):
    storage = s3_options(place.options["ursus.s3.endpoint"])[1] if place.options else None
    dest = f"{place.scheme}{place.root}/t"
    export(f"SELECT * FROM {source} WHERE k < 2", dest, "k", format="delta", db_kwargs=place.options)
    written = place.files()
    result = export(f"SELECT * FROM {source} WHERE k = 2", dest, mode="append", db_kwargs=place.options)
    assert len(place.files()) == len(written) + result.files + 1 and result.files > 1
    assert DeltaTable(dest, storage_options=storage).version() == 1
    assert their_rows(dest, "SELECT sum(i) AS total FROM t", storage) == [{"total": ROWS * (ROWS - 1) // 2}]
    frame = read_sql(f"SELECT i FROM '{dest}' WHERE k = 2", npartitions=4, db_kwargs=place.options)
    assert frame.npartitions > 1 and len(frame) == ROWS // 3


def test_export_commits_once_to_an_iceberg_table(source, tmp_path):
    dest = tmp_path / "t"
    export(f"SELECT * FROM {source} WHERE k < 2 AND i % 100 = 0", dest, "bucket(2, i)", format="iceberg")
    result = export(f"SELECT * FROM {source} WHERE k = 2 AND i % 100 = 0", dest, mode="append")
    table = their_table(dest)
    assert len(table.snapshots()) == 2 and result.files > 2
    assert sorted(table.scan().to_arrow()["i"].to_pylist()) == list(range(0, ROWS, 100))
    frame = read_sql(f"SELECT i FROM '{dest}'", npartitions=4)
    assert frame.npartitions > 1 and len(frame) == ROWS // 100
