"""Running `ursusbridge sync`, and having other programs judge the mirror."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder
from postgres_server import PASSWORD
from pyiceberg.table import StaticTable
from support import CLI

FORMATS = ["parquet", "delta", "iceberg"]


def bag(rows):
    """Count rows in any order. A UUID and an enum compare as their text."""
    return Counter(tuple(None if value is None else str(value) for value in row) for row in rows)


class Mirror:
    def __init__(self, pg, dest, format="parquet", uri=None):
        self.pg = pg
        self.dest = dest
        self.format = format
        self.uri = uri or pg.uri

    def start(self, *flags):
        command = [CLI, "sync", self.uri, self.dest, "--json", "--format", self.format, *flags]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def finish(self, job, code=0):
        """Return what the report says of each table, by its name."""
        report, log = job.communicate(timeout=120)
        assert job.returncode == code, log
        assert PASSWORD not in report + log
        self.message = json.loads(log.splitlines()[-1])["error"] if code else ""
        return {table["table"]: table for table in json.loads(report)["tables"]} if report else {}

    def sync(self, *flags, code=0):
        return self.finish(self.start(*flags), code)

    def read(self, table):
        """Return the columns and the rows of a table of the report."""
        path = Path(table["path"])
        if self.format == "delta":
            rows = pa.table(QueryBuilder().register("t", DeltaTable(path)).execute("SELECT * FROM t").read_all())
        elif self.format == "iceberg":
            rows = StaticTable.from_metadata(str(path)).scan().to_arrow()
        else:
            rows = pq.read_table(path, partitioning=None)
            with duckdb.connect() as duck:
                duck.read_parquet([str(file) for file in path.rglob("*.parquet")]).create_view("mirror")
                assert duck.sql("SELECT count(*) FROM mirror").fetchall() == [(rows.num_rows,)]
        return rows.column_names, bag(zip(*rows.to_pydict().values(), strict=True))

    def source(self, name):
        cursor = self.pg.connection.execute(f"SELECT * FROM {name}")
        return [column.name for column in cursor.description], bag(cursor.fetchall())

    def check(self, name="t", *flags):
        """Sync, compare one table with the source, and return its status and counts."""
        self.table = self.sync("--verify", *flags)[name]
        assert self.read(self.table) == self.source(name)
        assert self.table["verified"]
        return tuple(self.table[key] for key in ("status", "added", "changed", "removed"))
