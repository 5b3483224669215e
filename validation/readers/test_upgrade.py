"""What release 0.1.0 stored opens whole and takes more writes, with every type alone, in a list and in a struct."""

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from tests.support import cli
from type_matrix import values

RELEASED = Path(__file__).parent / "testdata" / "release-0.1.0"
ROWS = pa.ipc.open_file(RELEASED / "rows.arrow").read_all()
IDS = list(range(len(ROWS)))
# The same rows under new ids.
MORE = f"SELECT * REPLACE (id + {len(ROWS)} AS id) FROM 'rows.arrow'"
TWICE = list(range(2 * len(ROWS)))


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "stored"))


def fetch(source, *flags):
    cli("export", f"FROM {source} ORDER BY id", "fetched.arrow", "--overwrite", *flags)
    return pa.ipc.open_file("fetched.arrow").read_all()


def check(table, ids, names=ROWS.column_names):
    """The table has the rows with these ids, with the values that pyarrow gave to 0.1.0."""
    assert sorted(table.column_names) == sorted(names)
    assert table["id"].to_pylist() == ids
    for name in set(names) - {"id"}:
        want = values(ROWS[name])
        assert values(table[name]) == [want[i % len(ROWS)] for i in ids], name


def types(source, *flags):
    sql = f"SELECT column_name, column_type FROM (DESCRIBE FROM {source})"
    return cli("query", "--format", "csv", sql, *flags).stdout


def test_a_database_directory():
    db = "--db", "db"
    check(fetch("t", *db, "--read-only"), IDS)
    assert types("t", *db) == types("'rows.arrow'")

    cli("query", f"INSERT INTO t {MORE}", *db)
    check(fetch("t", *db), TWICE)
    cli("query", f"UPDATE t SET id = id + {2 * len(ROWS)} WHERE id = 0; DELETE FROM t WHERE id = 1", *db)
    cli("query", "CREATE TABLE copied AS FROM t", *db)
    for table in "t", "copied":
        check(fetch(table, *db), [*TWICE[2:], len(TWICE)])


def test_a_file():
    check(fetch("'file.parquet'"), IDS)
    assert types("'file.parquet'") == types("'rows.arrow'")

    cli("export", f"FROM 'file.parquet' UNION ALL {MORE}", "file.parquet", "--overwrite", "--verify")
    check(fetch("'file.parquet'"), TWICE)


@pytest.mark.parametrize(
    ("mode", "ids"),
    [(["--append"], TWICE), (["--upsert-by", "id"], TWICE), (["--replace-partitions"], TWICE[len(ROWS) :])],
)
def test_a_partitioned_dataset(mode, ids):
    check(fetch("'dataset'"), IDS)
    assert types("'dataset'") == types("'rows.arrow'")

    cli("export", MORE, "dataset", "--partition-by", "city", "--verify", *mode)
    check(fetch("'dataset'"), ids)
    assert len(list(Path("dataset").glob("city=*"))) == 2
    # pyarrow reads the old and the new files as one table. It has no type for Parquet's intervals.
    names = [name for name in ROWS.column_names if "interval" not in name]
    theirs = ds.dataset("dataset", partitioning="hive").to_table(columns=names)
    order = sorted(range(len(theirs)), key=theirs["id"].to_pylist().__getitem__)
    check(pa.concat_tables(theirs.slice(row, 1) for row in order), ids, names)
